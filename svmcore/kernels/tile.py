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
from svmcore.simd import filled, fma, frozen, item, lanes, load_line, load_strip, store, tail, widen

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
    distance: bool, rows: Rows, ids: Array, panel: Array, out: Array, places: Array, start: int
) -> None:
    """Add the features from `start` on. A strip is loaded once for six rows, summed in registers."""
    width, x = rows.width, rows.values
    x0, x1, x2 = tail(x, ids[0] * width), tail(x, ids[1] * width), tail(x, ids[2] * width)
    x3, x4, x5 = tail(x, ids[3] * width), tail(x, ids[4] * width), tail(x, ids[5] * width)
    zero = filled(load_strip(panel, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        line = tail(out, lane)
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        if start:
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
            store(line, item(places, row), sums)


@inlined
def _one_row(distance: bool, rows: Rows, row: int, panel: Array, line: Array) -> None:
    """One multiply-add for each stored value, so a CSR row skips its zeros."""
    begin, end = extent(rows, row)
    zero = filled(load_line(panel, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        sums = zero
        for entry in range(begin, end):
            z = load_line(panel, column_of(rows, entry, begin) * PANEL + lane)
            sums = _add_term(distance, item(rows.values, entry), z, sums)
        store(line, lane, sums)


@inner
def tile(
    recipe: Recipe, rows: Rows, ids: Array, points: Points, panels: Array, first: int, size: int,
    out: Array, places: Array,
) -> None:  # fmt: skip
    """out[places[i] + j] = K(row ids[i], point first + j), for the `size` points that begin `panels`."""
    blocked = ids.size // BLOCK * BLOCK if recipe.layout < SPARSE else 0
    for at in range(0, size if blocked else 0, PANEL):
        panel, lines = tail(panels, at * rows.width), tail(out, at)
        for start in range(0, rows.width, _DEPTH):
            for i in range(0, blocked, BLOCK):
                # Each call has a constant first argument, and so compiles to a loop with no branch in it.
                if recipe.layout == DISTANCE:
                    _six_rows(True, rows, tail(ids, i), panel, lines, tail(places, i), start)
                else:
                    _six_rows(False, rows, tail(ids, i), panel, lines, tail(places, i), start)
    finish_tile(recipe, rows, ids, points, panels, first, size, out, places, blocked)


@inner
def finish_tile(
    recipe: Recipe, rows: Rows, ids: Array, points: Points, panels: Array, first: int, size: int,
    out: Array, places: Array, blocked: int,
) -> None:  # fmt: skip
    """The rest of `tile`, once the first `blocked` rows have their dot products or distances."""
    for at in range(0, size, PANEL):
        panel = tail(panels, at * rows.width)
        for i in range(blocked, ids.size):
            row, line = item(ids, i), tail(out, item(places, i) + at)
            if recipe.layout == STORED:
                for j in range(PANEL):
                    line[j] = item(rows.values, row * rows.width + item(points.owners, first + at + j))
            elif recipe.layout == DISTANCE:
                _one_row(True, rows, row, panel, line)
            else:
                _one_row(False, rows, row, panel, line)
    for i in range(ids.size):
        norm = np.float64(item(rows.norms, item(ids, i)))
        apply_function(recipe, tail(out, item(places, i)), size, norm, tail(points.norms, first))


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
        at = number * PANEL
        panel = frozen(scratch) if points.starts.size else tail(points.values, at * rows.width)
        tile(recipe, rows, ids, points, panel, at, np.int64(PANEL), tail(out, at), places)


@inner
def add_weighted(values: Array, places: Array, weights: Array, out: Array, sums: Array) -> None:
    """out[j] += the sum of weights[i] * values[places[i] + j], for the points of one panel."""
    zero = filled(load_line(values, 0), 0.0)
    for lane in range(0, PANEL, lanes(zero)):
        partial = zero
        for i in range(weights.size):
            partial = fma(weights[i], load_line(values, item(places, i) + lane), partial)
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
        at = number * PANEL
        panel = frozen(scratch) if points.starts.size else tail(points.values, at * rows.width)
        for i in range(0, ids.size, _ROWS_SUMMED):
            some = slice(i, i + _ROWS_SUMMED)
            tile(recipe, rows, ids[some], points, panel, at, np.int64(PANEL), values, places)
            add_weighted(values, places, weights[some], tail(out, at), sums)


@compiled
def accumulate_stored(
    values: Array, places: Array, weights: Array, out: Array, first: int, last: int
) -> None:
    """`accumulate`, for rows of kernel values that lie at `values[places[i]:]`."""
    sums, streams = np.empty(PANEL, np.float64), 8  # more rows at once than this defeat the prefetcher
    for i in range(0, weights.size, streams):
        some_places, some_weights = places[i : i + streams], weights[i : i + streams]
        for at in range(first * PANEL, last * PANEL, PANEL):
            add_weighted(tail(values, at), some_places, some_weights, tail(out, at), sums)
