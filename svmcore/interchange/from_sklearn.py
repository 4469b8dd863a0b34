"""A fitted scikit-learn SVM, alone or inside a pipeline or a search -> a Model."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

import svmcore
from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.features.schema import UNSEEN, Column, Schema
from svmcore.features.target import Target
from svmcore.features.text import quote_some
from svmcore.interchange.assembly import Assembly, assemble
from svmcore.interchange.libsvm_files import TYPES, coupling_tol
from svmcore.interchange.probes import compare, probe_rows
from svmcore.interchange.steps import Categories, Feature, follow, is_identity, refusal, scaling
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.model import Model, plain_params

_TASKS: dict[type, Any] = {
    getattr(library, name): task for library in (svm, svmcore) for name, task in TYPES.values()
}
_TRUSTED = ("sklearn.", "numpy.dtype", "numpy.ma.", "numpy.number", "scipy.stats.", "builtins.object")


def load_estimator(path: Path) -> Any:
    """The object in a skops, joblib or pickle file. The last two run whatever code they hold."""
    try:
        if not zipfile.is_zipfile(path):
            return joblib.load(path)
        import skops.io  # slow to import

        types = skops.io.get_untrusted_types(file=path)
        if foreign := [name for name in types if not name.startswith(_TRUSTED)]:
            raise InputError(f"it holds {quote_some(foreign)}, which cannot be carried over")
        return skops.io.load(path, trusted=types)
    except Exception as error:  # unpickling can raise anything
        cause = "it is empty or cut short" if isinstance(error, EOFError) else error
        raise InputError(f"{path} cannot be loaded as a joblib, pickle or skops file: {cause}") from error


def from_sklearn(source: Any, precision: str = "auto") -> Model:
    """The model that answers as the fitted `source` does, which is checked on probe rows."""
    parts = _Parts(source)
    try:
        model, categories = _converted(parts, precision)
    except AttributeError as error:
        raise InputError(f"the estimator is not fitted, or its scikit-learn is too old: {error}") from error
    ours, theirs = _probes(model, parts, categories)
    methods = [name for name in ("predict", "decision_function", "predict_proba") if hasattr(source, name)]
    try:
        with warnings.catch_warnings(action="ignore"):  # of the unseen categories that are sent on purpose
            expected = {name: getattr(source, name)(theirs.copy()) for name in methods}
    except Exception as error:
        raise InputError(f"the estimator fails on probe rows, so it cannot be checked: {error}") from error
    return compare(model, ours, expected)


class _Parts:
    """What lies around the SVM."""

    def __init__(self, source: Any) -> None:
        self.steps: list[tuple[str, Any]] = []
        self.target: Target | None = None
        self.sigmoid: tuple[list[float], list[float]] | None = None
        name = ""
        while not isinstance(source, tuple(_TASKS)):
            if type(source) is Pipeline:
                self.steps += [(name, step) for name, step in source.steps[:-1] if not is_identity(step)]
                name, source = source.steps[-1]
            else:
                source = self._inside(source, name)
        self.svm: Any = source
        self.kind = next(kind for kind in _TASKS if isinstance(source, kind))

    @property
    def first(self) -> Any:
        return self.steps[0][1] if self.steps else self.svm

    @property
    def names(self) -> list[str] | None:
        """The columns of the frame that it was fitted on."""
        return list(self.first.feature_names_in_) if hasattr(self.first, "feature_names_in_") else None

    def _inside(self, wrapper: Any, name: str) -> Any:
        if isinstance(wrapper, BaseSearchCV | svmcore.SVCCV | svmcore.SVRCV):
            if not hasattr(wrapper, "best_estimator_"):
                raise refusal(wrapper, name, "it has no best_estimator_; fit it with refit=True")
            return wrapper.best_estimator_
        if type(wrapper) is FrozenEstimator:
            return wrapper.estimator
        if type(wrapper) is TransformedTargetRegressor and hasattr(wrapper, "regressor_") and not self.target:
            if not is_identity(wrapper.transformer_):
                center, factor = scaling(wrapper.transformer_, "transformer")
                self.target = Target(center=np.asarray(center).item(), spread=1 / np.asarray(factor).item())
            return wrapper.regressor_
        if type(wrapper) is CalibratedClassifierCV and hasattr(wrapper, "calibrated_classifiers_"):
            calibrated, *others = wrapper.calibrated_classifiers_
            if wrapper.method != "sigmoid" or others or len(wrapper.classes_) > 2:
                raise refusal(wrapper, name, 'only method="sigmoid" with ensemble=False and two classes can')
            # Its sigmoid is of the value, for the second class; ours, of its negative, for the first.
            self.sigmoid = [calibrated.calibrators[0].a_], [-calibrated.calibrators[0].b_]
            return calibrated.estimator
        raise refusal(wrapper, name, "the estimator must be a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM")


def _converted(parts: _Parts, precision: str) -> tuple[Model, dict[int, Categories]]:
    if callable(parts.svm.kernel):
        raise InputError("the kernel is a Python function, and an artifact holds no code")
    steps = [type(step).__name__ for _, step in parts.steps]
    metadata = {
        "estimator": parts.kind.__name__,
        "params": plain_params(parts.svm),
        "imported": {"from": f"scikit-learn {sklearn.__version__}", "steps": steps},
    }
    schema, features, vectors, categories = _assembly(parts)
    return Model(_machine(parts, vectors, precision), schema, features, parts.target, metadata), categories


def _assembly(parts: _Parts) -> Assembly:
    named, vectors = parts.names is not None, _vectors(parts.svm)
    names = parts.names or [f"column{j}" for j in range(parts.first.n_features_in_)]
    if not parts.steps:
        schema = Schema(tuple(Column(name, verbatim=True) for name in names)) if named else None
        return Assembly(schema, None, vectors, {})
    if parts.svm.kernel == "precomputed":
        raise refusal(parts.first, parts.steps[0][0], "it comes before a precomputed kernel")
    inputs = list(range(len(names)))
    made = list(map(Feature, inputs))
    for name, step in parts.steps:
        made = follow(step, name, made)
        if named and step is parts.first and type(step) is ColumnTransformer:  # it needs none that it drops
            inputs = sorted({each.input for each in made})
    return assemble(made, names, inputs, named, vectors)


def _vectors(fitted: Any) -> Any:
    vectors = fitted.support_vectors_
    if hasattr(fitted, "machine_") and not fitted.machine_.kernel.is_given:
        vectors = fitted.machine_.vectors
    return sparse.csr_array(vectors) if sparse.issparse(vectors) else vectors


def _machine(parts: _Parts, vectors: Any, precision: str) -> Machine:
    fitted, task = parts.svm, _TASKS[parts.kind]
    arguments = _of_ours(fitted.machine_) if hasattr(fitted, "machine_") else _of_theirs(fitted, task)
    if parts.sigmoid:
        arguments |= {"platt": parts.sigmoid, "coupling_tol": 0.0, "rule": "probable"}
    vectors = None if fitted.kernel == "precomputed" else vectors
    return Machine.build(
        task, vectors=vectors, precision=precision, n_features=fitted.n_features_in_, **arguments
    )


def _of_ours(machine: Machine) -> dict[str, Any]:
    names = "kernel coefficients bias classes counts support platt coupling_tol rule certificate"
    return {name: getattr(machine, name) for name in names.split()}


def _of_theirs(fitted: Any, task: str) -> dict[str, Any]:
    arguments = {
        "kernel": Kernel(fitted.kernel, float(fitted._gamma), float(fitted.coef0), int(fitted.degree)),
        "coefficients": as_dense(fitted.dual_coef_),
        "bias": fitted.intercept_,
        "support": fitted.support_,
    }
    if task == "classification":
        rule = "top_score" if fitted.break_ties else "vote"
        arguments |= {"classes": fitted.classes_, "counts": fitted.n_support_, "rule": rule}
    if hasattr(fitted, "predict_proba"):
        arguments["platt"] = fitted._probA, fitted._probB
        arguments["coupling_tol"] = coupling_tol(len(fitted.classes_))
    return arguments


def _probes(model: Model, parts: _Parts, categories: dict[int, Categories]) -> tuple[Any, Any]:
    """The same rows as the model takes them, and as its source does."""
    rows: Any = probe_rows(model)
    if sparse.issparse(rows) and (model.schema or not sparse.issparse(parts.svm.support_vectors_)):
        rows = rows.toarray()
    if model.schema is None:
        return rows, rows
    columns = (_decoded(codes, categories[j]) if j in categories else codes for j, codes in enumerate(rows.T))
    frame = pd.DataFrame(dict(zip(model.schema.names, columns, strict=True)))
    return frame, frame.reindex(columns=parts.names) if parts.names else frame.to_numpy()


def _decoded(codes: np.ndarray, categories: Categories) -> pd.Series:
    known = categories.values
    are_numbers = not any(isinstance(value, str) for value in known)
    unseen = max(known, default=0) + 2 if are_numbers else "".join(map(str, known))[:50] + " (unseen)"
    cells = [
        categories.absent if np.isnan(code) else unseen if code == UNSEEN else known[int(code)]
        for code in codes
    ]
    return pd.Series(cells, dtype=None if are_numbers else object)
