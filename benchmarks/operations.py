"""What an operator sees: time to start, a worker's memory, latency during a job, and the cost of drift.

python -m benchmarks.operations [start] [cold] [memory] [latency] [drift]
"""

import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
from werkzeug.test import create_environ

from benchmarks.timing import cpu
from service.api.app import App
from service.registry import Registry
from service.settings import MB, Settings
from svmcore.features.transform import Features
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.model import Model
from tests.harness import Server, eventually, quick_job, slow_job


def publish(home: Path, vectors: int, width: int) -> list[float]:
    """Publish a two-class model `m` of this size, and return a row for it."""
    generator = np.random.default_rng(0)
    points, weights = generator.normal(size=(vectors, width)), generator.normal(size=(1, vectors))
    kernel = Kernel("rbf", 1 / width, 0.0, 3)
    machine = Machine.build("classification", kernel, points, weights, np.zeros(1), classes=np.arange(2))
    features = Features(points.min(axis=0), points.max(axis=0))
    Registry(Settings(home=home)).publish("m", Model(machine, features=features))
    return points[0].round(4).tolist()


def first_answers(folder: Path, row: list[float], **settings: object) -> tuple[float, float]:
    """Seconds from the command to the first prediction, and to the first finished job."""
    began = time.perf_counter()
    with closing(Server(folder / "home", folder / f"{began}.log", **settings)) as server:
        server.predict("m", [row])
        ready = time.perf_counter() - began
        server.train(quick_job("first"))
        return ready, time.perf_counter() - began


def start(folder: Path) -> None:
    row = publish(folder / "home", 1000, 20)
    ready, trained = np.median([first_answers(folder, row) for _ in range(3)], axis=0)
    print(f"Warm cache: predicts after {ready:.2f} s (target 2), has finished a job after {trained:.1f} s")


def cold(folder: Path) -> None:
    ready, trained = first_answers(folder, publish(folder / "home", 1000, 20), cache_dir=folder / "cache")
    print(f"Empty cache: predicts after {ready:.1f} s, has finished a job after {trained:.1f} s")


def memory(folder: Path) -> None:
    row = publish(folder / "home", 20_000, 784)
    with closing(Server(folder / "home", folder / "log", no_trainer=True)) as server:
        workers = server.wait_for_workers()
        csv = {"content": ",".join(map(str, row)), "headers": {"Content-Type": "text/csv"}}
        for stage, path, body in (
            ("JSON predictions", "/v1/models/m:predict", {"json": {"instances": [row] * 32}}),
            ("and CSV", "/v1/models/m:predict", csv),
            ("and jobs", "/v1/jobs", {"json": quick_job("queued")}),
        ):
            for _ in range(30):
                with server.client() as client:
                    client.post(path, **body).raise_for_status()
            maps = max(
                (worker.memory_maps() for worker in workers), key=lambda m: sum(x.anonymous for x in m)
            )
            own = sum(each.private_dirty for each in maps if each.anonymous) / MB
            heap = sum(each.anonymous for each in maps) / MB
            (model,) = (each for each in maps if each.path.endswith(".safetensors"))
            print(
                f"{stage}: a worker's own memory is {own:.0f} MB (target 150), or {heap:.0f} MB with what it "
                f"shares with the master; of the model's {model.rss / MB:.0f} MB it pays {model.pss / MB:.0f}"
            )


def latency(folder: Path) -> None:
    body = json.dumps({"instances": [publish(folder / "home", 10_000, 100)]})
    report = "function done(_, latency) io.stderr:write(latency:percentile(99)) end"
    (folder / "load.lua").write_text(f"wrk.method = 'POST'\nwrk.body = '{body}'\n{report}")

    def p99(connections: int) -> float:
        url = f"{server.url}/v1/models/m:predict"
        command = ["wrk", "-t1", f"-c{connections}", "-d2s", "-s", folder / "load.lua", url]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Non-2xx" not in done.stdout
        return float(done.stderr) / 1000

    with closing(Server(folder / "home", folder / "log", job_priority="idle")) as server:
        server.await_event("training worker ready")
        idle = {clients: statistics.median(p99(clients) for _ in range(3)) for clients in (1, 4)}
        job = server.submit(slow_job("slow", rows=100_000))
        eventually(lambda: server.job(job)["progress"] > 0)
        for clients, before in idle.items():
            during = statistics.median(p99(clients) for _ in range(3))
            print(
                f"p99 of {clients} flat out: {before:.2f} ms idle, {during:.2f} ms during a job: "
                f"{during / before:.2f}x (target 3)"
            )
        assert server.job(job)["state"] == "running"


def drift(folder: Path) -> None:
    """With no HTTP server, and a small model: the share can only be smaller in use."""
    row = publish(folder / "home", 200, 100)
    app = App(Settings(home=folder / "home", access_log=False))

    def ignore(*_: object) -> None:
        pass

    def rate(body: bytes, seconds: float) -> float:
        environ = create_environ("/v1/models/m:predict", method="POST", data=body)
        count, began = 0, time.perf_counter()
        while (spent := time.perf_counter() - began) < seconds:
            answer = b"".join(app(environ | {"wsgi.input": io.BytesIO(body)}, lambda *_: None))
            count += 1
        assert b"predictions" in answer
        return count / spent

    for rows in (1, 32, 1000):
        body = json.dumps({"instances": [row] * rows}).encode()
        rate(body, 1)
        ratios = []
        for _ in range(30):
            with mock.patch.object(app.service.drift, "observe", new=ignore):
                without = rate(body, 0.1)
            rate(body, 0.05)  # uses up the time that drift has saved meanwhile
            ratios.append(rate(body, 0.1) / without)
        print(f"Drift, {rows} rows a request: {1 - statistics.median(ratios):.1%} of throughput (target 3%)")


if __name__ == "__main__":
    print(cpu())
    parts = {part.__name__: part for part in (start, cold, memory, latency, drift)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
