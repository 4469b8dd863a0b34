"""Fit time against rows, on 20 generated features with 1% of the labels flipped.

python -m benchmarks.scaling [ROWS ...]
"""

import sys
from functools import partial

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.fit_predict import measure
from benchmarks.peers import INTELEX_32, SKLEARN, in_child
from benchmarks.timing import print_header, print_row
from benchmarks.workloads import Data
from svmcore import SVC
from svmcore.warmup import warm_up

PEER_LIMIT = 20  # seconds; a peer that passes it is not run on more rows


def generated(rows: int) -> Data:
    X, y = make_classification(rows + 5000, 20, flip_y=0, class_sep=2, random_state=0)
    y ^= np.random.default_rng(0).random(len(y)) < 0.01
    return Data(X[:rows], y[:rows], X[rows:], y[rows:])


def main() -> None:
    warm_up(training=True)
    peers = {peer: peer.estimator("SVC") for peer in (INTELEX_32, SKLEARN)}
    print_header(["rows", "fit, s", "MB", "accuracy", *(f"{peer.name}, s" for peer in peers)])
    for rows in map(int, sys.argv[1:] or [10_000, 30_000, 100_000, 300_000, 1_000_000]):
        data, times = generated(rows), []
        ours = in_child(partial(measure, SVC(verbose=sys.stderr.isatty()), np.float64, data))
        for peer, estimator in peers.items():
            result = estimator and in_child(partial(measure, estimator, peer.dtype, data), PEER_LIMIT)
            times.append(result.fit if result else f"over {PEER_LIMIT}")
            peers[peer] = result and estimator
        print_row(
            [
                f"{rows:,}",
                ours.fit,
                f"{ours.megabytes:.0f}",
                f"{np.mean(ours.answers == data.y_test):.4f}",
                *times,
            ]
        )


if __name__ == "__main__":
    main()
