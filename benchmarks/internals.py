"""One row, the tile, threads, probabilities and compilation, each against its own yardstick.

python -m benchmarks.internals [one_row | tile | threads | probabilities | compilation ...]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import log_loss

import svmcore
from benchmarks.peers import INTELEX_32, SKLEARN
from benchmarks.timing import figure, print_header, print_row, seconds
from benchmarks.workloads import WORKLOADS
from svmcore.kernels.function import Kernel
from svmcore.kernels.gram import Columns, Gram
from svmcore.kernels.layout import Survey
from svmcore.matrix import as_matrix
from svmcore.threads import allowed_cores
from svmcore.warmup import warm_up


def fitter(name: str, **params: Any) -> Any:
    """A call that fits a workload, and returns the estimator."""
    workload = WORKLOADS[name]
    data, estimator = workload.load(), getattr(svmcore, workload.estimator)(**workload.params, **params)
    return partial(estimator.fit, data.X_train, data.y_train)


def one_row() -> None:
    """The target is 2x the fastest peer."""
    import onnxruntime
    from skl2onnx import to_onnx

    onnxruntime.disable_telemetry_events()
    print_header(["one row, µs", "Model", "ONNX Runtime", INTELEX_32.name, SKLEARN.name, "ratio"])
    for name in ("few-rows", "shuttle", "abalone-nu", "pendigits-nu", "ijcnn1", "letter"):
        workload, model = WORKLOADS[name], svmcore.Model.of(fitter(name)())
        X, y, Z, _ = workload.load()
        row, row32 = Z[:1], Z[:1].astype(np.float32)
        shape = {"decision_function_shape": "ovo"} if workload.estimator.endswith("SVC") else {}
        reference = SKLEARN.estimator(workload.estimator, **workload.params, **shape).fit(X, y)
        graph = to_onnx(reference, row32, options={"zipmap": False} if shape else None).SerializeToString()
        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        intelex = INTELEX_32.estimator(workload.estimator, **workload.params).fit(X.astype(np.float32), y)
        calls = [
            partial(model.predict, row),
            partial(session.run, [session.get_outputs()[0].name], {"X": row32}),
            partial(intelex.predict, row32),
            partial(reference.predict, row),
        ]
        ours, *peers = (seconds(call, budget=0.2, most=5000) * 1e6 for call in calls)
        print_row([name, ours, *peers, f"**{figure(min(peers) / ours)}x**"])


def tile() -> None:
    """The target is 80% of sgemm."""
    print_header(["features", "the Gaussian tile, GFLOP/s", "sgemm", "share"])
    for width in (256, 784, 3000):
        X = np.random.default_rng(0).normal(size=(4096, width))
        survey = Survey(as_matrix(X), Kernel("rbf", 1 / width))
        columns = Columns(Gram.computed(survey, survey.in_float32(), allowed_cores()), np.arange(4096))
        work, X32 = 2e-9 * 1024 * X.size, X.astype(np.float32)
        ours = work / seconds(partial(columns.accumulate, np.arange(1024), np.ones(1024), np.zeros(4096)))
        sgemm = work / seconds(partial(np.matmul, X32[:1024].copy(), X32.T))
        print_row([width, ours, sgemm, f"**{ours / sgemm:.0%}**"])


def threads() -> None:
    """The target is 1.7x, on fits that take over a second."""
    print_header(["fit, s", "one thread", "two", "ratio"])
    for name in ("a9a-hard", "fashion", "cadata", "covtype-oneclass", "sector"):
        one, two = (seconds(fitter(name, n_jobs=count), budget=2) for count in (1, 2))
        print_row([name, one, two, f"**{figure(one / two)}x**"])


def probabilities() -> None:
    """The targets are 2.5x a plain fit, and a log loss within 2% of scikit-learn's."""
    print_header(["fit, s", "plain", "probability=True", "cost", "log loss", SKLEARN.name])
    for name in ("a9a", "ijcnn1", "letter", "shuttle", "pendigits-nu", "imbalanced", "few-rows"):
        workload, fit = WORKLOADS[name], fitter(name, probability=True)
        plain, calibrated = seconds(fitter(name)), seconds(fit)
        X, y, Z, truth = workload.load()
        rows = slice(0, 8000 if name in ("a9a", "ijcnn1") else None)  # all would take the peer minutes
        peer = SKLEARN.estimator(workload.estimator, **workload.params, probability=True, random_state=0)
        models = fit.func(X[rows], y[rows]), peer.fit(X[rows], y[rows])
        losses = [f"{log_loss(truth, m.predict_proba(Z), labels=m.classes_):.4f}" for m in models]
        print_row([name, plain, calibrated, f"**{figure(calibrated / plain)}x**", *losses])


def compilation() -> None:
    """A new process's first fit and prediction, imports included."""
    code = "import svmcore; svmcore.SVC().fit([[0], [1]], [0, 1]).predict([[2]])"
    print_header(["compile cache", "seconds"])
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"SVMSERVE_CACHE_DIR": folder}
        for state in ("empty", "filled"):
            print_row(
                [
                    state,
                    seconds(partial(subprocess.check_call, [sys.executable, "-c", code], env=environment), 0),
                ]
            )


def main() -> None:
    warm_up(training=True)
    warnings.simplefilter("ignore", FutureWarning)  # scikit-learn is removing `probability`
    parts = {part.__name__: part for part in (one_row, tile, threads, probabilities, compilation)}
    for name in sys.argv[1:] or parts:
        print(f"\n{parts[name].__doc__}")
        parts[name]()


if __name__ == "__main__":
    main()
