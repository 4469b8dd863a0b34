"""A trained kernel machine: from rows of numbers to values, labels and probabilities."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from svmcore import multiclass
from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.expansion.whole import Expansion, by_pair
from svmcore.kernels.function import Kernel
from svmcore.kernels.packing import aligned
from svmcore.kernels.values import kernel_values
from svmcore.matrix import Array, Matrix, as_matrix, read_only
from svmcore.multiclass import Platt
from svmcore.solver.problem import SHORTFALLS
from svmcore.threads import split

Task = Literal["classification", "regression", "outlier"]
Rule = Literal["vote", "top_score", "probable"]

_FIRST_ROW, _FLOAT64 = np.arange(1), np.dtype(np.float64)
_CLOSE_CALL = 5e-3  # two classes' scores are this near: float64 decides


@dataclass(frozen=True, eq=False)
class Machine:
    """Immutable, and safe to share between threads. `threads` defaults to every core.

    Arrays follow scikit-learn's public attributes: with two classes the one value is positive for
    `classes[1]`; with more, a pair's value is positive for its first class.
    """

    task: Task
    kernel: Kernel
    expansion: Expansion
    classes: Array | None = None
    counts: Array | None = None
    """The support vectors of each class."""
    support: Array | None = None
    """Each support vector's row in the training data. Of equal rows, the first stands for all."""
    platt: Platt | None = None
    """As in LIBSVM, so with two classes it applies to the negated value."""
    coupling_tol: float = 0.0
    """Zero couples the pairs' probabilities exactly. LIBSVM stops at 0.005 / classes."""
    rule: Rule = "vote"
    certificate: dict[str, Any] = field(default_factory=dict)
    targets: Array | None = None
    """In regression, each support vector's target in training."""

    @classmethod
    def build(
        cls,
        task: Task,
        kernel: Kernel,
        vectors: Any,
        coefficients: Any,
        bias: Any,
        *,
        classes: Any = None,
        counts: Any = None,
        support: Any = None,
        platt: tuple[Any, Any] | None = None,
        coupling_tol: float = 0.0,
        rule: Rule = "vote",
        certificate: dict[str, Any] | None = None,
        targets: Any = None,
        precision: str = "auto",
        n_features: int | None = None,
    ) -> Self:
        """A precomputed kernel has no `vectors`, and needs `support` and `n_features` in their place."""
        coefficients, bias = np.asarray(coefficients, np.float64), _own(bias, np.float64)
        classes, counts, support = _own(classes), _own(counts, np.int64), _own(support, np.int64)
        total = support.size if kernel.is_given else vectors.shape[0]
        groups = group_sizes(counts, total, classes)
        lines = max(1, groups.size - 1)
        if coefficients.shape != (lines, total) or bias.shape != (lines * (lines + 1) // 2,):
            raise InputError("The coefficients and biases do not fit the support vectors and classes.")
        if not (np.isfinite(coefficients).all() and np.isfinite(bias).all()):
            raise InputError("The coefficients and biases must be finite.")
        kernel, terms = kernel.in_use(), (coefficients, bias, groups)
        if kernel.is_given:
            expansion = Expansion.given(n_features or 0, support, *terms)
        else:
            expansion = Expansion.computed(kernel, vectors, *terms, task != "regression", precision == "auto")
        platt = platt and Platt(*(_own(part, np.float64) for part in platt))
        if platt and not platt.A.shape == platt.B.shape == bias.shape:
            raise InputError("The probabilities' parameters do not fit the classes.")
        answering = platt, coupling_tol, rule, certificate or {}, _own(targets, np.float64)
        return cls(task, kernel, expansion, classes, counts, support, *answering)

    # Answers

    def pairwise(self, Z: Any, threads: int | None = None) -> Array:
        return self._map(Z, self.expansion.values, threads)

    def decision_function(self, Z: Any, shape: str = "ovr", threads: int | None = None) -> Array:
        if self._class_count > 2 and shape == "ovr":
            return self._map(Z, self._scores, threads)
        values = self.pairwise(Z, threads)
        return values if self._class_count > 2 else values[:, 0]

    def predict_proba(self, Z: Any, threads: int | None = None) -> Array:
        if self.platt is None:
            raise InputError("This model gives no probabilities: train a classifier with probability=True.")
        return self._map(Z, self._probabilities, threads)

    def predict(self, Z: Any, threads: int | None = None) -> Array:
        if type(Z) is np.ndarray and Z.shape == self._lone_row and Z.dtype == _FLOAT64:
            answer = self._answer_row(np.ascontiguousarray(Z), self._class_count)
            if not math.isnan(answer):
                if self.classes is None:
                    return self._from_values(np.array([answer]))
                return self.classes[int(answer), None].copy()
        if self.classes is None:
            return self._from_values(self._map(Z, self.expansion.values, threads).ravel())
        return self.classes[self._map(Z, self._winners, threads)]

    def similarities(self, Z: Any) -> Array:
        """K(row, support vector), in float64."""
        if not self.kernel.is_given:
            return kernel_values(self.kernel, Z, self.vectors)
        values = as_matrix(Z, self.n_features).to_array()[:, self.support]
        return as_dense(values)

    def _map(self, Z: Any, answer: Callable[[Matrix, Array], Array], threads: int | None) -> Array:
        matrix = as_matrix(Z, self.expansion.width)
        if matrix.height == 1:
            return answer(matrix, _FIRST_ROW)
        step, blocks = self.expansion.rows_at_once, {}

        def answer_range(first: int, last: int) -> None:
            for begin in range(first, max(last, 1), step):
                blocks[begin] = answer(matrix, np.arange(begin, min(last, begin + step)))

        split(answer_range, matrix.height, matrix.height * self.expansion.cost, threads, pieces_each=1)
        return blocks[0] if len(blocks) == 1 else np.concatenate([blocks[begin] for begin in sorted(blocks)])

    @cached_property
    def _lone_row(self) -> tuple[int, int] | None:
        """The shape of a single row, if one compiled call can predict it."""
        return (1, self.n_features) if self.rule == "vote" and self.expansion.panels else None

    @cached_property
    def _answer_row(self) -> Callable[[Array, int], float]:
        assert self.expansion.panels
        return self.expansion.panels.answer_row

    def _from_values(self, values: Array) -> Array:
        return values if self.task == "regression" else np.where(values > 0, 1, -1)

    def _winners(self, matrix: Matrix, ids: Array) -> Array:
        if self.rule == "probable":
            return self._probabilities(matrix, ids).argmax(axis=1)
        if self.rule == "top_score" and self._class_count > 2:
            return self._scores(matrix, ids).argmax(axis=1)
        signs, any_in_doubt = self.expansion.signs(matrix, ids)
        multiclass.vote(signs, self._class_count, winners := np.empty_like(ids))
        if any_in_doubt and (unsure := np.flatnonzero(winners < 0)).size:
            exact = self.expansion.values(matrix, ids[unsure], exact=True)
            multiclass.vote(exact, self._class_count, settled := np.empty_like(unsure))
            winners[unsure] = settled
        return winners

    def _scores(self, matrix: Matrix, ids: Array) -> Array:
        return self._ranked(matrix, ids, multiclass.one_vs_rest)

    def _probabilities(self, matrix: Matrix, ids: Array) -> Array:
        return self._ranked(matrix, ids, partial(multiclass.couple, self.platt, float(self.coupling_tol)))

    def _ranked(self, matrix: Matrix, ids: Array, score: Callable[[Array, Array], None]) -> Array:
        """Scores whose highest is the one that float64 would give."""
        score(self.expansion.values(matrix, ids), scores := np.empty((ids.size, self._class_count)))
        if self.expansion.rounds:
            ordered = np.sort(scores, axis=1)
            if (close := np.flatnonzero(ordered[:, -1] - ordered[:, -2] < _CLOSE_CALL)).size:
                score(self.expansion.values(matrix, ids[close], exact=True), settled := scores[close])
                scores[close] = settled
        return scores

    # What it is made of

    @cached_property
    def _class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_features(self) -> int:
        return self.expansion.width

    @property
    def n_support(self) -> int:
        return int(self.expansion.counts.sum())

    @cached_property
    def vectors(self) -> Any:
        """In float64, as a dense or a CSR array."""
        return self.expansion.vectors()

    @property
    def coefficients(self) -> Array:
        return self.expansion.coefficients()

    @property
    def bias(self) -> Array:
        return self.expansion.bias

    def pair_coefficients(self) -> Any:
        """The sparse array for which `pairwise(Z)` is `similarities(Z) @ it.T + bias`."""
        return by_pair(self.coefficients, self.expansion.counts)

    @property
    def has_probabilities(self) -> bool:
        return self.platt is not None

    @property
    def shortfall(self) -> str | None:
        """Why the solver stopped short of the optimum, if it did."""
        return SHORTFALLS.get(str(self.certificate.get("stop")))

    @property
    def converged(self) -> bool:
        return self.shortfall is None

    def __reduce__(self) -> tuple[Any, ...]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["expansion"] = self.expansion.to_parts()
        return _unpickle, (values, self.n_features, self.expansion.counts)


def _unpickle(values: dict[str, Any], width: int, groups: Array) -> Machine:
    """Pickle keeps neither alignment nor the read-only flag, which the compiled loops are built for."""
    header, arrays = values["expansion"]
    arrays = {name: _own(array) for name, array in arrays.items()}
    expansion = Expansion.from_parts(header, arrays, values["kernel"], width, groups, values["support"])
    platt = values["platt"] and Platt(*map(_own, values["platt"]))
    values.update(expansion=expansion, platt=platt)
    return Machine(**values)


def _own(values: Any, dtype: Any = None) -> Any:
    """A read-only copy."""
    if values is None:
        return None
    array = np.array(values, dtype)
    if array.dtype in (np.float32, np.float64) and array.ndim == 1:
        array, source = aligned(array.size, read_only(array)), array
        array[:] = source
    return read_only(array)


def group_sizes(counts: Array | None, total: int, classes: Array | None) -> Array:
    """Of the groups of support vectors that the expansion sums apart."""
    if classes is None or len(classes) == 2:
        return np.array([total])
    if counts is None or counts.shape != classes.shape or counts.sum() != total or counts.min() < 0:
        raise InputError("The counts of support vectors do not fit the classes.")
    return counts
