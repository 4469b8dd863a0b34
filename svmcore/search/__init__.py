"""Cross-validation over C and gamma, on folds that the caller has prepared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import clone

from svmcore import progress
from svmcore.errors import InputError
from svmcore.matrix import Array
from svmcore.search.grid import STEP, first_Cs, first_gammas
from svmcore.search.surface import Fold, Surface, given
from svmcore.search.tasks import on_cluster, score_grid

__all__ = ["Fold", "Surface", "on_cluster", "search"]

_MOST_WIDENINGS = 4


def search(
    estimator: Any, folds: Sequence[Fold], Cs: Any = None, gammas: Any = None, scoring: Any = None
) -> Surface:
    """Score `estimator` on a grid. An axis left out is chosen from the data, and grows past a best edge."""
    grows = [
        Cs is None and hasattr(estimator, "C"),
        gammas is None and estimator.kernel in ("rbf", "poly", "sigmoid"),
    ]
    Cs = first_Cs(estimator, folds[0]) if grows[0] else [None] if Cs is None else list(Cs)
    gammas = first_gammas(folds[0]) if grows[1] else [None] if gammas is None else list(gammas)
    if not (Cs and gammas):
        raise InputError("The grid is empty: give at least one C and one gamma.")
    if any(fold.test_weight is not None and not fold.test_weight.any() for fold in folds):
        raise InputError("A fold's test rows all have the weight 0. Leave such rows out, or use fewer folds.")
    for params in [given(C=C) for C in Cs] + [given(gamma=gamma) for gamma in gammas]:
        clone(estimator).set_params(**params)._validate_params()

    def scores_of(Cs: list[Any], gammas: list[Any]) -> Array:
        return score_grid(estimator, folds, Cs, gammas, scoring)

    share = 0.7 if any(grows) else 1.0
    with progress.stage(0, share):
        surface = Surface(Cs, gammas, scores_of(Cs, gammas))
    for _ in range(_MOST_WIDENINGS):
        for axis in np.flatnonzero(grows).tolist():
            values, place = surface[axis], surface.best_place[axis]
            line = surface.scores.mean(axis=2).take(surface.best_place[1 - axis], 1 - axis)
            if (line[1:-1] >= line[place]).any():  # an inner point is the best, or ties with it
                continue
            grid, new = [surface.Cs, surface.gammas], values[place] * (STEP if place else 1 / STEP)
            with progress.stage(share, share := share + (1 - share) / 3):
                added = scores_of(*((grid[0], [new]) if axis else ([new], grid[1])))
            grid[axis] = sorted([*values, new])
            scores = np.concatenate([surface.scores, added] if place else [added, surface.scores], axis)
            surface = Surface(grid[0], grid[1], scores)
    return surface
