"""The compiled loops of the kernel expansion.

Support vectors lie in the tile's lanes, grouped by class, so one row is vectorised as well as a thousand, and
each is evaluated once for all its pairs. Sums run in one fixed order: a row's answer is its own.
"""

import math
from typing import NamedTuple

import numpy as np

from svmcore.jit import compiled, inlined, inner
from svmcore.kernels.function import PANEL, RBF, Recipe
from svmcore.kernels.packing import Points, aligned, prepare
from svmcore.kernels.rounding import FLOAT32_ROUNDING, roundings
from svmcore.kernels.tile import BLOCK, tile
from svmcore.matrix import Array, Matrix, column_of, extent
from svmcore.simd import LANES, filled, fma, item, load, total, widen

PROMISE = 5e-4
"""A float32 value is within this, times max(1, |value|), of the float64 value, or it is recomputed."""
_SPAN = 256  # support vectors summed in the working precision, before the sum moves to float64
_SAFETY = 2.8  # with it, the estimate is five standard deviations of the error or more


class Terms(NamedTuple):
    """The coefficients, as LIBSVM arranges them: a support vector has one for each other class.

    Group g is the points from edges[g] to edges[g + 1], padded to whole vectors with zero coefficients. A
    machine with one output has one group. In float32 a last row holds each point's largest |coefficient|,
    as a share of the largest of all.
    """

    coefficients: Array
    edges: Array
    bias: Array


class Doubt(NamedTuple):
    """What the estimate of a float32 value's error needs to know of the machine."""

    largest_coefficient: float
    coefficient_norm: float
    largest_norm: float
    signs_matter: bool


@inlined
def pair_number(classes: int, one: int, other: int) -> int:
    low, high = min(one, other), max(one, other)
    return low * (2 * classes - low - 1) // 2 + high - low - 1


@inner
def _add_span(K: Array, first: int, last: int, terms: Terms, group: int, out: Array, squares: Array) -> None:
    """Add the points from `first` to `last`, all of one group, whose kernel values begin `K`."""
    groups, coefficients = terms.edges.size - 1, terms.coefficients
    others, zero = max(1, groups - 1), filled(load(K, 0), 0.0)
    stride = coefficients.size // (others + (K.itemsize == 4))
    for other in range(others):
        sums = zero
        for t in range(first, last, LANES):
            sums = fma(load(coefficients, other * stride + t), load(K, t - first), sums)
        out[pair_number(groups, group, other + (other >= group)) if groups > 1 else 0] += total(widen(sums))
    if K.itemsize == 4:
        sums = zero
        for t in range(first, last, LANES):
            term = load(coefficients, others * stride + t) * load(K, t - first)
            sums = fma(term, term, sums)
        squares[group] += total(sums)


@inner
def _add_points(
    K: Array, first: int, last: int, terms: Terms, group: int, out: Array, squares: Array
) -> None:
    """`_add_span` for each group, from `group` on, with points from `first` to `last`."""
    while group < terms.edges.size - 1 and terms.edges[group] < last:
        begin, end = max(first, terms.edges[group]), min(last, terms.edges[group + 1])
        if begin < end:
            _add_span(K[begin - first :], begin, end, terms, group, out, squares)
        group += 1


@inner
def _is_doubtful(
    recipe: Recipe, doubt: Doubt, length: float, norm: float, values: Array, bias: Array, squares: Array
) -> bool:
    """Whether rounding could break the promise, or change a sign. Terms' errors add as squares."""
    groups, doubtful = squares.size, False
    if recipe.function == RBF and FLOAT32_ROUNDING * roundings(recipe, length, norm, 0.0, 1.0) > 1e-3:
        return True  # the kernel values that the estimate rests on are themselves in doubt
    shared = 0.0
    for group in range(groups):
        typical = math.sqrt(squares[group]) * doubt.largest_coefficient / doubt.coefficient_norm + 1e-4
        each = FLOAT32_ROUNDING * (roundings(recipe, length, norm, doubt.largest_norm, typical) + 2 * typical)
        squares[group], shared = _SAFETY * each * doubt.coefficient_norm, max(shared, each / typical)
    pair = 0
    for one in range(groups):
        for other in range(one + (groups > 1), groups):
            error, size = squares[one] + (squares[other] if groups > 1 else 0.0), abs(values[pair])
            # The row's own rounding is shared by all its terms, and so grows with their sum.
            error += shared * abs(values[pair] - bias[pair])
            doubtful |= not ((error < PROMISE * max(1.0, size)) & (size < np.inf))
            doubtful |= doubt.signs_matter & (size <= 3 * error)
            pair += 1
    return doubtful


@compiled
def expand(
    recipe: Recipe,
    centre: Array,
    points: Points,
    terms: Terms,
    doubt: Doubt,
    matrix: Matrix,
    ids: Array,
    out: Array,
    redo: Array,
) -> int:
    """out[i] = row ids[i]'s values. `redo` gets each i that is in doubt or not finite; returns how many."""
    rows = prepare(matrix, ids, recipe.layout, centre, points.norms)
    size, groups, count = points.norms.size, terms.edges.size - 1, 0
    # Few rows keep their kernel values in the first cache; many rows make up for fetching wide panels.
    together = min(ids.size, BLOCK * (2 if matrix.width < 48 else 8 if matrix.width < 256 else 20))
    K, squares = aligned(together * _SPAN, points.norms), np.empty((together, groups), np.float64)
    numbers, places = np.empty(together, np.int64), np.empty(together, np.int64)
    for start in range(0, ids.size, together):
        batch, group = numbers[: min(together, ids.size - start)], 0
        for i in range(batch.size):
            batch[i], places[i] = start + i, i * _SPAN
            for pair in range(terms.bias.size):
                out[start + i, pair] = terms.bias[pair]
            for g in range(groups):
                squares[i, g] = 0.0
        for first in range(0, size, _SPAN):
            last = min(first + _SPAN, size)
            for point in range(first, last, PANEL):
                tile(recipe, rows, batch, points, point // PANEL, K, K, places, point - first)
            while group < groups - 1 and terms.edges[group + 1] <= first:
                group += 1
            for i in range(batch.size):
                _add_points(K[i * _SPAN :], first, last, terms, group, out[start + i], squares[i])
        for i in batch:
            if K.itemsize == 4:
                length = rows.starts[i + 1] - rows.starts[i] if rows.starts.size else rows.width
                bad = _is_doubtful(
                    recipe, doubt, float(length), float(rows.norms[i]), out[i], terms.bias, squares[i - start]
                )
            else:
                bad = False
                for pair in range(terms.bias.size):
                    bad |= not abs(out[i, pair]) < np.inf
            redo[count] = i
            count += bad
    return count


@compiled
def weigh(K: Array, terms: Terms, out: Array) -> None:
    """`expand`, from rows of float64 kernel values that are already at hand."""
    for i in range(K.shape[0]):
        for pair in range(terms.bias.size):
            out[i, pair] = terms.bias[pair]
        _add_points(K[i], np.int64(0), K.shape[1], terms, np.int64(0), out[i], out[i])


@compiled
def project(weights: Array, bias: Array, matrix: Matrix, ids: Array, out: Array) -> None:
    """`expand` for a linear kernel that is folded to `weights[feature * pairs + pair]`."""
    pairs = bias.size
    for i in range(ids.size):
        begin, end = extent(matrix, ids[i])
        values, single = out[i], bias[0]
        for pair in range(pairs):
            values[pair] = bias[pair]
        for entry in range(begin, end):
            x, column = item(matrix.values, entry), column_of(matrix, entry, begin)
            if pairs == 1:  # the sum stays in a register
                single += x * item(weights, column)
            elif x != 0:
                for pair in range(pairs):
                    values[pair] += x * item(weights, column * pairs + pair)
        if pairs == 1:
            values[0] = single
