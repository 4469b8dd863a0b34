"""Whole lines of kernel values, for callers that want the values themselves."""

from functools import partial
from typing import Any

import numpy as np

from svmcore.interrupts import interruptible
from svmcore.kernels.function import PANEL, WIDE, Kernel, Recipe
from svmcore.kernels.layout import Layout, Survey
from svmcore.kernels.packing import Points, Rows, pack_entries, pack_points
from svmcore.kernels.tile import fill
from svmcore.kernels.wide import fill_wide
from svmcore.matrix import Array, Matrix, as_matrix
from svmcore.threads import split

COST_OF_FUNCTION = 16
"""Of turning a dot product into a kernel value, in multiply-adds."""


@interruptible()
def kernel_values(kernel: Kernel, X: Any, Z: Any, threads: int | None = None) -> Array:
    """K(X[i], Z[j]), for dense or sparse X and Z."""
    right = as_matrix(Z)
    left, layout = as_matrix(X, right.width), Survey(right, kernel).in_float64(compact=True)
    rows, points = layout.rows(left), pack(layout, right)
    return values_against(layout.recipe, rows, points, threads)[:, : right.height]


def pack(layout: Layout, matrix: Matrix) -> Points:
    rows, ids, kind = layout.rows(matrix), np.arange(matrix.height), layout.recipe.layout
    return pack_entries(rows, ids, True) if kind == WIDE else pack_points(kind, rows, ids)


def values_against(recipe: Recipe, rows: Rows, points: Points, threads: int | None) -> Array:
    """A line for each row, and a column for each point, padding included."""
    height, size = rows.norms.size, points.norms.size
    out, ids = np.empty(height * size), np.arange(height)
    cost = 2 * (rows.values.size / max(1, height) + COST_OF_FUNCTION)
    fill_lines(recipe, rows, ids, points, out, ids * size, cost, threads)
    return out.reshape(height, size)


def fill_lines(
    recipe: Recipe, rows: Rows, ids: Array, points: Points, out: Array, places: Array,
    cost: float, threads: int | None,
) -> None:  # fmt: skip
    """out[places[i] + j] = K(row ids[i], point j), in any layout. A value takes `cost` multiply-adds."""
    size = points.norms.size
    loop, count = (fill_wide, ids.size) if recipe.layout == WIDE else (fill, size // PANEL)
    split(partial(loop, recipe, rows, ids, points, out, places), count, ids.size * size * cost, threads)
