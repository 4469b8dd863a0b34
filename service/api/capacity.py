"""How much work and how many bytes one serving process takes on at a time."""

import queue
import threading

from service.errors import ServiceError
from service.shared_memory import Gauge, Seats


def _busy(limit: str) -> ServiceError:
    return ServiceError(429, "busy", f"The service is at its limit ({limit}). Try again.", retry_after=1)


class Turns:
    """Lets `count` requests work while the others wait. A semaphore, at a tenth of threading's cost."""

    def __init__(self, count: int, patience: float, seats: Seats) -> None:
        self.working = Gauge(seats)
        """How many have their turn, in each process."""
        self._count = count
        self._patience = patience
        self._free: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(count):
            self._free.put(None)

    def take(self) -> None:
        try:
            self._free.get(timeout=self._patience)
        except queue.Empty:
            raise _busy("max_concurrent") from None
        self.working.set(self._count - self._free.qsize())

    def give_back(self) -> None:
        self._free.put(None)
        self.working.set(self._count - self._free.qsize())


class Buffers:
    """Counts the bytes of bodies as they arrive, so a client that only announces a body holds nothing."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._lock = threading.Lock()

    def take(self, size: int) -> None:
        with self._lock:
            if size > self._free:
                raise _busy("max_buffered_mb")
            self._free -= size

    def give_back(self, size: int) -> None:
        with self._lock:
            self._free += size
