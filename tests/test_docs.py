"""The manual's examples run, and its links lead somewhere."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from service.cli import main
from service.registry import Registry
from tests.harness import ROOT, Server, blobs, environment, program
from tests.samples import Workshop, as_csv, as_svmlight, customers

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL_SETUP = f"""
set -euo pipefail
curl() {{ command curl --fail-with-body --silent --show-error --noproxy '*' "$@"; }}
svmserve() {{ [ "$1" = serve ] || '{sys.executable}' -P -m service "$@"; }}  # it is serving already
"""


def examples(page, language):
    """Each block's code, and the output that is shown right under it or else ""."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```(?:json)?\n(.*?)^```\n)?"
    return re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """The shell examples, but for those that run the tests or the benchmarks."""
    return [block for block in examples(page, "sh") if not re.search(r"\bmake |-m benchmarks", block[0])]


def pointed_at(server, code):
    code = re.sub(r"(http://)?localhost:8000|https://svm\.example\.com", server.url, code)
    assert "://" not in code.replace(server.url, "")
    return code


def outline(text):
    """The words of a text whose figures come from other data."""
    return re.sub(r"\d[\d.e-]*", "0", text).split()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def penguins():
    """Made-up birds, with the columns of the Palmer Penguins."""
    generator = np.random.default_rng(0)
    names = "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"
    for species, island, count, sizes in (
        ("Adelie", "Torgersen", 50, (39, 18, 190, 3700)),
        ("Chinstrap", "Dream", 30, (49, 18, 196, 3700)),
        ("Gentoo", "Biscoe", 40, (48, 15, 217, 5100)),
    ):
        for i in range(count):
            measured = dict(zip(names, (sizes * generator.normal(1, 0.04, 4)).round(1), strict=True))
            sex = "NA" if i == 3 else ("female", "male")[i % 2]
            yield {"species": species, "island": island, **measured, "sex": sex, "year": 2007 + i % 3}


def churners(rows, seed):
    records = customers(rows, seed)
    return as_csv([{"Churn": record.pop("churn")} | record for record in records])


def write_files():
    """The files that the manual takes its reader to have."""
    Path("penguins.csv").write_bytes(as_csv(list(penguins())))
    for seed, name in enumerate(["customers", "new-customers", "leads", "may", "june", "july"]):
        Path(f"{name}.csv").write_bytes(churners(400, seed))
    Path("churn.csv.gz").write_bytes(gzip.compress(churners(400, 0)))
    pd.read_csv("june.csv").to_parquet("june.parquet")
    joblib.dump(make_pipeline(StandardScaler(), SVC()).fit(*blobs()), "pipeline.joblib")
    Path("rows").write_bytes(as_svmlight(*blobs(labels=(-1, 1))))


def publish_churn(workshop, versions=1):
    job = {"target": "Churn", "params": {"probability": True}, "evaluate": False}
    model = workshop.train(churners(1500, 9), model="churn", **job)
    for _ in range(versions - 1):
        Registry(workshop.settings).publish("churn", model)


def publish_demo_and_churn(workshop):
    iris = load_iris()
    workshop.train(model="demo", data={"X": iris.data, "y": iris.target_names[iris.target]}, evaluate=False)
    publish_churn(workshop, versions=4)


def publish_titanic(workshop):
    header = b"Survived,Pclass,Sex,Age,SibSp,Parch,Fare,Embarked\n"
    rows = b"0,3,male,22,1,0,7.5,S\n1,1,female,38,0,1,70.5,C\n"
    workshop.train(header + rows, model="titanic", target="Survived", evaluate=False)


def publish_heart(workshop):
    workshop.train(Path("rows").read_bytes(), model="heart", scale="minmax", evaluate=False)
    CliRunner().invoke(main, "export heart heart.model", catch_exceptions=False)
    Path("heart.model.range").rename("heart.range")


MODELS_OF_PAGE = {
    "api.md": publish_demo_and_churn,
    "compaction.md": lambda workshop: publish_churn(workshop, versions=2),
    "data.md": publish_churn,
    "explain.md": publish_titanic,
    "interchange.md": publish_heart,
    "protocols.md": publish_churn,
}


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with closing(Server(folder, folder / "log", workers=1)) as server:
        yield server


@pytest.fixture
def service(serving, monkeypatch):
    """A service with no models, whose home is the current folder."""
    monkeypatch.chdir(serving.home)
    shutil.rmtree("models", ignore_errors=True)
    write_files()
    return serving


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(code for code, _ in examples(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_shell_examples_run_and_print_what_is_shown(page, service):
    if publish := MODELS_OF_PAGE.get(page.name):
        publish(Workshop(service.home))
    for code, shown in commands(page):
        for name in re.findall(r"\b(?:curl|jq|svm-scale)\b", code):
            program(name)
        script = SHELL_SETUP + pointed_at(service, code)
        done = subprocess.run(["bash", "-c", script], env=environment(), capture_output=True, text=True)
        assert done.returncode == 0, code + done.stdout + done.stderr
        if shown.startswith("{"):
            assert json.loads(done.stdout) == json.loads(shown)
        elif shown:
            assert outline(done.stdout) == outline(shown)
        for job in service.http.get("/v1/jobs?limit=1").json()["jobs"]:
            ended = service.finish(job["id"])
            assert ended["state"] == "succeeded", ended


def test_the_clients_example_promotes_and_predicts(service):
    ((code, _),) = examples(ROOT / "docs/client.md", "py")
    exec(pointed_at(service, code), made := {})
    assert service.http.get("/v1/models/churn").json()["aliases"] == {"production": 1}
    assert np.mean(made["labels"] == pd.read_csv("june.csv")["Churn"]) > 0.8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
