"""The kernel matrix as some variables see it. Regression has two variables on each row."""

from functools import cached_property

import numpy as np

from svmcore.kernels.block import Block
from svmcore.kernels.cache import Cached, is_costly
from svmcore.kernels.gram import Columns, Gram
from svmcore.matrix import Array


def _numbered(rows: Array) -> tuple[Array, Array]:
    """The distinct rows, and each one's place among them. A table beats a sort unless it is mostly empty."""
    size = rows.max(initial=0) + 1
    if size > 64 * rows.size:
        return np.unique(rows, return_inverse=True)
    present, places = np.zeros(size, bool), np.empty(size, np.int64)
    present[rows] = True
    (distinct,) = present.nonzero()
    places[distinct] = np.arange(distinct.size)
    return distinct, places[rows]


class View:
    """It may outlive a solve: the next one on the same variables then finds its cache filled."""

    def __init__(self, gram: Gram, rows: Array, shared: bool, cache_bytes: float) -> None:
        self.gram, self.rows, self._cache_bytes = gram, rows, cache_bytes
        self._slots: Array | None
        self._distinct, self._slots = _numbered(rows) if shared else (rows, None)
        self.in_float64, self.is_costly = gram.like.itemsize == 8, is_costly(gram)
        self._whole: Block | None = None

    @cached_property
    def columns(self) -> Columns:
        gram, ids = self.gram, self._distinct
        return Cached(gram, ids, self._cache_bytes) if self.is_costly else Columns(gram, ids)

    def part(self, variables: Array) -> "View":
        return View(self.gram, self.rows[variables], self._slots is not None, self._cache_bytes)

    def drop_cache(self) -> None:
        if self.is_costly:
            vars(self).pop("columns", None)

    def block(self, variables: Array) -> Block:
        if self._whole:
            return self._whole
        block = self.columns.block(variables if self._slots is None else self._slots[variables])
        if np.count_nonzero(variables >= 0) == self.rows.size:
            self._whole = block
        return block

    def subtract(self, sources: Array, changes: Array, gradient: Array) -> None:
        """Update these variables' `gradient` for `changes` of beta on the rows `sources`."""
        if self._slots is None:
            self.columns.accumulate(sources, -changes, gradient)
            return
        sources, slots = _numbered(sources)
        changes, sums = np.bincount(slots, changes), np.zeros(self._distinct.size)
        self.columns.accumulate(sources[changes != 0], changes[changes != 0], sums)
        gradient -= sums[self._slots]
