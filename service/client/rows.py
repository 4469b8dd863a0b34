"""Rows in whatever form a program has them -> the form in which they travel."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from service.answers import InputColumn
from service.protocols import tensors
from svmcore.errors import InputError

_MISSING = {"None", "nan", "<NA>", "NaT"}


@dataclass(frozen=True)
class Tensors:
    """One matrix of numbers, or a frame's columns."""

    inputs: dict[str, np.ndarray]
    count: int
    width: int
    is_frame: bool


@dataclass(frozen=True)
class JsonRows:
    """What no tensor holds: records, rows of mixed types, and sparse rows."""

    rows: Any
    count: int
    width: int

    def instances(self, part: slice) -> Any:
        rows = self.rows[part]
        if not hasattr(rows, "tocsr"):
            return rows
        return [{"indices": rows.indices[a:b], "values": rows.data[a:b]} for a, b in pairwise(rows.indptr)]


def prepare(rows: Any, model_columns: Callable[[], list[InputColumn] | None]) -> Tensors | JsonRows:
    """`model_columns` costs a request, and only a frame needs it."""
    if hasattr(rows, "columns") or isinstance(rows, dict):
        named = rows if isinstance(rows, dict) else {str(name): rows[name] for name in rows.columns}
        if columns := model_columns():
            inputs = _frame_columns(named, columns)
            return Tensors(inputs, max(map(len, inputs.values())), len(inputs), is_frame=True)
        rows = np.column_stack(list(named.values()))
    if isinstance(rows, list | tuple):
        return JsonRows(rows, len(rows), len(rows[0]) if rows and hasattr(rows[0], "__len__") else 1)
    if rows.ndim != 2:
        raise InputError(f"the rows have the shape {rows.shape}; a single row is [[...]]")
    count, width = rows.shape
    if hasattr(rows, "tocsr"):
        matrix = rows.tocsr().astype(np.float64)
        return JsonRows(matrix, count, 2 * matrix.nnz // max(count, 1))
    if rows.dtype.kind not in "biuf":
        return JsonRows(rows, count, width)
    if tensors.datatype_of(rows) == "BYTES":  # numbers that no tensor holds, such as big-endian ones
        rows = rows.astype(np.float64)
    return Tensors({"input-0": rows}, count, width, is_frame=False)


def _frame_columns(named: dict[str, Any], columns: list[InputColumn]) -> dict[str, np.ndarray]:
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
