import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import svmcore
from service.client import Client, ServiceError, scoring
from service.registry import Registry
from service.settings import Settings
from tests.harness import blobs, free_port, small_model
from tests.service.protocols.models import FRAME, X, models, publish, sources
from tests.svmcore.interchange.problems import table


@pytest.fixture(scope="module")
def remote(server):
    publish(Registry(Settings(home=server.home)), "client-")
    with Client(server.url) as client:
        yield client


def test_a_frame_is_uploaded_trained_promoted_and_scored(remote, tmp_path):
    frame, y = table()
    frame = frame.assign(
        answer=y, day=pd.date_range("2024-01-01", periods=len(y), freq="7h").where(frame.zone > 1)
    )
    frame = frame.astype({"zone": "Int64", "plan": "category"})
    job = remote.train(
        "client-frame", frame[:150], "answer", test=pl.from_pandas(frame[150:]), params={"C": 3}
    )
    assert (job["state"], job["version"], job["report"]["evaluation"]["rows"]) == ("succeeded", 1, 50)
    assert remote.promote("client-frame", 1)["version"] == remote.alias("client-frame")["version"] == 1
    remote.download("client-frame/versions/production", tmp_path / "artifact")
    expected = svmcore.load(tmp_path / "artifact").decision_function(frame)
    for rows in (frame, pl.from_pandas(frame)):
        np.testing.assert_allclose(remote.decision_function("client-frame", rows), expected)


def test_arrays_are_trained_on_and_a_failed_job_is_raised(remote):
    rows, labels = blobs()
    remote.train("client-arrays", rows, labels, evaluate=False)
    assert remote.predict("client-arrays", rows).tolist() == labels.tolist()
    with pytest.raises(ServiceError, match="max_iter"):
        remote.train(
            "client-arrays",
            rows,
            np.roll(labels, 1)[::-1] == labels[np.argsort(rows[:, 1])],
            params={"max_iter": 1},
        )


def test_every_kind_of_rows_gets_the_model_s_answer(remote):
    for rows in (X, np.asfortranarray(X), X.astype(">f8"), X.tolist(), sparse.csc_array(X), pd.DataFrame(X)):
        np.testing.assert_allclose(
            remote.predict_proba("client-matrix", rows), sources()["matrix"].predict_proba(X)
        )
    for rows in (
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        FRAME.to_numpy(),
    ):
        assert remote.predict("client-table", rows).tolist() == sources()["table"].predict(FRAME).tolist()
    assert len(remote.explain("client-matrix", X.tolist(), top=1)["explanations"]) == len(X)
    with pytest.warns(UserWarning, match="never saw 'new'"):
        remote.predict("client-table", FRAME.assign(plan="new"))


def test_chunks_shrink_to_the_service_s_limit_and_stay_on_one_version(start, registry, monkeypatch):
    for labels in (("a", "b"), ("c", "d")):
        registry.publish("m", small_model(labels=labels))
    with Client(start(max_request_rows=7, workers=1, no_trainer=True, admin_keys="k").url, "k") as client:
        client.promote("m", 1)
        unpack = scoring.tensors.unpack
        monkeypatch.setattr(
            scoring.tensors, "unpack", lambda *part: client.promote("m", 2, force=True) and unpack(*part)
        )
        rows, labels = blobs(labels=("a", "b"))
        assert client.predict("m", rows).tolist() == labels.tolist()
        rows[30, 1] = np.nan
        with pytest.raises(ServiceError, match="from row 28: Row 2, column 1"):
            client.predict("m", rows)
        assert client.roll_back("m")["version"] == 1


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (lambda client: client.predict("absent", X), 404, "no model named 'absent'"),
        (lambda client: client.predict("client-matrix", X[:0]), 400, "no rows"),
        (lambda client: client.manifest("client-matrix?x"), 400, "cannot name a model"),
        (
            lambda client: client.promote("client-matrix", 1, expected_version=5),
            409,
            "you expected version 5",
        ),
        (lambda client: client.submit(model="m", tuen=True), 400, "did you mean 'tune'"),
        (lambda _: Client("localhost:8000"), 400, "must look like"),
        (lambda _: Client(f"http://127.0.0.1:{free_port()}", retries=0).models(), 503, "gave no answer"),
    ],
)
def test_a_refusal_is_raised_with_the_server_s_message(remote, call, status, message):
    with pytest.raises(ServiceError, match=message) as raised:
        call(remote)
    assert raised.value.status == status


@pytest.fixture
def flaky():
    """A server that meets its first request with `fault`: a status, a dropped connection or silence."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.seen.append(
                (self.headers["Idempotency-Key"], self.rfile.read(int(self.headers["Content-Length"])))
            )
            fault = server.fault if len(server.seen) == 1 else 200
            if fault in ("drop", "silence"):
                return time.sleep(0.4 * (fault == "silence"))
            with suppress(OSError):
                self.send_response(fault)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(json.dumps({"id": "it"}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        with Client(f"http://127.0.0.1:{server.server_port}", timeout=0.3) as server.client:
            yield server
        server.shutdown()


@pytest.mark.parametrize("fault", [429, 503, "drop", "silence"])
def test_only_what_is_safe_is_sent_again(flaky, fault, tmp_path):
    svmcore.save(models()["matrix"], file := tmp_path / "artifact")
    flaky.fault = fault
    for call in (lambda: flaky.client.submit(model="m"), lambda: flaky.client.upload(file)):
        call()
        assert len(flaky.seen) == 2
        assert flaky.seen.pop() == flaky.seen.pop()
    with suppress(ServiceError):
        flaky.client.publish("m", file)
    assert len(flaky.seen) == (2 if fault == 429 else 1)


def test_a_redirect_is_not_followed(flaky):
    flaky.fault = 307
    with pytest.raises(ServiceError, match="307"):
        flaky.client.submit(model="m")
