import signal

import httpx
import numpy as np
import pytest
from scipy import sparse

from service.monitoring.drift import Drift
from service.monitoring.metrics import OTHER, Labels, RequestMetrics
from service.registry import Served
from service.shared_memory import Seats
from svmcore.features.transform import Features
from svmcore.model import Model
from tests.harness import eventually, is_alive, quick_job, small_model


def test_counts_are_right_across_workers_and_their_restarts(start, registry):
    registry.publish("m", small_model())
    server = start(no_trainer=True)

    def send(count):
        with httpx.Client(base_url=server.url, headers={"Connection": "close"}, trust_env=False) as fresh:
            for _ in range(count):
                assert fresh.post("/v1/models/m:predict", json={"instances": [[0, 0]] * 3}).is_success
            assert fresh.post("/v1/models/m:predict", json={"instances": [[0]]}).status_code == 400

    send(40)
    for end_workers in (
        lambda old: [w.kill() for w in old],
        lambda _: server.popen.send_signal(signal.SIGHUP),
    ):
        end_workers(old := server.serving_workers())
        eventually(lambda old=old: not any(map(is_alive, old)))
        send(30)
    where = {"model": "m", "version": "1"}
    assert server.metric("svmserve_requests_total", status="200", **where) == 100
    assert server.metric("svmserve_rows_total", **where) == 300
    assert server.metric("svmserve_errors_total", code="invalid_input", **where) == 3
    assert server.metric("svmserve_request_seconds_bucket", le="+Inf", **where) == 103

    server.submit(quick_job("waiting"))
    assert server.metric("svmserve_queue_depth") == 1


def test_each_finished_job_is_timed_once(server):
    before = server.metric("svmserve_job_seconds_count", state="succeeded")
    server.train(quick_job("timed"))
    for _ in range(2):
        assert server.metric("svmserve_job_seconds_count", state="succeeded") == before + 1
    assert server.metric("svmserve_job_seconds_sum") > 0


def test_callers_cannot_make_up_labels(client):
    for number in range(20):
        client.post(f"/v1/models/invented{number}:predict", json={"instances": [[0]]})
        client.open(f"/invented{number}", method=f"INVENTED{number}")
    assert "invented" not in client.get("/metrics").text.lower()


def test_labels_are_bounded_and_nothing_goes_uncounted():
    metrics = RequestMetrics(Seats(1))
    for number in range(5000):
        metrics.count(Labels("predict", f"model-{number}", 1, 200, ""), 1, 0.01)
    samples = next(metrics.collect()).samples
    assert len(samples) < 1000
    assert sum(sample.value for sample in samples) == 5000
    assert samples[-1].labels["model"] == OTHER


def test_the_log_has_the_request_id_and_no_row_or_key(start, registry):
    registry.publish("m", small_model())
    server = start(no_trainer=True, admin_keys="the-right-key", key="the-right-key")
    url = "/v1/models/m:predict?key=the-right-key"
    given = server.http.post(url, json={"instances": [[73129.5, 0]]}, headers={"X-Request-Id": "mine-1"})
    made = server.http.post(url, json={"instances": [["Zanzibar", 0]]}, headers={"X-Request-Id": "not valid"})
    server.http.get("/v1/models", headers={"Authorization": "Bearer the-wrong-key"})
    with server.connect() as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nAuthorization Bearer the-right-key\r\n\r\n")
        assert b"invalid_http" in connection.recv(999)
    first, second, third = server.events("request")
    assert first["request_id"] == given.headers["X-Request-Id"] == "mine-1"
    assert second["request_id"] == made.headers["X-Request-Id"] != "not valid"
    assert (first["model"], first["version"], first["rows"], third["status"]) == ("m", 1, 1, 401)
    assert not any(secret in server.log.read_text() for secret in ("73129", "Zanzibar", "-key"))


def test_drift_counts_values_outside_the_range_and_unseen_categories(server):
    table = "size,colour,label\n" + "".join(f"{i % 10},{'ab'[i % 3 > 0]}x,{i % 10 > 4}\n" for i in range(60))
    dataset = server.http.post("/v1/datasets", content=table).json()["id"]
    server.train({"model": "drifting", "dataset": dataset, "target": "label"})
    rows = [[1, "ax"], [9, "new"], [0, "new"], [-0.5, "bx"], [None, None]]
    predictions = server.predict("drifting", rows)["predictions"]
    report = server.http.get("/v1/models/drifting/drift").json()
    assert report["rows"] == 5
    assert report["features"] == [{"name": "size", "outside": 0.2}, {"name": "colour", "outside": 0.4}]
    assert {each["class"]: each["share"] for each in report["predictions"]} == {
        label: predictions.count(label) / 5 for label in (False, True)
    }
    assert server.metric("svmserve_drift_worst_share", model="drifting") == 0.4


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_under_load_drift_is_sampled_and_still_right(form):
    model = Model(small_model().machine, features=Features(np.array([1.0, 0.0]), np.array([2.0, 1.0])))
    served, drift = Served("m", 1, model, 0), Drift(Seats(1))
    values = form([[0.0, 0.0], [1.5, 3.0], [0.0, 1.0], [9.0, 0.5]])
    for _ in range(20_000):
        drift.observe(served, values, None)
    report = drift.report(served)
    assert report["sampled_rows"] < 40_000
    assert report["rows"] + served.unsampled_rows == 80_000
    assert [feature["outside"] for feature in report["features"]] == pytest.approx([0.75, 0.25])
