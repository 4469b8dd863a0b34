"""Fitting, and predicting 1,000 rows, beside scikit-learn and scikit-learn-intelex.

python -m benchmarks.fit_predict [WORKLOAD ...] [--chart FILE.svg]
"""

import argparse
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import psutil
from scipy import sparse

import svmcore
from benchmarks.chart import draw_ratios
from benchmarks.peers import INTELEX_32, INTELEX_64, PEERS, SKLEARN, in_child
from benchmarks.timing import figure, print_header, print_row, seconds
from benchmarks.workloads import FURTHER, REFERENCE, WORKLOADS, Data
from svmcore.warmup import warm_up

TARGETS = {"fit": 6, "predict": 8}  # for the geometric mean
LEAST_RATIO = 2
SCORED_ROWS = 5000
_GRACE = 2.0  # seconds past the fastest peer's time, after which another has lost


class Result(NamedTuple):
    fit: float
    predict: float
    megabytes: float
    """What the first fit adds to the process's peak."""
    answers: Any


def measure(estimator: Any, dtype: type, data: Data, fitted: Callable[[], None]) -> Result:
    X, Z = data.X_train.astype(dtype), data.X_test[:SCORED_ROWS].astype(dtype)
    before = psutil.Process().memory_info().rss
    fit = seconds(lambda: estimator.fit(X, data.y_train), budget=0)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    fitted()
    if fit < 2:  # the first fit also paid for starting threads
        fit = seconds(lambda: estimator.fit(X, data.y_train))
    batch = Z[np.arange(1000) % Z.shape[0]]
    predict = seconds(lambda: estimator.predict(batch), budget=0.5)
    return Result(fit, predict, max(0, added) / 2**20, estimator.predict(Z))


def run_peers(name: str, data: Data) -> dict[str, Result]:
    workload, results = WORKLOADS[name], dict[str, Result]()
    # The likelier winner goes first, so that the others can be cut off.
    for peer in [SKLEARN, INTELEX_32, INTELEX_64] if sparse.issparse(data.X_train) else PEERS:
        if peer is INTELEX_64 and INTELEX_32.name not in results:
            continue  # it was cut off even in float32
        if (estimator := peer.estimator(workload.estimator, **workload.params)) is not None:
            limit = min(result.fit for result in results.values()) + _GRACE if results else None
            if result := in_child(partial(measure, estimator, peer.dtype, data), limit):
                results[peer.name] = result
    return results


def score(estimator: str, answers: Any, y: Any) -> float:
    """Accuracy, R², or the share of inliers."""
    if estimator.endswith("SVR"):
        return float(1 - np.mean((answers - y) ** 2) / y.var())
    return float(np.mean(answers == (1 if estimator == "OneClassSVM" else y)))


def compare(name: str) -> tuple[float, float, bool]:
    workload = WORKLOADS[name]
    data, estimator = workload.load(), getattr(svmcore, workload.estimator)(**workload.params)
    ours, peers = in_child(partial(measure, estimator, np.float64, data)), run_peers(name, data)
    fitter, predictor = (min(peers, key=lambda peer: peers[peer][field]) for field in (0, 1))
    ratios = peers[fitter].fit / ours.fit, peers[predictor].predict / ours.predict
    exact = peers[[peer.name for peer in PEERS if peer.name in peers][-1]].answers
    alike = np.isclose(ours.answers, exact, rtol=0, atol=0.02).mean()
    truth = data.y_test[:SCORED_ROWS]
    mine, theirs = (score(workload.estimator, answers, truth) for answers in (ours.answers, exact))
    agrees = bool(alike >= 0.995 and mine >= theirs - 0.002)
    print_row(
        [
            name,
            ours.fit,
            f"{figure(peers[fitter].fit)} {fitter}",
            f"**{figure(ratios[0])}x**",
            ours.predict * 1000,
            f"{figure(peers[predictor].predict * 1000)} {predictor}",
            f"**{figure(ratios[1])}x**",
            f"{ours.megabytes:.0f} / {peers[fitter].megabytes:.0f}",
            f"{mine:.4f} / {theirs:.4f}",
            f"{alike:.2%}" + ("" if agrees else " DISAGREES"),
        ]
    )
    return *ratios, agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--chart", type=Path, help="draw the ratios into this SVG file")
    options = parser.parse_args()
    print(f"Compiling, or loading the cache: {seconds(lambda: warm_up(training=True), budget=0):.1f} s")
    fit, predict = ["fit, s", "fastest peer", "ratio"], ["1,000 rows, ms", "fastest peer", "ratio"]
    print_header(["workload", *fit, *predict, "MB: ours / peer", "score: ours / peer", "same answers"])
    found = {name: compare(name) for name in options.workloads or WORKLOADS}
    print()
    for column, (what, target) in enumerate(TARGETS.items()):
        for title, group in (("reference", REFERENCE), ("further", FURTHER), ("all", WORKLOADS)):
            if ratios := [found[name][column] for name in group if name in found]:
                print(f"{what}, {title} workloads: geometric mean {geometric_mean(ratios):.1f}x of {target}x")
        print(f"{what}, under {LEAST_RATIO}x:", [name for name in found if found[name][column] < LEAST_RATIO])
    if options.chart:
        draw_ratios({name: result[:2] for name, result in found.items()}, options.chart)
    sys.exit(not all(agrees for *_, agrees in found.values()))


if __name__ == "__main__":
    main()
