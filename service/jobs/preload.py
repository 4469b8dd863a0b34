"""Imported by the trainers' fork server, for its effect: what it loads, every job starts with."""

import gc
import os
import threading

import service.jobs.trainer
import service.tables.files
import service.training.pipeline
import service.training.table_schema
import service.training.target_columns  # noqa: F401
from service.monitoring import logs
from svmcore.warmup import warm_up


def _end_if_orphaned(worker: int, done: threading.Event) -> None:
    """A first compilation is long, and must not outlive a worker that is stopped meanwhile."""
    while not done.wait(0.2):
        if os.getppid() != worker:
            os._exit(1)


def _preload() -> None:
    done = threading.Event()
    watch = threading.Thread(target=_end_if_orphaned, args=(os.getppid(), done), daemon=True)
    watch.start()
    logs.capture()
    warm_up(training=True)
    gc.freeze()
    done.set()
    watch.join()


_preload()
