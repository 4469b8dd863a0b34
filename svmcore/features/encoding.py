"""A table's columns -> numeric features: missing values, the cycles of dates, one-hot categories."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple, Self

import numpy as np

from svmcore.features.schema import Schema

MAX_ONE_HOT = 200
"""Features for one category column. Its rarer values get none, like a value that was never seen."""

MISSING_SLOT, UNSEEN_SLOT = -2, -1
"""A category column's slots are one for each category, and these two at the end."""

_CYCLE_DAYS = (1.0, 7.0, 365.2425)


class Parts(NamedTuple):
    """Where each kind of feature lies in an encoded row."""

    numbers: slice
    flags: slice
    sines: slice
    cosines: slice
    hot: slice


@dataclass(frozen=True)
class Encoding:
    numeric: np.ndarray
    """The positions of the number and date columns. `flagged` and `cyclic` count within them."""
    fill: np.ndarray
    flagged: np.ndarray
    """The columns that had missing values in training, and so have a was-missing flag."""
    cyclic: np.ndarray
    periods: np.ndarray
    categorical: np.ndarray
    slots: np.ndarray
    """For each category column and code, the one-hot feature that is set, or -1 for none."""

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray) -> Self:
        numeric, categorical = schema.positions("number", "date"), schema.positions("category")
        present = [column[~np.isnan(column)] for column in (values[:, j] for j in numeric)]
        cycles = [
            (k, period)
            for k, (j, days) in enumerate(zip(numeric, present, strict=True))
            for period in _CYCLE_DAYS
            if schema.columns[j].type == "date" and _repeats(days, period)
        ]
        n_slots = count_slots(schema)
        slots = np.full((len(categorical), n_slots), -1)
        for row, codes in zip(slots, _slot_numbers(values[:, categorical]).T, strict=True):
            counts = np.bincount(codes % n_slots, minlength=n_slots)
            commonest = np.argsort(-counts, kind="stable")[: min(MAX_ONE_HOT, np.count_nonzero(counts))]
            row[np.sort(commonest)] = slots.max() + 1 + np.arange(len(commonest))
        return cls(
            numeric=numeric,
            fill=np.array([np.quantile(c, 0.5, method="lower") if len(c) else 0.0 for c in present]),
            flagged=np.flatnonzero([len(column) < len(values) for column in present]),
            cyclic=np.array([k for k, _ in cycles], np.int64),
            periods=np.array([period for _, period in cycles]),
            categorical=categorical,
            slots=slots,
        )

    @cached_property
    def n_hot(self) -> int:
        return int(self.slots.max(initial=-1)) + 1

    @cached_property
    def parts(self) -> Parts:
        sizes = len(self.numeric), len(self.flagged), len(self.cyclic), len(self.cyclic), self.n_hot
        return Parts(*starmap(slice, pairwise(accumulate(sizes, initial=0))))

    @cached_property
    def width(self) -> int:
        return int(self.parts.hot.stop)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """A new array, never `values` itself."""
        out, parts = np.zeros((len(values), self.width)), self.parts
        numbers = out[:, parts.numbers]
        numbers[:] = values[:, self.numeric] if len(self.categorical) else values
        missing = np.isnan(numbers)
        if missing.any():
            np.copyto(numbers, self.fill, where=missing)
            out[:, parts.flags] = missing[:, self.flagged]
        if len(self.cyclic):
            angles = 2 * np.pi * (numbers[:, self.cyclic] / self.periods % 1)
            out[:, parts.sines] = np.sin(angles)
            out[:, parts.cosines] = np.cos(angles)
        if len(self.categorical):
            hot = self.slots[np.arange(len(self.slots)), _slot_numbers(values[:, self.categorical])]
            rows, columns = np.nonzero(hot >= 0)
            out[rows, parts.hot.start + hot[rows, columns]] = 1
        return out

    def check(self, schema: Schema) -> None:
        """Raise ValueError unless `apply` can take this schema's rows."""
        indices = (self.numeric, self.categorical, self.flagged, self.cyclic, self.slots)
        if not (
            all(array.dtype == np.int64 for array in indices)
            and self.fill.dtype == self.periods.dtype == np.float64
            and np.array_equal(self.numeric, schema.positions("number", "date"))
            and np.array_equal(self.categorical, schema.positions("category"))
            and self.fill.shape == self.numeric.shape
            and self.flagged.ndim == self.cyclic.ndim == 1
            and self.periods.shape == self.cyclic.shape
            and np.all(self.periods > 0)
            and all(0 <= k < len(self.numeric) for k in (*self.flagged, *self.cyclic))
            and self.slots.shape == (len(self.categorical), count_slots(schema))
        ):
            raise ValueError("the encoding does not fit the input columns")


def count_slots(schema: Schema) -> int:
    return max(len(column.categories) for column in schema.columns) + 2


def _slot_numbers(codes: np.ndarray) -> np.ndarray:
    return np.fmax(codes, MISSING_SLOT).astype(np.int64)  # fmax passes over NaN


def _repeats(days: np.ndarray, period: float) -> bool:
    """Whether the dates go round this cycle more than once, at more than one point of it."""
    return bool(len(days) and np.ptp(days) > period and np.ptp(days % period) > 1e-6)
