"""A bounded cache of the kernel rows of the variables that moved, for kernels that cost more than a read."""

from functools import partial

import numpy as np

from svmcore import threads
from svmcore.kernels.function import PANEL
from svmcore.kernels.gram import Columns, Gram, gather
from svmcore.kernels.packing import aligned
from svmcore.kernels.tile import accumulate_stored
from svmcore.matrix import Array, read_only

_WORTH_CACHING = 100  # the cost of a value, in multiply-adds
_COST_OF_READ = 8


def open_columns(gram: Gram, ids: Array, cache_bytes: float) -> Columns:
    columns = gram.columns(ids)
    return Cached(columns, cache_bytes) if gram.cost >= _WORTH_CACHING else columns


def cache_need(gram: Gram, count: int, cache_bytes: float) -> float:
    """The most memory that the cache of a problem of `count` rows takes."""
    return min(cache_bytes, count**2 * gram.like.itemsize) if gram.cost >= _WORTH_CACHING else 0


class Cached(Columns):
    """Other columns, whose least recently used rows are dropped. Memory is touched only as rows arrive."""

    def __init__(self, columns: Columns, cache_bytes: float) -> None:
        super().__init__(columns.gram, columns.ids)
        self._columns, self._stride = columns, self.panels * PANEL
        fitting = int(min(cache_bytes / (self._stride * self.gram.like.itemsize), max(self.ids.size, PANEL)))
        self._capacity = max(1, fitting)
        self._values = aligned(self._capacity * self._stride, self.gram.like)
        self._slot_of = np.full(self.gram.size + 1, -1)  # the last entry stands for no row
        self._row_in = np.full(self._capacity, -1)
        self._last_use = np.zeros(self._capacity, np.int64)
        self._clock = 0
        # While every row stays, each is computed once, and shrinking would only put that off.
        self.worth_shrinking = False

    def _load(self, sources: Array) -> Array:
        """Where the rows of at most `_capacity` distinct sources begin, computing those that are absent."""
        self._clock += 1
        slots = self._slot_of[sources]
        absent = slots < 0
        self._last_use[slots[~absent]] = self._clock
        if (new := sources[absent]).size:
            freed = np.argsort(self._last_use, kind="stable")[: new.size]
            self.worth_shrinking |= bool(self._last_use[freed[-1]])
            self._slot_of[self._row_in[freed]] = -1
            self._slot_of[new], self._row_in[freed], self._last_use[freed] = freed, new, self._clock
            self._columns.fill(new, self._values, freed * self._stride)
            slots[absent] = freed
        return slots * self._stride

    def fill(self, sources: Array, out: Array, places: Array) -> None:
        self._columns.fill(sources, out, places)

    def accumulate(self, sources: Array, weights: Array, out: Array) -> None:
        weights = weights.astype(self.gram.like.dtype, copy=False)
        # Rows that are here go first, before new ones can push them out.
        order = np.argsort(self._slot_of[sources] < 0, kind="stable")
        for first in range(0, order.size, self._capacity):
            batch = order[first : first + self._capacity]
            task = partial(accumulate_stored, self._values, self._load(sources[batch]), weights[batch], out)
            threads.split(task, self.panels, batch.size * self.ids.size * _COST_OF_READ, self.gram.threads)

    def block(self, positions: Array) -> Array:
        ids = self.ids[positions]
        if self.ids.size <= min(2 * ids.size, self._capacity):
            self._load(np.unique(ids))  # a whole row costs little more than its part in the block
        block, places = self.gram.empty_block(ids.size)
        slots = self._slot_of[ids]
        here = slots >= 0
        gather(read_only(self._values), slots[here] * self._stride, positions, block, places[here])
        if not here.all():
            self.gram.columns(ids).fill(ids[~here], block, places[~here])
        return block
