"""Makes this release's fixture: a small home, and what it answers. Run it once, at each release:

    python -m tests.homes.make

Every later release must open it and answer the same, so a fixture that was released is never changed.
"""

import io
import json
import shutil
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn import compose, pipeline, preprocessing, svm

import svmcore
from service.cli import main
from tests.harness import Server, blobs, eventually, quick_job, slow_job

X, LABELS = blobs(rows=30, width=3, labels=("é", "01", "c"))
X = X.round(3)
ROWS = (X[:4] + 1.5).tolist()
TWO = (LABELS == "c").tolist()
AMOUNTS = np.sin(X[:, 0]).round(3).tolist()
SPARSE = [{"indices": [i % 7, 40 + i % 3, 5000 + i], "values": [1, 2.5, 1]} for i in range(30)]
# Random labels make enough support vectors for the float32 forms.
MANY, NOISE = blobs(rows=200)[0].round(2).tolist(), np.random.default_rng(0).integers(2, size=200).tolist()
ONE_HOT = [{"indices": [i % 11, 11 + i % 21], "values": [1, 1]} for i in range(200)]
LIBSVM = """svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.1\nlabel 7 -1
nr_sv 1 1\nSV\n1 1:1 3:2\n-1 2:4\n"""
TABLE = "id,size,colour,day,kind\n" + "".join(
    f"r{i},{'' if i == 7 else i % 10},{('red', 'tan', 'blue')[i % 3]},2024-03-{i % 28 + 1:02},{i % 10 > 4}\n"
    for i in range(40)
)
RECORDS = [
    {"size": 2, "colour": "red", "day": "2024-03-09"},
    {"size": None, "colour": "mauve", "day": "2025-01-01"},
]


def job(y, rows=None, **fields):
    return {"data": {"X": rows or X.tolist(), "y": y}} | fields


def train_every_kind(server):
    """The rows to ask each model about, by its name."""
    dataset = server.http.post("/v1/datasets", content=TABLE).json()["id"]
    labels = LABELS.tolist()
    jobs = {
        "binary": (job(TWO, params={"probability": True}), ROWS),
        "multiclass": (job(labels, params={"probability": True}, scale="minmax"), ROWS),
        "linear": (job(labels, params={"kernel": "linear", "break_ties": True}), ROWS),
        "nu-poly": (job(labels, estimator="NuSVC", params={"kernel": "poly", "nu": 0.2, "coef0": 1}), ROWS),
        "sigmoid": (job(TWO, params={"kernel": "sigmoid", "precision": "float64"}), ROWS),
        "svr": (job(AMOUNTS, tune={"C": [1, 10], "gamma": [0.5], "cv": 2}), ROWS),
        "nu-svr": (job(AMOUNTS, estimator="NuSVR"), ROWS),
        "flat": (job(AMOUNTS, params={"epsilon": 100}), ROWS),
        "one-class": (job(None, estimator="OneClassSVM", params={"nu": 0.2}), ROWS),
        "float32": (job(NOISE, MANY), MANY[:4]),
        "mostly-zero": (job(NOISE, ONE_HOT), ONE_HOT[:4]),
        "sparse": (job(labels, SPARSE), SPARSE[:3]),
        "precomputed": (
            job(TWO, (X @ X.T).tolist(), params={"kernel": "precomputed"}),
            (ROWS @ X.T).tolist(),
        ),
        "table": ({"dataset": dataset, "target": "kind", "ignore": ["id"]}, RECORDS),
    }
    for name, (body, _) in jobs.items():
        server.train({"model": name} | body)
    server.train({"model": "float32", "compact": {"size": 12}, "data": {"X": MANY}})
    return {name: rows for name, (_, rows) in jobs.items()} | {"float32/versions/2": MANY[:4]}


def import_every_kind(home, scratch):
    table = pd.read_csv(io.StringIO(TABLE)).dropna()
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), ["size"]), (preprocessing.OneHotEncoder(), ["colour"])
    )
    fitted = pipeline.make_pipeline(columns, svm.SVC()).fit(table[["size", "colour"]], table["kind"])
    joblib.dump(fitted, scratch / "pipeline")
    svmcore.save(svmcore.SVC().fit(pd.DataFrame(X, columns=list("abc")), LABELS), scratch / "saved")
    (scratch / "libsvm").write_text(LIBSVM)
    rows = {"pipeline": [{"size": 2, "colour": "tan"}], "saved": ROWS, "libsvm": ROWS}
    for name in rows:
        result = CliRunner().invoke(main, f"import {scratch / name} --model {name} --home {home}")
        assert result.exit_code == 0, result.output
    return rows


def release(server):
    """A model with a deleted version, a candidate, a canary and a history."""
    for seed in range(3):
        server.train(quick_job("released", seed, alias="production"))
    server.train(quick_job("released", alias="production", gate={"min_score": 2}))
    model = "/v1/models/released"
    server.http.delete(f"{model}/versions/1").raise_for_status()
    server.http.post(f"{model}/aliases/production:rollback").raise_for_status()
    canary = {"version": 2, "canary": {"version": 3, "weight": 0.1}}
    server.http.put(f"{model}/aliases/trial", json=canary).raise_for_status()


def record(server, rows):
    requests = [("GET", f"/v1/{path}", None) for path in ("models", "datasets", "jobs")]
    requests += [("GET", f"/v1/models/released/aliases/{alias}", None) for alias in ("production", "trial")]
    for name, instances in rows.items():
        requests += [("GET", f"/v1/models/{name}{end}", None) for end in ("", "/schema")]
        methods = ("predict", "decision_function", "predict_proba")
        requests += [("POST", f"/v1/models/{name}:{method}", {"instances": instances}) for method in methods]
    return [
        {"method": method, "path": path, "body": body, "answer": response.json()}
        for method, path, body in requests
        if (response := server.http.request(method, path, json=body)).is_success
    ]


def make(target, scratch):
    home = scratch / "home"
    with closing(Server(home, scratch / "first.log")) as server:
        rows = train_every_kind(server) | import_every_kind(home, scratch) | {"released": [[2, 2], [0, 1]]}
        release(server)
        assert (
            server.finish(server.submit(slow_job("failed", 300, params={"max_iter": 1})))["state"] == "failed"
        )
        eventually(lambda: not any(home.glob("jobs/[0-9a-f]*")))
        server.stop()
    with closing(Server(home, scratch / "second.log", "--no-trainer")) as server:
        server.http.post(f"/v1/jobs/{server.submit(quick_job('cancelled'))}:cancel").raise_for_status()
        dataset = server.http.get("/v1/datasets").json()["datasets"][0]["id"]
        server.submit({"model": "table", "dataset": dataset, "like": "table"})
        server.submit(quick_job("released", alias="production"), headers={"Idempotency-Key": "kept"})
        answers = record(server, rows)
        server.stop()
    shutil.copytree(home, target / "home", ignore=shutil.ignore_patterns(".*"))
    lines = ",\n".join(json.dumps(answer, ensure_ascii=False) for answer in answers)
    (target / "answers.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(__file__).parent / version("svmserve"), Path(scratch))
