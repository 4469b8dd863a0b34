"""A job's rows in memory, and what is noted about them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from service.training.classes import most_folds
from svmcore.errors import InputError
from svmcore.features.records import Matrix
from svmcore.features.target import Label


@dataclass(frozen=True)
class Examples:
    values: Matrix
    y: np.ndarray
    """Amounts, or positions among `labels`. All 1 where outliers are to be found."""
    weights: np.ndarray | None
    positions: np.ndarray
    """Where each row is in the file, from 0."""
    labels: tuple[Label, ...] | None = None

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def weighty_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)

    @property
    def most_folds(self) -> int:
        rows = self.weighty_rows
        return most_folds(self.y[rows]) if self.labels else len(rows) // 2

    def check_folds(self, folds: int) -> None:
        if folds > self.most_folds:
            raise InputError(f"tune.cv: there are too few rows, or too few of each class, for {folds} folds")

    def take(self, rows: np.ndarray, columns: np.ndarray | None = None) -> Self:
        values = self.values[rows] if columns is None else self.values[np.ix_(rows, columns)]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=values, y=self.y[rows], weights=weights, positions=self.positions[rows])


@dataclass
class Notes:
    """What the report says about the data."""

    columns_left_out: dict[str, str] = field(default_factory=dict)
    rows_without_target: int = 0
    warnings: list[str] = field(default_factory=list)
