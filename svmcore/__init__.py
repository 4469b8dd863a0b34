"""Kernel support vector machines: exact, fast, and a drop-in for `sklearn.svm`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmcore.artifact import load, save
    from svmcore.compaction import compact
    from svmcore.estimators.classifiers import SVC, NuSVC
    from svmcore.estimators.outliers import OneClassSVM
    from svmcore.estimators.regressors import SVR, NuSVR
    from svmcore.estimators.tuned import SVCCV, SVRCV
    from svmcore.explanation import explain
    from svmcore.model import Model

__version__ = "0.1.0"
__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Model",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "compact",
    "explain",
    "load",
    "save",
]

# Names load on first use, so that a program that only serves never imports scikit-learn.
_HOMES = {
    "SVC": "estimators.classifiers",
    "NuSVC": "estimators.classifiers",
    "SVR": "estimators.regressors",
    "NuSVR": "estimators.regressors",
    "OneClassSVM": "estimators.outliers",
    "SVCCV": "estimators.tuned",
    "SVRCV": "estimators.tuned",
    "Model": "model",
    "compact": "compaction",
    "explain": "explanation",
    "load": "artifact",
    "save": "artifact",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'svmcore' has no attribute {name!r}")
    return getattr(import_module(f"svmcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
