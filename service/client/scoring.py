"""Rows -> requests of a size that the service takes -> one array of answers."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import orjson

from service.answers import FIELDS
from service.client.rows import JsonRows, Tensors
from service.client.transport import Transport
from service.errors import ServiceError
from service.protocols import tensors

_CHUNK_VALUES = 2**19
_CHUNK_ROWS = 20_000


class Chunk(NamedTuple):
    output: np.ndarray
    version: int
    warnings: list[dict[str, Any]]


def score(transport: Transport, method: str, ref: str, rows: Tensors | JsonRows) -> np.ndarray:
    """All chunks go to the version that answered the first, even if its alias moves meanwhile."""
    step = max(1, min(_CHUNK_ROWS, _CHUNK_VALUES // max(rows.width, 1)))
    start, count = 0, rows.count
    outputs: list[np.ndarray] = []
    messages: dict[str, str] = {}
    while start < count or not outputs:
        try:
            part = slice(start, start + step)
            if isinstance(rows, Tensors):
                chunk = _ask_with_tensors(transport, method, ref, rows, part)
            else:
                chunk = _ask_with_json(transport, method, ref, rows.instances(part))
        except ServiceError as error:
            if error.status == 413 and min(step, count - start) > 1:  # the service's limits are lower
                step = min(step, count - start) // 2
                continue
            if start and error.status == 400:
                raise ServiceError(400, error.code, f"Counting from row {start}: {error.message}") from None
            raise
        outputs.append(chunk.output)
        messages |= {each["column"]: each["message"] for each in chunk.warnings}
        ref = f"{ref.partition('/')[0]}/versions/{chunk.version}"
        start += step
    for message in messages.values():
        warnings.warn(message, stacklevel=4)
    return np.concatenate(outputs)


def _ask_with_tensors(transport: Transport, method: str, ref: str, rows: Tensors, part: slice) -> Chunk:
    packed = (tensors.pack(name, array[part], binary=True) for name, array in rows.inputs.items())
    described, data = zip(*packed, strict=True)
    parameters = {"binary_data_output": True, "content_type": "pd" if rows.is_frame else "np"}
    head = {"inputs": described, "outputs": [{"name": method}], "parameters": parameters}
    response = transport.send("POST", f"/v2/models/{ref}/infer", *tensors.message(head, data), harmless=True)
    end = int(response.headers[tensors.HEAD_LENGTH])
    answer = orjson.loads(response.data[:end])
    (tensor,) = answer["outputs"]
    output = tensors.unpack(memoryview(response.data)[end:], tensor["datatype"], tensor["shape"])
    if tensor["parameters"].get("content_type") == "json":
        output = np.array(list(map(orjson.loads, output)), object)
    doubts = orjson.loads(answer.get("parameters", {}).get("warnings", "[]"))
    return Chunk(output, int(answer["model_version"]), doubts)


def _ask_with_json(transport: Transport, method: str, ref: str, instances: Any) -> Chunk:
    answer = transport.json("POST", f"/v1/models/{ref}:{method}", {"instances": instances}, harmless=True)
    listed = answer[FIELDS[method]]
    are_plain = set(map(type, listed)) in ({int}, {float}, {bool}, {list})
    output = np.array(listed, None if are_plain else object)
    return Chunk(output, answer["version"], answer.get("warnings", []))
