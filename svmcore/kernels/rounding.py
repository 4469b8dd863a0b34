"""How far rounding moves a kernel value. Choices of layout and of precision all start from here."""

import math

from svmcore.jit import compiled
from svmcore.kernels.function import DISTANCE, POLY, RBF, Recipe

FLOAT32_ROUNDING = 2.0**-24
FLOAT64_ROUNDING = 2.0**-53
FLOAT64_NORM_LIMIT = 1e4
"""Up to this gamma |x|², the expansion |x|² + |z|² - 2 x·z keeps eleven digits of a kernel value."""


@compiled
def roundings(
    recipe: Recipe, terms: float, row_norm: float, largest_norm: float, typical_value: float
) -> float:
    """The usual absolute error, in roundings, of a row's kernel values, where those are near `typical_value`.

    Norms are squared, and `terms` is the length of a dot product. Its errors add up like a random walk.
    """
    walk = 1 + 0.15 * math.sqrt(terms)
    if recipe.function == RBF:
        radius = math.sqrt(recipe.gamma * row_norm)
        # Only points within a few kernel widths of the row count, so their norms are near its own.
        exponent = 2 * radius + 2 * walk if recipe.layout == DISTANCE else 2 * walk * (radius + 0.5) ** 2
        return (1 + exponent) * typical_value
    argument = walk * recipe.gamma * math.sqrt(row_norm * largest_norm) + abs(recipe.coef0)
    if recipe.function == POLY and recipe.degree > 0:
        return recipe.degree * typical_value ** (1 - 1 / recipe.degree) * argument + typical_value
    return 1 + argument
