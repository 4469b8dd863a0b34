"""The training worker: it takes one job at a time from the queue, and the jobs of workers that died.

Stopping is the same as dying: the job in hand stays in the queue, for this worker's successor or another.
"""

import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from dbos import DBOS, WorkflowSerializationFormat

from service.jobs import database, trainer
from service.jobs.lease import Leases
from service.jobs.queue import JobQueue
from service.jobs.runner import Runner
from service.monitoring import logs
from service.registry import Registry
from service.settings import Settings

_ROUND_SECONDS = 1.0


def work(settings: Settings, wanted: Callable[[], bool] = lambda: True) -> None:
    """Run jobs until a signal arrives, or for as long as the worker is `wanted`."""
    logs.capture("dbos")
    registry = Registry(settings)
    queue = JobQueue(settings, registry)
    leases = Leases(settings)
    stopping = threading.Event()
    queue.register()
    trainer.prepare(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with leases.held():
        _launch(settings, leases.mine, Runner(settings, registry, queue, leases.mine, stopping))
        logs.write("info", "training worker ready", worker=leases.mine, pid=os.getpid())
        while wanted() and not stopping.is_set():
            _keep_house(queue, leases)
            stopping.wait(min(_ROUND_SECONDS, settings.lease_seconds / 4))
        stopping.set()
        DBOS.destroy()


def _launch(settings: Settings, worker: str, runner: Runner) -> None:
    DBOS(
        config={
            "name": database.APPLICATION,
            "application_version": database.APPLICATION_VERSION,
            "executor_id": worker,
            "system_database_url": database.url(settings),
            "serializer": database.SERIALIZER,
            "sys_db_pool_size": 5,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="run")
    def run(job: str) -> Any:
        return runner.run(job)

    @DBOS.workflow(
        name=database.WORKFLOW,
        max_recovery_attempts=settings.job_attempts - 1,
        serialization_type=WorkflowSerializationFormat.PORTABLE,
    )
    def train(job: str) -> Any:
        return run(job)

    DBOS.launch()


def _keep_house(queue: JobQueue, leases: Leases) -> None:
    try:
        leases.renew()
        # In this order: a worker has its lease before it has a job.
        if dead := queue.workers_at_work() - leases.alive() - {leases.mine}:
            logs.write("warning", "taking over from dead workers", workers=sorted(dead))
            with database.reporting_outages():
                DBOS.recover_workflows(sorted(dead))
        queue.tidy()
    except Exception as exception:  # the database or the disk may be back by the next round
        logs.failure("housekeeping failed", exception)
