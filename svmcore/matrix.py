"""Rows of float64 numbers, dense or CSR, checked and in the one form that compiled code reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmcore.errors import InputError
from svmcore.jit import compiled, inlined, summing
from svmcore.simd import item

Array = NDArray[Any]


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


_NO_COLUMNS, _NO_STARTS = read_only(np.empty(0, np.int32)), read_only(np.empty(0, np.int64))


class Matrix(NamedTuple):
    """Row-major `values`. `columns` and `starts` are CSR's, and are empty in a dense matrix."""

    values: Array
    columns: Array
    starts: Array
    height: int
    width: int

    @classmethod
    def of(cls, X: Any) -> "Matrix":
        """A float64 array or a canonical CSR array that is known to be sound. Others go to `as_matrix`."""
        if isinstance(X, np.ndarray):
            values = X.ravel()
            values.setflags(write=False)
            return cls(values, _NO_COLUMNS, _NO_STARTS, *X.shape)
        parts = ((X.data, np.float64), (X.indices, np.int32), (X.indptr, np.int64))
        values, columns, starts = (read_only(np.ascontiguousarray(part, dtype)) for part, dtype in parts)
        return cls(values, columns, starts, int(X.shape[0]), int(X.shape[1]))

    def take(self, rows: Array | slice) -> "Matrix":
        return Matrix.of(self.to_array()[rows])

    def to_array(self) -> Any:
        if self.starts.size:
            return sparse.csr_array((self.values, self.columns, self.starts), shape=(self.height, self.width))
        return self.values.reshape(self.height, self.width)


@inlined
def extent(matrix: Matrix, row: int) -> tuple[int, int]:
    """Where a row's entries lie in `values`."""
    if matrix.starts.size:
        return matrix.starts[row], matrix.starts[row + 1]
    return row * matrix.width, (row + 1) * matrix.width


@inlined
def column_of(matrix: Matrix, entry: int, first_entry: int) -> int:
    return item(matrix.columns, entry) if matrix.starts.size else entry - first_entry


@summing
def sum_of_squares(values: Array, begin: int, end: int, centre: float) -> float:
    total = 0.0
    for entry in range(begin, end):
        total += (item(values, entry) - centre) ** 2
    return total


def check_structure(X: Any) -> None:
    """SciPy lets a sparse matrix hold any index; compiled code, ours and its own, would follow it."""
    if not sparse.issparse(X) or X.format not in ("csr", "csc"):
        return
    lines, length = (X.shape[0] if X.ndim == 2 else 1, X.shape[-1]) if X.format == "csr" else X.shape[::-1]
    starts, indices = X.indptr, X.indices
    whole = len(starts) == lines + 1 and starts[0] == 0 and starts[-1] <= len(indices) == len(X.data)
    if not whole or (starts[1:] < starts[:-1]).any():
        raise InputError("The sparse matrix is damaged: its indptr does not rise from 0 to its entries.")
    indices = indices[: starts[-1]]
    if indices.size and not 0 <= indices.min() <= indices.max() < length:
        entry = np.flatnonzero((indices < 0) | (indices >= length))[0]
        line = f"{'Row' if X.format == 'csr' else 'Column'} {np.searchsorted(starts, entry, 'right') - 1}"
        raise InputError(f"{line} has the index {indices[entry]}; indices run from 0 to {length - 1}.")


def as_matrix(X: Any, width: int | None = None) -> Matrix:
    """Check `X`, which is never changed, and is copied only if its type or order asks for it."""
    if not isinstance(X, np.ndarray) and sparse.issparse(X):
        check_structure(X)
        X = sparse.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        try:
            X = np.asarray(X, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The rows are not a table of numbers: {error}") from error
    if X.ndim != 2:
        raise InputError(f"Expected a list of rows, with 2 dimensions, but got {X.ndim}.")
    if width is not None and X.shape[1] != width:
        raise InputError(f"Each row has {X.shape[1]} values, but the model takes {width}.")
    if X.shape[1] >= 2**31:
        raise InputError(f"The rows have {X.shape[1]} columns; the limit is {2**31 - 1}.")
    matrix = Matrix.of(X)
    if not all_finite(matrix.values):
        entry = int(np.argmin(np.isfinite(matrix.values)))
        row, column = divmod(entry, matrix.width)
        if matrix.starts.size:
            row, column = int(np.searchsorted(matrix.starts, entry, "right")) - 1, matrix.columns[entry]
        value = "NaN" if np.isnan(matrix.values[entry]) else "infinity"
        raise InputError(f"Row {row}, column {column} is {value}; every value must be a finite number.")
    return matrix


@compiled
def all_finite(values: Array) -> bool:
    finite = True
    for index in range(values.size):
        finite &= abs(values[index]) < np.inf
    return finite
