"""One JSON object to a line, on standard error. No line holds a key or a row's values."""

import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from service.errors import explain

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


def write(level: str, message: str, **fields: Any) -> None:
    line = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    with suppress(OSError):  # a full disk or a closed pipe must not fail the request
        os.write(2, orjson.dumps(line, option=_OPTIONS))


def fault(message: str, error: BaseException, **fields: Any) -> None:
    """Log where an unexpected exception arose, but not its text, which may quote the user's data."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    write("error", message, exception=type(error).__name__, traceback=places, **fields)


def failure(message: str, exception: BaseException) -> None:
    """Log what stopped work that no caller is waiting to hear of."""
    if error := explain(exception):
        write("warning", message, cause=error.message)
    else:
        fault(message, exception)


class JsonHandler(logging.Handler):
    """Gives the libraries' records the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).encode(errors="replace").decode()
        write(record.levelname.lower(), text, logger=record.name, pid=record.process)


def capture(*names: str) -> None:
    """Send warnings, and the records of the root logger and of the named ones, to the JSON log."""
    logging.captureWarnings(True)
    for name in ("", *names):
        logger = logging.getLogger(name)
        logger.handlers = [JsonHandler()]
        logger.propagate = False
