"""The kernel functions, as a description and as vector code."""

import math
from typing import Any, NamedTuple

from svmcore.jit import inlined
from svmcore.matrix import Array
from svmcore.simd import exp2, fma, lanes, load_few, maximum, minimum, store

COMPUTED = ("linear", "poly", "rbf", "sigmoid")
LINEAR, POLY, RBF, SIGMOID = range(4)

# How the data is laid out, and so what the tile's first step yields:
DISTANCE = 0  # dense; squared distances from differences, which never cancel
DENSE = 1  # dense; dot products
SPARSE = 2  # CSR rows against dense panels; dot products
WIDE = 3  # CSR rows against an inverted index; dot products, in float64 only
STORED = 4  # a square matrix that is read: of squared distances for a Gaussian kernel, else of kernel values

PANEL = 64
"""Points are packed in panels of this many, feature by feature, one point to a lane."""
_LOG2E = math.log2(math.e)


class Kernel(NamedTuple):
    """x·z, (gamma x·z + coef0)^degree, exp(-gamma |x - z|²), tanh(gamma x·z + coef0), or given values.

    Values are given for the names "precomputed" and "callable".
    """

    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 0

    @property
    def is_given(self) -> bool:
        """Whether a row is its kernel values against the training rows."""
        return self.name not in COMPUTED

    def in_use(self) -> "Kernel":
        """With plain numbers, and with neutral ones for the parameters that this kernel ignores."""
        return Kernel(
            self.name,
            float(self.gamma) if self.name in ("poly", "rbf", "sigmoid") else 1.0,
            float(self.coef0) if self.name in ("poly", "sigmoid") else 0.0,
            int(self.degree) if self.name == "poly" else 0,
        )

    def recipe(self, layout: int) -> "Recipe":
        return Recipe(COMPUTED.index(self.name), layout, self.gamma, self.coef0, self.degree)


class Recipe(NamedTuple):
    """A kernel and a layout, as compiled code takes them."""

    function: int
    layout: int
    gamma: float
    coef0: float
    degree: int


@inlined
def _power(base: Any, degree: int) -> Any:
    result = base if degree & 1 else fma(base, 0.0, 1.0)
    while degree > 1:
        base, degree = base * base, degree >> 1
        if degree & 1:
            result = result * base
    return result


@inlined
def apply_function(recipe: Recipe, line: Array, size: int, row_norm: float, norms: Array) -> None:
    """Turn one row's distances or dot products with whole panels of points into kernel values."""
    step, scale = lanes(load_few(line, 0)), -_LOG2E * recipe.gamma
    if recipe.layout == DISTANCE or (recipe.layout == STORED and recipe.function == RBF):
        for j in range(0, size, step):
            store(line, j, exp2(load_few(line, j) * scale))
    elif recipe.function == RBF:
        for j in range(0, size, step):
            power = fma(load_few(line, j), -2 * scale, fma(load_few(norms, j), scale, scale * row_norm))
            store(line, j, exp2(minimum(0.0, power) if line.itemsize == 8 else power))
    elif recipe.function == POLY:
        for j in range(0, size, step):
            store(line, j, _power(fma(load_few(line, j), recipe.gamma, recipe.coef0), recipe.degree))
    elif recipe.function == SIGMOID:
        for j in range(0, size, step):
            argument = fma(load_few(line, j), recipe.gamma, recipe.coef0)
            growth = exp2(minimum(maximum(argument, -20.0), 20.0) * (2 * _LOG2E))
            store(line, j, (growth - 1.0) / (growth + 1.0))
