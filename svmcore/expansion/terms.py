"""The coefficients of an expansion, and the weighted sums of kernel values that they stand for.

Sums run in one fixed order, so a row's answer is its own. Only some 16 terms are added in the working
precision before a sum moves to float64: a class's terms all have one sign, so rounding would grow fast.
"""

from typing import NamedTuple

import numpy as np

from svmcore.jit import inlined, inner
from svmcore.kernels.function import PANEL
from svmcore.kernels.packing import aligned
from svmcore.kernels.tile import BLOCK
from svmcore.matrix import Array, read_only
from svmcore.pairs import pair_of_line
from svmcore.simd import (
    CACHE_LINE,
    LANES,
    add_to,
    filled,
    fma,
    item,
    lanes,
    load,
    load_cache_line,
    only_lanes,
    store,
    tail,
    total,
    widen,
)

SPAN = 256
"""The most points that `add_terms` takes at once."""
SCRATCH = BLOCK * LANES
_RUN = 16


class Terms(NamedTuple):
    """As in LIBSVM, a support vector of one of k classes has k - 1 lines of coefficients.

    They lie as `coefficients[strip, point, lane]`, a cache line of them to a strip. A machine with one output
    has one line, and one group. Group g is the points from edges[g] up to edges[g + 1].
    """

    coefficients: Array
    sizes: Array
    """In float32, each point's largest |coefficient|, as a share of the largest of all."""
    edges: Array
    pairs: Array
    """At [group * lines + line], the pair that the line belongs to."""
    bias: Array

    @classmethod
    def of(cls, lines: Array, counts: Array, bias: Array, like: Array) -> "Terms":
        strips, points, width = shape = stored_shape(counts, like.itemsize)
        coefficients = _zeros(strips * points * width, like)
        for strip, out in enumerate(coefficients.reshape(shape)):
            some = lines[strip * width : (strip + 1) * width].T
            out[: some.shape[0], : some.shape[1]] = some
        sizes = _zeros(points if like.itemsize == 4 else 0, like)
        if sizes.size:
            largest = abs(lines).max(axis=0)
            sizes[: largest.size] = largest / largest.max()
        return cls.from_stored(read_only(coefficients), read_only(sizes), counts, bias)

    @classmethod
    def from_stored(cls, coefficients: Array, sizes: Array, counts: Array, bias: Array) -> "Terms":
        edges, pairs = np.append(0, np.cumsum(counts)), pair_of_line(counts.size).T.ravel()
        return cls(coefficients, sizes, read_only(edges), read_only(pairs), bias)

    def lines(self) -> Array:
        counts = np.diff(self.edges)
        strips, points, width = shape = stored_shape(counts, self.coefficients.itemsize)
        lines = self.coefficients.reshape(shape).transpose(0, 2, 1).reshape(strips * width, points)
        return lines[: max(1, counts.size - 1), : self.edges[-1]].copy()


def stored_shape(counts: Array, itemsize: int) -> tuple[int, int, int]:
    """Of the coefficients for groups of these sizes."""
    width = CACHE_LINE // itemsize if counts.size > 1 else 1
    return -(-max(1, counts.size - 1) // width), -(-int(counts.sum()) // PANEL) * PANEL, width


def _zeros(size: int, like: Array) -> Array:
    array = aligned(size, like)
    array[:] = 0
    return array


@inner
def add_terms(
    terms: Terms, K: Array, stride: int, rows: int, first: int, last: int, out: Array, squares: Array,
    scratch: Array,
) -> None:  # fmt: skip
    """Add whole panels of points, from `first` to `last`, whose values for row i begin at K[i * stride].

    `out` is [row, pair]. In float32, `squares[row, group]` gets the sum of (size * K)².
    """
    groups = terms.edges.size - 1
    if groups == 1:
        for i in range(rows):
            _add_line(terms, tail(K, i * stride), first, last, tail(out, i), tail(squares, i))
        return
    for group in range(groups):
        begin, end = max(first, item(terms.edges, group)), min(last, item(terms.edges, group + 1))
        if begin >= end:
            continue
        _add_lines(terms, group, tail(K, begin - first), stride, rows, begin, end, out, scratch)
        for i in range(rows if K.itemsize == 4 else 0):
            sums = filled(load(K, 0), 0.0)
            for t in range(begin & -LANES, end, LANES):
                term = only_lanes(load(terms.sizes, t) * load(K, i * stride + t - first), begin - t, end - t)
                sums = fma(term, term, sums)
            squares[np.uint64(i * groups + group)] += total(sums)


@inlined
def _add_line(terms: Terms, K: Array, first: int, last: int, out: Array, squares: Array) -> None:
    """With one line, the points lie in the lanes. Two chains of additions overlap."""
    coefficients, sizes = tail(terms.coefficients, first), tail(terms.sizes, first)
    a = b = c = d = filled(load(K, 0), 0.0)
    for t in range(0, last - first, 2 * LANES):
        one, other = load(K, t), load(K, t + LANES)
        a, b = fma(load(coefficients, t), one, a), fma(load(coefficients, t + LANES), other, b)
        if K.itemsize == 4:
            one, other = one * load(sizes, t), other * load(sizes, t + LANES)
            c, d = fma(one, one, c), fma(other, other, d)
    out[0] += total(widen(a + b))
    if K.itemsize == 4:
        squares[0] += total(c + d)


@inlined
def _add_lines(
    terms: Terms, group: int, K: Array, stride: int, rows: int, begin: int, end: int, out: Array, sums: Array
) -> None:
    """With many, the lines lie in the lanes, so that no sum has to cross them."""
    lines, pairs = terms.edges.size - 2, terms.bias.size
    width, points = lanes(load_cache_line(K, 0)), (terms.edges[-1] + PANEL - 1) & -PANEL
    for line in range(0, lines, width):
        strip, i = tail(terms.coefficients, line * points + begin * width), 0
        while i < rows:
            block = BLOCK if i + BLOCK <= rows else 1
            if block == BLOCK:
                _weigh_six_rows(tail(K, i * stride), stride, strip, end - begin, sums)
            else:
                _weigh_one_row(tail(K, i * stride), strip, end - begin, sums)
            for row in range(block):
                for lane in range(min(width, lines - line)):
                    pair = item(terms.pairs, group * lines + line + lane)
                    out[np.uint64((i + row) * pairs + pair)] += item(sums, row * width + lane)
            i += block


@inlined
def _weigh_six_rows(K: Array, stride: int, strip: Array, points: int, sums: Array) -> None:
    K1, K2, K3 = tail(K, stride), tail(K, 2 * stride), tail(K, 3 * stride)
    K4, K5 = tail(K, 4 * stride), tail(K, 5 * stride)
    zero = filled(load_cache_line(K, 0), 0.0)
    width = lanes(zero)
    for row in range(BLOCK):
        store(sums, row * width, widen(zero))
    for start in range(0, points, _RUN):
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        for t in range(start, min(points, start + _RUN)):
            c = load_cache_line(strip, t * width)
            s0, s1, s2 = fma(item(K, t), c, s0), fma(item(K1, t), c, s1), fma(item(K2, t), c, s2)
            s3, s4, s5 = fma(item(K3, t), c, s3), fma(item(K4, t), c, s4), fma(item(K5, t), c, s5)
        for row, run in enumerate((s0, s1, s2, s3, s4, s5)):
            add_to(sums, row * width, widen(run))


@inlined
def _weigh_one_row(K: Array, strip: Array, points: int, sums: Array) -> None:
    zero = filled(load_cache_line(K, 0), 0.0)
    whole = widen(zero)
    for start in range(0, points, _RUN):
        run = zero
        for t in range(start, min(points, start + _RUN)):
            run = fma(item(K, t), load_cache_line(strip, t * lanes(zero)), run)
        whole = whole + widen(run)
    store(sums, 0, whole)
