"""A set of prototypes that grows: add support vectors where the copy is worst, move them all, fit again."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, sparse

from svmcore import progress
from svmcore.compaction.pair import Pair
from svmcore.compaction.parent import Parent
from svmcore.machine import Machine
from svmcore.matrix import Array

_MOVES = 30  # steps of L-BFGS after each growth
_FEWEST_ROWS, _ROWS_A_PROTOTYPE = 4000, 10
_MOST_KERNEL_VALUES = 2**25  # between the rows of the last fit and the prototypes


class ReducedSet:
    def __init__(self, parent: Parent, random: np.random.Generator) -> None:
        self.parent, self.random = parent, random
        self.seeds = np.empty(0, np.int64)
        """The support vector that each prototype began as. They are in order, and so class by class."""
        self.prototypes = self._taken(self.seeds)
        self.errors = parent.vector_values.copy()
        """The parent's values less the copy's, on the parent's support vectors."""

    @property
    def groups(self) -> Array:
        return self.parent.vector_groups[self.seeds]

    def grow(self, size: int) -> Machine:
        self._add(size - self.seeds.size)
        if self.parent.movable:
            self._move()
        return self._fitted()

    def _taken(self, vectors: Array) -> Array:
        taken = self.parent.vectors[vectors]
        return taken.toarray() if self.parent.movable and sparse.issparse(taken) else taken

    def _add(self, count: int) -> None:
        """Drawn by squared error, as in k-means++: the very worst would all lie in one place."""
        parent, squares = self.parent, (self.errors**2).sum(axis=1)
        keys = self.random.exponential(size=squares.size) / (squares / (squares.max() or 1) + 1e-12)
        if not self.seeds.size:  # every class gets one
            order = np.lexsort((keys, parent.vector_groups))
            keys[order[np.unique(parent.vector_groups[order], return_index=True)[1]]] = 0
        keys[self.seeds] = np.inf
        old_seeds, old_prototypes = self.seeds, self.prototypes
        self.seeds = np.union1d(old_seeds, np.argsort(keys)[:count])
        self.prototypes = self._taken(self.seeds)
        if parent.movable:
            self.prototypes[np.searchsorted(self.seeds, old_seeds)] = old_prototypes

    def _served_pairs(self, chances: Array) -> Iterator[tuple[int, Pair, Array]]:
        """Each pair that has prototypes: its number, itself on a sample of the rows, and their places."""
        groups = self.groups
        for k, pair in enumerate(self.parent.pairs(chances, self.random)):
            if (own := self.parent.members(k, groups)).size:
                yield k, pair, own

    def _move(self) -> None:
        """Variable projection: L-BFGS on the prototypes alone, with the best coefficients at every step."""
        parent, start = self.parent, self.prototypes
        chances = parent.chances(max(_FEWEST_ROWS, _ROWS_A_PROTOTYPE * len(start)))
        pairs = list(self._served_pairs(chances))
        stiffness = np.zeros(len(start))
        for _, pair, own in pairs:
            stiffness[own] += pair.stiffness(pair.fit(start[own]))
        if not (typical := np.median(stiffness)):
            return
        # A prototype that carries much weight takes small steps; this makes many times fewer steps do.
        strides = self._reach() * np.sqrt(typical / np.maximum(stiffness, 1e-4 * typical))[:, None]
        evaluations = 0

        def loss_and_gradient(steps: Array) -> tuple[float, Array]:
            nonlocal evaluations
            evaluations += 1
            progress.report(min(1, evaluations / _MOVES))
            prototypes = start + strides * steps.reshape(start.shape)
            loss, gradient = 0.0, np.zeros_like(start)
            for _, pair, own in pairs:
                fit = pair.fit(prototypes[own])
                loss += fit.loss
                gradient[own] += pair.gradient(prototypes[own], fit)
            return loss, (strides * gradient).ravel()

        options = {"maxiter": _MOVES, "maxfun": 2 * _MOVES, "ftol": 0, "gtol": 0}
        found = optimize.minimize(
            loss_and_gradient, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        self.prototypes = start + strides * found.x.reshape(start.shape)

    def _reach(self) -> float:
        """The length of a first step: a distance over which the kernel changes."""
        kernel = self.parent.machine.kernel
        if kernel.name == "rbf":
            return (kernel.gamma or 1.0) ** -0.5
        return float(abs(self.prototypes).mean()) or 1.0

    def _fitted(self) -> Machine:
        parent, machine, groups = self.parent, self.parent.machine, self.groups
        coefficients = np.zeros((len(parent.coefficients), groups.size))
        bias = machine.bias.copy()
        chances = parent.chances(max(_ROWS_A_PROTOTYPE * groups.size, _MOST_KERNEL_VALUES // groups.size))
        for k, pair, own in self._served_pairs(chances):
            fit = pair.fit(self.prototypes[own])
            coefficients[parent.lines(k, groups[own]), own] = fit.coefficients
            bias[k] = fit.bias
            vectors = parent.members(k, parent.vector_groups)
            places = vectors, parent.lines(k, parent.vector_groups[vectors])
            self.errors[places] = parent.vector_values[places] - pair.on_vectors(fit)
        counts = np.bincount(groups, minlength=parent.counts.size)
        return _like(machine, self.prototypes, coefficients, bias, counts)


def _like(parent: Machine, prototypes: Array, coefficients: Array, bias: Array, counts: Array) -> Machine:
    if parent.classes is not None and len(parent.classes) == 2:
        # A prototype is of the class that it speaks for.
        order = np.argsort(coefficients[0] > 0, kind="stable")
        prototypes, coefficients = prototypes[order], coefficients[:, order]
        counts = np.bincount(coefficients[0] > 0, minlength=2)
    return Machine.build(
        parent.task,
        parent.kernel,
        prototypes,
        coefficients,
        bias,
        classes=parent.classes,
        counts=None if parent.classes is None else counts,
        platt=parent.platt,
        coupling_tol=parent.coupling_tol,
        rule=parent.rule,
        precision="auto" if parent.expansion.rounds else "float64",
    )
