"""What the five estimators share: checking input, training, and scikit-learn's fitted attributes."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from svmcore import progress
from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.estimators.attributes import as_csr, by_distinct_row, by_training_row
from svmcore.estimators.parameters import CONSTRAINTS
from svmcore.expansion.forms import fold
from svmcore.formulations import Formulation
from svmcore.interrupts import interruptible
from svmcore.kernels.function import COMPUTED, Kernel
from svmcore.kernels.width import scale_gamma
from svmcore.machine import Machine
from svmcore.matrix import Array, as_matrix, check_structure, read_only
from svmcore.targets import check_weights
from svmcore.threads import allowed_cores
from svmcore.training import Examples, Settings, Trainer
from svmcore.training.calibration import Calibration
from svmcore.training.plan import Part


class BaseSVM(BaseEstimator, ABC):
    """Every estimator takes scikit-learn's parameters, and three more.

    precision : "auto" computes in float32 wherever that keeps the answer, and "float64" never does.
    n_jobs : the threads for fitting and predicting; every allowed core by default. It never changes a result.
    warm_start : start from the last fit's coefficients, row by row.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]]
    machine_: Machine
    support_: Array
    dual_coef_: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        names = cls._get_param_names()
        cls._parameter_constraints = {name: CONSTRAINTS[name] for name in names if name in CONSTRAINTS}

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` as the attributes that scikit-learn expects."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    @abstractmethod
    def _read_targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array | None]:
        """The targets as numbers, the rows' final weights, and the classes."""

    # Fitting

    @interruptible()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows `X`, dense or sparse. A weight multiplies its row's C, and 0 leaves the row out."""
        before = dict(vars(self))
        try:
            examples = self._read_examples(X, y, sample_weight)
            trainer = self._trainer(examples)
            guess = self._guess(examples, before) if self.warm_start else None
            with progress.bar(type(self).__name__, shown=bool(self.verbose)):
                parts = trainer.solve(self._calibration(examples), guess)
            self._adopt(trainer, parts)
        except BaseException:  # a fit that fails or is interrupted leaves the last model whole
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
        if self.machine_.shortfall:
            warnings.warn(self.machine_.shortfall, ConvergenceWarning, stacklevel=2)
        return self

    def _read_examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        self._validate_params()
        check_structure(X)
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self._sparse = sparse.issparse(X) and not callable(self.kernel)
        if self._sparse and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported: pass a dense array.")
        shape = getattr(X, "shape", None)
        if callable(self.kernel):
            self._training_rows, shape = X, shape or (len(X),)
            X = self._call_kernel(X)
        elif is_plain(X, 2, "f"):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
            shape = X.shape
        self.shape_fit_ = shape
        matrix, given = as_matrix(X), self.kernel not in COMPUTED
        if given and matrix.width != matrix.height:
            raise InputError(
                f"A precomputed kernel must be a square matrix, not {matrix.height}x{matrix.width}."
            )
        if not (is_plain(y, 1, "biufU") and len(y) == matrix.height):
            check_consistent_length(X, y if y is None or hasattr(y, "__len__") else np.asarray(y))
        weights = np.ones(matrix.height)
        if sample_weight is not None:
            check_weights(weights := _check_sample_weight(sample_weight, X, dtype=np.float64))
        return Examples(matrix, *self._read_targets(y, weights), given)

    def _trainer(self, examples: Examples) -> Trainer:
        name, gamma = "callable" if callable(self.kernel) else self.kernel, self.gamma
        if name not in ("rbf", "poly", "sigmoid"):
            gamma = 0.0
        elif isinstance(gamma, str):
            copies = np.diff(examples.distinct.starts)
            gamma = scale_gamma(examples.matrix, copies) if gamma == "scale" else 1 / examples.matrix.width
        return Trainer(
            examples, Kernel(name, gamma, self.coef0, self.degree), self._formulation(), self._settings()
        )

    def _settings(self) -> Settings:
        threads, cache_bytes = self._threads() or allowed_cores(), float(self.cache_size) * 2**20
        return Settings(
            float(self.tol), int(self.max_iter), bool(self.shrinking), cache_bytes, self.precision, threads
        )

    def _threads(self) -> int | None:
        if self.n_jobs is None or self.n_jobs > 0:
            return self.n_jobs
        return max(1, allowed_cores() + 1 + int(self.n_jobs))

    def _calibration(self, examples: Examples) -> Calibration | None:
        return None

    def _fit_along(self, Cs: Sequence[float], examples: Examples, guess: Array | None) -> Iterator[bool]:
        """Become the model for each of the rising `Cs` in turn, and say whether it converged.

        Only what predicts is set, and none of the fitted attributes.
        """
        trainer = self._trainer(examples)
        for parts in trainer.solve_along(Cs, self._calibration(examples), guess):
            if converged := all(part.certificate.stop == "converged" for part in parts):
                self.machine_ = trainer.machine(
                    parts, trainer.support(parts), getattr(self, "break_ties", False)
                )
            yield converged

    def _guess(self, examples: Examples, last_fit: dict[str, Any]) -> Array | None:
        """The last fit's coefficients, on the rows that now have the same numbers."""
        if "machine_" not in last_fit or last_fit["intercept_"].size != len(examples.pairs):
            return None
        return by_distinct_row(examples, last_fit["support_"], as_dense(last_fit["dual_coef_"]))

    def _adopt(self, trainer: Trainer, parts: list[Part]) -> None:
        support = trainer.support(parts)
        self.machine_ = trainer.machine(parts, support, getattr(self, "break_ties", False))
        self.intercept_, self._gamma = np.array(self.machine_.bias), self.machine_.kernel.gamma
        self.fit_status_ = int(not self.machine_.converged)
        iterations = np.array([part.certificate.iterations for part in parts]).clip(max=2**31 - 1)
        self.n_iter_ = int(iterations[0]) if trainer.examples.classes is None else iterations.astype(np.int32)
        examples = trainer.examples
        self.support_, self.dual_coef_, self.n_support_ = by_training_row(examples, support, parts)
        given = self.machine_.kernel.is_given
        self.support_vectors_ = np.empty((0, 0)) if given else examples.source.to_array()[self.support_]
        if self._sparse:
            self.support_vectors_, self.dual_coef_ = as_csr(self.support_vectors_), as_csr(self.dual_coef_)

    @property
    def coef_(self) -> Any:
        """Each pair's w, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = fold(self.machine_.pair_coefficients(), self.machine_.vectors)
        return as_csr(w) if self._sparse else read_only(as_dense(w))

    @property
    def certificate_(self) -> dict[str, Any]:
        """How near the optimum the fit is: the KKT gap, both objectives, and the kinds of support vector."""
        return dict(self.machine_.certificate)

    # Answering

    def predict(self, X: Any) -> Array:
        X = self._read_rows(X)
        return self.machine_.predict(X, self._threads())

    def _read_rows(self, X: Any) -> Any:
        if "machine_" not in vars(self):
            check_is_fitted(self)
        if callable(self.kernel):
            return self._call_kernel(X)
        unnamed = "feature_names_in_" not in vars(self)
        if unnamed and is_plain(X, 2, "f") and X.shape[1] == self.n_features_in_:
            return X
        check_structure(X)
        return validate_data(
            self, X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, reset=False
        )

    def _call_kernel(self, X: Any) -> Array:
        return np.asarray(as_dense(self.kernel(X, self._training_rows)), np.float64)


def is_plain(array: Any, dimensions: int, kinds: str) -> bool:
    """Whether scikit-learn's checks would find nothing to convert. They take longer than a small fit."""
    if type(array) is not np.ndarray:
        return False
    return array.ndim == dimensions and array.dtype.kind in kinds and array.size > 0
