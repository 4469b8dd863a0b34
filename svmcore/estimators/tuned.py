"""SVCCV and SVRCV: a search over C and gamma, then a fit of the best point on all rows."""

from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d, indexable
from sklearn.utils.validation import _check_sample_weight

from svmcore import progress
from svmcore.errors import InputError
from svmcore.estimators.base import BaseSVM
from svmcore.estimators.classifiers import SVC, BaseSVC
from svmcore.estimators.regressors import SVR, BaseSVR
from svmcore.formulations import Formulation
from svmcore.interrupts import interruptible
from svmcore.matrix import check_structure
from svmcore.search import Fold, Surface, search

_OWN = ("Cs", "gammas", "cv", "scoring")


class _Tuned(BaseSVM):
    """After `fit` it is the best model, with GridSearchCV's `best_params_`, `best_score_`, `cv_results_`."""

    _untuned: type[BaseSVM]

    def _formulation(self) -> Formulation:
        return self.best_estimator_._formulation()

    @interruptible()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights count in the scores too. `groups` goes to the splitter."""
        self._validate_params()
        params = self.get_params(deep=False)
        estimator = self._untuned(**{name: value for name, value in params.items() if name not in _OWN})
        estimator._read_examples(X, y, sample_weight)  # bad input is named by its place in X, not in a fold
        with progress.bar(type(self).__name__, shown=bool(self.verbose)):
            with progress.stage(0, 0.95):
                surface = search(
                    estimator, self._folds(X, y, sample_weight, groups), self.Cs, self.gammas, self.scoring
                )
            with progress.stage(0.95, 1):
                estimator.set_params(**surface.best_params, verbose=False).fit(X, y, sample_weight)
        self.__dict__.pop("feature_names_in_", None)
        own = estimator.get_params(deep=False)
        self.__dict__.update((name, value) for name, value in vars(estimator).items() if name not in own)
        self.best_estimator_, self.cv_results_ = estimator, _results(surface)
        self.best_params_, self.best_score_ = surface.best_params, surface.best_score
        self.best_index_ = int(np.ravel_multi_index(surface.best_place, surface.scores.shape[:2]))
        return self

    def _folds(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> list[Fold]:
        if callable(self.kernel):
            raise InputError('To tune with a callable kernel, pass its values with kernel="precomputed".')
        check_structure(X)
        X, y, groups = indexable(
            check_array(X, accept_sparse="csr", dtype=np.float64), column_or_1d(y), groups
        )
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        folds = []
        for split in check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups):
            train, test = (
                np.arange(len(y))[np.asarray(rows)] for rows in split
            )  # they may be lists or masks
            sides = [
                X[np.ix_(rows, train)] if self.kernel == "precomputed" else X[rows] for rows in (train, test)
            ]
            side_weights = () if weights is None else (weights[train], weights[test])
            folds.append(Fold(train, sides[0], y[train], sides[1], y[test], *side_weights))
        return folds


def _results(surface: Surface) -> dict[str, Any]:
    points = [
        {"C": C} | ({} if gamma is None else {"gamma": gamma}) for C in surface.Cs for gamma in surface.gammas
    ]
    scores = surface.scores.reshape(len(points), -1)
    means = scores.mean(axis=1)
    return {
        "params": points,
        **{f"param_{name}": np.ma.array([point[name] for point in points]) for name in points[0]},
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32),
    }


class SVCCV(_Tuned, BaseSVC):
    """An SVC with the best of `Cs` x `gammas`. An axis left out is chosen from the data.

    `cv` and `scoring` are GridSearchCV's; the other parameters are SVC's.
    """

    _untuned = SVC

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        precision: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class SVRCV(_Tuned, BaseSVR):
    """An SVR with the best of `Cs` x `gammas`. An axis left out is chosen from the data.

    `cv` and `scoring` are GridSearchCV's; the other parameters are SVR's.
    """

    _untuned = SVR

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        precision: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
