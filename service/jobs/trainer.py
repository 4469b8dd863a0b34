"""Training in a process of its own, which can be killed at once and takes its memory with it.

Each is forked from a server process that has loaded the solver, so a job starts in milliseconds.
"""

import math
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn, Self

import psutil

from service import training
from service.errors import ServiceError, explain
from service.jobs.order import Order
from service.monitoring import logs
from service.settings import Settings
from svmcore import artifact
from svmcore.progress import Progress, reporting

_REPORT_SECONDS = 0.1

_forks = multiprocessing.get_context("forkserver")


class TrainerDied(Exception):
    """The process ended without a word: something killed it."""


def prepare(settings: Settings) -> None:
    """Start the fork server, and wait until it has compiled or loaded the solver."""
    if settings.job_priority == "idle":
        os.nice(10)
    os.environ["PYTHONSAFEPATH"] = "1"  # keeps a service.py in the user's folder from standing in for ours
    _forks.set_forkserver_preload(["service.jobs.preload"])
    first = _forks.Process()
    first.start()
    first.join()


class Trainer:
    """Trains the job in `folder` and writes its artifact to `draft`. Leaving the block kills it."""

    def __init__(self, settings: Settings, folder: Path, draft: Path) -> None:
        self.progress = Progress(0.0)
        self._line, far_end = _forks.Pipe()
        self._process = _forks.Process(target=_train, args=(settings, folder, draft, far_end))
        with far_end:
            try:
                self._process.start()
            except (EOFError, ConnectionError) as error:
                raise TrainerDied from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._line.close()
        self._process.kill()
        self._process.join()

    def wait(self, seconds: float) -> bool:
        """Whether the artifact is written. Raises what made the training fail."""
        try:
            message = self._line.recv() if self._line.poll(seconds) else self.progress
        except (EOFError, OSError) as error:
            raise TrainerDied from error
        if isinstance(message, Progress):
            self.progress = message
            return False
        if message is not None:
            raise ServiceError(*message)
        return True

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0


def _train(settings: Settings, folder: Path, draft: Path, line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the worker's to handle
    threading.Thread(target=_die_with, args=(line,), daemon=True).start()
    _stand_back(settings)
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            gap = float(progress.gap) if progress.gap is not None and math.isfinite(progress.gap) else None
            line.send(Progress(float(progress.fraction), gap))

    try:
        with reporting(report):
            model = training.train(training.JobSpec.model_validate(Order.read(folder).spec), folder, settings)
        artifact.save(model, draft)
    except Exception as exception:
        error = explain(exception)
        if error is None:
            logs.fault("training failed", exception, job=folder.name)
            error = ServiceError(500, "internal_error", f"Training failed: {exception!r:.500}")
        line.send((error.status, error.code, error.message))
    else:
        line.send(None)


def _die_with(line: Connection) -> NoReturn:
    """The worker sends nothing, so the line wakes us only by closing."""
    with suppress(OSError):
        line.poll(None)
    os._exit(1)


def _stand_back(settings: Settings) -> None:
    """Let serving have the processor first, and be the first that the kernel kills for memory."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if settings.job_priority == "idle":
        os.nice(19)
        with suppress(AttributeError, OSError):  # Linux only
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
