"""The kernel matrix as the solver sees it. Its parts are computed, or read, on demand."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from svmcore import threads
from svmcore.kernels.block import Block, lazy_block
from svmcore.kernels.function import DENSE, DISTANCE, PANEL, SPARSE, STORED, WIDE, Kernel, Recipe
from svmcore.kernels.layout import FLOAT64, Layout, Survey
from svmcore.kernels.packing import Points, Rows, pack_entries, pack_points, stored_rows
from svmcore.kernels.rounding import FLOAT32_ROUNDING, FLOAT64_ROUNDING
from svmcore.kernels.tile import accumulate, fill
from svmcore.kernels.values import COST_OF_FUNCTION, fill_lines
from svmcore.matrix import Array

# Costs are in multiply-adds.
_COST_OF_LOOKUP = 50
_COST_OF_INDEX = 200


@dataclass(frozen=True, eq=False)
class Gram:
    """K(i, j) for `size` training rows, in the precision of `like`."""

    recipe: Recipe
    lay_out: Callable[[], Rows]
    size: int
    like: Array
    cost: float
    """Of one value."""
    largest_value: float
    error: float
    """The rounding error to expect in the worst row's largest value."""
    threads: int

    @classmethod
    def computed(cls, survey: Survey, layout: Layout, threads: int) -> Self:
        matrix, kind, like = survey.matrix, layout.recipe.layout, layout.like
        error = survey.roundings(layout) * (FLOAT64_ROUNDING if like is FLOAT64 else FLOAT32_ROUNDING)
        products = {DENSE: matrix.width, DISTANCE: 1.5 * matrix.width}.get(kind, 1.5 * survey.terms)
        cost = (products + COST_OF_FUNCTION) * like.itemsize / 4 + _COST_OF_INDEX * (kind == WIDE)
        lay_out = partial(layout.rows, matrix)
        return cls(layout.recipe, lay_out, matrix.height, like, cost, survey.largest_value, error, threads)

    @classmethod
    def given(cls, values: Array, threads: int) -> Self:
        """Kernel values that the user gave."""
        if not np.array_equal(values, values.T):
            values = (values + values.T) / 2  # the objective sees only the symmetric part
        largest, recipe = float(max(values.max(), -values.min())), Kernel("linear").recipe(STORED)
        lay_out, error = partial(stored_rows, values, values.diagonal()), FLOAT64_ROUNDING * largest
        return cls(recipe, lay_out, len(values), FLOAT64, _COST_OF_LOOKUP, largest, error, threads)

    def read_from(self, values: Array, kernel: Kernel) -> Self:
        """The same kernel, from its stored values (`kernel` is linear) or squared distances (Gaussian)."""
        lay_out = partial(stored_rows, values, values.diagonal())
        return replace(self, recipe=kernel.recipe(STORED), lay_out=lay_out, cost=_COST_OF_LOOKUP)

    @cached_property
    def rows(self) -> Rows:
        return self.lay_out()

    def distances(self) -> Array:
        """`whole`, of the squared distances between dense rows."""
        rows, size = self.rows, self.size
        values = replace(self, recipe=Kernel("linear").recipe(DENSE), lay_out=lambda: rows).whole()
        values *= -2
        values[:, :size] += rows.norms
        values += rows.norms[:, None]
        return np.maximum(values, 0, out=values)

    def whole(self) -> Array:
        """Every value, in lines that are padded to whole panels."""
        columns = Columns(self, np.arange(self.size))
        values = np.empty((self.size, columns.panels * PANEL), self.like.dtype)
        ids, flat, places = columns.ids, values.reshape(-1), columns.ids * values.shape[1]
        if self.recipe.layout == WIDE:
            columns.fill(ids, flat, places)
            return values
        points = columns.points()

        def fill_by_symmetry(first: int, last: int) -> None:
            for turn in range(first, last):  # long and short columns take turns, which evens out the ranges
                panel = turn // 2 if turn % 2 else columns.panels - 1 - turn // 2
                own = slice(panel * PANEL, min(self.size, (panel + 1) * PANEL))
                fill(self.recipe, self.rows, ids[: own.stop], points, flat, places, panel, panel + 1)
                values[own, : own.start] = values[: own.start, own].T

        threads.split(fill_by_symmetry, columns.panels, self.size**2 / 2 * self.cost, self.threads)
        return values


def mixed(count: int) -> Array:
    """An order that breaks up runs of one sign, whose partial sums, and so their rounding, would grow."""
    stride = next(k for k in itertools.count(int(0.618 * count) + 1) if math.gcd(k, count) == 1)
    return np.arange(0, count * stride, stride) % count


class Columns:
    """The columns `ids` of a Gram matrix, packed to be read many times."""

    worth_shrinking = True

    def __init__(self, gram: Gram, ids: Array) -> None:
        self.gram, self.ids, self.panels = gram, ids, -(-ids.size // PANEL)
        self._packed: Points | None = None

    def points(self) -> Points:
        if self._packed is None:  # cached_property would make all threads queue at one lock
            layout, rows = self.gram.recipe.layout, self.gram.rows
            if layout in (SPARSE, WIDE):
                self._packed = pack_entries(rows, self.ids, layout == WIDE)
            else:
                self._packed = pack_points(layout, rows, self.ids)
        return self._packed

    def fill(self, sources: Array, out: Array, places: Array) -> None:
        """out[places[i] + j] = K(sources[i], ids[j]). Padding up to a whole panel is written too."""
        gram = self.gram
        fill_lines(gram.recipe, gram.rows, sources, self.points(), out, places, gram.cost, gram.threads)

    def accumulate(self, sources: Array, weights: Array, out: Array) -> None:
        """out[j] += the sum of weights[i] * K(sources[i], ids[j]). An inverted index needs `Cached`."""
        gram, order = self.gram, mixed(sources.size)
        sources, weights = sources[order], weights[order].astype(gram.like.dtype, copy=False)
        task = partial(accumulate, gram.recipe, gram.rows, sources, weights, self.points(), out)
        threads.split(task, self.panels, sources.size * self.ids.size * gram.cost, gram.threads)

    def block(self, positions: Array) -> Block:
        """K among the columns at `positions`."""
        return lazy_block(self.gram.recipe, self.gram.rows, self.ids[positions], True)
