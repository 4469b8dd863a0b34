"""The fitted step between a model's inputs and its kernel machine."""

from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np
from scipy import sparse

from svmcore.errors import InputError
from svmcore.features.encoding import Encoding
from svmcore.features.records import Matrix
from svmcore.features.schema import Schema

Scale = Literal["standard", "minmax", "none"]


@dataclass(frozen=True)
class Features:
    low: np.ndarray
    high: np.ndarray
    """The range of each input in training. A category's is that of its codes."""
    encoding: Encoding | None = None
    center: np.ndarray | None = None
    factor: np.ndarray | None = None
    """The leading features become (x - center) * factor. `fit` leaves flags and one-hot columns 0 or 1."""

    @classmethod
    def fit(cls, values: Matrix, schema: Schema | None, scale: Scale) -> Self:
        low, high = _ranges(values)
        encoding = Encoding.fit(schema, values) if schema else None
        if scale == "none":
            return cls(low, high, encoding)
        if encoding:
            values = values[:, encoding.numeric]
            values = np.where(np.isnan(values), encoding.fill, values)
        center, spread = center_and_spread(values, scale)
        # A shift would fill the zeros of sparse rows. The Gaussian kernel does not notice its absence.
        return cls(low, high, encoding, None if sparse.issparse(values) else center, 1 / spread)

    @property
    def n_inputs(self) -> int:
        return len(self.low)

    @property
    def width(self) -> int:
        return self.encoding.width if self.encoding else self.n_inputs

    @property
    def needs_dense_rows(self) -> bool:
        return self.center is not None or self.encoding is not None

    def apply(self, values: Matrix) -> Matrix:
        if not isinstance(values, np.ndarray):
            if not self.needs_dense_rows:
                return self._scale_sparse(values)
            values = values.toarray()
        if self.encoding:
            if np.isinf(values).any():
                row, column = np.argwhere(np.isinf(values))[0]
                raise InputError(f"row {row}, column {column} is infinite")
            values = self.encoding.apply(values)
        if self.factor is None:
            return values
        out = values if self.encoding else values.astype(np.float64, order="C")
        scaled = out[:, : len(self.factor)]
        with np.errstate(over="ignore"):  # the machine refuses an infinity, and names its row
            if self.center is not None:
                scaled -= self.center
            scaled *= self.factor
        return out

    def _scale_sparse(self, values: sparse.csr_array) -> sparse.csr_array:
        if self.factor is None:
            return values
        with np.errstate(over="ignore"):
            data = values.data * self.factor[values.indices]
        return sparse.csr_array((data, values.indices, values.indptr), shape=values.shape)

    def count_outside(self, values: Matrix) -> np.ndarray:
        """For each input, its values beyond the training range, as an unseen category is."""
        if isinstance(values, np.ndarray):
            return np.count_nonzero((values < self.low) | (values > self.high), axis=0)
        columns = values.indices
        beyond = (values.data < self.low[columns]) | (values.data > self.high[columns])
        zeros = values.shape[0] - np.bincount(columns, minlength=self.n_inputs)
        zero_is_beyond = (self.low > 0) | (self.high < 0)
        return np.bincount(columns[beyond], minlength=self.n_inputs) + zeros * zero_is_beyond

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in ("low", "high", "center", "factor")}
        if self.encoding:
            arrays |= {field.name: getattr(self.encoding, field.name) for field in fields(Encoding)}
        return {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], schema: Schema | None) -> Self:
        encoding = None
        if schema:
            encoding = Encoding(**{field.name: arrays[field.name] for field in fields(Encoding)})
            encoding.check(schema)
        features = cls(arrays["low"], arrays["high"], encoding, arrays.get("center"), arrays.get("factor"))
        n_inputs = len(schema.columns) if schema else features.n_inputs
        n_scaled = min(np.size(arrays.get("factor", 0)), encoding.width) if encoding else n_inputs
        lengths = {"low": n_inputs, "high": n_inputs, "center": n_scaled, "factor": n_scaled}
        for name, length in lengths.items():
            if name in arrays and (arrays[name].shape, arrays[name].dtype) != ((length,), np.float64):
                raise ValueError(f"the features' {name} is not {length} float64 numbers")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("the features hold a number that is not finite")
        return features


def center_and_spread(values: Matrix, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Of each column: the mean and standard deviation, or the middle and half of the range."""
    low, high = _ranges(values)
    center, spread = low / 2 + high / 2, high / 2 - low / 2
    varies = spread > np.finfo(float).tiny
    spread = np.where(varies, spread, 1.0)
    if scale == "minmax":
        return center, spread
    # Moments are taken of the column brought to [-1, 1], whose squares can neither overflow nor cancel.
    if isinstance(values, np.ndarray):
        unit = (values - center) / spread
        mean, variance = unit.mean(axis=0), unit.var(axis=0)
    else:
        n, width = values.shape
        unit = (values.data - center[values.indices]) / spread[values.indices]
        zero = -center / spread
        n_zeros = n - np.bincount(values.indices, minlength=width)
        mean = (np.bincount(values.indices, unit, width) + n_zeros * zero) / n
        squares = np.bincount(values.indices, (unit - mean[values.indices]) ** 2, width)
        variance = (squares + n_zeros * np.where(n_zeros, zero - mean, 0) ** 2) / n
    return center + mean * spread, np.where(varies, spread * np.sqrt(variance), 1.0)


def _ranges(values: Matrix) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(values, np.ndarray):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    else:
        low, high = values.min(axis=0).toarray(), values.max(axis=0).toarray()
    return np.nan_to_num(low.astype(np.float64)), np.nan_to_num(high.astype(np.float64))
