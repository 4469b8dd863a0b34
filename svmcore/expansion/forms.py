"""Support vectors and coefficients in the forms that the loops read, packed once and stored as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from svmcore.expansion.loops import Doubt, Terms, expand, project, weigh
from svmcore.jit import specialised
from svmcore.kernels.function import DENSE, DISTANCE, PANEL, RBF, SPARSE, WIDE, Kernel, Recipe
from svmcore.kernels.gram import COST_OF_FUNCTION
from svmcore.kernels.layout import Layout, Survey
from svmcore.kernels.packing import Points, aligned, prepare
from svmcore.kernels.values import pack, values_against
from svmcore.matrix import Array, Matrix, as_matrix, read_only
from svmcore.simd import LANES

Arrays = dict[str, Array]


class Arrangement(NamedTuple):
    """Where the support vectors lie among the points: class by class, each class padded to whole vectors."""

    edges: Array
    slots: Array
    size: int

    @classmethod
    def of(cls, counts: Array) -> "Arrangement":
        edges = np.concatenate([[0], np.cumsum(-(-counts // LANES) * LANES)])
        slots = np.arange(counts.sum()) + np.repeat(edges[:-1] - (np.cumsum(counts) - counts), counts)
        return cls(read_only(edges), slots, int(-(-edges[-1] // PANEL) * PANEL))

    def spread(self, lines: Array, like: Array) -> Array:
        """Lines with an entry for each support vector, as one flat array with zeros for padding."""
        padded = aligned(len(lines) * self.size, read_only(like))
        padded[:] = 0
        padded.reshape(len(lines), self.size)[:, self.slots] = lines
        return read_only(padded)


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


def _not_finite(values: Array) -> Array:
    return np.flatnonzero(~np.isfinite(values).all(axis=1))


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
        cls,
        survey: Survey,
        layout: Layout,
        places: Arrangement,
        coefficients: Array,
        bias: Array,
        signs_matter: bool,
    ) -> Self:
        if layout.recipe.layout == WIDE:
            points = pack(layout, survey.matrix, np.arange(places.slots.size))
            norms = places.spread(points.norms[None, : places.slots.size], layout.like)
            points = points._replace(
                norms=norms, owners=read_only(places.slots.astype(np.int32)[points.owners])
            )
        else:
            ids = np.zeros(places.size, np.int64)  # padding repeats a vector, so its kernel values are finite
            ids[places.slots] = np.arange(places.slots.size)
            points = pack(layout, survey.matrix, ids)
        doubt = Doubt(0.0, 0.0, 0.0, signs_matter)
        if layout.like.itemsize == 4:
            sizes = abs(coefficients).max(axis=0)
            largest_norm = survey.largest_norm
            doubt = Doubt(
                float(sizes.max()), float(np.sqrt(np.square(sizes).sum())), largest_norm, signs_matter
            )
            coefficients = np.vstack([coefficients, sizes / sizes.max()])
        terms = Terms(places.spread(coefficients, layout.like), places.edges, bias)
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

    def evaluate(self, matrix: Matrix, ids: Array, out: Array) -> Array:
        """Fill in the values of the rows `ids`, and return the places of those that cannot be trusted."""
        if self.recipe.layout == WIDE:
            rows = prepare(matrix, ids, WIDE, self.centre, self.points.norms)
            weigh(values_against(self.recipe, rows, self.points, 1), self.terms, out)
            return _not_finite(out)
        redo = np.empty(ids.size, np.int64)
        return redo[: self._expand(matrix, ids, out, redo)]

    @cached_property
    def _expand(self) -> Callable[[Matrix, Array, Array, Array], int]:
        own = self.recipe, self.centre, self.points, self.terms, self.doubt
        out, ids = np.zeros((1, 1)), np.arange(1)
        return partial(specialised(expand, *own, as_matrix(out), ids, out, ids), *own)

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"centre": self.centre, "coefficients": self.terms.coefficients, **self.points._asdict()}
        return {"layout": self.recipe.layout, "doubt": self.doubt._asdict()}, arrays

    @classmethod
    def from_parts(
        cls,
        header: dict[str, Any],
        arrays: Arrays,
        dtype: Any,
        kernel: Kernel,
        width: int,
        places: Arrangement,
        bias: Array,
    ) -> Self:
        fast, size = dtype == np.float32, places.size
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
        lines = max(1, places.edges.size - 2) + fast
        terms = Terms(stored(arrays, "coefficients", dtype, lines * size), places.edges, bias)
        *numbers, signs_matter = Doubt(**header["doubt"])
        doubt = Doubt._make([*map(float, numbers), bool(signs_matter)])
        return cls(recipe, stored(arrays, "centre", np.float64, 0, width), points, terms, doubt)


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

    def evaluate(self, matrix: Matrix, ids: Array, out: Array) -> Array:
        values = matrix.to_array()[np.ix_(ids, self.columns)]
        weigh(values.toarray() if sparse.issparse(values) else np.ascontiguousarray(values), self.terms, out)
        return _not_finite(out)


@dataclass(frozen=True, eq=False)
class Folded:
    """A linear kernel's sum, as one weight for each feature and pair."""

    weights: Array
    bias: Array
    footprint = 0

    @property
    def cost(self) -> float:
        return 8.0 * min(self.weights.size, 1000 * self.bias.size)

    def evaluate(self, matrix: Matrix, ids: Array, out: Array) -> Array:
        project(self.weights, self.bias, matrix, ids, out)
        return _not_finite(out)


def fold(pair_coefficients: Any, vectors: Any) -> Any:
    """Each pair's w. It is summed from the vectors' mean, so it holds up far from the origin."""
    if sparse.issparse(vectors) or not len(vectors):
        return pair_coefficients @ vectors
    mean, sums = vectors.mean(axis=0), pair_coefficients.sum(axis=1)
    sums[abs(sums) <= 1e-11 * abs(pair_coefficients).sum(axis=1)] = 0  # zero but for rounding
    return pair_coefficients @ (vectors - mean) + np.outer(sums, mean)
