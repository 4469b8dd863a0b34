"""A model's named inputs, and how each value becomes one number."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, Literal, Self, get_args

import numpy as np

from svmcore.errors import InputError
from svmcore.features.text import MISSING_WORDS, fold, quote, quote_some, to_days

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
    required: bool = False
    """A missing value is an error. This and the next two hold an imported model to its source's rules."""
    closed: bool = False
    """A category that training never saw is an error."""
    verbatim: bool = False
    """Spellings of a word are different categories, only "" is missing, and true and false are numbers."""

    def code(self, value: Any) -> float:
        """A category's position, or a date's days since 1970."""
        if isinstance(value, np.datetime64) and self.type == "date":
            value = value.astype("datetime64[us]")  # with a finer unit, its item is an integer
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, date):
            value = value.isoformat()
        if value is None or value != value or value == "":
            return math.nan
        if isinstance(value, str) and not self.verbatim and value.strip() in MISSING_WORDS:
            return math.nan
        return self._days(value) if self.type == "date" else self._position(value)

    def code_all(self, values: list[Any]) -> list[float]:
        try:
            return list(map(self._known.__getitem__, values))
        except (KeyError, TypeError):
            hashable = set(map(type, values)) <= {str, int, float, bool, type(None)}
            return list(map(lru_cache(None, typed=True)(self.code) if hashable else self.code, values))

    def _days(self, value: Any) -> float:
        if isinstance(value, str):
            for pattern in (None, self.spelling):
                with suppress(ValueError):
                    return to_days(value.strip(), pattern)
        raise InputError(f"{quote(value)} is not a date; write it like 2024-01-31")

    def _position(self, value: Any) -> float:
        if not isinstance(value, str | int | float):
            raise InputError(f"{quote(value)} is not a category; send text, a number or true/false")
        key = str(value) if self.verbatim else fold(str(value))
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
            codes[name if self.verbatim else fold(name)] = float(code)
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

    def check_rules(self, values: np.ndarray) -> None:
        """Refuse the missing values and unseen categories that a column forbids."""
        required, closed = self._required, self._closed
        if required.size and (missing := np.isnan(values[:, required])).any():
            row, k = np.argwhere(missing)[0]
            name = quote(self.names[required[k]])
            raise InputError(f"row {row}, column {name} is missing, and this model has no value to put there")
        if closed.size and (unseen := values[:, closed] == UNSEEN).any():
            row, k = np.argwhere(unseen)[0]
            column = self.columns[closed[k]]
            raise InputError(
                f"row {row}, column {quote(column.name)} is none of {quote_some(column.categories)}"
            )

    @cached_property
    def _required(self) -> np.ndarray:
        return np.flatnonzero([column.required for column in self.columns])

    @cached_property
    def _closed(self) -> np.ndarray:
        return np.flatnonzero([column.closed for column in self.columns])

    def positions(self, *types: ColumnType) -> np.ndarray:
        return np.array([j for j, column in enumerate(self.columns) if column.type in types], np.int64)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        columns = tuple(Column(**c | {"categories": tuple(c["categories"])}) for c in saved["columns"])
        schema = cls(columns, tuple(saved["file_columns"]))
        for column in columns:
            texts = (column.name, column.spelling or "", *column.categories)
            if column.type not in get_args(ColumnType) or set(map(type, texts)) != {str}:
                raise ValueError(f"column {quote(column.name)} is malformed")
            if {type(column.required), type(column.closed), type(column.verbatim)} != {bool}:
                raise ValueError(f"the rules of column {quote(column.name)} are not true or false")
        if len(set(schema.names)) != len(columns) or set(map(type, schema.accepted)) != {str}:
            raise ValueError("the columns' names are not distinct texts")
        return schema
