"""Numbers that the serving processes share, in memory mapped before they fork.

Each process writes only its own seat, so none waits for another. One that replaces a dead process
takes its seat, and counts on from where that one stopped.
"""

import mmap
import struct
import threading
from collections.abc import Iterator

import numpy as np
import orjson

Key = tuple[str | int, ...]

_USED = struct.Struct("q")
_BLOCK = struct.Struct("qq")  # the bytes of its key, and how many numbers follow the key


class Seats:
    def __init__(self, workers: int) -> None:
        self.count = 2 * workers  # during a reload, the old processes and the new
        self.mine = 0


class Gauge:
    """One whole number for each process."""

    def __init__(self, seats: Seats) -> None:
        self._seats = seats
        self.values = memoryview(mmap.mmap(-1, 8 * seats.count)).cast("q")

    def set(self, value: int) -> None:
        self.values[self._seats.mine] = value


class Counters:
    """Blocks of counts by key, up to `size` bytes in each process. Hold `lock` to find and change one."""

    def __init__(self, seats: Seats, size: int) -> None:
        self.lock = threading.Lock()
        self._seats = seats
        self._regions = [memoryview(mmap.mmap(-1, size)) for _ in range(seats.count)]
        self._mine: dict[Key, memoryview[float]] = {}

    def block(self, key: Key, length: int, reserve: float = 0) -> "memoryview[float] | None":
        """This process's counts for `key`; None if they would leave less than the share `reserve` free."""
        if (block := self._mine.get(key)) is not None:
            return block
        region = self._regions[self._seats.mine]
        if not self._mine:
            self._mine.update(_blocks(region))
        if key not in self._mine:
            text = orjson.dumps(list(key))
            text += b" " * (-len(text) % 8)
            start = _USED.unpack_from(region)[0] or _USED.size
            numbers = start + _BLOCK.size + len(text)
            end = numbers + 8 * length
            if end > len(region) * (1 - reserve):
                return None
            region[start:numbers] = _BLOCK.pack(len(text), length) + text
            _USED.pack_into(region, 0, end)  # last, so that readers see only whole blocks
            self._mine[key] = region[numbers:end].cast("d")
        return self._mine[key]

    def totals(self) -> dict[Key, np.ndarray]:
        """The sums over all processes, living and dead."""
        totals: dict[Key, np.ndarray] = {}
        for region in self._regions:
            for key, block in _blocks(region):
                totals[key] = np.asarray(block) + totals.get(key, 0)
        return totals


def _blocks(region: memoryview) -> "Iterator[tuple[Key, memoryview[float]]]":
    (used,) = _USED.unpack_from(region)
    position = _USED.size
    while position < used:
        key_size, length = _BLOCK.unpack_from(region, position)
        numbers = position + _BLOCK.size + key_size
        position = numbers + 8 * length
        yield tuple(orjson.loads(region[numbers - key_size : numbers])), region[numbers:position].cast("d")
