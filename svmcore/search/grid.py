"""The grid that a search starts from when it is given none, chosen from the scale of the data."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from svmcore.kernels.width import scale_gamma
from svmcore.matrix import as_matrix
from svmcore.search.surface import Fold

STEP = 4.0


def first_Cs(estimator: Any, fold: Fold) -> list[float]:
    unit = 1.0 if is_classifier(estimator) else _power_of_two(float(np.std(fold.y_train)))
    if estimator.kernel == "linear":  # no gamma takes up the data's scale
        variance = 1 / _scale_gamma(fold) / fold.X_train.shape[1]
        return [unit / _power_of_two(variance) * STEP**power for power in range(-3, 1)]
    return [unit * STEP**power for power in range(-1, 4)]


def first_gammas(fold: Fold) -> list[float]:
    unit = _power_of_two(_scale_gamma(fold))
    return [unit * STEP**power for power in range(-2, 2)]


def _scale_gamma(fold: Fold) -> float:
    matrix = as_matrix(fold.X_train)
    return scale_gamma(matrix, np.ones(matrix.height, np.int64))


def _power_of_two(value: float) -> float:
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0
