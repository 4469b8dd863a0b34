"""gunicorn's master process, which here also keeps one training worker running."""

import gc
import itertools
import resource
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from service import processes
from service.api.app import App
from service.errors import ServiceError
from service.monitoring import logs
from service.server.worker import ConnectionWorker
from service.settings import Settings
from service.shared_memory import Gauge
from service.warmup import warm_up

_TRAINER_RESTART_SECONDS = 1


class JsonLogger(Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        logs.capture("gunicorn.error", "dbos")


class Server(BaseApplication):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._application = App(settings)
        self._service = self._application.service
        self._crowd = Gauge(self._service.seats)
        self._on_ready: Callable[[str], None] = print
        _check_port(settings)
        super().__init__()

    def serve(self, on_ready: Callable[[str], None]) -> None:
        """Serve until a signal ends it. `on_ready` gets the URL, once requests are taken."""
        self._on_ready = on_ready
        _allow_more_files()
        warm_up()
        gc.freeze()  # or the collector would touch, and so copy, these pages in every worker
        Master(self).run()

    def load(self) -> App:
        return self._application

    def load_config(self) -> None:
        settings = self.settings
        options = {
            "bind": f"{_bracketed(settings.host)}:{settings.port}",
            "workers": settings.workers,
            "worker_class": ConnectionWorker,
            "worker_connections": settings.max_connections,
            "graceful_timeout": settings.drain_seconds,
            "timeout": 120,
            "logger_class": JsonLogger,
            "loglevel": "warning",
            "control_socket_disable": True,
            "forwarded_allow_ips": "",
            "when_ready": self._announce,
            "pre_fork": self._give_seat,
            "post_fork": self._take_seat,
            "child_exit": self._vacate_seat,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def _announce(self, master: Arbiter) -> None:
        host, port, *_ = master.LISTENERS[0].getsockname()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{_bracketed(host)}:{port}{self.settings.root_path}"
        logs.write("info", "ready", url=url, home=str(self.settings.home), pid=master.pid)
        self._on_ready(url)

    def _give_seat(self, master: Arbiter, worker: ConnectionWorker) -> None:
        taken = {other.seat for other in master.WORKERS.values()}
        free = next(seat for seat in itertools.count() if seat not in taken)
        worker.seat = free % self._service.seats.count
        worker.crowd = self._crowd

    def _take_seat(self, master: Arbiter, worker: ConnectionWorker) -> None:
        self._service.seats.mine = worker.seat

    def _vacate_seat(self, master: Arbiter, worker: ConnectionWorker) -> None:
        self._crowd.values[worker.seat] = self._service.predictions.working.values[worker.seat] = 0


class Master(Arbiter):
    _trainer: subprocess.Popen[bytes] | None = None
    _trainer_started = -float("inf")

    def manage_workers(self) -> None:
        super().manage_workers()
        settings = self.app.settings
        if settings.no_trainer or settings.read_only or (self._trainer and self._trainer.poll() is None):
            return
        if time.monotonic() - self._trainer_started > _TRAINER_RESTART_SECONDS:
            self._trainer = processes.start("service.jobs", settings)
            self._trainer_started = time.monotonic()

    def stop(self, graceful: bool = True) -> None:
        if self._trainer:
            self._trainer.terminate()
        super().stop(graceful)
        if self._trainer:
            with suppress(subprocess.TimeoutExpired):
                self._trainer.wait(3)
            self._trainer.kill()


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _check_port(settings: Settings) -> None:
    """Say so now if the port is taken, and not after compiling."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for patience in reversed(range(20)):  # the workers of a master that was just killed need a moment
        try:
            return socket.create_server((settings.host, settings.port), family=family).close()
        except OSError as error:
            if not patience:
                message = f"Cannot listen: {error.strerror}. Choose another --host or --port."
                raise ServiceError(400, "invalid_settings", message) from error
            time.sleep(0.1)


def _allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
