"""JSON answers, for a direct view and for one that Flask calls."""

from typing import Any

import orjson
from flask import Response

Reply = tuple[bytes, dict[str, str]]
"""The body and the headers of a 200."""


def reply(content: Any) -> Reply:
    """`content`, which may hold NumPy arrays, as JSON."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    return body, {"Content-Type": "application/json"}


def answer(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(reply(content)[0], status, headers, content_type="application/json")
