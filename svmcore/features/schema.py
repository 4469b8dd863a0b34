"""A model's named inputs, and how each value becomes one number."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from svmcore.errors import InputError
from svmcore.features.text import MISSING_WORDS, fold, quote, to_days

UNSEEN = -1.0
"""The code of a category that training never saw. A missing value of any type is NaN."""

ColumnType = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType = "number"
    categories: tuple[str, ...] = ()
    spelling: str | None = None
    """How the training file wrote this column, unless plainly: a decimal mark or a strptime pattern."""

    def code(self, value: Any) -> float:
        """A category's position, or a date's days since 1970."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, date):
            value = value.isoformat()
        if value is None or value != value or (isinstance(value, str) and value.strip() in MISSING_WORDS):
            return math.nan
        return self._days(value) if self.type == "date" else self._position(value)

    def code_all(self, values: list[Any]) -> list[float]:
        try:
            return list(map(self._known.__getitem__, values))
        except (KeyError, TypeError):
            return [self._known[v] if type(v) is str and v in self._known else self.code(v) for v in values]

    def _days(self, value: Any) -> float:
        if isinstance(value, str):
            for pattern in (self.spelling, None):
                with suppress(ValueError):
                    return to_days(value.strip(), pattern)
        raise InputError(f"{quote(value)} is not a date; write it like 2024-01-31")

    def _position(self, value: Any) -> float:
        if not isinstance(value, str | int | float):
            raise InputError(f"{quote(value)} is not a category; send text, a number or true/false")
        key = fold(str(value))
        if key in self._folded:
            return self._folded[key]
        try:
            return self._folded.get(float(value), UNSEEN)
        except (ValueError, OverflowError):
            return UNSEEN

    @cached_property
    def _known(self) -> dict[Any, float]:
        return {None: math.nan} | {name: float(code) for code, name in enumerate(self.categories)}

    @cached_property
    def _folded(self) -> dict[str | float, float]:
        codes: dict[str | float, float] = {}
        for code, name in enumerate(self.categories):
            codes[fold(name)] = float(code)
            with suppress(ValueError):  # JSON's 1234 is the file's 01234 or 1234.0
                codes.setdefault(float(name), float(code))
        return codes


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    file_columns: tuple[str, ...] = ()
    """Every column of the training file, in order. A record may carry those that are not inputs."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def accepted(self) -> frozenset[str]:
        return frozenset(self.names + self.file_columns)

    @cached_property
    def coded(self) -> list[tuple[int, Column]]:
        """The columns whose values are not numbers already, with their positions."""
        return [(j, column) for j, column in enumerate(self.columns) if column.type != "number"]

    def positions(self, *types: ColumnType) -> np.ndarray:
        return np.array([j for j, column in enumerate(self.columns) if column.type in types], np.int64)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        columns = tuple(Column(**c | {"categories": tuple(c["categories"])}) for c in saved["columns"])
        schema = cls(columns, tuple(saved["file_columns"]))
        for column in columns:
            texts = (column.name, column.spelling or "", *column.categories)
            if column.type not in ("number", "category", "date") or set(map(type, texts)) != {str}:
                raise ValueError(f"column {quote(column.name)} is malformed")
        if len(set(schema.names)) != len(columns) or set(map(type, schema.accepted)) != {str}:
            raise ValueError("the columns' names are not distinct texts")
        return schema
