"""Equal rows with equal targets are one variable with their summed weight: the same optimum for less work."""

from typing import NamedTuple

import numpy as np

from svmcore.jit import compiled, inlined, inner
from svmcore.matrix import Array, Matrix, column_of, extent
from svmcore.simd import item


class Distinct(NamedTuple):
    """Distinct row d stands for the training rows copies[starts[d] : starts[d + 1]]."""

    copies: Array
    starts: Array
    copy_weights: Array

    @property
    def firsts(self) -> Array:
        return self.copies[self.starts[:-1]]

    @property
    def owners(self) -> Array:
        """The distinct row of each copy."""
        return np.repeat(np.arange(self.starts.size - 1), np.diff(self.starts))

    def merged_weights(self) -> Array:
        return np.add.reduceat(self.copy_weights, self.starts[:-1])

    def share_out(self, rows: Array, coefficients: Array, units: Array) -> tuple[Array, Array, Array]:
        """Split the distinct `rows`' coefficients (a column each) over as few copies as their bounds allow.

        A copy's bound is its weight times `units`. Returns the copies that get a share, the place in `rows`
        of each one's distinct row, and the shares.
        """
        counts = np.diff(self.starts)[rows]
        if (counts == 1).all():
            return self.copies[self.starts[rows]], np.arange(rows.size), coefficients
        owner = np.repeat(np.arange(rows.size), counts)
        begins = (np.cumsum(counts) - counts)[owner]
        places = self.starts[rows][owner] + np.arange(owner.size) - begins
        weights, amounts = self.copy_weights[places], abs(coefficients[:, owner])
        units = np.minimum(units[:, owner], amounts / weights.min())  # finite, where there is no bound
        before = np.cumsum(weights) - weights
        left, bounds, trace = amounts - units * (before - before[begins]), units * weights, 1e-11 * amounts
        shares = np.where(left >= bounds - trace, bounds, np.where(left > trace, left, 0.0))
        used = shares.any(axis=0)
        return self.copies[places[used]], owner[used], (np.sign(coefficients[:, owner]) * shares)[:, used]


def merge_duplicates(matrix: Matrix, targets: Array, weights: Array) -> Distinct:
    """The rows of positive weight, in the order of their hashes.

    That order mixes sorted data, which the solver's first rounds need, and is the same for dense and sparse
    rows, however they were ordered.
    """
    targets, kept = np.asarray(targets + 0.0, np.float64), np.flatnonzero(weights > 0)
    hashes = _hash_rows(matrix, matrix.values.view(np.uint64), targets.view(np.uint64))[kept]
    # The row's place goes in the low bits: a plain sort is then stable, and far quicker than argsort.
    low = np.uint64(2 ** int(kept.size).bit_length() - 1)
    keys = np.sort(hashes & ~low | np.arange(kept.size, dtype=np.uint64))
    copies = kept[keys & low]
    return Distinct(copies, np.flatnonzero(_run_edges(matrix, targets, copies, keys & ~low)), weights[copies])


def keep_apart(weights: Array) -> Distinct:
    kept = np.flatnonzero(weights > 0)
    return Distinct(kept, np.arange(kept.size + 1), weights[kept])


@inlined
def _mix(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return x ^ (x >> np.uint64(32))


@compiled
def _hash_rows(matrix: Matrix, bits: Array, target_bits: Array) -> Array:
    hashes = np.empty(matrix.height, np.uint64)
    for row in range(matrix.height):
        begin, end = extent(matrix, row)
        digest = _mix(target_bits[row])
        for entry in range(begin, end):
            salt = np.uint64(column_of(matrix, entry, begin) + 1) * np.uint64(0x9E3779B97F4A7C15)
            digest += _mix(item(bits, entry) + salt) * np.uint64(item(matrix.values, entry) != 0)
        hashes[row] = digest
    return hashes


@inner
def _same_row(matrix: Matrix, one: int, other: int) -> bool:
    (begin, end), (other_begin, other_end) = extent(matrix, one), extent(matrix, other)
    if end - begin != other_end - other_begin:
        return False
    same = True
    for k in range(end - begin):
        same &= item(matrix.values, begin + k) == item(matrix.values, other_begin + k)
        same &= column_of(matrix, begin + k, begin) == column_of(matrix, other_begin + k, other_begin)
    return same


@compiled
def _run_edges(matrix: Matrix, targets: Array, order: Array, hashes: Array) -> Array:
    edges = np.empty(order.size + 1, np.bool_)
    edges[0] = edges[-1] = True
    for place in range(1, order.size):
        one, other = order[place - 1], order[place]
        alike = hashes[place - 1] == hashes[place] and targets[one] == targets[other]
        edges[place] = not (alike and _same_row(matrix, one, other))
    return edges
