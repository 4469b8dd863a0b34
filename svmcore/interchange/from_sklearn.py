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
from svmcore.errors import InputError
from svmcore.features.schema import UNSEEN, Column, Schema
from svmcore.features.target import Target
from svmcore.features.text import quote_some
from svmcore.interchange.assembly import Assembly, assemble
from svmcore.interchange.libsvm_names import TYPES, coupling_tol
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
        raise InputError(f"{path} cannot be loaded as a joblib, pickle or skops file: {error}") from error


def from_sklearn(source: Any, precision: str = "auto") -> Model:
    """The model that answers as the fitted `source` does, which is checked on probe rows."""
    parts = _Parts(source)
    fitted, first = parts.svm, parts.steps[0][1] if parts.steps else parts.svm
    if callable(fitted.kernel):
        raise InputError("the kernel is a Python function, and an artifact holds no code")
    try:
        named = hasattr(first, "feature_names_in_")
        names = (
            list(first.feature_names_in_) if named else [f"column{j}" for j in range(first.n_features_in_)]
        )
        schema = Schema(tuple(Column(name, verbatim=True) for name in names)) if named else None
        assembly = _assembly(parts.steps, fitted, names, named) if parts.steps else None
        machine = _machine(parts, assembly.vectors if assembly else _vectors(fitted), precision)
    except AttributeError as error:
        raise InputError(
            f"the estimator is not fitted, or is from too old a scikit-learn: {error}"
        ) from error
    metadata = {
        "estimator": parts.kind.__name__,
        "params": plain_params(fitted),
        "imported": {
            "from": f"scikit-learn {sklearn.__version__}",
            "steps": [type(s).__name__ for _, s in parts.steps],
        },
    }
    if assembly:
        model = Model(machine, assembly.schema, assembly.features, parts.target, metadata)
    else:
        model = Model(machine, schema, None, parts.target, metadata)
    return _checked(model, source, names if named else None, assembly.categories if assembly else {})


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

    def _inside(self, wrapper: Any, name: str) -> Any:
        if isinstance(wrapper, BaseSearchCV):
            if not hasattr(wrapper, "best_estimator_"):
                raise refusal(wrapper, name, "it has no best_estimator_; fit it with refit=True")
            return wrapper.best_estimator_
        if type(wrapper) is FrozenEstimator:
            return wrapper.estimator
        if type(wrapper) is TransformedTargetRegressor and hasattr(wrapper, "regressor_") and not self.target:
            if not is_identity(wrapper.transformer_):
                center, factor = (
                    float(np.ravel(part)[0]) for part in scaling(wrapper.transformer_, "transformer")
                )
                self.target = Target(center=center, spread=1 / factor)
            return wrapper.regressor_
        if type(wrapper) is CalibratedClassifierCV and hasattr(wrapper, "calibrated_classifiers_"):
            if (
                wrapper.method != "sigmoid"
                or len(wrapper.calibrated_classifiers_) > 1
                or len(wrapper.classes_) > 2
            ):
                raise refusal(wrapper, name, 'only method="sigmoid" with ensemble=False and two classes can')
            (calibrated,) = wrapper.calibrated_classifiers_
            # Its sigmoid is of the value, for the second class; ours, of its negative, for the first.
            self.sigmoid = [calibrated.calibrators[0].a_], [-calibrated.calibrators[0].b_]
            return calibrated.estimator
        raise refusal(wrapper, name, "the estimator must be a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM")


def _assembly(steps: list[tuple[str, Any]], fitted: Any, names: list[str], named: bool) -> Assembly:
    if fitted.kernel == "precomputed":
        raise refusal(steps[0][1], steps[0][0], "it comes before a precomputed kernel")
    made = [Feature(j) for j in range(len(names))]
    inputs = list(range(len(names)))
    for position, (name, step) in enumerate(steps):
        made = follow(step, name, made)
        if named and not position and type(step) is ColumnTransformer:  # it needs no column that it drops
            inputs = sorted({each.input for each in made})
    return assemble(made, names, inputs, named, _vectors(fitted))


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
    coefficients = fitted.dual_coef_
    arguments = {
        "kernel": Kernel(fitted.kernel, float(fitted._gamma), float(fitted.coef0), int(fitted.degree)),
        "coefficients": coefficients.toarray() if sparse.issparse(coefficients) else coefficients,
        "bias": fitted.intercept_,
        "support": fitted.support_,
    }
    if task == "classification":
        rule = "top_score" if fitted.break_ties else "vote"
        arguments |= {"classes": fitted.classes_, "counts": fitted.n_support_, "rule": rule}
    if hasattr(fitted, "predict_proba"):
        arguments |= {
            "platt": (fitted._probA, fitted._probB),
            "coupling_tol": coupling_tol(len(fitted.classes_)),
        }
    return arguments


def _checked(model: Model, source: Any, names: list[str] | None, categories: dict[int, Categories]) -> Model:
    ours: Any = probe_rows(model)
    theirs = ours
    if model.schema:
        values = ours.toarray() if sparse.issparse(ours) else ours
        columns = {
            name: _decoded(values[:, k], categories[k]) if k in categories else values[:, k]
            for k, name in enumerate(model.schema.names)
        }
        ours = pd.DataFrame(columns)
        theirs = ours.reindex(columns=names) if names else ours.to_numpy()
    elif sparse.issparse(theirs) and not sparse.issparse(_Parts(source).svm.support_vectors_):
        theirs = theirs.toarray()
    methods = [name for name in ("predict", "decision_function", "predict_proba") if hasattr(source, name)]
    try:
        with warnings.catch_warnings(action="ignore"):  # of the unseen categories that are sent on purpose
            expected = {name: getattr(source, name)(theirs.copy()) for name in methods}
    except Exception as error:
        raise InputError(
            f"the estimator fails on probe rows, so the import cannot be checked: {error}"
        ) from error
    return compare(model, ours, expected)


def _decoded(codes: np.ndarray, categories: Categories) -> pd.Series:
    known = categories.values
    are_numbers = not any(isinstance(value, str) for value in known)
    unseen = max(known, default=0) + 2 if are_numbers else "".join(map(str, known))[:50] + " (unseen)"
    cells = [
        categories.absent if np.isnan(code) else unseen if code == UNSEEN else known[int(code)]
        for code in codes
    ]
    return pd.Series(cells, dtype=None if are_numbers else object)
