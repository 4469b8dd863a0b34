"""The compiled loops of the kernel expansion.

Support vectors lie in the tile's lanes, so one row is vectorised as well as a thousand, and each is evaluated
once for all its pairs. A loop leaves NaN for a value that cannot be trusted, and says whether it left any.
"""

import math
from typing import NamedTuple

import numpy as np

from svmcore.expansion.terms import SCRATCH, SPAN, Terms, add_terms
from svmcore.held import Held
from svmcore.jit import compiled, inlined, inner, summing
from svmcore.kernels.function import RBF, Recipe
from svmcore.kernels.packing import aligned, prepare
from svmcore.kernels.rounding import FLOAT32_ROUNDING, roundings
from svmcore.kernels.tile import BLOCK, tile
from svmcore.matrix import Array, Matrix, all_finite, column_of, extent
from svmcore.multiclass import vote
from svmcore.simd import frozen, item, tail

PROMISE = 5e-4
"""A float32 value is within this, times max(1, |value|), of the float64 value, or it is recomputed."""
_SAFETY = 2.8  # with it, the estimate is five standard deviations of the error or more


class Doubt(NamedTuple):
    """What the estimate of a float32 value's error needs to know of the machine."""

    largest_coefficient: float
    coefficient_norm: float
    largest_norm: float
    signs_matter: bool


@inner
def _mark_overflow(values: Array, count: int) -> bool:
    marked = False
    for k in range(count):
        finite = abs(values[k]) < np.inf
        values[k] = values[k] if finite else np.nan
        marked |= not finite
    return marked


@inlined
def _mark_doubt(
    recipe: Recipe, doubt: Doubt, terms: Terms, length: float, norm: float, tolerance: float,
    values: Array, squares: Array,
) -> bool:  # fmt: skip
    """Mark a row's values that rounding could move by `tolerance`, or past zero. Errors add as squares."""
    groups, errors, shared = terms.edges.size - 1, squares, 0.0
    for group in range(groups):
        typical = math.sqrt(squares[group]) * (doubt.largest_coefficient / doubt.coefficient_norm) + 1e-4
        each = FLOAT32_ROUNDING * (roundings(recipe, length, norm, doubt.largest_norm, typical) + 2 * typical)
        errors[group], shared = _SAFETY * each * doubt.coefficient_norm, max(shared, each / typical)
    if recipe.function == RBF and FLOAT32_ROUNDING * roundings(recipe, length, norm, 0.0, 1.0) > 1e-3:
        shared = np.nan  # the kernel values that the estimate rests on are themselves in doubt
    margin, marked, bias = 3.0 * doubt.signs_matter, False, terms.bias
    for one in range(max(1, groups - 1)):
        own, others = (item(errors, one), tail(errors, one + 1)) if groups > 1 else (0.0, errors)
        count = max(1, groups - 1 - one)
        for k in range(count):
            # The row's own rounding is shared by all its terms, and so grows with their sum.
            error, size = own + others[k] + shared * abs(values[k] - bias[k]), abs(values[k])
            trusted = (error < tolerance * max(1.0, size)) & (margin * error <= size) & (size < np.inf)
            values[k] = values[k] if trusted else np.nan
            marked |= not trusted
        values, bias = tail(values, count), tail(bias, count)
    return marked


@inner
def _start(terms: Terms, rows: int, out: Array) -> None:
    for i in range(rows):
        values = tail(out, i * terms.bias.size)
        for pair in range(terms.bias.size):
            values[pair] = terms.bias[pair]


@compiled
def expand(form: Held, matrix: Matrix, ids: Array, tolerance: float, out: Array) -> bool:
    """out[i] = row ids[i]'s values."""
    recipe, centre, points, terms, doubt = form.value
    rows, flat = prepare(matrix, ids, recipe.layout, centre, points.norms), out.reshape(out.size)
    size, groups, pairs, marked = points.norms.size, terms.edges.size - 1, terms.bias.size, False
    # Few rows keep their kernel values in the first cache; many rows make up for fetching wide panels.
    together = min(max(1, ids.size), BLOCK * min(4 + matrix.width // 8, 42))
    K, numbers = aligned(together * SPAN, points.norms), np.empty(2 * together, np.int64)
    scratch = np.empty(SCRATCH + together * groups, np.float64)
    squares, places = tail(scratch, SCRATCH), tail(numbers, together)
    for start in range(0, ids.size, together):
        batch, values = numbers[: min(together, ids.size - start)], tail(flat, start * pairs)
        for i in range(batch.size):
            batch[i], places[i] = start + i, i * SPAN
        for k in range(squares.size):
            squares[k] = 0.0
        _start(terms, batch.size, values)
        for first in range(0, size, SPAN):
            last, panels = min(first + SPAN, size), tail(points.values, first * rows.width)
            tile(recipe, rows, batch, points, panels, first, last - first, K, places)
            add_terms(terms, K, np.int64(SPAN), batch.size, first, last, values, squares, scratch)
        if K.itemsize == 8:
            marked |= _mark_overflow(values, batch.size * pairs)
            continue
        for i in range(batch.size):
            begin, end = extent(rows, start + i)
            length, norm = np.float64(end - begin), np.float64(item(rows.norms, start + i))
            own = tail(values, i * pairs), tail(squares, i * groups)
            marked |= _mark_doubt(recipe, doubt, terms, length, norm, tolerance, *own)
    return marked


@compiled
def answer_row(form: Held, row: Array, classes: int) -> float:
    """One dense row's winning class or, with no `classes`, its value. NaN leaves the row to the other loops.

    Between these steps, Python would take several times as long as a small model does.
    """
    _, _, _, terms, _ = form.value
    ids, out = np.empty(1, np.int64), np.empty((1, terms.bias.size), np.float64)
    values, ids[0] = frozen(row.reshape(row.size)), 0
    matrix = Matrix(values, frozen(np.empty(0, np.int32)), frozen(ids[:0]), ids.size, row.size)
    if not all_finite(values):
        return np.nan
    expand(form, matrix, ids, np.inf if classes else PROMISE, out)
    if not classes:
        return out[0, 0]
    vote(out, classes, ids)
    return ids[0] if ids[0] >= 0 else np.nan


@compiled
def weigh(K: Array, terms: Terms, out: Array) -> bool:
    """`expand`, from rows of float64 kernel values that are already at hand."""
    (rows, size), scratch = K.shape, np.empty(SCRATCH, np.float64)
    K, flat = K.reshape(K.size), out.reshape(out.size)
    _start(terms, rows, flat)
    for first in range(0, size, SPAN):
        add_terms(terms, tail(K, first), size, rows, first, min(first + SPAN, size), flat, scratch, scratch)
    return _mark_overflow(flat, flat.size)


@summing
def _dot(weights: Array, matrix: Matrix, row: int) -> float:
    (begin, end), total = extent(matrix, row), 0.0
    for entry in range(begin, end):
        total += item(matrix.values, entry) * item(weights, column_of(matrix, entry, begin))
    return total


@compiled
def project(weights: Array, bias: Array, matrix: Matrix, ids: Array, out: Array) -> bool:
    """`expand` for a linear kernel that is folded to `weights[feature * pairs + pair]`."""
    pairs = bias.size
    for i in range(ids.size):
        values = out[i]
        if pairs == 1:
            values[0] = _dot(weights, matrix, ids[i]) + bias[0]
            continue
        for pair in range(pairs):
            values[pair] = bias[pair]
        begin, end = extent(matrix, ids[i])
        for entry in range(begin, end):
            x, column = item(matrix.values, entry), column_of(matrix, entry, begin)
            for pair in range(pairs if x != 0 else 0):
                values[pair] += x * item(weights, column * pairs + pair)
    return _mark_overflow(out.reshape(out.size), out.size)
