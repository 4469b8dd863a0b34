"""The data sets and estimators that are timed. docs/speed.md says where the files come from."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_files, make_classification, make_friedman1

DATA_VARIABLE = "SVMSERVE_BENCH_DATA"


class Data(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any


class Workload(NamedTuple):
    load: Callable[[], Data]
    estimator: str
    params: dict[str, Any]


def data_file(name: str) -> Path:
    path = Path(os.environ.get(DATA_VARIABLE, "data")) / name
    if not path.exists():
        raise SystemExit(
            f"{path} is missing. Set {DATA_VARIABLE} to the folder of data sets: see docs/speed.md."
        )
    return path


def arrays(name: str, divisor: float = 1.0) -> Data:
    with np.load(data_file(f"{name}.npz")) as file:
        return Data(file["X_train"] / divisor, file["y_train"], file["X_test"] / divisor, file["y_test"])


def svmlight(train: str, test: str) -> Data:
    return Data(*load_svmlight_files([data_file(train), data_file(test)]))


def standardised(data: Data, target: bool = False) -> Data:
    def scale(train: Any, test: Any) -> tuple[Any, Any]:
        mean, spread = train.mean(axis=0), train.std(axis=0)
        return tuple((part - mean) / np.where(spread > 0, spread, 1) for part in (train, test))

    X_train, X_test = scale(data.X_train, data.X_test)
    y_train, y_test = scale(1.0 * data.y_train, 1.0 * data.y_test) if target else (data.y_train, data.y_test)
    return Data(X_train, y_train, X_test, y_test)


def _standard(name: str, target: bool = False) -> Callable[[], Data]:
    return lambda: standardised(arrays(name), target)


def _split(X: Any, y: Any, test_rows: int = 1000) -> Data:
    return Data(X[:-test_rows], y[:-test_rows], X[-test_rows:], y[-test_rows:])


def _classes(rows: int, features: int, informative: int, classes: int, **options: Any) -> Data:
    X, y = make_classification(
        rows + 1000, features, n_informative=informative, n_classes=classes, random_state=0, **options
    )
    return standardised(_split(X, y))


def _one_hot() -> Data:
    rng = np.random.default_rng(0)
    levels = np.array([3, 5, 8, 12, 20, 30, 50, 80, 120, 200])
    columns = np.cumsum(levels) - levels + (rng.random((21_000, levels.size)) ** 2 * levels).astype(int)
    X = np.zeros((len(columns), levels.sum()))
    np.put_along_axis(X, columns, 1.0, axis=1)
    return _split(X, X @ rng.normal(size=levels.sum()) + rng.logistic(size=len(X)) > 0)


def _friedman() -> Data:
    return standardised(_split(*make_friedman1(16_000, noise=2.0, random_state=0)), target=True)


REFERENCE = {
    "a9a": Workload(partial(arrays, "a9a"), "SVC", {"C": 1, "gamma": 0.05}),
    "a9a-hard": Workload(partial(arrays, "a9a"), "SVC", {"C": 100, "gamma": 0.5}),
    "a9a-linear": Workload(partial(arrays, "a9a"), "SVC", {"C": 1, "kernel": "linear"}),
    "w8a": Workload(partial(arrays, "w8a"), "SVC", {"C": 16, "gamma": 0.03125}),
    "ijcnn1": Workload(partial(arrays, "ijcnn1"), "SVC", {"C": 32, "gamma": 2}),
    "ijcnn1-poly": Workload(partial(arrays, "ijcnn1"), "SVC", {"kernel": "poly", "gamma": 1, "coef0": 1}),
    "letter": Workload(_standard("letter"), "SVC", {"C": 10, "gamma": 0.125}),
    "shuttle": Workload(_standard("shuttle"), "SVC", {"C": 10, "gamma": 0.125}),
    "skin": Workload(_standard("skin"), "SVC", {"C": 1, "gamma": 0.33}),
    "fashion": Workload(partial(arrays, "fashion20k", 255), "SVC", {"C": 10, "gamma": 0.02}),
    "pendigits-nu": Workload(_standard("pendigits"), "NuSVC", {"nu": 0.1, "gamma": 0.0625}),
    "cadata": Workload(_standard("cadata", target=True), "SVR", {"C": 10, "gamma": 0.25}),
    "abalone-nu": Workload(_standard("abalone", target=True), "NuSVR", {"C": 10, "gamma": 0.125}),
    "covtype-oneclass": Workload(_standard("covtype_anomaly"), "OneClassSVM", {"nu": 0.02, "gamma": 0.1}),
    "sector": Workload(
        partial(svmlight, "sector.scale.bz2", "sector.t.scale.bz2"), "SVC", {"C": 10, "gamma": 0.5}
    ),
}

# Other shapes of data, at default settings.
FURTHER = {
    "few-rows": Workload(partial(_classes, 400, 20, 8, 2), "SVC", {}),
    "wide-dense": Workload(partial(_classes, 3000, 3000, 50, 2), "SVC", {}),
    "one-hot": Workload(_one_hot, "SVC", {}),
    "many-classes": Workload(
        partial(_classes, 2000, 30, 20, 100, n_clusters_per_class=1, class_sep=3), "SVC", {}
    ),
    "imbalanced": Workload(_standard("mammography"), "SVC", {"class_weight": "balanced"}),
    "noisy-regression": Workload(_friedman, "SVR", {}),
}

WORKLOADS = REFERENCE | FURTHER
