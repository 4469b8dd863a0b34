"""From a file to answers, as a user gets there: through a real service and the command line.

python -m benchmarks.data [guide] [files] [a9a] [sector] [upload] [records] [commands]

SVMSERVE_BENCH_DATA names the folder of the public data sets.
"""

import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sklearn.datasets import load_svmlight_file
from sklearn.svm import SVC

from benchmarks.timing import print_header, print_row
from benchmarks.workloads import data_file
from service.registry import Registry
from service.settings import MB, Settings
from svmcore.model import Model
from tests.harness import Server, environment

Processes = Callable[[], list[psutil.Process]]


@contextmanager
def measured(title: str, processes: Processes | None = None) -> Iterator[list[str]]:
    """Prints the block's time, the largest process's peak memory, and what the block adds to the list."""
    facts: list[str] = []
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while processes and not done.wait(0.05):
            with suppress(psutil.Error):
                peak = max(peak, *(process.memory_info().rss for process in processes()), 0)

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    yield facts
    done.set()
    print_row([title, time.perf_counter() - began, peak // MB or "", ", ".join(facts)])


def post_file(server: Server, path: Path) -> str:
    with path.open("rb") as file:
        return server.http.post("/v1/datasets", content=file).raise_for_status().json()["id"]


def train(server: Server, file: Path, test: Path | None = None, **job: Any) -> dict[str, Any]:
    ids = {"dataset": post_file(server, file), "test_dataset": test and post_file(server, test)}
    return server.train({"model": "m"} | ids | job)["report"]


def guide(server: Server, data: Path) -> None:
    """The table of Hsu, Chang and Lin's practical guide."""
    plain = {"gamma": "auto"}
    for name, tuned, published in (
        ("svmguide1", {"C": 2, "gamma": 2}, (2677, 3846, 3875, 3875)),
        ("svmguide3", {"C": 128, "gamma": 0.125}, (1, 5, 36, 36)),
    ):
        jobs = {
            "raw": {"params": plain},
            "scaled": {"params": plain, "scale": "minmax"},
            "scaled and tuned": {"params": tuned, "scale": "minmax"},
            '"tune": true': {"tune": True},
        }
        for (way, job), right in zip(jobs.items(), published, strict=True):
            with measured(f"{name}, {way}") as facts:
                report = train(server, data / name, data / f"{name}.t", **job)
                rows = report["evaluation"]["rows"]
                facts.append(f"{round(report['accuracy'] * rows)} of {rows} right (the guide: {right})")


def files(server: Server, data: Path) -> None:
    for name, test, target, tune in (
        ("penguins.csv", None, "species", True),
        ("titanic.csv", None, "Survived", True),
        ("winequality-red.csv", None, "quality", True),
        ("bank.csv", None, "y", True),
        ("adult-train.csv", "adult-test.csv", -1, False),
        ("a9a", "a9a.t", None, False),
    ):
        for tuning in (False, True)[: 1 + tune]:
            with measured(name + ", tuned" * tuning) as facts:
                report = train(server, data / name, test and data / test, target=target, tune=tuning)
                facts.append(f"accuracy {report['accuracy']:.3f} (baseline {report['baseline']:.3f})")


def a9a(server: Server, data: Path) -> None:
    arrays = np.load(data / "a9a.npz")
    X, y, rows, truth = (arrays[name] for name in ("X_train", "y_train", "X_test", "y_test"))
    params = {"C": 1, "gamma": 0.05}
    job = {"model": "a9a", "data": {"X": X.tolist(), "y": y.tolist()}, "params": params, "scale": "none"}
    with measured("a9a inline: posted, scored on a held-out fifth, trained and published", server.family):
        server.train(job)
    with measured(f"a9a: {len(rows)} predictions") as facts:
        facts.append(f"accuracy {np.mean(server.predict('a9a', rows.tolist())['predictions'] == truth):.4f}")
    values = server.predict("a9a", rows[:1000].tolist(), "decision_function")["decision_values"]
    libsvm = SVC(cache_size=2000, **params).fit(X, y).decision_function(rows[:1000])
    print_row(
        ["a9a: 1,000 decision values", "", "", f"within {np.abs(values - libsvm).max():.0e} of LIBSVM's"]
    )


def sector(server: Server, data: Path) -> None:
    test = data / "sector.t.scale.bz2"
    X, y = load_svmlight_file(test, zero_based=False, n_features=55197)
    rows = [{"indices": row.indices.tolist(), "values": row.data.tolist()} for row in X]
    with measured("sector: uploaded, trained and scored", server.family) as facts:
        report = train(server, data / "sector.scale.bz2", test, params={"C": 10, "gamma": 0.5})
        facts.append(f"accuracy {report['accuracy']:.4f}")
    with measured(f"sector: {len(rows)} predictions", server.family) as facts:
        facts.append(f"accuracy {np.mean(server.predict('m', rows)['predictions'] == y):.4f}")


def repeated(source: Path, folder: Path, megabytes: int) -> Path:
    content, path = source.read_bytes(), folder / f"{megabytes}.csv"
    with path.open("wb") as file:
        file.writelines([content] * (megabytes * MB // len(content) + 1))
    return path


def upload(server: Server, data: Path) -> None:
    adult = data / "adult-train.csv"
    for path in (data / "penguins.csv", adult, repeated(adult, server.log.parent, 500)):
        with measured(f"Upload of {path.stat().st_size / MB:.3g} MB", server.serving_workers):
            post_file(server, path)


def records(server: Server, data: Path) -> None:
    """Target: records cost at most twice the same rows as lists of numbers, sent to the bare machine."""
    wide = server.log.parent / "wide.csv"
    numbers = np.random.default_rng(0).normal(size=(2000, 100)).round(4)
    header = ",".join([*(f"feature_{j}" for j in range(100)), "y"])
    np.savetxt(wide, np.column_stack([numbers, numbers[:, 0] > 0]), "%g", ",", header=header, comments="")
    for path, target in (
        (data / "penguins.csv", "species"),
        (data / "winequality-red.csv", "quality"),
        (data / "bank.csv", "y"),
        (wide, "y"),
    ):
        train(server, path, target=target, evaluate=False)
        rows = _records(path, server.http.get("/v1/models/m/schema").json()["columns"])
        registry = Registry(Settings(home=server.home))
        model = registry.load("m").model
        registry.publish("numbers", Model(model.machine, target=model.target))
        features = model.transform(rows).round(4).tolist()
        shuffled = [dict(random.Random(i).sample(list(row.items()), len(row))) for i, row in enumerate(rows)]
        for count, sent, how in ((1, rows, ""), (1000, rows, ""), (1000, shuffled, ", keys shuffled")):
            batch = [[given[i % len(given)] for i in range(count)] for given in (sent, features)]
            named, listed = _median_seconds(server, dict(zip(("m", "numbers"), batch, strict=True)))
            title = f"{path.name}: {count} x {len(rows[0])} values as records{how}"
            print_row([title, named, "", f"{named / listed:.2f}x the time of lists of numbers"])


def _records(path: Path, columns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    lines = path.read_text().splitlines()
    kinds = {column["name"]: float if column["type"] == "number" else str for column in columns}
    return [
        {name: None if row[name] == "NA" else kind(row[name]) for name, kind in kinds.items()}
        for row in csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ",")
    ]


def _median_seconds(server: Server, batches: dict[str, list[Any]]) -> list[float]:
    bodies = {name: json.dumps({"instances": rows}).encode() for name, rows in batches.items()}
    times: dict[str, list[float]] = {name: [] for name in bodies}
    for _ in range(200):
        for name, body in bodies.items():
            began = time.perf_counter()
            server.http.post(f"/v1/models/{name}:predict", content=body).raise_for_status()
            times[name].append(time.perf_counter() - began)
    return list(map(statistics.median, times.values()))


def commands(server: Server, data: Path) -> None:
    adult, penguins = data / "adult-train.csv", data / "penguins.csv"
    for arguments in (
        ("train", penguins, "--model", "penguins", "--target", "species"),
        ("predict", "penguins", penguins),
        ("train", adult, "--model", "adult", "--target", "-1"),
        ("predict", "adult", adult),
        ("predict", "adult", repeated(adult, server.log.parent, 20)),
        ("predict", "adult", repeated(adult, server.log.parent, 100)),
    ):
        command = [sys.executable, "-m", "service", *arguments, "--home", server.home]
        process = psutil.Popen(command, env=environment(), stdout=subprocess.DEVNULL)
        file = next(argument for argument in arguments if isinstance(argument, Path))
        title = f"svmserve {arguments[0]} {file.name} ({file.stat().st_size / MB:.3g} MB)"
        with measured(title, lambda process=process: [process]):
            assert process.wait() == 0


PARTS = {part.__name__: part for part in (guide, files, a9a, sector, upload, records, commands)}

if __name__ == "__main__":
    print_header(["what", "seconds", "peak MB", "result"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with closing(Server(folder / "home", folder / "log", access_log=False)) as server:
            server.train({"model": "first", "data": {"X": [[0], [1]], "y": [0, 1]}})
            for part in sys.argv[1:] or PARTS:
                PARTS[part](server, data_file("penguins.csv").parent)
