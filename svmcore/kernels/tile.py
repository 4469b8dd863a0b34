"""The kernel tile: some rows against one panel of points, for training and for prediction.

Each lane adds its features in order, so a value is the same whatever the strip's width, the other rows or
the thread.
"""

from typing import Any

import numpy as np

from svmcore.jit import compiled, inlined, inner
from svmcore.kernels.function import DISTANCE, PANEL, SPARSE, STORED, Recipe, apply_function
from svmcore.kernels.packing import Points, Rows, aligned
from svmcore.matrix import Array, column_of, extent
from svmcore.simd import filled, fma, frozen, item, lanes, load_line, load_strip, store, widen

BLOCK = 6
_DEPTH = 512  # features at a time, so that their part of a panel stays in the CPU's cache for all rows
_ROWS_SUMMED = 8 * BLOCK  # in the working precision, before the sum moves to float64


@inlined
def _add_term(distance: bool, x: float, z: Any, sums: Any) -> Any:
    if distance:
        difference = z - x
        return fma(difference, difference, sums)
    return fma(x, z, sums)


@inlined
def _six_rows(
    distance: bool, rows: Rows, ids: Array, panel: Array, out: Array, places: Array, at: int, start: int
) -> None:
    """Add the features from `start` on. A strip is loaded once for six rows, summed in registers."""
    width, x = rows.width, rows.values
    x0, x1, x2 = x[ids[0] * width :], x[ids[1] * width :], x[ids[2] * width :]
    x3, x4, x5 = x[ids[3] * width :], x[ids[4] * width :], x[ids[5] * width :]
    zero = filled(load_strip(panel, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        if start:
            line = out[at + lane :]
            s0, s1, s2 = load_strip(line, places[0]), load_strip(line, places[1]), load_strip(line, places[2])
            s3, s4, s5 = load_strip(line, places[3]), load_strip(line, places[4]), load_strip(line, places[5])
        for k in range(start, min(width, start + _DEPTH)):
            z = load_strip(panel, k * PANEL + lane)
            s0 = _add_term(distance, item(x0, k), z, s0)
            s1 = _add_term(distance, item(x1, k), z, s1)
            s2 = _add_term(distance, item(x2, k), z, s2)
            s3 = _add_term(distance, item(x3, k), z, s3)
            s4 = _add_term(distance, item(x4, k), z, s4)
            s5 = _add_term(distance, item(x5, k), z, s5)
        for row, sums in enumerate((s0, s1, s2, s3, s4, s5)):
            store(out, item(places, row) + at + lane, sums)


@inlined
def _one_row(distance: bool, rows: Rows, row: int, panel: Array, out: Array, at: int) -> None:
    """One multiply-add for each stored value, so a CSR row skips its zeros."""
    begin, end = extent(rows, row)
    zero = filled(load_line(panel, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        sums = zero
        for entry in range(begin, end):
            z = load_line(panel, column_of(rows, entry, begin) * PANEL + lane)
            sums = _add_term(distance, item(rows.values, entry), z, sums)
        store(out, at + lane, sums)


@inner
def tile(
    recipe: Recipe,
    rows: Rows,
    ids: Array,
    points: Points,
    number: int,
    scratch: Array,
    out: Array,
    places: Array,
    at: int,
) -> None:
    """out[places[i] + at + j] = K(row ids[i], point j of panel `number`), which is stored or in `scratch`."""
    panel = frozen(scratch) if points.starts.size else points.values[number * rows.width * PANEL :]
    blocked = ids.size // BLOCK * BLOCK if recipe.layout < SPARSE else 0
    for start in range(0, rows.width if blocked else 0, _DEPTH):
        for i in range(0, blocked, BLOCK):
            # Each call has a constant first argument, and so compiles to a loop with no branch in it.
            if recipe.layout == DISTANCE:
                _six_rows(True, rows, ids[i:], panel, out, places[i:], at, start)
            else:
                _six_rows(False, rows, ids[i:], panel, out, places[i:], at, start)
    for i in range(blocked, ids.size):
        row, place = item(ids, i), item(places, i) + at
        if recipe.layout == STORED:
            for j in range(PANEL):
                column = item(points.owners, number * PANEL + j)
                out[np.uint64(place + j)] = item(rows.values, row * rows.width + column)
        elif recipe.layout == DISTANCE:
            _one_row(True, rows, row, panel, out, place)
        else:
            _one_row(False, rows, row, panel, out, place)
    for i in range(ids.size):
        apply_function(
            recipe, out, item(places, i) + at, item(rows.norms, item(ids, i)), points.norms, number * PANEL
        )


@inner
def _scatter(points: Points, number: int, first: int, scratch: Array) -> None:
    """For points that are kept sparse, put panel `number` in `scratch`, in place of the one before it."""
    if points.starts.size == 0:
        return
    for index in range(scratch.size if number == first else 0):
        scratch[index] = 0.0
    begin = points.starts[number]
    for entry in range(points.starts[max(first, number - 1)], points.starts[number + 1]):
        place = item(points.features, entry) * PANEL + (item(points.owners, entry) & (PANEL - 1))
        scratch[np.uint64(place)] = item(points.values, entry) if entry >= begin else 0.0


@compiled
def fill(
    recipe: Recipe, rows: Rows, ids: Array, points: Points, out: Array, places: Array, first: int, last: int
) -> None:
    """out[places[i] + j] = K(row ids[i], point j), for the points of panels `first` to `last`."""
    scratch = aligned(rows.width * PANEL if points.starts.size else 0, points.norms)
    for number in range(first, last):
        _scatter(points, number, first, scratch)
        tile(recipe, rows, ids, points, number, scratch, out, places, number * PANEL)


@inner
def add_weighted(values: Array, places: Array, at: int, weights: Array, out: Array, sums: Array) -> None:
    """out[j] += the sum of weights[i] * values[places[i] + at + j], for the points of one panel."""
    zero = filled(load_line(values, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        partial = zero
        for i in range(weights.size):
            partial = fma(weights[i], load_line(values, item(places, i) + at + lane), partial)
        store(sums, lane, widen(partial))
    for j in range(min(PANEL, out.size)):
        out[j] += sums[j]


@compiled
def accumulate(
    recipe: Recipe, rows: Rows, ids: Array, weights: Array, points: Points, out: Array, first: int, last: int
) -> None:
    """out[j] += the sum of weights[i] * K(row ids[i], point j), for j in panels `first` to `last`."""
    scratch = aligned(rows.width * PANEL if points.starts.size else 0, points.norms)
    values, sums = aligned(_ROWS_SUMMED * PANEL, points.norms), np.empty(PANEL, np.float64)
    places = np.empty(_ROWS_SUMMED, np.int64)
    for i in range(_ROWS_SUMMED):
        places[i] = i * PANEL
    for number in range(first, last):
        _scatter(points, number, first, scratch)
        for i in range(0, ids.size, _ROWS_SUMMED):
            tile(
                recipe, rows, ids[i : i + _ROWS_SUMMED], points, number, scratch, values, places, np.int64(0)
            )
            add_weighted(
                values, places, np.int64(0), weights[i : i + _ROWS_SUMMED], out[number * PANEL :], sums
            )


@compiled
def accumulate_stored(
    values: Array, places: Array, weights: Array, out: Array, first: int, last: int
) -> None:
    """`accumulate`, for rows of kernel values that lie at `values[places[i]:]`."""
    sums, streams = np.empty(PANEL, np.float64), 8  # more rows at once than this defeat the prefetcher
    for i in range(0, weights.size, streams):
        some_places, some_weights = places[i : i + streams], weights[i : i + streams]
        for at in range(first * PANEL, last * PANEL, PANEL):
            add_weighted(values, some_places, at, some_weights, out[at:], sums)
