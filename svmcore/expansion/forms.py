"""Support vectors and coefficients in the forms that the loops read, packed once and stored as they are.

A form's `evaluate(matrix, ids, tolerance, out)` fills in the values of the rows `ids`. It leaves NaN for one
that overflows, or that rounding may have moved by `tolerance` or past zero, and returns whether it left any.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numba
import numpy as np
from scipy import sparse

from svmcore.arrays import as_dense
from svmcore.expansion.loops import Doubt, answer_row, expand, project, weigh
from svmcore.expansion.terms import Terms, stored_shape
from svmcore.held import Held, bind, hold
from svmcore.interrupts import interruptible
from svmcore.kernels.function import DENSE, DISTANCE, RBF, SPARSE, WIDE, Kernel, Recipe
from svmcore.kernels.layout import FLOAT64, ORIGIN, Layout, Survey
from svmcore.kernels.packing import Points, prepare
from svmcore.kernels.values import COST_OF_FUNCTION, pack, values_against
from svmcore.matrix import Array, Matrix, read_only

Arrays = dict[str, Array]

_TABLE = numba.float64[:, ::1]
_EXPAND_TYPES = numba.typeof(Matrix.of(np.zeros((1, 1)))), numba.int64[::1], numba.float64, _TABLE
_ROW_TYPES = _TABLE.copy(readonly=True), numba.int64


def stored(arrays: Arrays, name: str, dtype: Any, *sizes: int) -> Array:
    """A flat array from a file that nobody vouches for: of this type, finite, and of one of these sizes."""
    array = arrays[name]
    if array.dtype != dtype or array.ndim != 1 or (sizes and array.size not in sizes):
        raise ValueError(f"its array {name} has the wrong type or shape")
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        raise ValueError(f"its array {name} holds a value that is not finite")
    return read_only(array)


def stored_indices(arrays: Arrays, name: str, dtype: Any, size: int, limit: int) -> Array:
    indices = stored(arrays, name, dtype, size)
    if size and not 0 <= indices.min() <= indices.max() < limit:
        raise ValueError(f"its array {name} holds an index that is out of range")
    return indices


@dataclass(frozen=True, eq=False)
class Packed:
    """Panels in float32 or float64, or an inverted index in float64."""

    recipe: Recipe
    centre: Array
    points: Points
    terms: Terms
    doubt: Doubt

    @classmethod
    def of(
        cls, survey: Survey, layout: Layout, lines: Array, counts: Array, bias: Array, signs_matter: bool
    ) -> Self:
        doubt = Doubt(0.0, 0.0, 0.0, signs_matter)
        if layout.like.itemsize == 4:
            sizes = abs(lines).max(axis=0)
            doubt = Doubt(
                float(sizes.max()), math.sqrt(np.square(sizes).sum()), survey.largest_norm, signs_matter
            )
        points, terms = pack(layout, survey.matrix), Terms.of(lines, counts, bias, layout.like)
        return cls(layout.recipe, layout.centre, points, terms, doubt)

    @cached_property
    def cost(self) -> float:
        """Of a row, in multiply-adds."""
        size, values = self.points.norms.size, self.points.values
        products = {SPARSE: 1.5 * np.count_nonzero(values[: 2**16]) / min(values.size or 1, 2**16), WIDE: 0.5}
        work = values.size * products.get(self.recipe.layout, 1) + self.terms.coefficients.size
        return float(work + size * COST_OF_FUNCTION) * values.itemsize / 4

    @cached_property
    def footprint(self) -> int:
        """The numbers that a row takes while it is evaluated."""
        size = self.points.norms.size
        return {SPARSE: 0, WIDE: size}.get(self.recipe.layout, self.points.values.size // max(1, size))

    @cached_property
    def evaluate(self) -> Callable[[Matrix, Array, float, Array], bool]:
        if self.recipe.layout == WIDE:
            return partial(_walk_index, self.recipe, self.points, self.terms)
        return bind(expand, self._held, *_EXPAND_TYPES)

    @cached_property
    def answer_row(self) -> Callable[[Array, int], float]:
        """For panels, and a float64 array in C's order."""
        return bind(answer_row, self._held, *_ROW_TYPES)

    @cached_property
    def _held(self) -> Held:
        return hold((self.recipe, self.centre, self.points, self.terms, self.doubt))

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"centre": self.centre, "coefficients": self.terms.coefficients, "sizes": self.terms.sizes}
        arrays |= self.points._asdict()
        return {"layout": self.recipe.layout, "doubt": self.doubt._asdict()}, arrays

    @classmethod
    def from_parts(
        cls,
        header: dict[str, Any],
        arrays: Arrays,
        dtype: Any,
        kernel: Kernel,
        width: int,
        counts: Array,
        bias: Array,
    ) -> Self:
        fast, shape = dtype == np.float32, stored_shape(counts, dtype.itemsize)
        size = shape[1]
        recipe = kernel.recipe(int(header["layout"]))
        allowed = [DENSE, SPARSE] + [WIDE] * (not fast) + [DISTANCE] * (recipe.function == RBF)
        if recipe.layout not in allowed or not (size or recipe.layout == WIDE):
            raise ValueError("its layout is unknown")
        index = recipe.layout == WIDE
        values = stored(arrays, "values", dtype, *([] if index else [size * width]))
        starts = stored(arrays, "starts", np.int64, *([] if index else [0]))
        if index and (
            starts.size < 2 or starts[0] or starts[-1] != values.size or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError("its index is out of order")
        points = Points(
            values,
            stored(arrays, "norms", dtype, size),
            stored_indices(arrays, "features", np.int32, index * values.size, width),
            stored_indices(arrays, "owners", np.int32, index * values.size, size),
            starts,
        )
        coefficients = stored(arrays, "coefficients", dtype, math.prod(shape))
        terms = Terms.from_stored(coefficients, stored(arrays, "sizes", dtype, size * fast), counts, bias)
        *numbers, signs_matter = Doubt(**header["doubt"])
        doubt = Doubt._make([*map(float, numbers), bool(signs_matter)])
        return cls(recipe, stored(arrays, "centre", np.float64, 0, width), points, terms, doubt)


@interruptible()
def _walk_index(
    recipe: Recipe, points: Points, terms: Terms, matrix: Matrix, ids: Array, tolerance: float, out: Array
) -> bool:
    rows = prepare(matrix, ids, WIDE, ORIGIN, FLOAT64)
    return bool(weigh(values_against(recipe, rows, points, 1), terms, out))


@dataclass(frozen=True, eq=False)
class Given:
    """A row is its kernel values against the training rows, of which the points are the `columns`."""

    columns: Array
    terms: Terms

    @property
    def cost(self) -> float:
        return 30.0 * self.columns.size + 2 * self.terms.coefficients.size

    @property
    def footprint(self) -> int:
        return self.columns.size

    def evaluate(self, matrix: Matrix, ids: Array, tolerance: float, out: Array) -> bool:
        values = as_dense(matrix.to_array()[np.ix_(ids, self.columns)])
        return bool(weigh(np.ascontiguousarray(values), self.terms, out))


@dataclass(frozen=True, eq=False)
class Folded:
    """A linear kernel's sum, as one weight for each feature and pair."""

    weights: Array
    bias: Array
    footprint = 0

    @property
    def cost(self) -> float:
        return 8.0 * min(self.weights.size, 1000 * self.bias.size)

    def evaluate(self, matrix: Matrix, ids: Array, tolerance: float, out: Array) -> bool:
        return bool(project(self.weights, self.bias, matrix, ids, out))


def fold(pair_coefficients: Any, vectors: Any) -> Any:
    """Each pair's w. It is summed from the vectors' mean, so it holds up far from the origin."""
    if sparse.issparse(vectors) or not len(vectors):
        return pair_coefficients @ vectors
    mean, sums = vectors.mean(axis=0), pair_coefficients.sum(axis=1)
    sums[abs(sums) <= 1e-11 * abs(pair_coefficients).sum(axis=1)] = 0  # zero but for rounding
    return pair_coefficients @ (vectors - mean) + np.outer(sums, mean)
