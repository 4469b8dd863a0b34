"""Rows as programs write them (lists, records, sparse objects, arrays, frames) -> one matrix."""

from collections.abc import Callable, Sequence
from itertools import chain
from numbers import Integral, Real
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from svmcore.errors import InputError
from svmcore.features.schema import UNSEEN, Column, Schema
from svmcore.features.text import quote, quote_some, suggest

Matrix: TypeAlias = np.ndarray | sparse.csr_array

_PLAIN = {int, float, type(None)}
_SPARSE_KEYS = {"indices", "values"}


class Unseen(NamedTuple):
    """Values of one column that training never saw, and the rows that hold them."""

    column: str
    rows: list[int]
    values: list[Any]


class Rows(NamedTuple):
    """Input after reading and before any fitted step: one float64 column for each of the model's inputs."""

    values: Matrix
    unseen: Sequence[Unseen] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape


def read_rows(rows: Any, schema: Schema | None, width: int) -> Rows:
    if isinstance(rows, Rows):
        return rows
    if schema and hasattr(rows, "columns"):
        rows = _frame_rows(rows, schema)
    if isinstance(rows, (list, tuple)):
        return _read_sequence(rows, schema, width)
    if not isinstance(rows, np.ndarray) and sparse.issparse(rows):
        matrix = sparse.csr_array(rows, dtype=np.float64)
        _check_shape(matrix, width)
        return Rows(_as_the_model_holds(matrix, schema))
    values = np.asarray(rows)
    if values.ndim == 2 and (values.dtype.kind not in "biuf" or (schema and schema.coded)):
        return _read_sequence(_cells_of(values), schema, width)
    _check_shape(values, width)
    return Rows(values)


def is_sparse_row(row: Any) -> bool:
    return isinstance(row, dict) and any(isinstance(row.get(key), list) for key in _SPARSE_KEYS)


def read_lists(rows: Sequence[Any], schema: Schema | None, width: int) -> Rows:
    if not set(map(type, rows)) <= {list, tuple} or set(map(len, rows)) - {width}:
        for i, row in enumerate(rows):
            if not isinstance(row, list | tuple | np.ndarray):
                raise InputError(
                    f"row {i} is {quote(row)}, not a list of {width} values; a single row is [[...]], "
                    "and the rows are all lists or all objects"
                )
            if len(row) != width:
                raise InputError(f"row {i} has {len(row)} values, and {width} are expected")
    return _read_cells(list(chain.from_iterable(rows)), schema, width)


def read_sparse(rows: Sequence[Any], width: int | None) -> sparse.csr_array:
    """Rows of {"indices", "values"}. With no `width`, the largest index sets it."""
    for i, row in enumerate(rows):
        if not (isinstance(row, dict) and row.keys() == _SPARSE_KEYS):
            raise InputError(f'row {i} is not a sparse row, {{"indices": [...], "values": [...]}}')
        if not (type(row["indices"]) is type(row["values"]) is list):
            raise InputError(f'row {i}: "indices" and "values" must both be lists')
        if len(row["indices"]) != len(row["values"]):
            raise InputError(f"row {i} has {len(row['indices'])} indices and {len(row['values'])} values")
    starts = np.cumsum([0, *(len(row["indices"]) for row in rows)])
    indices = list(chain.from_iterable(row["indices"] for row in rows))
    values = list(chain.from_iterable(row["values"] for row in rows))
    end = 2**31 - 1 if width is None else width

    def fault(position: Any, what: str) -> InputError:
        return InputError(f"row {np.searchsorted(starts, position, 'right') - 1}: {what}")

    if set(map(type, indices)) - {int} or min(indices, default=0) < 0 or max(indices, default=0) >= end:
        for k, index in enumerate(indices):
            if not (_is_number(index) and isinstance(index, Integral) and 0 <= int(index) < end):
                raise fault(k, f"the index {quote(index)} is not a whole number from 0 to {end - 1}")
    if set(map(type, values)) - {int, float}:
        for k, value in enumerate(values):
            if not _is_number(value):
                raise fault(k, f"the value {quote(value)} at index {indices[k]} is not a number")
    matrix = sparse.csr_array(
        (np.array(values, np.float64), np.array(indices, np.int32), starts.astype(np.int32)),
        shape=(len(rows), width or max(indices, default=0) + 1),
    )
    if not matrix.has_canonical_format:
        matrix.sum_duplicates()
        if matrix.nnz < len(values):
            row = np.flatnonzero(matrix.indptr != starts)[0] - 1
            raise InputError(f"row {row} names an index twice")
    return matrix


def code_columns(
    schema: Schema, cells_of: Callable[[int], list[Any]]
) -> tuple[dict[int, list[float]], list[Unseen]]:
    """The categories and dates as numbers, by their columns' positions."""
    codes, unseen = {}, []
    for j, column in schema.coded:
        given = cells_of(j)
        codes[j] = _codes(column, given)
        if column.type == "category" and UNSEEN in codes[j]:
            where = [i for i, code in enumerate(codes[j]) if code == UNSEEN]
            unseen.append(Unseen(column.name, where, [given[i] for i in where]))
    return codes, unseen


def _check_shape(values: Matrix, width: int) -> None:
    if values.ndim != 2 or values.shape[1] != width:
        raise InputError(f"the rows have the shape {values.shape}, and the model takes (rows, {width})")


def _cells_of(values: np.ndarray) -> list[Any]:
    """`tolist` would turn times in nanoseconds into integers, which pass for numbers."""
    return list(map(list, values)) if values.dtype.kind == "M" else values.tolist()


def _read_sequence(rows: Sequence[Any], schema: Schema | None, width: int) -> Rows:
    if not (rows and isinstance(rows[0], dict)):
        return read_lists(rows, schema, width)
    if is_sparse_row(rows[0]):
        return Rows(_as_the_model_holds(read_sparse(rows, width), schema))
    if schema is None:
        raise InputError(
            f"this model's inputs have no names: a row is a list of {width} numbers, "
            'or {"indices": [...], "values": [...]}'
        )
    try:
        picked = map(itemgetter(*schema.names), rows)
        cells = list(chain.from_iterable(picked) if width > 1 else picked)
        fits = sum(map(len, rows)) == len(cells) or schema.accepted.issuperset(set().union(*rows))
    except (KeyError, TypeError):
        fits = False
    if not fits:
        raise next(filter(None, (_record_fault(i, row, schema) for i, row in enumerate(rows))))
    return _read_cells(cells, schema, width)


def _record_fault(i: int, row: Any, schema: Schema) -> InputError | None:
    if not isinstance(row, dict):
        return InputError(f"row {i} is {quote(row)}, but row 0 is an object; the rows must be of one kind")
    absent = [name for name in schema.names if name not in row]
    unknown = [name for name in row if name not in schema.accepted]
    if unknown:
        lacks = f" and lacks {quote_some(absent)}" if absent else ""
        hint = suggest(str(unknown[0]), absent or schema.accepted)
        return InputError(f"row {i} has the unknown column {quote(unknown[0])}{lacks}{hint}")
    if absent:
        return InputError(f"row {i} lacks the column {quote_some(absent)}; send null for a missing value")
    return None


def _read_cells(cells: list[Any], schema: Schema | None, width: int) -> Rows:
    """`cells` holds row after row, and is used up."""
    codes, unseen = code_columns(schema, lambda j: cells[j::width]) if schema else ({}, [])
    for j, column in codes.items():
        cells[j::width] = column
    if not set(map(type, cells)) <= (_PLAIN if schema else {int, float}):
        for k, cell in enumerate(cells):
            if not (_is_number(cell) or (schema and cell is None)):
                i, j = divmod(k, width)
                if schema and schema.columns[j].verbatim and isinstance(cell, bool):
                    continue
                name = quote(schema.names[j]) if schema else j
                raise InputError(f"row {i}, column {name}: {quote(cell)} is not a number")
    return Rows(np.array(cells, np.float64).reshape(-1, width), unseen)


def _codes(column: Column, values: list[Any]) -> list[float]:
    try:
        return column.code_all(values)
    except InputError:
        for i, value in enumerate(values):
            try:
                column.code(value)
            except InputError as error:
                raise InputError(f"row {i}, column {quote(column.name)}: {error}") from None
        raise


def _frame_rows(frame: Any, schema: Schema) -> Any:
    """The model's columns of a pandas or Polars frame, by name."""
    if absent := [name for name in schema.names if name not in frame.columns]:
        raise InputError(f"the frame lacks the column {quote_some(absent)}")
    frame = frame[list(schema.names)]
    if not schema.coded and (values := frame.to_numpy()).dtype != object:
        return values
    if hasattr(frame, "notna"):  # pandas has several values that stand for a missing one
        frame = frame.astype(object).where(frame.notna(), None)
    return list(zip(*(frame[name].to_list() for name in schema.names), strict=True))


def _as_the_model_holds(values: sparse.csr_array, schema: Schema | None) -> Matrix:
    """Named inputs are few, and each has its own rule for a missing value, so they are held densely."""
    if schema and schema.coded:
        raise InputError("this model has categories or dates: send records or lists, not sparse rows")
    return values.toarray() if schema else values


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
