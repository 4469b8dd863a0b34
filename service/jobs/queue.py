"""Submitting, watching and cancelling jobs. The queue holds no rows: they lie in the job's folder."""

import hashlib
import re
import threading
import time
import uuid
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from dbos import DBOSClient, WorkflowSerializationFormat, WorkflowStatus

from service import storage, training
from service.clock import timestamp
from service.errors import ServiceError
from service.jobs import database
from service.jobs.order import Order
from service.jobs.status import UNFINISHED, describe, state_of, times_of
from service.registry import Registry
from service.settings import Settings

_ID = re.compile(r"[0-9a-f]{32}")
_CLOCK_SKEW_SECONDS = 60


class JobQueue:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        database.url(settings)  # a wrong one is refused at the start, not at the first job
        self._settings = settings
        self._registry = registry
        self._root = settings.jobs_dir
        self._finished: dict[str, tuple[str, float]] = {}
        self._finished_until = 0.0
        self._counting = threading.Lock()

    @cached_property
    def _client(self) -> DBOSClient:
        """Made on first use, which is after the fork. Predictions never need it."""
        return database.connect(self._settings)

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.destroy()

    def submit(self, body: bytes, idempotency_key: str | None = None) -> dict[str, Any]:
        """Accept the job that `body` describes. Once this returns, no crash can lose it."""
        job = _digest(idempotency_key.encode()) if idempotency_key else uuid.uuid4().hex
        fingerprint = _digest(body)
        if not self._is_repeat(job, fingerprint):
            self._check_room()
            submission = training.accept(body, self._settings)
            revision = self._registry.index(submission.spec.model).revision
            spec = submission.spec.model_dump(mode="json")
            order = Order(spec=spec, revision=revision, fingerprint=fingerprint)
            with storage.staging(self._root) as folder:
                submission.store(folder)
                order.write(folder)
                self._commit(job, fingerprint, folder)
        return self.get(job)

    def get(self, job: str) -> dict[str, Any]:
        found = self._find(workflow_ids=[job], load_output=True) if _ID.fullmatch(job) else []
        if not found:
            raise ServiceError(404, "job_not_found", f"There is no job {job!r:.80}.")
        return describe(found[0])

    def newest(self, limit: int, offset: int) -> list[dict[str, Any]]:
        found = self._find(limit=limit, offset=offset, sort_desc=True, load_output=True)
        return list(map(describe, found))

    def cancel(self, job: str) -> dict[str, Any]:
        model = self.get(job)["model"]
        # Publication takes this lock too, so a cancelled job has no version and never will.
        with self._registry.lock(model), database.reporting_outages():
            if self._registry.index(model).published_by(job) is None:
                self._client.cancel_workflow(job)
        described = self.get(job)
        if described["state"] != "cancelled":
            raise ServiceError(409, "job_finished", "The job has finished, so it cannot be cancelled.")
        return described

    def unfinished(self) -> Counter[str]:
        return Counter(UNFINISHED[status.status] for status in self._find(status=list(UNFINISHED)))

    def durations(self) -> dict[str, list[float]]:
        """How long each finished job ran, by its state. Only what is new is read from the database."""
        with self._counting:
            since = timestamp(max(1, self._finished_until - _CLOCK_SKEW_SECONDS))
            for status in self._find(completed_after=since):
                times = times_of(status)
                ended = times["finished"]
                self._finished[status.workflow_id] = (state_of(status), ended - times.get("started", ended))
                self._finished_until = max(self._finished_until, ended)
            durations: dict[str, list[float]] = {"succeeded": [], "failed": [], "cancelled": []}
            for state, seconds in self._finished.values():
                durations[state].append(seconds)
            return durations

    def register(self) -> None:
        """Tell the workers how to take jobs: one at a time, and promptly."""
        with database.reporting_outages():
            self._client.register_queue(database.QUEUE, worker_concurrency=1, polling_interval_sec=0.1)

    def workers_at_work(self) -> set[str]:
        return {status.executor_id for status in self._find(status="PENDING") if status.executor_id}

    def is_running(self, job: str, worker: str) -> bool:
        return bool(self._find(workflow_ids=[job], status="PENDING", executor_id=worker))

    def note(self, job: str, **facts: Any) -> None:
        """Record progress or an outcome."""
        with database.reporting_outages():
            self._client.update_workflow_attributes(job, facts, merge=True)

    def tidy(self) -> None:
        """Remove the data of finished jobs, and queue any job whose folder the database does not know."""
        jobs = [path.name for path in self._root.iterdir() if _ID.fullmatch(path.name)]
        if not jobs:
            return
        known = {status.workflow_id: status.status for status in self._find(workflow_ids=jobs)}
        for job in jobs:
            if known.get(job) not in UNFINISHED:
                with storage.locked(self._root / ".lock"):
                    if job not in known:
                        self._adopt(job)
                    elif (self._root / job).exists():
                        storage.remove(self._root / job, self._root)

    def _commit(self, job: str, fingerprint: str, staged: Path) -> None:
        """Check again under the lock: others may have submitted while the data was being read."""
        with storage.locked(self._root / ".lock"):
            self._adopt(job)  # an earlier try may have died between its folder and the queue
            if self._is_repeat(job, fingerprint):
                return
            self._check_room()
            storage.commit(staged, self._root / job)
            try:
                self._adopt(job)
            except ServiceError:
                storage.remove(self._root / job, self._root)
                raise

    def _adopt(self, job: str) -> None:
        """Queue the job, if it has a folder. Doing so twice changes nothing."""
        if not (self._root / job).exists():
            return
        order = Order.read(self._root / job)
        facts = {name: order.spec[name] for name in ("model", "estimator", "scale")}
        with database.reporting_outages():
            self._client.enqueue(
                {
                    "queue_name": database.QUEUE,
                    "workflow_name": database.WORKFLOW,
                    "app_version": database.APPLICATION_VERSION,
                    "workflow_id": job,
                    "serialization_type": WorkflowSerializationFormat.PORTABLE,
                    "attributes": facts | {"fingerprint": order.fingerprint, "created": time.time()},
                },
                job,
            )

    def _is_repeat(self, job: str, fingerprint: str) -> bool:
        found = self._find(workflow_ids=[job])
        if found and (found[0].attributes or {})["fingerprint"] != fingerprint:
            message = "This Idempotency-Key was used for a different request. Use a new key."
            raise ServiceError(409, "idempotency_key_reused", message)
        return bool(found)

    def _check_room(self) -> None:
        if self.unfinished().total() >= (limit := self._settings.max_queued_jobs):
            message = f"{limit} jobs are waiting or running (SVMSERVE_MAX_QUEUED_JOBS). Try again later."
            raise ServiceError(429, "queue_full", message, retry_after=10)

    def _find(self, load_output: bool = False, **filters: Any) -> list[WorkflowStatus]:
        with database.reporting_outages():
            return self._client.list_workflows(load_input=False, load_output=load_output, **filters)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
