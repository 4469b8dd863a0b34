"""Compiling every loop ahead of the first request, or loading it from the cache.

Numba compiles on one core. So once a loop is missing from the cache, this module also runs as a second
process, which takes the same steps from the other end. Each finds the other's loops in the cache.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.core import event

from svmcore.dispatch import one_process_at_a_time
from svmcore.jit import CACHE_FOLDER
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.matrix import as_matrix
from svmcore.threads import allowed_cores


def warm_up(training: bool = False) -> None:
    """For answering, and with `training` for fitting too. It starts no thread, so a fork may follow."""
    helper = _Helper(training)
    # Processes that start together would each compile it all; with the lock, the later ones load it.
    with one_process_at_a_time(CACHE_FOLDER / "lock"), event.install_listener("numba:compile", helper):
        try:
            for step in _steps(training):
                step()
        finally:
            helper.stop()


class _Helper(event.Listener):
    def __init__(self, training: bool) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, "training" if training else "answering"]
        self._process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self._process is None and allowed_cores() > 1:
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def on_end(self, _: event.Event) -> None:
        pass

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()


def _steps(training: bool) -> list[Callable[[], None]]:
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(2100, 100))
    narrow, mostly_zero = dense[:, :8], dense * (rng.random(dense.shape) < 0.1)
    steps: list[Callable[[], None]] = []
    for precision in ("auto", "float64"):
        steps.append(partial(_answer, precision, narrow[:192], mostly_zero[:192]))
        if training:
            steps.append(partial(_train, precision, dense, narrow, mostly_zero))
    return steps


def _answer(precision: str, *shapes: np.ndarray) -> None:
    for vectors in shapes:
        for name in ("rbf", "linear"):
            coefficients, ones = np.full((2, len(vectors)), 0.01), np.ones(3)
            options: dict[str, Any] = {"classes": range(3), "counts": [len(vectors) // 3] * 3}
            options |= {"platt": (-ones, ones), "precision": precision}
            machine = Machine.build(
                "classification", Kernel(name, 0.01), vectors, coefficients, ones, **options
            )
            machine.pairwise(vectors[:2], threads=1)
            machine.predict(vectors[:1])
            if precision == "float64":
                machine.predict(vectors[:2], threads=1)
                machine.decision_function(vectors[:2], threads=1)
                machine.predict_proba(vectors[:2], threads=1)
                machine.similarities(vectors[:2])
                machine.expansion.values(as_matrix(vectors), np.arange(2), exact=True)


def _train(precision: str, dense: np.ndarray, narrow: np.ndarray, mostly_zero: np.ndarray) -> None:
    from svmcore import SVC, NuSVR

    options: dict[str, Any] = {"precision": precision, "n_jobs": 1}
    for X in (dense, narrow, mostly_zero, mostly_zero[:1100]):
        SVC(probability=True, tol=0.1, **options).fit(X, X.sum(axis=1) > 0)
    needs_newton_steps = NuSVR(kernel="linear", C=10, tol=0.01, **options)
    needs_newton_steps.fit(narrow[:1100], dense[:1100, -1])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for each in reversed(_steps(sys.argv[1] == "training")):
        each()
