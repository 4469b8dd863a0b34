"""A gunicorn worker with a thread for each connection.

gunicorn's own `gthread` lends a request one of a few threads and sets it no deadline, so a few stalled
clients stop it. Here a stalled client holds only its own thread, and a busy one is served with no
hand-over between threads. How many requests compute at once is the application's limit.
"""

import os
import select
import socket
import threading
import time
from contextlib import closing, suppress
from typing import Any

import orjson
from gunicorn import http
from gunicorn.http.errors import NoMoreData, ParseException
from gunicorn.workers.base import Worker

from service.monitoring import logs
from service.server.connection import Connection
from service.server.exchange import Environ, answer_head, connection_environ, request_environ
from service.shared_memory import Gauge

_TICK = 0.2
_SKIPPABLE_BODY = 32 * 1024
# A client that was promised keep-alive may be sending its next request as we begin to stop.
_LAST_CALL_SECONDS = 0.5


class ConnectionWorker(Worker):
    alive: bool
    seat: int
    crowd: Gauge
    """One more than each worker's connections; 0 for an empty seat."""

    def run(self) -> None:
        self._connections: set[Connection] = set()
        (listener,) = self.sockets
        listener.setblocking(False)
        self._address = listener.getsockname()
        events = select.poll()
        events.register(listener, select.POLLIN)
        next_round = 0.0
        self._count()
        while self.alive and os.getppid() == self.ppid:
            if events.poll(_TICK * 1000):
                self._give_way()
                self._accept(listener)
            if time.monotonic() > next_round:
                next_round = time.monotonic() + _TICK
                self._patrol()
        self.alive = False
        for _ in range(self.cfg.backlog):  # these clients have connected, and believe themselves served
            if not self._accept(listener):
                break
        listener.close()
        self._drain()

    def _give_way(self) -> None:
        """A connection stays with its worker for good, so let a worker that has fewer take it."""
        if min(filter(None, self.crowd.values)) <= len(self._connections):
            time.sleep(0.001)

    def _accept(self, listener: socket.socket) -> bool:
        if len(self._connections) >= self.cfg.worker_connections:
            self._make_room()
            return False
        try:
            client, peer = listener.accept()
        except BlockingIOError:
            return False
        except OSError:  # out of descriptors, most likely
            self._make_room()
            return False
        client.setblocking(True)
        connection = Connection(client)
        self._connections.add(connection)
        self._count()
        try:
            threading.Thread(target=self._converse, args=(connection, peer), daemon=True).start()
        except RuntimeError:  # out of threads
            self._connections.discard(connection)
            client.close()
            self._make_room()
        return True

    def _make_room(self) -> None:
        if waits := self._waits():
            min(waits, key=waits.__getitem__).interrupt()
        time.sleep(0.001)

    def _patrol(self) -> None:
        self.notify()
        for connection, since in self._waits().items():
            if time.monotonic() - since > self.app.settings.client_timeout_seconds:
                connection.interrupt()

    def _waits(self) -> dict[Connection, float]:
        return {each: since for each in self._connections.copy() if (since := each.waiting_since)}

    def _drain(self) -> None:
        began = time.monotonic()
        while self._connections and (waited := time.monotonic() - began) < self.cfg.graceful_timeout:
            self._patrol()
            for connection in self._connections.copy():
                if connection.idle and waited > _LAST_CALL_SECONDS:
                    connection.interrupt()
            time.sleep(0.02)

    def _count(self) -> None:
        self.crowd.set(len(self._connections) + 1)

    def _converse(self, connection: Connection, peer: Any) -> None:
        parser = http.get_parser(self.cfg, connection, peer)
        shared = connection_environ(self._address, peer)
        try:
            for request in parser:
                connection.got_head()
                if not (self._respond(request, connection, shared) and parser.finish_body()):
                    break
                connection.expect_head()
        except ParseException as error:
            with suppress(OSError):
                connection.send(_refusal(error))
        except (OSError, NoMoreData):
            pass  # the client left
        except Exception as error:
            logs.fault("connection failed", error)
        finally:
            connection.close()
            self._connections.discard(connection)
            self._count()

    def _respond(self, request: Any, connection: Connection, shared: Environ) -> bool:
        """Answer one request, and say whether the connection may carry another."""
        if request._expected_100_continue:
            connection.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        started: list[Any] = []
        pieces = self.wsgi(request_environ(request, shared), lambda *given: started.extend(given))
        with closing(pieces):
            status, headers = started[:2]
            # A chunked body has no length. It has been read if the request succeeded.
            unread = getattr(request.body.reader, "length", None)
            is_done = int(status[:3]) < 400 if unread is None else unread <= _SKIPPABLE_BODY
            keep_alive = is_done and self.alive and not request.should_close()
            connection.sendall(answer_head(status, headers, keep_alive))
            for piece in pieces:
                connection.sendall(piece)
        connection.flush()
        return keep_alive


def _refusal(error: ParseException) -> bytes:
    """The answer to bytes that are not HTTP. gunicorn's would log them, and they may hold a key."""
    body = orjson.dumps({"error": f"This is not valid HTTP: {type(error).__name__}.", "code": "invalid_http"})
    headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
    return answer_head("400 Bad Request", headers, keep_alive=False) + body
