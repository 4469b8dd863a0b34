"""The two operands of the tile: rows, read a value at a time, and points, read a vector at a time."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numba import types
from scipy import sparse

from svmcore.jit import compiled, inner
from svmcore.kernels.function import PANEL, SPARSE, STORED
from svmcore.matrix import Array, Matrix, column_of, extent, read_only, sum_of_squares
from svmcore.simd import frozen, item

_HAS_HUGE_PAGES, _MADV_HUGEPAGE = sys.platform == "linux", 14
_madvise = types.ExternalFunction("madvise", types.int32(types.intp, types.intp, types.int32))


class Rows(NamedTuple):
    """A Matrix in the working precision, centred if dense, with each row's squared norm."""

    values: Array
    columns: Array
    starts: Array
    norms: Array
    width: int


class Points(NamedTuple):
    """Dense panels, `values[panel, feature, lane]`, or entries sorted into buckets that begin at `starts`.

    An entry is one nonzero: its value, feature and point. Its bucket is its panel, or for an inverted index
    its feature modulo the number of buckets. Padding is zero.
    """

    values: Array
    norms: Array
    features: Array
    owners: Array
    starts: Array


@compiled
def aligned(size: int, like: Array) -> Array:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + 16, like.dtype)
    if _HAS_HUGE_PAGES and spare.nbytes >= 2**22:  # as NumPy does: page faults can cost more than the filling
        _madvise(np.int64(spare.ctypes.data) + 4095 & -4096, spare.nbytes - 4096, _MADV_HUGEPAGE)
    skip = np.int64(-spare.ctypes.data & 63) // spare.itemsize
    return spare[skip : skip + size]


@compiled
def prepare(matrix: Matrix, ids: Array, layout: int, centre: Array, like: Array) -> Rows:
    """The rows `ids` in a layout, with the dtype of `like`. An empty `centre` stands for zero."""
    height, width = ids.size, matrix.width
    norms = np.empty(height, like.dtype)
    if layout >= SPARSE:
        size = 1
        for row in ids:
            begin, end = extent(matrix, row)
            for entry in range(begin, end):
                size += item(matrix.values, entry) != 0
        starts = np.empty(height + 1, np.int64)
        rows = Rows(np.empty(size, like.dtype), np.empty(size, np.int32), starts, norms, width)
        _fill_sparse(matrix, ids, rows)
    else:
        rows = Rows(
            aligned(height * width, frozen(like)), np.empty(0, np.int32), np.empty(0, np.int64), norms, width
        )
        _fill_dense(matrix, ids, centre, rows)
    _fill_norms(rows)
    return Rows(frozen(rows.values), rows.columns, rows.starts, norms, width)


def stored_rows(values: Array, norms: Array) -> Rows:
    """Dense rows, not copied. For a matrix of kernel values, `norms` is its diagonal."""
    none = np.empty(0, np.int32), np.empty(0, np.int64)
    return Rows(read_only(values.reshape(-1)), *none, norms.copy(), values.shape[1])


@inner
def _fill_sparse(matrix: Matrix, ids: Array, rows: Rows) -> None:
    kept = np.uint64(0)
    rows.starts[0] = 0
    for row in range(rows.norms.size):
        begin, end = extent(matrix, ids[row])
        for entry in range(begin, end):
            value = item(matrix.values, entry)
            rows.values[kept], rows.columns[kept] = value, column_of(matrix, entry, begin)
            kept += np.uint64(value != 0)  # a zero is overwritten: cheaper than a branch
        rows.starts[row + 1] = kept


@inner
def _fill_dense(matrix: Matrix, ids: Array, centre: Array, rows: Rows) -> None:
    for row in range(rows.norms.size):
        out = rows.values[row * rows.width :]
        begin, end = extent(matrix, ids[row])
        if not matrix.starts.size:
            for column in range(rows.width):
                out[column] = item(matrix.values, begin + column) - (centre[column] if centre.size else 0.0)
            continue
        for column in range(rows.width):
            out[column] = -centre[column] if centre.size else 0.0
        for entry in range(begin, end):
            place = np.uint64(item(matrix.columns, entry))
            out[place] = item(matrix.values, entry) - (centre[place] if centre.size else 0.0)


@inner
def _fill_norms(rows: Rows) -> None:
    for row in range(rows.norms.size):
        begin, end = extent(rows, row)
        rows.norms[row] = sum_of_squares(rows.values, begin, end, 0.0)


@compiled
def _norms(rows: Rows, ids: Array) -> Array:
    norms = aligned(-(-ids.size // PANEL) * PANEL, frozen(rows.norms))
    for point in range(norms.size):
        norms[point] = rows.norms[ids[point]] if point < ids.size else 0.0
    return frozen(norms)


@compiled
def pack_points(layout: int, rows: Rows, ids: Array) -> Points:
    """Dense panels or, where values are stored, just the points' numbers as `owners`."""
    norms = _norms(rows, ids)
    values = aligned(0 if layout == STORED else norms.size * rows.width, norms)
    owners = np.empty(norms.size if layout == STORED else 0, np.int32)
    for point in range(owners.size):
        owners[point] = ids[min(point, ids.size - 1)]
    if layout != STORED:
        _transpose(rows, ids, values)
    return Points(frozen(values), norms, frozen(owners[:0]), frozen(owners), frozen(np.empty(0, np.int64)))


@inner
def _transpose(rows: Rows, ids: Array, panels: Array) -> None:
    width = rows.width
    for index in range(0 if rows.starts.size else max(0, panels.size - PANEL * width), panels.size):
        panels[np.uint64(index)] = 0.0
    for first in range(0, ids.size, PANEL):
        panel = panels[first * width :]
        # Dense rows go some features at a time, so that the lines being written stay in the first cache.
        for start in range(0, 1 if rows.starts.size else width, 64):
            for lane in range(min(PANEL, ids.size - first)):
                begin, end = extent(rows, ids[first + lane])
                for entry in range(begin + start, end if rows.starts.size else min(end, begin + start + 64)):
                    panel[np.uint64(column_of(rows, entry, begin) * PANEL + lane)] = item(rows.values, entry)


@compiled
def pack_entries(rows: Rows, ids: Array, by_feature: bool) -> Points:
    """A counting sort of the nonzeros of CSR rows. However wide, no more buckets than entries."""
    norms, size = _norms(rows, ids), 0
    for row in ids:
        size += rows.starts[row + 1] - rows.starts[row]
    buckets = np.uint32(min(rows.width, size | 1) if by_feature else norms.size // PANEL)
    starts = np.empty(buckets + 2, np.int64)
    for bucket in range(starts.size):
        starts[bucket] = 0
    values, features, owners = np.empty(size, norms.dtype), np.empty(size, np.int32), np.empty(size, np.int32)
    for placing in range(2):
        for point in range(ids.size):
            for entry in range(rows.starts[ids[point]], rows.starts[ids[point] + 1]):
                feature = item(rows.columns, entry)
                key = np.int64(np.uint32(feature) % buckets if by_feature else np.uint32(point // PANEL))
                if placing:
                    at = np.uint64(starts[key + 1])
                    values[at], features[at], owners[at] = item(rows.values, entry), feature, point
                starts[key + 2 - placing] += 1
        for bucket in range(2, starts.size if not placing else 0):
            starts[bucket] += starts[bucket - 1]
    return Points(frozen(values), norms, frozen(features), frozen(owners), frozen(starts[:-1]))


def unpack(points: Points, width: int) -> Any:
    """The packed points, padding included, as a dense or CSR array."""
    if points.starts.size:
        return sparse.csr_array((points.values, (points.owners, points.features)), (points.norms.size, width))
    return points.values.reshape(-1, width, PANEL).transpose(0, 2, 1).reshape(-1, width)
