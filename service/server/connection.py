"""A client's socket, which knows how long it has kept us waiting."""

import socket
import sys
import time
from contextlib import suppress

from gunicorn import util

_PIECE = 256 * 1024
_LINGER_SECONDS = 10


class Connection:
    """Stands in for the socket in gunicorn's parser and writer, which block on it with no timeout.

    Another thread ends a wait with `interrupt`. That spares each read and write a call to `poll`.
    """

    def __init__(self, client: socket.socket) -> None:
        self.waiting_since: float | None = time.monotonic()
        """When the client last made progress; None while it is we who work."""
        self.idle = True
        """Between requests."""
        self._client = client
        self._in_head = True
        self._unsent = b""

    def expect_head(self) -> None:
        """A request's head has one deadline, so that dribbling it gains nothing."""
        self.idle = self._in_head = True
        self.waiting_since = time.monotonic()

    def got_head(self) -> None:
        self.idle = self._in_head = False
        self.waiting_since = None

    def recv(self, size: int) -> bytes:
        if self._in_head:
            data = self._client.recv(size)
            self.idle = False
            return data
        self.waiting_since = time.monotonic()
        data = self._client.recv(size)
        self.waiting_since = None
        return data

    def send(self, data: bytes) -> None:
        self.sendall(data)
        self.flush()

    def sendall(self, data: bytes) -> None:
        """Hold small writes back, so that an answer's head and body leave in one packet."""
        self._unsent += data
        if len(self._unsent) >= _PIECE:
            self.flush()

    def flush(self) -> None:
        unsent = memoryview(self._unsent)
        self._unsent = b""
        for start in range(0, len(unsent), _PIECE):
            self.waiting_since = time.monotonic()
            self._client.sendall(unsent[start : start + _PIECE])
        self.waiting_since = None

    def interrupt(self) -> None:
        self.waiting_since = None
        with suppress(OSError):
            self._client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Read on for a while first: a client that is still sending a refused body would lose the answer."""
        self.expect_head()
        util.close_graceful(self._client, _LINGER_SECONDS, max_drain=sys.maxsize)
