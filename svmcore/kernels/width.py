"""The default width of a kernel."""

import numpy as np

from svmcore.errors import InputError
from svmcore.jit import compiled, summing
from svmcore.matrix import Array, Matrix, extent, sum_of_squares
from svmcore.simd import item


def scale_gamma(matrix: Matrix, copies: Array) -> float:
    """1 / (features * the variance of all values), where row i stands for `copies[i]` rows."""
    count = float(copies.sum()) * matrix.width
    mean = _sum_of_powers(matrix, copies, 0.0, False) / count
    variance = _sum_of_powers(matrix, copies, mean, True) / count
    if not variance < np.inf:
        raise InputError("The data's variance overflows: scale it.")
    constant = np.sqrt(variance) <= 64 * np.finfo(float).eps * abs(mean)  # all that varies is rounding
    return 1.0 if constant or variance < 1e-300 else float(1 / (matrix.width * variance))


@summing
def _sum(values: Array, begin: int, end: int) -> float:
    total = 0.0
    for entry in range(begin, end):
        total += item(values, entry)
    return total


@compiled
def _sum_of_powers(matrix: Matrix, copies: Array, centre: float, squared: bool) -> float:
    total = lost = 0.0
    for row in range(matrix.height):
        begin, end = extent(matrix, row)
        if squared:
            zeros = matrix.width - (end - begin)
            line = sum_of_squares(matrix.values, begin, end, centre) + zeros * centre**2
        else:
            line = _sum(matrix.values, begin, end)
        term = copies[row] * line - lost  # Kahan's sum: the mean of equal values is that value
        lost, total = (total + term) - total - term, total + term
    return total
