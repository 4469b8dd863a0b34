import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from tests.harness import eventually, is_alive, quick_job, slow_job

SECONDS_OF_WORK = 4_000  # rows


def running(server, body):
    job = server.submit(body)
    eventually(lambda: server.job(job)["progress"] > 0)
    return job


def test_a_job_reports_publishes_and_leaves_no_rows_behind(server):
    accepted = server.http.post("/v1/jobs", json=quick_job("plain", alias="production"))
    assert accepted.status_code == 202
    assert accepted.headers["Location"] == f"/v1/jobs/{accepted.json()['id']}"
    job = server.finish(accepted.json()["id"])
    expected = {"state": "succeeded", "progress": 1, "version": 1, "scale": "standard", "error": None}
    assert job.items() >= expected.items()
    assert server.http.get("/v1/jobs?limit=1").json() == {"jobs": [job]}
    manifest = server.http.get("/v1/models/plain").json()
    assert (manifest["job"], manifest["report"]) == (job["id"], job["report"])
    assert manifest["aliases"] == {"production": 1}
    assert server.http.post(f"/v1/jobs/{job['id']}:cancel").json()["code"] == "job_finished"
    eventually(lambda: not (server.home / "jobs" / job["id"]).exists())


def test_an_idempotency_key_makes_one_job_of_simultaneous_and_late_repeats(server):
    def post(body):
        return server.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        (job,) = {response.json()["id"] for response in pool.map(post, [quick_job("once")] * 6)}
    server.finish(job)
    assert post(quick_job("once")).json().items() >= {"id": job, "state": "succeeded"}.items()
    assert post(quick_job("once", seed=1)).json()["code"] == "idempotency_key_reused"
    assert server.http.get("/v1/models/once").json()["versions"] == [1]


def test_cancelling_ends_the_work_and_publishes_nothing(server):
    first, second = running(server, slow_job("cancelled")), server.submit(quick_job("cancelled"))
    (trainer,) = server.trainers()
    for job in (second, first, first):
        assert server.http.post(f"/v1/jobs/{job}:cancel").json()["state"] == "cancelled"
    eventually(lambda: not is_alive(trainer), seconds=5)
    assert server.train(quick_job("cancelled"))["version"] == 1
    assert server.job(first)["state"] == "cancelled"


def test_a_version_that_fails_its_gate_is_a_candidate(server):
    server.train(quick_job("gated", alias="production", gate={"min_score": 0.9}))
    noise = slow_job(
        "gated", rows=200, alias="production", gate={"min_score": 0.9}, evaluate=True, force=True
    )
    job = server.train(noise)
    assert (job["version"], job["candidate"]) == (2, True)
    assert "0.9" in job["reason"]
    assert server.predict("gated", [[0, 0]])["version"] == 1


def test_a_job_that_was_waiting_does_not_undo_a_rollback(server):
    for _ in range(2):
        server.train(quick_job("rolled", alias="production"))
    blocker = server.submit(slow_job("blocker"))
    job = server.submit(quick_job("rolled", alias="production"))
    server.http.post("/v1/models/rolled/aliases/production:rollback")
    server.http.post(f"/v1/jobs/{blocker}:cancel")
    assert "moved back" in server.finish(job)["reason"]
    assert server.predict("rolled", [[0, 0]])["version"] == 1


def test_jobs_of_the_same_second_are_listed_and_run_in_order(server):
    jobs = [server.submit(quick_job("ordered")) for _ in range(5)]
    pages = [server.http.get(f"/v1/jobs?limit=1&offset={offset}").json()["jobs"] for offset in range(5)]
    assert [job["id"] for (job,) in reversed(pages)] == jobs
    finished = list(map(server.finish, jobs))
    assert [job["version"] for job in finished] == [1, 2, 3, 4, 5]
    assert all(job["created"] < job["started"] < job["finished"] for job in finished)


def test_the_queue_is_bounded(open_client):
    client = open_client(max_queued_jobs=2)
    first, _, refused = (client.post("/v1/jobs", json=quick_job("m")) for _ in range(3))
    assert (refused.status_code, refused.json["code"]) == (429, "queue_full")
    assert refused.headers["Retry-After"] == "10"
    client.post(f"/v1/jobs/{first.json['id']}:cancel")
    assert client.post("/v1/jobs", json=quick_job("m")).status_code == 202


@pytest.mark.parametrize("path", ["nonsense", "0" * 32, "%00", "%27"])
def test_an_unknown_job_is_not_found(client, path):
    assert client.get(f"/v1/jobs/{path}").json["code"] == "job_not_found"
    assert client.post(f"/v1/jobs/{path}:cancel").json["code"] == "job_not_found"


def test_a_job_past_its_time_or_memory_fails_with_that_reason(start):
    server = start(no_trainer=True)
    for limit, code in (({"job_seconds": 0.5}, "timed_out"), ({"job_memory_mb": 50}, "out_of_memory")):
        worker = start("worker", **limit)
        job = server.finish(server.submit(slow_job("m")))
        assert (job["state"], job["code"], job["version"]) == ("failed", code, None)
        assert len(worker.events("job started")) == 1
        assert worker.trainers() == []
        assert worker.stop() == 0


def test_a_job_that_is_always_killed_is_not_retried_for_ever(start):
    server = start(job_attempts=2)
    for victim in (server.trainers, server.training_workers):
        job = server.submit(slow_job("m"))
        for _ in range(2):
            eventually(lambda job=job: server.job(job)["state"] == "running" and server.trainers())
            time.sleep(0.3)
            (trainer,) = eventually(server.trainers)
            victim()[0].kill()
            eventually(lambda trainer=trainer: not is_alive(trainer))
        assert server.finish(job)["code"] == "killed"


def test_a_hung_workers_job_is_taken_over_and_published_once(start):
    server, hung = start(no_trainer=True), start("worker", lease_seconds=2)
    job = running(server, slow_job("m", rows=SECONDS_OF_WORK))
    with locked_queue(server):
        hung.popen.send_signal(signal.SIGSTOP)
    start("worker", lease_seconds=2)
    assert server.finish(job)["version"] == 1
    hung.popen.send_signal(signal.SIGCONT)
    eventually(lambda: not hung.trainers())
    assert server.job(job)["state"] == "succeeded"
    assert server.http.get("/v1/models/m").json()["versions"] == [1]


@contextmanager
def locked_queue(server):
    """A process that is stopped inside a SQLite transaction would stop all the others."""
    with closing(sqlite3.connect(server.home / "jobs/queue.sqlite", timeout=30)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield
        time.sleep(0.2)


@pytest.fixture
def small_disk(home):
    home.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", home], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root on Linux")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


def test_a_full_disk_is_a_clear_error_and_leaves_nothing_half_written(small_disk, start):
    server = start()
    server.train(quick_job("m"))
    stored = server.http.get("/v1/models/m/artifact").content
    filler = small_disk / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(9_000_000))
    for response in (
        server.http.post("/v1/jobs", json=quick_job("m")),
        server.http.post("/v1/models/m/versions", content=stored),
        server.http.post("/v1/datasets", content="a,b\n" + "1,2\n" * 9),
        server.http.put("/v1/models/m/aliases/production", json={"version": 1}),
    ):
        assert (response.status_code, response.json()["code"]) == (507, "disk_full")
    assert server.predict("m", [[0, 0]])["version"] == 1

    filler.write_bytes(bytes(filler.stat().st_size - 1_500_000))  # room for a job's rows, not for its model
    job = server.finish(server.submit(slow_job("m", rows=10_000, params={"C": 1})))
    assert (job["state"], job["code"]) == ("failed", "disk_full")
    filler.unlink()
    assert server.train(quick_job("m"))["version"] == 2
    assert len(list(small_disk.rglob("*safetensors*"))) == 2
    assert server.http.get("/v1/datasets").json() == {"datasets": []}
