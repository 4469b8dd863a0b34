"""Data frames as clients send them, by column or by row -> the rows that `score` takes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from service.errors import ServiceError
from svmcore.errors import InputError
from svmcore.features.text import quote, quote_some, suggest
from svmcore.model import Model

Parsed = TypeVar("Parsed")

_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)


def with_missing(parse: Callable[[bytes], Parsed], body: bytes) -> Parsed:
    """`parse(body)`, where NaN is null: JSON has none, but Python's clients write it for a missing value."""
    try:
        return parse(body)
    except ServiceError as error:
        if error.code != "invalid_input":
            raise
        return parse(_TEXT_OR_NAN.sub(lambda found: found[1] or b"null", body))


def input_positions(names: Sequence[Any], model: Model) -> list[int]:
    """Where among a frame's columns the model's inputs are. Where either has no names, order decides."""
    schema = model.schema
    if schema is None or list(names) == list(range(len(names))):
        if len(names) != model.n_inputs:
            raise InputError(f"the request has {len(names)} columns, and the model takes {model.n_inputs}")
        return list(range(len(names)))
    positions = {str(name): j for j, name in enumerate(names)}
    if len(positions) < len(names):
        raise InputError(f"the column {quote(Counter(map(str, names)).most_common(1)[0][0])} is sent twice")
    absent = [name for name in schema.names if name not in positions]
    if unknown := [name for name in positions if name not in schema.accepted]:
        hint = suggest(unknown[0], absent or schema.accepted)
        raise InputError(f"the request has the unknown column {quote(unknown[0])}{hint}")
    if absent:
        raise InputError(f"the request lacks the column {quote_some(absent)}")
    return [positions[name] for name in schema.names]


def from_columns(names: Sequence[str], columns: Sequence[np.ndarray | list[Any]], model: Model) -> Any:
    positions = input_positions(names, model)
    for j in positions:
        if len(columns[j]) != len(columns[positions[0]]):
            first = f"{quote(names[positions[0]])} has {len(columns[positions[0]])}"
            raise InputError(f"the column {quote(names[j])} has {len(columns[j])} values, and {first}")
    inputs = [columns[j] for j in positions]
    are_numbers = all(isinstance(column, np.ndarray) and column.dtype != object for column in inputs)
    if are_numbers and not (model.schema and model.schema.coded):
        return np.stack(inputs, axis=1, dtype=np.float64)
    return list(zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in inputs), strict=True))


def from_rows(names: Sequence[Any], rows: np.ndarray | list[Any], model: Model) -> Any:
    positions = input_positions(names, model)
    if positions == list(range(len(names))):
        return rows
    if isinstance(rows, np.ndarray) and rows.shape[1] == len(names):
        return rows[:, positions]
    for i, row in enumerate(rows):
        if not (isinstance(row, list) and len(row) == len(names)):
            raise InputError(f"row {i} is not a list of {len(names)} values, one for each of the columns")
    return [[row[j] for j in positions] for row in rows]
