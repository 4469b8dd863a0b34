"""Starting each server on loopback. The peers are installed and fitted once, under build/serving."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workloads import Data
from service.registry import Registry
from service.settings import Settings
from svmcore.model import Model
from svmcore.threads import allowed_cores

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build" / "serving"
WORKERS = allowed_cores()

_REQUIREMENTS = {
    "flask": "flask gunicorn[fast] orjson onnxruntime skl2onnx scikit-learn==1.9.1 scikit-learn-intelex",
    "mlserver": "mlserver==1.7.1 mlserver-sklearn==1.7.1 scikit-learn==1.9.1 uvloop<0.22",
}


def program(environment: str, name: str) -> Path:
    folder = BUILD / environment
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, upgrade_deps=True)  # older pips cannot resolve MLServer
        subprocess.run([folder / "bin/pip", "install", "-q", *_REQUIREMENTS[environment].split()], check=True)
        (folder / "installed").touch()
    return folder / "bin" / name


def peer_models(workload: str, data: Data, params: dict[str, Any]) -> Path:
    folder = BUILD / "models" / workload
    if not (folder / "model.joblib").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "X.npy", data.X_train)
        np.save(folder / "y.npy", data.y_train.astype(np.int64))
        (folder / "params.json").write_text(json.dumps(params))
        subprocess.run([program("flask", "python"), HERE / "flask_peers.py", folder], check=True)
    return folder


@contextmanager
def ours(model: Model) -> Iterator[int]:
    """With its defaults: the access log, metrics and drift are all on."""
    with tempfile.TemporaryDirectory() as home:
        Registry(Settings(home=Path(home))).publish("m", model)
        port = _free_port()
        with _running([sys.executable, "-m", "service", "serve", "--home", home, "--port", port], port):
            yield port


@contextmanager
def flask_peer(factory: str, models: Path) -> Iterator[int]:
    port = _free_port()
    options = f"--bind 127.0.0.1:{port} --workers {WORKERS} --threads 2 --no-control-socket".split()
    application = f"flask_peers:{factory}({str(models)!r})"
    with _running([program("flask", "gunicorn"), *options, "--pythonpath", HERE, application], port):
        yield port


@contextmanager
def mlserver(models: Path) -> Iterator[int]:
    """Its pool of workers is no faster than none."""
    port = _free_port()
    ports = {"http_port": port, "grpc_port": _free_port(), "metrics_port": _free_port()}
    settings = {
        "host": "127.0.0.1",
        "parallel_workers": 0,
        "debug": False,
        "metrics_dir": str(models / "metrics"),
    }
    (models / "settings.json").write_text(json.dumps(settings | ports))
    runtime = {"implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "./model.joblib"}}
    (models / "model-settings.json").write_text(json.dumps({"name": "m"} | runtime))
    with _running([program("mlserver", "mlserver"), "start", models], port, cwd=models):
        yield port


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command: list[Any], port: int, cwd: Path | None = None) -> Iterator[None]:
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / "log").open("wb") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=cwd, process_group=0)
    try:
        while not _is_listening(port):
            if process.poll() is not None:
                raise SystemExit(f"{command[0]} did not start: see {BUILD / 'log'}")
            time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
