"""An inference request's body -> rows."""

import math
import zlib
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import simdjson

from service.errors import ServiceError
from service.jsonrows import envelope, parse_lazily, plain
from service.limits import Limits
from service.protocols import tensors
from service.protocols.frames import from_columns, with_missing
from service.protocols.inference.messages import InferenceRequest, InputTensor
from service.scoring import check_size
from service.settings import MB, Settings
from service.validation import parse
from svmcore.errors import InputError
from svmcore.features.text import quote
from svmcore.model import Model

_SHORT_HEAD = 16_384
_MOST_INPUTS = 20_000
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def decompressed(body: bytes, encoding: str, settings: Settings) -> bytes:
    if encoding not in ("gzip", "deflate"):
        raise ServiceError(415, "unsupported_encoding", f"Use gzip or deflate, not {quote(encoding)}.")
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        body = stream.decompress(body, settings.max_body_mb * MB + 1)
    except zlib.error as error:
        raise InputError(f"the body is not {encoding}: {error}") from None
    Limits.of_request(settings).check_bytes(len(body))
    if not stream.eof or stream.unused_data:
        raise InputError(f"the body is not one whole {encoding} stream")
    return body


def read_request(
    body: bytes, head_length: str | None, model: Model, settings: Settings
) -> tuple[InferenceRequest, Any]:
    """The request without its data, and its rows for `score`."""
    end = len(body) if head_length is None else _head_end(head_length, len(body))
    head = body[:end]
    rest = memoryview(body)[end:]
    request, listed = _read_binary_head(head) if rest and end < _SHORT_HEAD else _read_head(head)
    first = request.inputs[0]
    by_column = _is_by_column(request, model)
    if not by_column and first.shape[-1] != model.n_inputs:
        wanted = f"[rows, {model.n_inputs}]"
        raise InputError(f"the input has the shape {first.shape}, and the model takes {wanted}")
    check_size(model, first.shape[0] if by_column else math.prod(first.shape[:-1]), settings)
    arrays = _arrays(request.inputs, listed, rest, by_column)
    if not by_column or len(arrays) == model.n_inputs == 1:
        return request, arrays[0].reshape(-1, model.n_inputs)
    names = [tensor.name for tensor in request.inputs]
    return request, from_columns(names, [array.ravel() for array in arrays], model)


def _arrays(
    inputs: list[InputTensor], listed: list[Any], rest: memoryview, by_column: bool
) -> list[np.ndarray]:
    """Each input's values: those `listed` in the JSON, or its share of the `rest` of the body."""
    arrays, rows = [], inputs[0].shape[0]
    for tensor, data in zip(inputs, listed, strict=True):
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if (size is None) == (data is None):
                raise InputError("it needs either data or the parameter binary_data_size")
            if by_column and tensor.shape not in ([rows], [rows, 1]):
                raise InputError(f"its shape is {tensor.shape}, and that of a column is [{rows}]")
            if size is None:
                arrays.append(_from_list(data, tensor))
            else:
                arrays.append(tensors.unpack(rest[:size], tensor.datatype, tensor.shape))
                rest = rest[size:]
        except InputError as error:
            raise InputError(f"the input {quote(tensor.name)}: {error}") from None
    if rest:
        raise InputError(f"{len(rest)} bytes follow the last input's; check each binary_data_size")
    return arrays


def _head_end(announced: str, length: int) -> int:
    if not (announced.isascii() and announced.isdigit() and len(announced) < 19 and int(announced) <= length):
        raise InputError(f"{tensors.HEAD_LENGTH} is {quote(announced)}, and the body has {length} bytes")
    return int(announced)


def _read_head(head: bytes) -> tuple[InferenceRequest, list[Any]]:
    """The checked request, and each input's data, which is not yet Python objects."""
    fields, inputs = envelope(with_missing(parse_lazily, head), InferenceRequest, "inputs")
    if inputs and len(inputs) > _MOST_INPUTS:
        raise ServiceError(413, "too_large", f"A request has at most {_MOST_INPUTS} inputs; send one matrix.")
    listed = []
    for each in inputs or ():
        tensor, data = envelope(each, InputTensor, "data")
        fields["inputs"].append(tensor)
        listed.append(data)
    return parse(InferenceRequest, fields), listed


# Ahead of binary tensors the JSON holds no data, so a client sends the same few heads again and again.
_read_binary_head = lru_cache(maxsize=256)(_read_head)


def _is_by_column(request: InferenceRequest, model: Model) -> bool:
    """Whether each input is one column, where otherwise the one input is a matrix or a row."""
    first, *others = request.inputs
    if others or first.shape[1:] not in ([], [1]):
        return bool(others)
    announced = request.parameters and request.parameters.content_type == "pd"
    return bool(announced or model.n_inputs == 1 or (model.schema and first.name in model.schema.names))


def _from_list(data: simdjson.Array, tensor: InputTensor) -> np.ndarray:
    count = math.prod(tensor.shape)
    nested = len(data) > 0 and isinstance(data[0], simdjson.Array)
    if nested:
        width = math.prod(tensor.shape[1:])
        if not all(isinstance(row, simdjson.Array) and len(row) == width for row in data):
            raise InputError(f"its data is not nested as its shape, {tensor.shape}, says")
    if (given := len(data) * (width if nested else 1)) != count:
        raise InputError(f"it has {given} values, and its shape, {tensor.shape}, takes {count}")
    with suppress(TypeError):  # not all are numbers
        array = np.frombuffer(data.as_buffer(of_type="d"))
        # Past 2**53, a whole number that names a category would be rounded.
        if array.size == count and (tensor.datatype.startswith("FP") or np.abs(array).max(initial=0) < 2**53):
            return array.reshape(tensor.shape)
    values = chain.from_iterable(plain(data)) if nested else plain(data)
    array = np.fromiter(values, object, count).reshape(tensor.shape)
    is_boolean = tensor.datatype == "BOOL" and set(map(type, array.flat)) == {bool}
    return array.astype(bool) if is_boolean else array
