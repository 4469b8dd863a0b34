"""SVC and NuSVC."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmcore.errors import InputError
from svmcore.estimators.base import BaseSVM, is_plain
from svmcore.formulations import CClassification, Formulation, NuClassification
from svmcore.machine import Rule
from svmcore.matrix import Array
from svmcore.targets import check_classes
from svmcore.training import Examples
from svmcore.training.calibration import Calibration


class BaseSVC(ClassifierMixin, BaseSVM):
    """One machine for each pair of classes."""

    def _read_targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        if not (
            is_plain(y, 1, "biuU")
            or (is_plain(y, 1, "f") and np.array_equal(y, np.rint(y, dtype=float).clip(-1e15, 1e15)))
        ):
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        names, totals = self.classes_.tolist(), np.bincount(codes, weights)
        check_classes(names, totals)
        self.class_weight_ = np.ones(len(names))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y[weights > 0]
            )
        check_classes(names, totals * self.class_weight_, getattr(self, "nu", None))
        return codes, weights * self.class_weight_[codes], self.classes_

    def _calibrates(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"  # scikit-learn's word for False

    def _calibration(self, examples: Examples) -> Calibration | None:
        if not self._calibrates():
            return None
        return Calibration(
            examples, self.class_weight_, check_random_state(self.random_state or 0).randint(2**31)
        )

    def decision_function(self, X: Any) -> Array:
        """One value for two classes, positive for `classes_[1]`; else as `decision_function_shape` says."""
        X = self._read_rows(X)
        return self.machine_.decision_function(X, self.decision_function_shape, self._threads())

    def predict(self, X: Any) -> Array:
        """The class with most votes or, after a fit with `probability=True`, the most probable one."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        X = self._read_rows(X)
        machine = self.machine_
        rule: Rule = "top_score" if self.break_ties else "vote"
        if machine.rule not in (rule, "probable"):  # break_ties was set after the fit
            machine = replace(machine, rule=rule)
        return machine.predict(X, self._threads())

    def _gives_probabilities(self) -> bool:
        if not self._calibrates():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        X = self._read_rows(X)
        if not self.machine_.has_probabilities:
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return self.machine_.predict_proba(X, self._threads())

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Array:
        return np.array(self.machine_.platt.A if self.machine_.platt else [])

    @property
    def probB_(self) -> Array:
        return np.array(self.machine_.platt.B if self.machine_.platt else [])


class SVC(BaseSVC):
    """C-support vector classification, as `sklearn.svm.SVC`. `C=inf` asks for a hard margin.

    It adds `precision`, `n_jobs` and `warm_start`: see `svmcore.estimators.base.BaseSVM`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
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
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def _formulation(self) -> Formulation:
        return CClassification(C=float(self.C))


class NuSVC(BaseSVC):
    """Nu-support vector classification, as `sklearn.svm.NuSVC`. `class_weight` multiplies the rows' weights.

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
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def _formulation(self) -> Formulation:
        return NuClassification(nu=float(self.nu))
