"""Rows -> requests of a size that the service takes -> one array of answers."""

import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson

from service.answers import FIELDS, InputColumn
from service.client.transport import Transport
from service.errors import ServiceError
from service.protocols import tensors
from svmcore.errors import InputError

_CHUNK_VALUES = 2**19
_CHUNK_ROWS = 20_000
_MISSING = {"None", "nan", "<NA>", "NaT"}


class Chunk(NamedTuple):
    output: np.ndarray
    version: int
    warnings: list[dict[str, Any]]


Ask = Callable[[str, slice], Chunk]
"""Scores a range of the rows with the version that a ref names."""


def score(ask: Ask, ref: str, count: int, width: int) -> np.ndarray:
    """All chunks go to the version that answered the first, even if its alias moves meanwhile."""
    step, start = max(1, min(_CHUNK_ROWS, _CHUNK_VALUES // max(width, 1))), 0
    outputs: list[np.ndarray] = []
    messages: dict[str, str] = {}
    while start < count or not outputs:
        try:
            chunk = ask(ref, slice(start, start + step))
        except ServiceError as error:
            if error.status == 413 and min(step, count - start) > 1:  # the service's limits are lower
                step = min(step, count - start) // 2
                continue
            if start and error.status == 400:
                raise ServiceError(400, error.code, f"Counting from row {start}: {error.message}") from None
            raise
        outputs.append(chunk.output)
        messages |= {each["column"]: each["message"] for each in chunk.warnings}
        ref, start = f"{ref.partition('/')[0]}/versions/{chunk.version}", start + step
    for message in messages.values():
        warnings.warn(message, stacklevel=4)
    return np.concatenate(outputs)


def as_tensors(transport: Transport, method: str, inputs: dict[str, np.ndarray], is_frame: bool) -> Ask:
    def ask(ref: str, part: slice) -> Chunk:
        described, data = zip(
            *(tensors.pack(name, array[part], True) for name, array in inputs.items()), strict=True
        )
        parameters = {"binary_data_output": True, "content_type": "pd" if is_frame else "np"}
        head = {"inputs": described, "outputs": [{"name": method}], "parameters": parameters}
        response = transport.send(
            "POST", f"/v2/models/{ref}/infer", *tensors.message(head, data), harmless=True
        )
        end = int(response.headers[tensors.HEAD_LENGTH])
        answer = orjson.loads(response.data[:end])
        (tensor,) = answer["outputs"]
        output = tensors.unpack(memoryview(response.data)[end:], tensor["datatype"], tensor["shape"])
        if tensor["parameters"].get("content_type") == "json":
            output = np.array(list(map(orjson.loads, output)), object)
        doubts = orjson.loads(answer.get("parameters", {}).get("warnings", "[]"))
        return Chunk(output, int(answer["model_version"]), doubts)

    return ask


def as_json(transport: Transport, method: str, rows: Any) -> Ask:
    """For what no tensor holds: records, rows of mixed types, and sparse rows."""

    def ask(ref: str, part: slice) -> Chunk:
        answer = transport.json(
            "POST", f"/v1/models/{ref}:{method}", {"instances": json_rows(rows[part])}, harmless=True
        )
        output = answer[FIELDS[method]]
        are_plain = set(map(type, output)) in ({int}, {float}, {bool}, {list})
        return Chunk(
            np.array(output, None if are_plain else object), answer["version"], answer.get("warnings", [])
        )

    return ask


def json_rows(rows: Any) -> Any:
    if not hasattr(rows, "tocsr"):
        return rows
    rows = rows.tocsr().astype(np.float64)
    return [{"indices": rows.indices[a:b], "values": rows.data[a:b]} for a, b in pairwise(rows.indptr)]


def frame_columns(named: dict[str, Any], columns: list[InputColumn]) -> dict[str, np.ndarray]:
    """The model's inputs among the `named` columns, each as numbers or as texts."""
    if absent := [column["name"] for column in columns if column["name"] not in named]:
        raise InputError(f"the frame lacks the column {', '.join(map(repr, absent))}")
    return {column["name"]: _column(named[column["name"]], column) for column in columns}


def _column(given: Any, column: InputColumn) -> np.ndarray:
    values = np.asarray(given, object if isinstance(given, list) else None)
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "M":
        return np.datetime_as_string(values.astype("datetime64[us]"))
    cells = values.tolist()
    if column["type"] != "number":
        return np.array(
            [c if type(c) is str else "" if str(c) in _MISSING else str(c) for c in cells], object
        )
    try:
        return np.array([np.nan if str(cell) in _MISSING else cell for cell in cells], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {column['name']!r} must hold numbers: {error}") from None
