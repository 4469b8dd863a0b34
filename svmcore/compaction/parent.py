"""The machine to be copied, with what it answers on the rows to fit on.

A prototype belongs to a class, as a support vector does, and serves that class's pairs. A row is fitted in
the pairs of the class that it is given, as those decide its label. A machine with one output has one group.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from svmcore.compaction.pair import Pair
from svmcore.kernels.values import kernel_values
from svmcore.machine import Machine
from svmcore.matrix import Array
from svmcore.pairs import pair_of_line, pair_sides, positions

_WIDEST_MOVED = 2048
_CLOSE_SHARE = 0.05  # of the rows, those nearest to a boundary, which weigh about the same
_BLOCK = 2**22


class Parent:
    def __init__(self, machine: Machine, rows: Any) -> None:
        self.machine, self.coefficients = machine, machine.coefficients
        self.counts = machine.expansion.counts
        many = self.counts.size > 1
        self.sides = pair_sides(self.counts.size) if many else np.zeros((1, 2), np.int64)
        self.movable = machine.n_features <= _WIDEST_MOVED or not sparse.issparse(machine.vectors)
        """Moving makes a prototype dense, which very wide sparse data cannot afford."""
        self.vectors, self.rows = machine.vectors, rows
        if sparse.issparse(self.vectors) != sparse.issparse(rows):
            self.vectors, self.rows = sparse.csr_array(self.vectors), sparse.csr_array(rows)
        self.vector_groups = np.repeat(np.arange(self.counts.size), self.counts)
        self.row_groups = np.zeros(rows.shape[0], np.int64)
        if many and machine.classes is not None:
            self.row_groups = positions(machine.predict(rows), machine.classes)
        self.vector_values = self._own_values(self.vectors, self.vector_groups)
        self.row_values = self._own_values(rows, self.row_groups)
        self.weights = self._weights()
        # As in ridge regression: the fewer the rows, the more the parent's own shape counts.
        self.trust = self._typical_norm() / rows.shape[0]

    def lines(self, pair: int, groups: Array) -> Array:
        """In LIBSVM's arrangement, the line that holds a pair's number for members of these groups."""
        low, high = self.sides[pair]
        return np.where(groups == low, max(0, high - 1), low)

    def members(self, pair: int, groups: Array) -> Array:
        low, high = self.sides[pair]
        return np.flatnonzero((groups == low) | (groups == high))

    def pairs(self, chances: Array, random: np.random.Generator) -> Iterator[Pair]:
        """The pairs on a sample of the rows, each of which is drawn with its chance and weighs up for it."""
        drawn = np.flatnonzero(random.random(chances.size) < chances)
        for pair, bias in enumerate(self.machine.bias):
            rows = drawn[self.members(pair, self.row_groups[drawn])]
            vectors = self.members(pair, self.vector_groups)
            lines = self.lines(pair, self.row_groups[rows])
            yield Pair(
                kernel=self.machine.kernel,
                rows=self.rows[rows],
                values=self.row_values[rows, lines],
                weights=self.weights[rows, lines] / chances[rows],
                vectors=self.vectors[vectors],
                coefficients=self.coefficients[self.lines(pair, self.vector_groups[vectors]), vectors],
                bias=bias,
                trust=self.trust,
                bias_trust=1 / chances.size,
            )

    def chances(self, count: int) -> Array:
        """With which about `count` rows are drawn, the weighty ones first."""
        chances = self.weights.max(axis=1)
        if count >= chances.size:
            return np.ones(chances.size)
        for _ in range(10):
            chances = np.minimum(1, chances * count / chances.sum())
        return chances

    def _own_values(self, rows: Any, groups: Array) -> Array:
        """Each row's values in the pairs of its group, by line."""
        machine = self.machine
        own = pair_of_line(self.counts.size).T
        step = max(1, _BLOCK // machine.bias.size)
        blocks = (slice(start, start + step) for start in range(0, groups.size, step))
        return np.vstack([np.take_along_axis(machine.pairwise(rows[b]), own[groups[b]], 1) for b in blocks])

    def _weights(self) -> Array:
        """A label flips when the error exceeds the value, so far from a boundary errors are relative."""
        weights = np.ones_like(self.row_values)
        if self.machine.task != "regression":
            sizes = abs(self.row_values)
            if close := max(np.quantile(sizes.min(axis=1), _CLOSE_SHARE), 1e-3 * sizes.mean()):
                weights /= 1 + (sizes / close) ** 2
        return weights / weights.max(axis=1).sum()

    def _typical_norm(self) -> float:
        """K(x, x); or zero if the kernel is not positive definite, and so has no space to measure in."""
        kernel = self.machine.kernel
        if kernel.name == "sigmoid" or kernel.coef0 < 0:
            return 0.0
        some = self.vectors[:: max(1, self.machine.n_support // 64)]
        return float(kernel_values(kernel, some, some).diagonal().mean())
