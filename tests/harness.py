"""Real svmserve processes for tests, and small problems to give them."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import svmcore
from svmcore.model import Model

ROOT = Path(__file__).parents[1]
ENDED = ("succeeded", "failed", "cancelled")


def eventually(condition, seconds=120):
    """The first true result of `condition`. The patience is for a first compilation on a busy machine."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still false after {seconds} s"
        time.sleep(min(0.01 + waited / 10, 0.1))
    return result


def program(name, *folders):
    """The path of a system program. Without it the test skips, except in CI, which installs it."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)]))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings):
    """Tests share the machine with other work, so their jobs do not wait for an idle processor."""
    kept = ("SVMSERVE_CACHE_DIR", "SVMSERVE_STRIP_BYTES")
    base = {name: v for name, v in os.environ.items() if name in kept or not name.startswith("SVMSERVE_")}
    settings = {"job_priority": "normal", "workers": 2} | settings
    return base | {"PYTHONPATH": str(ROOT)} | {f"SVMSERVE_{n.upper()}": str(v) for n, v in settings.items()}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Process:
    """`svmserve ARGUMENTS` on `home`, with its output in the file `log`."""

    def __init__(self, home, log, *arguments, command=(sys.executable, "-P", "-m", "service"), **settings):
        self.home, self.log = home, log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [*command, *arguments, "--home", home],
                env=environment(**settings),
                stdout=output,
                stderr=output,
                cwd=log.parent,
            )

    def events(self, message):
        lines = self.log.read_text().split("\n")[:-1]
        return [e for e in (json.loads(line) for line in lines if line[:1] == "{") if e["message"] == message]

    def await_event(self, message):
        def logged():
            assert self.popen.poll() is None, self.log.read_text()
            return self.events(message)

        return eventually(logged, seconds=400)[-1]

    def family(self):
        """This process and all that it started."""
        if self.popen.poll() is not None:
            return []
        first = psutil.Process(self.popen.pid)
        return [first, *first.children(recursive=True)]

    def named(self, word):
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if word in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def training_workers(self):
        return self.named("-m service.jobs")

    def trainers(self):
        """The processes that are training a job: the children of the fork server."""
        return self.named("forkserver")[1:]

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(40)

    def close(self):
        self.kill()


class Server(Process):
    def __init__(self, home, log, *arguments, key=None, **settings):
        super().__init__(home, log, "serve", *arguments, **{"port": 0} | settings)
        try:
            self.url = self.await_event("ready")["url"]
        except BaseException:
            self.kill()
            raise
        self.port = httpx.URL(self.url).port
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = self.client()

    def client(self):
        """A client with connections of its own. Loading no certificates saves 20 ms."""
        return httpx.Client(
            base_url=self.url, headers=self._headers, timeout=120, trust_env=False, verify=False
        )

    def reconnect(self):
        self.http.close()
        self.http = self.client()

    def wait_for_workers(self, count=2):
        eventually(lambda: len(self.serving_workers()) == count)
        return self.serving_workers()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def serving_workers(self):
        return [process for process in self.named(" serve ") if process.pid != self.popen.pid]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def submit(self, body, **options):
        response = self.http.post("/v1/jobs", json=body, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job):
        return self.http.get(f"/v1/jobs/{job}").json()

    def finish(self, job):
        """The job's description once it has ended."""
        eventually(lambda: self.job(job)["state"] in ENDED, seconds=400)
        return self.job(job)

    def train(self, body):
        job = self.finish(self.submit(body))
        assert job["state"] == "succeeded", job
        return job

    def predict(self, ref, rows, method="predict"):
        response = self.http.post(f"/v1/models/{ref}:{method}", json={"instances": rows})
        assert response.status_code == 200, response.text
        return response.json()

    def close(self):
        self.http.close()
        super().close()


def blobs(rows=60, width=2, seed=0, labels=("no", "yes")):
    """Well-separated classes: class k lies around (4k, 4k, …)."""
    codes = np.arange(rows) % len(labels)
    X = np.random.default_rng(seed).normal(size=(rows, width)) + 4 * codes[:, None]
    return X, np.array(labels)[codes]


def small_model(**problem):
    return Model.of(svmcore.SVC().fit(*blobs(**problem)))


def quick_job(model, seed=0, width=2, **fields):
    X, y = blobs(seed=seed, width=width)
    return {"model": model, "data": {"X": X.tolist(), "y": y.tolist()}} | fields


def slow_job(model, rows=40_000, **fields):
    """Random labels, which take about a second at 2,500 rows and minutes at the default size."""
    generator = np.random.default_rng(0)
    data = {
        "X": generator.normal(size=(rows, 8)).round(2).tolist(),
        "y": generator.integers(2, size=rows).tolist(),
    }
    return {"model": model, "data": data, "params": {"C": 100}, "evaluate": False} | fields
