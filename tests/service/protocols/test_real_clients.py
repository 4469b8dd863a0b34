"""Triton's, KServe's and MLflow's own clients, against gunicorn."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from service.registry import Registry
from service.registry.index import Target
from service.settings import Settings
from tests.harness import ROOT, Server
from tests.service.protocols.models import FRAME, X, publish, sources

PYTHON = ROOT / "build" / "clients" / "bin" / "python"
KEY = "a-key"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    if not PYTHON.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs the clients")
    folder = tmp_path_factory.mktemp("clients")
    registry = Registry(Settings(home=folder / "home"))
    publish(registry)
    registry.set_alias("matrix", "production", Target(version=1))
    # MLflow's client has no way to send a key.
    settings = {
        "admin_keys": KEY,
        "public_predict": True,
        "default_model": "matrix",
        "read_only": True,
        "workers": 1,
    }

    def ask(client):
        rows = json.dumps(X.tolist()), json.dumps(FRAME.to_dict("list"))
        done = subprocess.run(
            [
                PYTHON,
                "-I",
                Path(__file__).with_name("real_clients.py"),
                client,
                f"127.0.0.1:{server.port}",
                KEY,
                *rows,
            ],
            env={"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "HOME": str(folder)},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout.splitlines()[-1])
        assert len(seen["matrix"]) >= 3 <= len(seen["table"])
        for outputs in seen["matrix"]:
            for method, output in outputs.items():
                np.testing.assert_allclose(output, getattr(sources()["matrix"], method)(X), strict=True)
        assert all(labels == sources()["table"].predict(FRAME).tolist() for labels in seen["table"])
        assert "the model takes" in seen["error"]
        return seen

    with closing(Server(folder / "home", folder / "log", **settings)) as server:
        yield ask


def test_tritonclient(ask):
    seen = ask("triton")
    assert (seen["healthy"], seen["unknown_is_ready"], seen["server"]) == ([True] * 3, False, "svmserve")
    assert seen["inputs"] == [{"name": "input-0", "datatype": "FP64", "shape": [-1, 4]}]
    assert seen["config"] == [{"name": "input-0", "data_type": "TYPE_FP64", "dims": [-1, 4]}]
    assert seen["index"] == [{"name": name, "version": "1", "state": "READY"} for name in ("matrix", "table")]


def test_kserve_on_both_protocols(ask):
    seen = ask("kserve")
    assert (seen["healthy"], seen["ids"]) == ([True] * 5, ["mine"] * 2)


def test_mlflow(ask):
    assert "invalid_input" in ask("mlflow")["error"]
