"""SVR and NuSVR."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from svmcore.estimators.base import BaseSVM, is_plain
from svmcore.formulations import EpsilonRegression, Formulation, NuRegression
from svmcore.matrix import Array


class BaseSVR(RegressorMixin, BaseSVM):
    def _read_targets(self, y: Any, weights: Array) -> tuple[Array, Array, None]:
        if not (is_plain(y, 1, "iuf") and np.isfinite(y).all()):
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
        return y.astype(np.float64), weights, None


class SVR(BaseSVR):
    """Epsilon-support vector regression, as `sklearn.svm.SVR`.

    It adds `precision`, `n_jobs` and `warm_start`: see `svmcore.estimators.base.BaseSVM`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        return EpsilonRegression(C=float(self.C), epsilon=float(self.epsilon))


class NuSVR(BaseSVR):
    """Nu-support vector regression, as `sklearn.svm.NuSVR`.

    It adds `precision`, `n_jobs` and `warm_start`: see `svmcore.estimators.base.BaseSVM`.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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
        return NuRegression(C=float(self.C), nu=float(self.nu))
