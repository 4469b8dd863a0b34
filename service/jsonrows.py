"""JSON that is mostly rows. Parsing costs as much as the kernel, so numbers never become objects."""

import json
import math
from itertools import islice
from typing import Any

import numpy as np
import orjson
import simdjson
from pydantic import BaseModel

from service.errors import ServiceError

_SMALL = 2048
"""Bytes from which NumPy counts more quickly than `bytes.count`."""


def parse_lazily(body: bytes) -> simdjson.Object:
    """The body's object, whose parts become Python objects only when they are asked for."""
    try:
        return _an_object(simdjson.Parser().parse(body))
    except (ValueError, RuntimeError) as error:
        raise _invalid(body, error) from None


def parse_whole(body: bytes) -> dict[str, Any]:
    try:
        return _an_object(orjson.loads(body))
    except orjson.JSONDecodeError:
        return parse_lazily(body).as_dict()  # which explains the fault, unless it was a byte-order mark


def number_matrix(rows: simdjson.Array, text: bytes, other_lists: int = 0) -> np.ndarray | None:
    """The rows, if they are lists of numbers of one length. `text` is JSON that holds them."""
    try:
        (width,) = set(map(len, rows))  # type: ignore[arg-type]
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
    except (TypeError, ValueError):
        return None
    # as_buffer flattens, and would take [1, [2]] for [1, 2].
    is_flat = _count_lists(text) == len(rows) + 1 + other_lists
    return numbers.reshape(-1, width) if width and is_flat else None


def plain(value: Any) -> Any:
    """A part of a lazily parsed body, as Python objects."""
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value


def envelope(
    part: Any, schema: type[BaseModel], *rows: str, skip: str | None = None
) -> tuple[Any, simdjson.Array | None]:
    """The fields for `schema` to check, with the list under any key of `rows` emptied; and that list."""
    if not isinstance(part, simdjson.Object):
        return plain(part), None
    fields: dict[str, Any] = {}
    listed, known = None, schema.__pydantic_fields__
    for key in islice(part, len(known) + 1):  # finding a key takes a search, and one more must be unknown
        value = part[key] if key in known and key != skip else None
        if key in rows and isinstance(value, simdjson.Array):
            fields[key], listed = [], value
        else:
            fields[key] = plain(value)
    return fields, listed


def _count_lists(text: bytes) -> int:
    if len(text) < _SMALL:
        return text.count(b"[")
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("[")))


def _an_object(document: Any) -> Any:
    if not isinstance(document, dict | simdjson.Object):
        raise ServiceError(400, "invalid_request", "The body must be a JSON object, {...}.")
    return document


def _invalid(body: bytes, error: Exception) -> ServiceError:
    """Python's own parser says where a fault is, and reads the NaN and Infinity that its users send."""
    try:
        path = _find_not_finite(json.loads(body.decode("utf-8-sig"), parse_int=float))
    except RecursionError:
        return ServiceError(400, "invalid_json", "The body is nested too deeply: JSON may have 1,024 levels.")
    except ValueError as fault:
        cure = "" if body.lstrip().startswith((b"{", b"[")) else " Rows in CSV need `Content-Type: text/csv`."
        return ServiceError(400, "invalid_json", f"The body is not JSON: {fault}.{cure}")
    if path is None:
        return ServiceError(400, "invalid_json", f"The body cannot be read: {error}")
    where = ""
    for step in path:
        where += f"[{step}]" if isinstance(step, int) else f".{step:.60}"
    if len(path) > 1 and isinstance(path[-2], int):
        where += f" (row {path[-2]}, column {path[-1]!r:.60})"
    message = f"{where.lstrip('.') or 'The body'} is NaN or infinite. JSON numbers are finite"
    cure = 'write "inf"' if path[:1] == ["params"] else "in a record, a missing value is null"
    return ServiceError(400, "invalid_input", f"{message}: {cure}.")


def _find_not_finite(value: Any) -> list[str | int] | None:
    if isinstance(value, float):
        return None if math.isfinite(value) else []
    steps = enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else ()
    for step, item in steps:
        if (rest := _find_not_finite(item)) is not None:
            return [step, *rest]
    return None
