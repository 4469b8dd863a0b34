"""What a view works with: the service's parts, and the request that it is answering."""

import random
import re
import time
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from service import resources
from service.api.access import Guard, Role
from service.api.body import PIECE, Body
from service.api.capacity import Buffers, Turns
from service.jobs.queue import JobQueue
from service.monitoring import logs
from service.monitoring.drift import Drift
from service.monitoring.metrics import Labels, RequestMetrics
from service.registry import Registry, Served
from service.settings import MB, Settings
from service.shared_memory import Seats
from svmcore.features.records import Rows

_REQUEST_ID = re.compile(r"[A-Za-z0-9._:=-]{1,128}")
_CSV_TYPES = ("text/csv", "text/tab-separated-values", "application/csv")


class Service:
    """The parts that all requests share. Made before the fork, so it opens no file and no connection."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cores = resources.cores()
        self.guard = Guard(settings)
        self.registry = Registry(settings)
        self.jobs = JobQueue(settings, self.registry)
        self.seats = Seats(settings.workers)
        self.metrics = RequestMetrics(self.seats)
        self.drift = Drift(self.seats)
        largest_body_mb = max(settings.max_job_body_mb, settings.max_body_mb)
        self.buffers = Buffers(max(settings.max_buffered_mb, largest_body_mb) * MB)
        self.predictions = Turns(settings.max_concurrent, settings.max_wait_seconds, self.seats)
        self.chores = Turns(settings.max_concurrent, settings.max_wait_seconds, self.seats)


class Call:
    """One request, from its arrival to its answer."""

    def __init__(self, service: Service, environ: dict[str, Any]) -> None:
        self.service = service
        self.settings = service.settings
        self.registry = service.registry
        self.environ = environ
        self.id = _request_id(environ.get("HTTP_X_REQUEST_ID"))
        self.role = Role.ADMIN
        self.route = "unknown"
        self.served: Served | None = None
        self.rows = 0
        self.status = 500
        self.code = ""
        self._started = time.perf_counter()
        self._buffered = 0
        self._turns: Turns | None = None

    @property
    def content_type(self) -> str:
        return self.environ.get("CONTENT_TYPE", "").lower()

    @property
    def is_csv(self) -> bool:
        return self.content_type.startswith(_CSV_TYPES)

    @property
    def threads(self) -> int:
        """This request's share of the cores, among those being scored in all processes."""
        return self.service.cores // (sum(self.service.predictions.working.values) or 1) or 1

    def observe(self, rows: Rows, predictions: np.ndarray | None = None) -> None:
        """Count the rows that were scored, in the metrics and towards drift."""
        assert self.served
        self.rows = rows.values.shape[0]
        self.service.drift.observe(self.served, rows.values, predictions)

    def load(self, ref: str) -> Served:
        """The version that answers this request, which the metrics and the log then name."""
        self.served = self.registry.load(ref, split=True)
        return self.served

    def body(self, limit: str = "max_body_mb") -> bytes:
        """The body, within the setting `limit`. Returns when it is this request's turn to work."""
        body = Body(self.environ, self.settings, limit)
        if body.length is not None and body.length <= PIECE:
            content = body.read()
        else:
            content = b"".join(map(self._hold, body))
        self.take_turn()
        return content

    def save_upload(self, path: Path) -> str | None:
        """Stream the uploaded file, raw or multipart, to `path`, then wait for a turn. Returns its name."""
        body = Body(self.environ, self.settings, "max_upload_mb")
        with path.open("wb") as file:
            name = body.save(file)
        self.take_turn()
        return name

    def take_turn(self) -> None:
        """Wait until the request may compute. Only call this once the client has sent everything."""
        if self._turns is None:
            turns = self.service.chores if self.role is Role.ADMIN else self.service.predictions
            turns.take()
            self._turns = turns

    def finish(self) -> None:
        """Give back what the request held, and count and log it."""
        if self._turns:
            self._turns.give_back()
        if self._buffered:
            self.service.buffers.give_back(self._buffered)
        seconds = time.perf_counter() - self._started
        model, version = (self.served.name, self.served.version) if self.served else ("", "")
        labels = Labels(self.route, model, version, self.status, self.code)
        self.service.metrics.count(labels, self.rows, seconds)
        if self.settings.access_log and (self.role or self.code):  # probes would drown the rest
            logs.write(
                "info",
                "request",
                request_id=self.id,
                method=self.environ["REQUEST_METHOD"],
                route=self.route,
                status=self.status,
                code=self.code or None,
                model=model or None,
                version=version or None,
                rows=self.rows,
                ms=round(seconds * 1000, 3),
                client=self.environ.get("REMOTE_ADDR"),
            )

    def _hold(self, piece: bytes) -> bytes:
        self.service.buffers.take(len(piece))
        self._buffered += len(piece)
        return piece


def _request_id(given: str | None) -> str:
    return given if given and _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"


current: ContextVar[Call] = ContextVar("call")
