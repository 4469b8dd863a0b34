"""OneClassSVM."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from svmcore.estimators.base import BaseSVM
from svmcore.formulations import Formulation, OneClass
from svmcore.matrix import Array


class OneClassSVM(OutlierMixin, BaseSVM):
    """Novelty detection, as `sklearn.svm.OneClassSVM`: `predict` gives 1 for an inlier and -1 for an outlier.

    It adds `precision`, `n_jobs` and `warm_start`: see `svmcore.estimators.base.BaseSVM`.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        precision: str = "auto",
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def _formulation(self) -> Formulation:
        return OneClass(nu=float(self.nu))

    def _read_targets(self, y: Any, weights: Array) -> tuple[Array, Array, None]:
        return np.ones(weights.size), weights, None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the region that holds all but a share `nu` of the rows `X`. `y` is ignored."""
        super().fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """Positive for an inlier."""
        X = self._read_rows(X)
        return self.machine_.decision_function(X, threads=self._threads())

    def score_samples(self, X: Any) -> Array:
        """The decision value before `offset_` is taken off."""
        return self.decision_function(X) + self.offset_
