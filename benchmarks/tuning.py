"""SVCCV and SVRCV beside GridSearchCV on the same folds. The target is 10x.

python -m benchmarks.tuning [CASE ...]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.preprocessing import minmax_scale

import svmcore
from benchmarks.peers import INTELEX_32, SKLEARN, in_child
from benchmarks.timing import figure, print_header, print_row, seconds
from benchmarks.workloads import arrays, standardised, svmlight
from svmcore.warmup import warm_up


def powers(first: int, last: int) -> list[float]:
    return [2.0**power for power in range(first, last + 1, 2)]


def svmguide1() -> tuple[Any, ...]:
    data = svmlight("svmguide1", "svmguide1.t")
    return "SVC", minmax_scale(data.X_train.toarray(), (-1, 1)), data.y_train, powers(-5, 15), powers(-15, 3)


def a9a() -> tuple[Any, ...]:
    data = arrays("a9a")
    return "SVC", data.X_train[:10_000], data.y_train[:10_000], powers(-3, 5), powers(-9, -3)


def abalone() -> tuple[Any, ...]:
    data = standardised(arrays("abalone"), target=True)
    return "SVR", data.X_train, data.y_train, powers(-3, 7), powers(-7, 1)


CASES = {case.__name__: case for case in (svmguide1, a9a, abalone)}


def measure(search: Any, X: Any, y: Any, _: Callable[[], None]) -> tuple[float, Any]:
    if isinstance(search, GridSearchCV):  # its workers start off the clock, as our compilation does
        cross_val_score(search.estimator, X[::50], y[::50], cv=KFold(4, shuffle=True), n_jobs=-1)
    return seconds(lambda: search.fit(X, y), budget=0), search.cv_results_["mean_test_score"]


def compare(name: str) -> None:
    kind, X, y, Cs, gammas = CASES[name]()
    folds = (StratifiedKFold if kind == "SVC" else KFold)(5, shuffle=True, random_state=0)
    ours, scores = in_child(
        partial(measure, getattr(svmcore, f"{kind}CV")(Cs=Cs, gammas=gammas, cv=folds), X, y)
    )
    best: tuple[float, Any, str] | None = None
    # The likelier winner goes first, so that the other can be cut off.
    for peer in (INTELEX_32, SKLEARN) if X.size > 10**6 else (SKLEARN, INTELEX_32):
        if (estimator := peer.estimator(kind)) is not None:
            search = GridSearchCV(estimator, {"C": Cs, "gamma": gammas}, cv=folds, n_jobs=-1)
            result = in_child(partial(measure, search, X.astype(peer.dtype), y), best and best[0] + 5)
            best = (*result, peer.name) if result and (not best or result[0] < best[0]) else best
    assert best
    peer_time, ratio = f"{figure(best[0])} {best[2]}", f"**{figure(best[0] / ours)}x**"
    print_row(
        [name, f"{len(Cs)} x {len(gammas)}", ours, peer_time, ratio, f"{np.abs(scores - best[1]).max():.4f}"]
    )


def main() -> None:
    warm_up(training=True)
    print_header(
        ["data", "grid, 5 folds", "seconds", "fastest GridSearchCV", "ratio", "largest difference in score"]
    )
    for name in sys.argv[1:] or CASES:
        compare(name)


if __name__ == "__main__":
    main()
