"""The Open Inference Protocol (KServe V2, Triton, MLServer): an inference request and its answer."""

import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any

import numpy as np
import orjson
import simdjson
from pydantic import ConfigDict, Field

from service.errors import ServiceError
from service.jsonrows import envelope, parse_lazily, plain
from service.limits import Limits
from service.protocols import tensors
from service.protocols.frames import from_columns, with_missing
from service.registry import Served
from service.schemas import Schema, parse
from service.scoring import Method, Scored, check_size, outputs_per_row
from service.settings import MB, Settings
from svmcore.errors import InputError
from svmcore.features.text import quote
from svmcore.model import Model, Shape

_SHORT_HEAD = 16_384
_MOST_INPUTS = 20_000
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

Count = Annotated[int, Field(ge=0, lt=2**31)]


class Parameters(Schema):
    """The protocol lets a client send any parameter; those that mean nothing here are passed over."""

    model_config = ConfigDict(extra="ignore")


class RequestParameters(Parameters):
    content_type: str | None = Field(None, description='"pd" for one input to a column.')
    binary_data_output: bool = False
    decision_function_shape: Shape | None = None


class InputParameters(Parameters):
    binary_data_size: Count | None = None


class OutputParameters(Parameters):
    binary_data: bool | None = None


class InputTensor(Schema):
    name: str
    shape: Annotated[list[Count], Field(min_length=1, max_length=2)]
    datatype: tensors.Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = Field(None, description="Flat or nested. Left out of a binary tensor.")


class RequestedOutput(Schema):
    name: Method
    parameters: OutputParameters | None = None


class InferenceRequest(Schema):
    """One input of shape [rows, inputs], or one for each of the model's columns, by name."""

    id: str | None = None
    model_name: str | None = Field(None, description="Passed over: the path names the model.")
    parameters: RequestParameters | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1)]
    outputs: list[RequestedOutput] | None = Field(None, max_length=3, description="By default, `predict`.")

    def wanted(self) -> dict[Method, bool]:
        """The outputs, and whether each is to be binary."""
        usual = bool(self.parameters and self.parameters.binary_data_output)
        wanted: dict[Method, bool] = {}
        for output in self.outputs or ():
            binary = output.parameters.binary_data if output.parameters else None
            wanted[output.name] = usual if binary is None else binary
        return wanted or {"predict": usual}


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
    head, rest = body[:end], memoryview(body)[end:]
    request, listed = _read_binary_head(head) if rest and end < _SHORT_HEAD else _read_head(head)
    first = request.inputs[0]
    by_column = len(request.inputs) > 1 or (
        first.shape[1:] in ([], [1]) and (model.n_inputs == 1 or _is_frame(request, model))
    )
    if not by_column and first.shape[-1] != model.n_inputs:
        raise InputError(
            f"the input has the shape {first.shape}, and the model takes [rows, {model.n_inputs}]"
        )
    check_size(model, first.shape[0] if by_column else math.prod(first.shape[:-1]), settings)
    arrays = []
    for tensor, data in zip(request.inputs, listed, strict=True):
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if (size is None) == (data is None):
                raise InputError("it needs either data or the parameter binary_data_size")
            if by_column and (tensor.shape[1:] not in ([], [1]) or tensor.shape[0] != first.shape[0]):
                raise InputError(f"its shape is {tensor.shape}, and that of a column is [{first.shape[0]}]")
            if size is None:
                arrays.append(_from_list(data, tensor))
            else:
                arrays.append(tensors.unpack(rest[:size], tensor.datatype, tensor.shape))
                rest = rest[size:]
        except InputError as error:
            raise InputError(f"the input {quote(tensor.name)}: {error}") from None
    if rest:
        raise InputError(f"{len(rest)} bytes follow the last input's; check each binary_data_size")
    if not by_column:
        return request, arrays[0].reshape(-1, model.n_inputs)
    if len(arrays) == model.n_inputs == 1:
        return request, arrays[0].reshape(-1, 1)
    return request, from_columns(
        [tensor.name for tensor in request.inputs], [a.ravel() for a in arrays], model
    )


def write_answer(
    request: InferenceRequest, served: Served, results: list[tuple[Method, bool, Scored]]
) -> tuple[bytes, dict[str, str]]:
    outputs, parts = [], []
    for method, binary, scored in results:
        output, parameters = scored.output, None
        if method != "predict" and served.model.classes:
            parameters = {"classes": _as_text(served.model.classes)}  # a parameter cannot be a list
        elif output.dtype.kind == "U":
            parameters = {"content_type": "str"}
        elif output.dtype == object:  # labels of several types, which no one datatype holds
            output, parameters = np.array(list(map(_as_text, output))), {"content_type": "json"}
        tensor, data = tensors.pack(method, output, binary, parameters)
        outputs.append(tensor)
        parts.append(data)
    head: dict[str, Any] = {
        "model_name": served.name,
        "model_version": str(served.version),
        "outputs": outputs,
    }
    if request.id is not None:
        head["id"] = request.id
    if scored.rows.unseen:
        head["parameters"] = {"warnings": _as_text(scored.warnings())}
    return tensors.message(head, parts)


def input_tensors(model: Model) -> list[dict[str, Any]]:
    if model.schema is None:
        return [{"name": "input-0", "datatype": "FP64", "shape": [-1, model.n_inputs]}]
    return [
        {"name": column.name, "datatype": "FP64" if column.type == "number" else "BYTES", "shape": [-1]}
        for column in model.schema.columns
    ]


def output_tensors(model: Model) -> Iterator[dict[str, Any]]:
    labels = model.machine.classes
    if labels is None:
        datatype = "FP64" if model.machine.task == "regression" else "INT64"
    else:
        datatype = tensors.datatype_of(model.target.decode(labels) if model.target else labels)
    yield {"name": "predict", "datatype": datatype, "shape": [-1]}
    if model.machine.has_probabilities:
        yield {"name": "predict_proba", "datatype": "FP64", "shape": [-1, len(model.classes or ())]}
    width = outputs_per_row(model, "decision_function")
    yield {"name": "decision_function", "datatype": "FP64", "shape": [-1, width] if width > 1 else [-1]}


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
        tensor, data = (
            envelope(each, InputTensor, "data") if isinstance(each, simdjson.Object) else (plain(each), None)
        )
        fields["inputs"].append(tensor)
        listed.append(data)
    return parse(InferenceRequest, fields), listed


# Ahead of binary tensors the JSON holds no data, so a client sends the same few heads again and again.
_read_binary_head = lru_cache(maxsize=256)(_read_head)


def _is_frame(request: InferenceRequest, model: Model) -> bool:
    announced = request.parameters and request.parameters.content_type == "pd"
    return bool(announced or (model.schema and request.inputs[0].name in model.schema.names))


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


def _as_text(value: Any) -> str:
    return orjson.dumps(value).decode()
