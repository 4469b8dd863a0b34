"""One job from start to end: train it under watch, then publish it. Safe to do twice."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from service.errors import ServiceError, explain
from service.jobs.order import Order
from service.jobs.queue import JobQueue
from service.jobs.trainer import Trainer, TrainerDied
from service.monitoring import logs
from service.registry import Promotion, Registry
from service.settings import MB, Settings
from svmcore import artifact

_WATCH_SECONDS = 0.05
_ASK_SECONDS = 0.25


class Abandoned(BaseException):
    """The job was cancelled or taken over, or the worker is stopping. DBOS records no outcome for this."""


class Runner:
    def __init__(
        self, settings: Settings, registry: Registry, queue: JobQueue, worker: str, stopping: threading.Event
    ) -> None:
        self._settings = settings
        self._registry = registry
        self._queue = queue
        self._worker = worker
        self._stopping = stopping

    def run(self, job: str) -> dict[str, Any] | None:
        """Note the job's outcome in the queue, and return its report."""
        logs.write("info", "job started", job=job, worker=self._worker)
        self._insist(lambda: self._queue.note(job, started=time.time()))
        outcome: dict[str, Any] = dict.fromkeys(("version", "candidate", "reason", "error", "code"))
        report = None
        try:
            order = Order.read(self._settings.jobs_dir / job)
            name = order.spec["model"]
            number = self._registry.index(name).published_by(job) or self._produce(job, order)
            version = self._registry.index(name).versions[number]
            outcome.update(version=number, candidate=version.candidate, reason=version.reason)
            with suppress(ServiceError):  # the version is deleted already
                report = self._registry.manifest(name, number).get("report")
        except Exception as exception:
            error = explain(exception)
            if error is None:
                logs.fault("job failed", exception, job=job)
                error = ServiceError(500, "internal_error", "The worker failed. Its log has the cause.")
            outcome.update(error=error.message, code=error.code)
        self._confirm_patiently(job)
        self._insist(lambda: self._queue.note(job, **outcome, finished=time.time()))
        logs.write("info", "job finished", job=job, version=outcome["version"], code=outcome["code"])
        return report

    def _produce(self, job: str, order: Order) -> int:
        with self._registry.staging() as draft:
            self._train(job, draft)
            name, alias, force = (order.spec[field] for field in ("model", "alias", "force"))
            promotion = Promotion.for_model(artifact.load(draft), alias, force, order.revision)
            return self._registry.adopt(name, draft, promotion, job, lambda: self._confirm_patiently(job))

    def _train(self, job: str, draft: Path) -> None:
        for attempt in range(1, self._settings.job_attempts + 1):
            try:
                with Trainer(self._settings, self._settings.jobs_dir / job, draft) as trainer:
                    return self._watch(job, trainer)
            except TrainerDied:
                self._confirm_patiently(job)
                logs.write("warning", "the training process died", job=job, attempt=attempt)
        message = "Training was killed each time it ran, most likely for lack of memory."
        raise ServiceError(500, "killed", message)

    def _watch(self, job: str, trainer: Trainer) -> None:
        began = asked = time.monotonic()
        noted = trainer.progress
        while not trainer.wait(_WATCH_SECONDS):
            now = time.monotonic()
            self._check_limits(trainer, now - began)
            if now - asked > _ASK_SECONDS or self._stopping.is_set():
                asked = now
                with suppress(ServiceError):  # training goes on while the database is away
                    self._confirm(job)
                    if trainer.progress != noted:
                        noted = trainer.progress
                        self._queue.note(job, progress=noted.fraction, gap=noted.gap)

    def _check_limits(self, trainer: Trainer, seconds: float) -> None:
        most_mb, most_seconds = self._settings.job_memory_mb, self._settings.job_seconds
        if trainer.memory() > most_mb * MB:
            message = f"Training needs over {most_mb} MB of memory (SVMSERVE_JOB_MEMORY_MB)."
            raise ServiceError(413, "out_of_memory", message)
        if seconds > most_seconds:
            message = f"Training ran past its time limit, {most_seconds:g} s (SVMSERVE_JOB_SECONDS)."
            raise ServiceError(408, "timed_out", message)

    def _confirm_patiently(self, job: str) -> None:
        self._insist(lambda: self._confirm(job))

    def _confirm(self, job: str) -> None:
        """That the job is still this worker's to do."""
        if self._stopping.is_set() or not self._queue.is_running(job, self._worker):
            raise Abandoned

    def _insist(self, action: Callable[[], None]) -> None:
        """Do `action` on the database, waiting out an outage."""
        while True:
            with suppress(ServiceError):
                return action()
            if self._stopping.wait(1):
                raise Abandoned
