"""What MLflow's and SageMaker's clients post to /invocations, and the answers that they may ask for."""

import csv
import io
import math
from typing import Any, Self

import numpy as np
import orjson
import simdjson
from pydantic import Field, model_validator

from service.jsonrows import envelope, number_matrix, parse_lazily
from service.protocols.frames import from_columns, from_rows, with_missing
from service.scoring import Method, check_size
from service.settings import Settings
from service.validation import StrictObject, parse
from svmcore.errors import InputError
from svmcore.features.records import is_sparse_row
from svmcore.model import Model, Shape

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")


class SplitFrame(StrictObject):
    """pandas' `to_dict(orient="split")`."""

    columns: list[str | int] | None = None
    index: list[Any] | None = None
    data: list[Any]


class InvocationParams(StrictObject):
    method: Method = "predict"
    decision_function_shape: Shape | None = None


USUAL_PARAMS = InvocationParams()


class Invocation(StrictObject):
    """Exactly one of the four forms of rows."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[Any] | None = None
    instances: list[Any] | dict[str, Any] | None = Field(None, description="Rows, or columns by name.")
    inputs: list[Any] | dict[str, Any] | None = Field(None, description="The same as `instances`.")
    params: InvocationParams | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(getattr(self, form) is not None for form in _FORMS) != 1:
            raise ValueError(f"send exactly one of {', '.join(_FORMS)}")
        return self


def read_invocation(body: bytes, model: Model, settings: Settings) -> tuple[Any, InvocationParams]:
    """The rows for `score`, and what is asked of them."""
    if body[:64].lstrip().startswith(b"["):  # SageMaker's JSON serializer sends the bare rows
        body = b'{"inputs":%b}' % body
    document = with_missing(parse_lazily, body)
    split = document.get("dataframe_split")
    if isinstance(split, simdjson.Object):
        frame, listed = envelope(split, SplitFrame, "data")
        fields = envelope(document, Invocation, skip="dataframe_split")[0] | {"dataframe_split": frame}
    else:
        fields, listed = envelope(document, Invocation, *_FORMS[1:])
    request = parse(Invocation, fields)
    if listed is None:
        rows = _from_mapping(fields.get("inputs") or fields.get("instances") or {}, model)
    elif len(listed) and not isinstance(listed[0], simdjson.Array | simdjson.Object):
        cells = listed.as_list()  # one row, or the one column
        rows = [[cell] for cell in cells] if model.n_inputs == 1 else [cells]
    else:
        check_size(model, len(listed), settings, dense=False)
        rows = None
        if not (model.schema and model.schema.coded):
            rows = number_matrix(listed, body, other_lists=orjson.dumps(fields).count(b"[") - 1)
        if rows is None:
            rows = listed.as_list()
        if names := request.dataframe_split and request.dataframe_split.columns:
            rows = from_rows(names, rows, model)
    return rows, request.params or USUAL_PARAMS


def read_npy(body: bytes) -> np.ndarray:
    """The rows of a .npy file, whose header must tell the truth before any memory is taken."""
    file = io.BytesIO(body)
    try:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError("its format is not version 1.0")
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biufU" or len(shape) not in (1, 2):
            raise ValueError("it must be a table of numbers or of text; objects are never unpickled")
        if not math.prod(shape) * dtype.itemsize == len(body) - file.tell() > 0:
            raise ValueError("it is empty, or not as long as its header says")
        array = np.ndarray(shape, dtype, body, file.tell(), order="F" if fortran_order else "C")
    except Exception as error:  # the header is a Python literal, which can be malformed in many ways
        raise InputError(f"the body is not a usable .npy file: {error}") from None
    return np.atleast_2d(array)


def write_npy(output: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, output.astype(str) if output.dtype == object else output, allow_pickle=False)
    return file.getvalue()


def write_csv(output: np.ndarray) -> bytes:
    """One line for each row and no header, as a batch transform joins them to its input."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(output.reshape(len(output), -1).tolist())
    return text.getvalue().encode()


def _from_mapping(named: dict[str, Any], model: Model) -> Any:
    """MLflow's named tensors: the model's columns, one record, or one matrix under any name."""
    values = list(named.values())
    if is_sparse_row(named) or not all(isinstance(value, list) for value in values):
        return [named]
    if len(values) == 1 and values[0] and isinstance(values[0][0], list):
        return values[0]
    return from_columns(list(named), values, model)
