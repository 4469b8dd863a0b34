"""What a view works with: the service's parts, the request's body and its answer."""

import shutil
import time
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import orjson
from flask import Response, request

from service.access import Guard, Role
from service.capacity import Buffers, Turns
from service.errors import ServiceError
from service.registry import Registry, Served
from service.settings import MB, Settings

_PIECE = 256 * 1024

View = TypeVar("View", bound=Callable[..., Any])


def allow(role: Role) -> Callable[[View], View]:
    """Open a view to `role`. A view without this needs an admin key."""

    def mark(view: View) -> View:
        view.role = role  # type: ignore[attr-defined]
        return view

    return mark


class Service:
    """The parts that all requests of a process share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.guard = Guard(settings)
        self.registry = Registry(settings)
        self.buffers = Buffers(
            max(settings.max_buffered_mb, settings.max_job_body_mb, settings.max_body_mb) * MB
        )
        self.turns = {role: Turns(settings.max_concurrent, settings.max_wait_seconds) for role in Role}


class Call:
    """One request, from its arrival to its answer."""

    def __init__(self, service: Service, environ: dict[str, Any]) -> None:
        self.started = time.perf_counter()
        self.service = service
        self.settings = service.settings
        self.registry = service.registry
        self.environ = environ
        self.role = Role.ADMIN
        self.route = "unknown"
        self.served: Served | None = None
        self.rows = 0
        self.error: str | None = None
        self._buffered = 0
        self._turns: Turns | None = None

    def load(self, ref: str) -> Served:
        """The version that answers this request, which the metrics and the log then name."""
        self.served = self.registry.load(ref, split=True)
        return self.served

    def body(self, limit: str = "max_body_mb") -> bytes:
        """The body, within the setting `limit`. Returns when it is this request's turn to work."""
        most = getattr(self.settings, limit) * MB
        length = self._announced_length(limit)
        if length is not None and length <= _PIECE:
            body = self._read(length)
        else:
            pieces = []
            while piece := self._read(_PIECE if length is None else min(_PIECE, length - self._buffered)):
                if self._buffered + len(piece) > most:
                    raise too_large(self.settings, limit)
                self.service.buffers.take(len(piece))
                self._buffered += len(piece)
                pieces.append(piece)
            body = b"".join(pieces)
        if length is not None and len(body) < length:
            raise _cut_short()
        self.take_turn()
        return body

    def save_upload(self, path: Path) -> str | None:
        """Stream the uploaded file, raw or multipart, to `path`, then wait for a turn. Returns its name."""
        length = self._announced_length("max_upload_mb")
        most = self.settings.max_upload_mb * MB
        name = None
        with path.open("wb") as file:
            if request.mimetype == "multipart/form-data":
                request.max_content_length = most
                parts = [part for _, part in request.files.items(multi=True)]
                if len(parts) != 1:
                    raise ServiceError(400, "invalid_request", f"Send one file; the form has {len(parts)}.")
                shutil.copyfileobj(parts[0].stream, file)
                name = parts[0].filename
            else:
                while piece := self._read(_PIECE if length is None else min(_PIECE, length - file.tell())):
                    if file.tell() + len(piece) > most:
                        raise too_large(self.settings, "max_upload_mb")
                    file.write(piece)
                if length is not None and file.tell() < length:
                    raise _cut_short()
        self.take_turn()
        return name

    def take_turn(self) -> None:
        """Wait until the request may compute. Only call this once the client has sent everything."""
        if self._turns is None:
            turns = self.service.turns[self.role]
            turns.take()
            self._turns = turns

    def release(self) -> None:
        if self._turns:
            self._turns.give_back()
        if self._buffered:
            self.service.buffers.give_back(self._buffered)

    def _announced_length(self, limit: str) -> int | None:
        text = self.environ.get("CONTENT_LENGTH")
        if not text:
            return None if self.environ.get("wsgi.input_terminated") else 0
        if int(text) > getattr(self.settings, limit) * MB:
            raise too_large(self.settings, limit)
        return int(text)

    def _read(self, size: int) -> bytes:
        try:
            return self.environ["wsgi.input"].read(size)
        except Exception as error:  # a silent client, a broken connection or a malformed chunk
            raise _cut_short() from error


def too_large(settings: Settings, limit: str) -> ServiceError:
    size = getattr(settings, limit)
    return ServiceError(
        413, "body_too_large", f"The body is over {size} MB. Send less, or raise SVMSERVE_{limit.upper()}."
    )


def _cut_short() -> ServiceError:
    return ServiceError(400, "incomplete_body", "The body did not arrive whole. Send it again.")


current: ContextVar[Call] = ContextVar("call")


def answer(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """`content`, which may hold NumPy arrays, as JSON."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    return Response(body, status, headers, content_type="application/json")
