"""A bounded cache of the kernel rows of the variables that moved, for kernels that cost more than a read."""

from functools import partial

import numpy as np

from svmcore import threads
from svmcore.jit import compiled
from svmcore.kernels.block import Block, lazy_block
from svmcore.kernels.function import PANEL
from svmcore.kernels.gram import Columns, Gram
from svmcore.kernels.tile import accumulate_stored
from svmcore.matrix import Array

_WORTH_CACHING = 100  # the cost of a value, in multiply-adds
_COST_OF_READ = 8


def is_costly(gram: Gram) -> bool:
    return gram.cost >= _WORTH_CACHING


def cache_need(gram: Gram, count: int, cache_bytes: float) -> float:
    """The most memory that the cache of a problem of `count` rows takes."""
    return min(cache_bytes, count**2 * gram.like.itemsize) if is_costly(gram) else 0


class Cached(Columns):
    """Columns whose least recently used rows are dropped. Memory is touched only as rows arrive."""

    def __init__(self, gram: Gram, ids: Array, cache_bytes: float) -> None:
        super().__init__(gram, ids)
        self._stride = self.panels * PANEL
        fitting = int(min(cache_bytes / (self._stride * self.gram.like.itemsize), max(self.ids.size, PANEL)))
        self._capacity = max(1, fitting)
        self._values = np.empty(self._capacity * self._stride, gram.like.dtype)  # NumPy asks for huge pages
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
            self.fill(new, self._values, freed * self._stride)
            slots[absent] = freed
        return slots * self._stride

    def accumulate(self, sources: Array, weights: Array, out: Array) -> None:
        weights = weights.astype(self.gram.like.dtype, copy=False)
        # Rows that are here go first, before new ones can push them out.
        order = np.argsort(self._slot_of[sources] < 0, kind="stable")
        for first in range(0, order.size, self._capacity):
            batch = order[first : first + self._capacity]
            task = partial(accumulate_stored, self._values, self._load(sources[batch]), weights[batch], out)
            threads.split(task, self.panels, batch.size * self.ids.size * _COST_OF_READ, self.gram.threads)

    def block(self, positions: Array) -> Block:
        """Filled at once: a costly kernel is far quicker for many rows than for one."""
        ids = self.ids[positions]
        if self.ids.size <= min(2 * ids.size, self._capacity):
            self._load(np.unique(ids))  # a whole row costs little more than its part in the block
        block = lazy_block(self.gram.recipe, self.gram.rows, ids, False)
        places, slots = block.places[:-1], self._slot_of[ids]
        places[:], here = np.arange(ids.size) * block.diagonal.size, slots >= 0
        _gather(self._values, slots[here] * self._stride, positions, block.values, places[here])
        if not here.all():
            Columns(self.gram, ids).fill(ids[~here], block.values, places[~here])
        return block


@compiled
def _gather(values: Array, begins: Array, columns: Array, out: Array, places: Array) -> None:
    """out[places[i] + j] = values[begins[i] + columns[j]]. A negative column is padding."""
    for i in range(begins.size):
        row, line = values[begins[i] :], out[places[i] :]
        for j in range(columns.size):
            line[j] = row[np.uint64(max(columns[j], 0))]
