"""The Open Inference Protocol's tensors, for the service and for its client.

A message is JSON, followed by the bytes of each tensor that has a `binary_data_size` in place of `data`.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import orjson

from svmcore.errors import InputError

HEAD_LENGTH = "Inference-Header-Content-Length"

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
DTYPES: dict[str, np.dtype] = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_DATATYPES = {dtype: name for name, dtype in DTYPES.items()}
_TEXT_LENGTH = struct.Struct("<I")


def datatype_of(array: np.ndarray) -> str:
    return _DATATYPES.get(array.dtype, "BYTES")


def pack(
    name: str, array: np.ndarray, binary: bool, parameters: dict[str, Any] | None = None
) -> tuple[dict[str, Any], bytes]:
    """A tensor's JSON object, and its bytes if it is to be `binary`. What is not numbers must be texts."""
    datatype = datatype_of(array)
    tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": array.shape}
    data = b""
    if binary:
        data = _join_texts(array.ravel().tolist()) if datatype == "BYTES" else array.tobytes()
        parameters = (parameters or {}) | {"binary_data_size": len(data)}
    else:
        tensor["data"] = array.ravel().tolist() if datatype == "BYTES" else array.ravel()
    if parameters:
        tensor["parameters"] = parameters
    return tensor, data


def unpack(data: memoryview, datatype: str, shape: Sequence[int]) -> np.ndarray:
    """The tensor whose bytes are `data`. Numbers are copied only if they are not aligned."""
    count = math.prod(shape)
    if datatype == "BYTES":
        return np.array(_split_texts(bytes(data), count), object).reshape(shape)
    dtype = DTYPES[datatype]
    if len(data) != count * dtype.itemsize:
        raise InputError(f"it has {len(data)} bytes, and {count} of {datatype} take {count * dtype.itemsize}")
    if datatype == "BOOL":
        return np.frombuffer(data, np.uint8).reshape(shape) != 0
    array = np.ndarray(shape, dtype, data)
    return array if array.flags.aligned else array.copy()


def message(head: dict[str, Any], parts: Sequence[bytes]) -> tuple[bytes, dict[str, str]]:
    """A body and its headers."""
    text = orjson.dumps(head, option=orjson.OPT_SERIALIZE_NUMPY)
    if not any(parts):
        return text, {"Content-Type": "application/json"}
    text += b" " * (-len(text) % 8)  # so that the reader finds the first tensor aligned
    return b"".join([text, *parts]), {"Content-Type": "application/octet-stream", HEAD_LENGTH: str(len(text))}


def _join_texts(texts: list[str]) -> bytes:
    framed = {text: _TEXT_LENGTH.pack(len(data := text.encode())) + data for text in set(texts)}
    return b"".join(map(framed.__getitem__, texts))


def _split_texts(data: bytes, count: int) -> list[str]:
    texts, end, length_at = [], 0, _TEXT_LENGTH.unpack_from
    try:
        for _ in range(count):
            start = end + _TEXT_LENGTH.size
            end = start + length_at(data, end)[0]
            texts.append(data[start:end].decode())
    except struct.error:
        raise InputError(f"its {len(data)} bytes hold fewer than {count} elements of BYTES") from None
    except UnicodeDecodeError:
        raise InputError(f"element {len(texts)} is not UTF-8 text") from None
    if end != len(data):
        raise InputError(f"it has {len(data)} bytes, and its {count} elements of BYTES take {end}")
    return texts
