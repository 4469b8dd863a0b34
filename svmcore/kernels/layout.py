"""Choosing how data is laid out for the tile, from what is measured of it and not from its type."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmcore.errors import InputError
from svmcore.jit import compiled, summing
from svmcore.kernels.function import DENSE, DISTANCE, SPARSE, WIDE, Kernel, Recipe
from svmcore.kernels.packing import Rows, prepare, stored_rows
from svmcore.kernels.rounding import FLOAT32_ROUNDING, FLOAT64_NORM_LIMIT, roundings
from svmcore.matrix import Array, Matrix, column_of, extent, read_only
from svmcore.simd import item

ORIGIN = read_only(np.empty(0))
FLOAT32, FLOAT64 = read_only(np.empty(0, np.float32)), read_only(np.empty(0, np.float64))


class Layout(NamedTuple):
    recipe: Recipe
    centre: Array
    like: Array
    """An empty array of the working precision."""

    def rows(self, matrix: Matrix) -> Rows:
        untouched = self.like is FLOAT64 and not (self.centre.size or matrix.starts.size)
        if untouched and self.recipe.layout < SPARSE:
            values = matrix.to_array()
            return stored_rows(values, np.einsum("ij,ij->i", values, values))
        return prepare(matrix, np.arange(matrix.height), self.recipe.layout, self.centre, self.like)


def without_zeros(matrix: Matrix) -> Matrix:
    """As CSR if a sample of it is mostly zero, which shortens every later pass."""
    sample = matrix.to_array()[:: 1 + matrix.height // 64] if not matrix.starts.size else None
    if sample is None or not _is_mostly_zero(matrix.width, np.count_nonzero(sample) / sample.size):
        return matrix
    rows = prepare(matrix, np.arange(matrix.height), SPARSE, ORIGIN, FLOAT64)
    parts = rows.values[:-1], rows.columns[:-1], rows.starts
    return Matrix._make([*map(read_only, parts), matrix.height, matrix.width])


def _is_mostly_zero(width: int, density: float) -> bool:
    return width >= 32 and density <= 0.25


class Survey:
    """What is measured of some rows, and the layouts that follow from it for a kernel."""

    def __init__(self, matrix: Matrix, kernel: Kernel, centre_linear: bool = False) -> None:
        self.matrix, self.kernel, self._centre_linear = matrix, kernel.in_use(), centre_linear
        nonzeros, self._norm = _measure(matrix, ORIGIN)
        self._density = nonzeros / max(1, matrix.height * matrix.width)
        self._mostly_zero = _is_mostly_zero(matrix.width, self._density) or not matrix.height
        self.terms = max(1.0, matrix.width * (self._density if self._mostly_zero else 1.0))
        """The length of a dot product."""
        if not self.largest_value < 1e150:
            raise InputError("The kernel's values overflow on this data: scale it, or lower gamma or degree.")

    @cached_property
    def centre(self) -> Array:
        """A shift leaves a Gaussian kernel as it is, and moves only the bias of most linear machines."""
        shifts = self.kernel.name == "rbf" or (self.kernel.name == "linear" and self._centre_linear)
        if not shifts or self._mostly_zero:
            return ORIGIN
        return read_only(np.asarray(self.matrix.to_array().mean(axis=0)))

    @cached_property
    def largest_norm(self) -> float:
        """Squared, and from the centre."""
        return float(_measure(self.matrix, self.centre)[1] if self.centre.size else self._norm)

    @cached_property
    def largest_value(self) -> float:
        """A bound on |K(x, z)|."""
        kernel = self.kernel
        if kernel.name in ("rbf", "sigmoid"):
            return 1.0
        with np.errstate(over="ignore"):
            base = np.float64(kernel.gamma * self.largest_norm + abs(kernel.coef0))
            return float(base**kernel.degree if kernel.name == "poly" else base)

    def roundings(self, layout: Layout) -> float:
        """The error of the worst row's largest kernel value, in roundings."""
        norm = self.largest_norm
        if self.kernel.name == "rbf" and layout.like is FLOAT64:
            # Beyond the limit, differences are used.
            norm = min(self._norm, FLOAT64_NORM_LIMIT / (self.kernel.gamma or 1))
        return float(roundings(layout.recipe, self.terms, norm, norm, self.largest_value))

    def _sparse_layout(self) -> int:
        return SPARSE if self.matrix.width <= 2048 and self._density >= 0.01 else WIDE

    def in_float64(self, compact: bool = False) -> Layout:
        """A `compact` layout never stores a zero of mostly-zero data."""
        gaussian = self.kernel.name == "rbf"
        cancels = gaussian and not self.kernel.gamma * self._norm <= FLOAT64_NORM_LIMIT
        if not self._mostly_zero or (cancels and self.matrix.width <= 512):
            layout = DISTANCE if cancels or (gaussian and self.matrix.width <= 4) else DENSE
        else:
            layout = WIDE if compact or cancels else self._sparse_layout()
        return Layout(self.kernel.recipe(layout), ORIGIN if gaussian else self.centre, FLOAT64)

    def in_float32(self) -> Layout | None:
        """None where float32 would leave under four digits of a kernel value, or gain nothing."""
        layout = self._sparse_layout() if self._mostly_zero else DENSE
        chosen = Layout(self.kernel.recipe(layout), self.centre, FLOAT32)
        dense_gaussian = layout == DENSE and self.kernel.name == "rbf"
        if dense_gaussian and (self.terms <= 4 or self.roundings(chosen) > 100):
            chosen = chosen._replace(recipe=self.kernel.recipe(DISTANCE))
        in_range = all(1e-12 < x < 1e12 for x in (self.kernel.gamma, self.largest_norm, self.largest_value))
        if layout == WIDE or not in_range:
            return None
        return chosen if FLOAT32_ROUNDING * self.roundings(chosen) < 1e-4 * self.largest_value else None


@summing
def _measure_row(matrix: Matrix, begin: int, end: int, centre: Array) -> tuple[int, float, float]:
    """Over its stored entries: the nonzeros, the squared distance from `centre`, and the centre's norm."""
    nonzeros, norm, of_centre = 0, 0.0, 0.0
    for entry in range(begin, end):
        value = item(matrix.values, entry)
        shift = item(centre, column_of(matrix, entry, begin)) if centre.size else 0.0
        nonzeros += value != 0
        norm += (value - shift) ** 2
        of_centre += shift**2
    return nonzeros, norm, of_centre


@compiled
def _measure(matrix: Matrix, centre: Array) -> tuple[int, float]:
    """The number of nonzeros, and the largest squared distance of a row from `centre`."""
    nonzeros, largest, of_centre = 0, 0.0, 0.0
    for column in range(centre.size if matrix.starts.size else 0):
        of_centre += centre[column] * centre[column]
    for row in range(matrix.height):
        begin, end = extent(matrix, row)
        count, norm, present = _measure_row(matrix, begin, end, centre)
        nonzeros, absent = nonzeros + count, of_centre - present
        largest = max(largest, norm + (absent if matrix.starts.size and end - begin < matrix.width else 0.0))
    return nonzeros, largest
