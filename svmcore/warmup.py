"""Compiling every loop ahead of the first request, or loading it from the cache."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from svmcore.jit import CACHE_FOLDER
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.matrix import as_matrix


def warm_up(training: bool = False) -> None:
    """For answering, and with `training` for fitting too. It starts no thread, so a fork may follow."""
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(2100, 100))
    shapes = dense[:, :8], dense * (rng.random(dense.shape) < 0.1)
    with _one_process_at_a_time():
        for X in shapes:
            for name in ("rbf", "linear"):
                _answer(Kernel(name, 0.01), X[:192])
        if training:
            _train(dense, *shapes)


def _answer(kernel: Kernel, vectors: np.ndarray) -> None:
    coefficients, ones = np.full((2, len(vectors)), 0.01), np.ones(3)
    options = {"classes": range(3), "counts": [len(vectors) // 3] * 3, "platt": (-ones, ones)}
    machine = Machine.build("classification", kernel, vectors, coefficients, ones, **options)  # type: ignore[arg-type]
    for method in (machine.predict, machine.decision_function, machine.predict_proba):
        method(vectors[:2], threads=1)
    machine.expansion.values(as_matrix(vectors), np.arange(2), exact=True)
    machine.similarities(vectors[:2])


def _train(*shapes: np.ndarray) -> None:
    from svmcore import SVC, NuSVR

    for precision in ("auto", "float64"):
        options: dict[str, Any] = {"precision": precision, "n_jobs": 1}
        for X in (*shapes, shapes[1][:1100]):
            SVC(probability=True, tol=0.1, **options).fit(X, X.sum(axis=1) > 0)
        NuSVR(kernel="linear", C=10, tol=0.01, **options).fit(
            shapes[1][:1100], shapes[0][:1100, -1]
        )  # Newton


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    """Processes that start together would each compile it all; this way the later ones load it."""
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only cache
            CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((CACHE_FOLDER / "lock").open("w")), fcntl.LOCK_EX)
        yield
