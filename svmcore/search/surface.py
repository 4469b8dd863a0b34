"""What a search is given, and what it gives back."""

from typing import Any, NamedTuple

import numpy as np

from svmcore.errors import InputError
from svmcore.matrix import Array


class Fold(NamedTuple):
    train: Array
    """The training rows' numbers."""
    X_train: Any
    y_train: Array
    X_test: Any
    y_test: Array
    sample_weight: Array | None = None
    test_weight: Array | None = None


class Surface(NamedTuple):
    """An axis that the estimator lacks is `[None]`."""

    Cs: list[Any]
    gammas: list[Any]
    scores: Array
    """By C, gamma and fold; NaN where the solver stopped short."""

    @property
    def best_place(self) -> tuple[int, int]:
        means = self.scores.mean(axis=2)
        if np.isnan(means).all():
            raise InputError(
                "No point of the grid converged and could be scored. Scale the data, or raise max_iter."
            )
        return divmod(int(np.nanargmax(means)), len(self.gammas))

    @property
    def best_params(self) -> dict[str, Any]:
        row, column = self.best_place
        return given(C=self.Cs[row], gamma=self.gammas[column])

    @property
    def best_score(self) -> float:
        return float(self.scores[self.best_place].mean())


def given(**params: Any) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}
