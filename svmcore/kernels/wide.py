"""The tile's first step for sparse data that is too wide for dense panels: walk an inverted index."""

import numpy as np

from svmcore.jit import compiled, inner
from svmcore.kernels.function import DISTANCE, RBF, Recipe, apply_function
from svmcore.kernels.packing import Points, Rows
from svmcore.kernels.rounding import FLOAT64_NORM_LIMIT
from svmcore.matrix import Array
from svmcore.simd import item


@inner
def _add_feature(points: Points, feature: int, factor: float, out: Array) -> None:
    """out[j] += factor * (point j's value of the feature)."""
    bucket = np.uint32(feature) % np.uint32(points.starts.size - 1)
    for entry in range(points.starts[bucket], points.starts[bucket + 1]):
        value = item(points.values, entry) if item(points.features, entry) == feature else 0.0
        out[np.uint64(item(points.owners, entry))] += factor * value


@inner
def _add_distances(points: Points, features: Array, values: Array, out: Array, scratch: Array) -> None:
    """Squared distances from differences: slow, for a row whose norm would drown them."""
    for k in range(features.size):
        for j in range(out.size):
            scratch[j] = values[k]
        _add_feature(points, features[k], -1.0, scratch)
        for j in range(out.size):
            out[j] += scratch[j] * scratch[j]
    for entry in range(points.values.size):
        low, high = 0, features.size - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if features[middle] < points.features[entry] else (low, middle)
        if features[low] != points.features[entry]:
            out[points.owners[entry]] += points.values[entry] * points.values[entry]


@compiled
def fill_wide(
    recipe: Recipe, rows: Rows, ids: Array, points: Points, out: Array, places: Array, first: int, last: int
) -> None:
    """out[places[i] + j] = K(row ids[i], point j), for i from `first` to `last`."""
    size = points.norms.size
    scratch = np.empty(size, np.float64)
    for i in range(first, last):
        begin, end, norm = rows.starts[ids[i]], rows.starts[ids[i] + 1], rows.norms[ids[i]]
        line, used = out[places[i] : places[i] + size], recipe
        for j in range(size):
            line[j] = 0.0
        if recipe.function == RBF and recipe.gamma * norm > FLOAT64_NORM_LIMIT:
            used = Recipe(recipe.function, DISTANCE, recipe.gamma, recipe.coef0, recipe.degree)
            _add_distances(points, rows.columns[begin:end], rows.values[begin:end], line, scratch)
        else:
            for entry in range(begin, end):
                _add_feature(points, rows.columns[entry], rows.values[entry], line)
        apply_function(used, line, size, norm, points.norms)
