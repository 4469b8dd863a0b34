"""The training rows that count, and the pairs of classes that they fall into."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from svmcore.duplicates import keep_apart, merge_duplicates
from svmcore.kernels.layout import without_zeros
from svmcore.matrix import Array, Matrix, as_matrix
from svmcore.pairs import pair_sides


class Examples:
    """The rows of positive weight, with equal ones merged. A classifier's `targets` are places in `classes`.

    With a `given` kernel, `matrix` is the square of kernel values.
    """

    def __init__(
        self, matrix: Matrix, targets: Array, weights: Array, classes: Array | None, given: bool
    ) -> None:
        self.source, self.classes = matrix, classes
        matrix = matrix if given else without_zeros(matrix)
        self.distinct = keep_apart(weights) if given else merge_duplicates(matrix, targets, weights)
        self.firsts = firsts = self.distinct.firsts
        self.targets, self.weights = targets[firsts], self.distinct.merged_weights()
        self.matrix = matrix if given else matrix.take(firsts)
        if given and firsts.size < matrix.height:
            self.matrix = as_matrix(matrix.to_array()[np.ix_(firsts, firsts)])
        self.distances: dict[np.dtype, Array] | None = None
        """A caller with several gammas sets this to {}; squared distances may then be kept in it."""

    @cached_property
    def pairs(self) -> Array:
        """The positive and the negative class of each program."""
        return pair_sides(2 if self.classes is None else len(self.classes))

    @cached_property
    def sizes(self) -> Array:
        """The rows of each program."""
        if self.classes is None:
            return np.array([self.targets.size])
        return np.bincount(self.targets)[self.pairs].sum(axis=1)

    @cached_property
    def _members(self) -> list[Array]:
        order, ends = self.targets.argsort(kind="stable"), np.bincount(self.targets).cumsum().tolist()
        return [order[begin:end] for begin, end in pairwise([0, *ends])]

    def rows_and_targets(self, pairs: slice) -> tuple[Array, Array]:
        """Of some programs, one after the other. A classifier's targets are then +1 and -1."""
        if self.classes is None:
            return np.arange(self.targets.size), self.targets
        members = [self._members[label] for label in self.pairs[pairs].ravel().tolist()]
        return np.concatenate(members), np.repeat([1.0, -1.0] * (len(members) // 2), list(map(len, members)))

    def lines(self, pairs: Array | int, rows: Array) -> Array:
        """The line that holds each of these rows' coefficient for a pair."""
        if len(self.pairs) == 1:
            return np.zeros(rows.size, np.int64)
        low, high = self.pairs[pairs].T
        return np.where(self.targets[rows] == low, high - 1, low)
