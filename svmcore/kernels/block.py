"""A square block of the kernel matrix whose rows are computed when they are first read: most never are."""

from typing import NamedTuple

import numpy as np

from svmcore.jit import compiled, inner
from svmcore.kernels.function import PANEL, RBF, Recipe, apply_function
from svmcore.kernels.packing import Points, Rows, aligned, pack_points
from svmcore.kernels.tile import finish_tile
from svmcore.matrix import Array
from svmcore.simd import tail

ABSENT = -1


class Block(NamedTuple):
    """Row t, padded to whole panels, begins at `values[places[t]]`. The last place is the next free one."""

    values: Array
    places: Array
    diagonal: Array
    recipe: Recipe
    rows: Rows
    ids: Array
    points: Points


@compiled
def lazy_block(recipe: Recipe, rows: Rows, ids: Array, packed: bool) -> Block:
    """K among the rows `ids`. If it is not `packed`, the caller has to fill every row."""
    points = pack_points(recipe.layout, rows, ids[: ids.size if packed else 0])
    stride = -(-ids.size // PANEL) * PANEL
    diagonal, places = aligned(stride, points.norms), np.empty(ids.size + 1, np.int64)
    for t in range(stride):
        diagonal[t] = 1.0 if recipe.function == RBF else rows.norms[ids[min(t, ids.size - 1)]]
    if recipe.function != RBF:
        apply_function(recipe, diagonal, stride, 0.0, points.norms)
    for t in range(ids.size):
        places[t] = ABSENT
    places[-1] = 0
    return Block(aligned(ids.size * stride, points.norms), places, diagonal, recipe, rows, ids, points)


@inner
def compute_row(block: Block, t: int) -> None:
    places, stride = block.places, block.diagonal.size
    places[t] = places[-1]
    places[-1] += stride
    ids, points, none = block.ids[t : t + 1], block.points, np.int64(0)
    out, place = block.values, tail(places, t)
    finish_tile(block.recipe, block.rows, ids, points, points.values, none, stride, out, place, none)
