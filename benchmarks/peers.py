"""The peers at their best, and running a contender in a process of its own, where it can be cut off."""

import importlib
import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning


class Peer(NamedTuple):
    name: str
    module: str
    dtype: type

    def estimator(self, name: str, **params: Any) -> Any:
        """None if this peer lacks it, or is not installed."""
        try:
            kind = getattr(importlib.import_module(self.module), name, None)
        except ImportError:
            return None
        return kind and kind(**params, cache_size=2000)


INTELEX_32 = Peer("intelex f32", "sklearnex.svm", np.float32)
INTELEX_64 = Peer("intelex f64", "sklearnex.svm", np.float64)
SKLEARN = Peer("scikit-learn", "sklearn.svm", np.float64)
PEERS = [INTELEX_32, INTELEX_64, SKLEARN]


def in_child(task: Callable[[Callable[[], None]], Any], limit: float | None = None) -> Any:
    """`task(fitted)` in a forked process. Gives None if it has not called `fitted` after `limit` seconds."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        os.setpgrp()
        warnings.simplefilter("error", ConvergenceWarning)
        sender.send(task(lambda: sender.send(None)))

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            return None
        while (result := receiver.recv()) is None:
            pass
        return result
    finally:
        os.killpg(child.pid, signal.SIGKILL)  # with any workers that it started
        child.join()
