"""Installed outside the checkout, with only its declared dependencies, the project trains and serves."""

import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from tests.harness import ROOT, Server, program, quick_job


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run(program("git"), "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--wheel-dir",
        folder,
        clone,
    )
    return next(folder.iterdir())


def test_the_wheel_holds_every_file_of_the_packages(clone, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == set(run("git", "-C", clone, "ls-files", "service", "svmcore").splitlines())


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installation_trains_and_serves(source, clone, wheel, tmp_path, full):
    if not full:
        pytest.skip("it downloads and compiles for minutes: run `make proof`")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", wheel if source == "wheel" else f"git+{clone.as_uri()}")
    command = ["env", "-u", "PYTHONPATH", tmp_path / "venv/bin/svmserve"]
    with closing(Server(tmp_path / "home", tmp_path / "log", "--demo", command=command)) as server:
        assert server.predict("demo", [[5.1, 3.5, 1.4, 0.2]])["predictions"] == ["setosa"]
        server.train(quick_job("inline", tune=True))
        table = "size,colour,label\n" + "1,red,a\n5,blue,b\n" * 20
        dataset = server.http.post("/v1/datasets", content=table).json()["id"]
        server.train({"model": "table", "dataset": dataset, "target": "label"})
        assert server.predict("table", [{"size": 5, "colour": "blue"}])["predictions"] == ["b"]
        for page in ("/ui/", "/docs", "/openapi.json", "/metrics"):
            assert server.http.get(page, follow_redirects=True).status_code == 200
