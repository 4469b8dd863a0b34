import json
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest

from tests.harness import environment, eventually, is_alive, program, quick_job, slow_job, small_model

BODY = b'{"instances": [[0, 0]]}'
HEAD = b"POST /v1/models/m:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
REQUEST = HEAD % len(BODY) + BODY


@pytest.fixture
def serve(start, registry):
    registry.publish("m", small_model())
    return lambda **settings: start(**{"no_trainer": True} | settings)


def test_a_new_version_is_served_by_every_worker_at_once(server):
    with ExitStack() as stack:
        clients = [stack.enter_context(httpx.Client(base_url=server.url, trust_env=False)) for _ in range(6)]
        for version in (1, 2):
            assert server.train(quick_job("fresh", seed=version))["version"] == version
            answers = [client.post("/v1/models/fresh:predict", content=BODY).json() for client in clients]
            assert answers == [{"predictions": ["no"], "model": "fresh", "version": version}] * 6


def test_serving_workers_do_not_load_scikit_learn(server):
    server.train(quick_job("lean"))
    server.predict("lean", [[0, 0]])
    assert len(workers := server.serving_workers()) == 2
    assert not [each.path for worker in workers for each in worker.memory_maps() if "sklearn" in each.path]


def test_stalled_clients_block_nobody_even_past_the_connection_limit(serve):
    server = serve(workers=1, max_connections=50, max_concurrent=1)
    with ExitStack() as stalled:
        for sent in (b"", REQUEST[:20], REQUEST[:-5], HEAD % 60_000_000 + b"[") * 30:
            stalled.enter_context(server.connect()).sendall(sent)
        assert server.http.post("/v1/models/m:predict", content=BODY, timeout=10).status_code == 200


def test_a_silent_or_dribbling_client_is_dropped_but_a_slow_upload_is_not(serve):
    server = serve(client_timeout_seconds=1)
    with server.connect() as silent, server.connect() as dribbling, server.connect() as slow:
        silent.sendall(REQUEST[:-5])
        slow.sendall(REQUEST[:-10])
        for position in range(10):
            slow.sendall(REQUEST[position - 10 :][:1])
            if position < 4:
                dribbling.sendall(REQUEST[position:][:1])
            time.sleep(0.2)
        assert slow.recv(999).startswith(b"HTTP/1.1 200")
        assert silent.recv(999) == dribbling.recv(999) == b""


def test_a_body_past_the_limit_is_refused_before_it_is_read(serve):
    server = serve(max_body_mb=1, max_upload_mb=1)
    with server.connect() as connection:
        connection.sendall(HEAD % 10**12)
        assert connection.recv(999).startswith(b"HTTP/1.1 413")
    for route in ("m:predict", "m/versions"):
        for content in (b" " * 30_000_000, (b" " * 100_000 for _ in range(30))):
            refused = server.http.post(f"/v1/models/{route}", content=content)
            assert (refused.status_code, refused.json()["code"]) == (413, "body_too_large")
    assert server.http.post("/v1/models/m:predict", content=iter([BODY, b" " * 999_000])).status_code == 200


def test_bodies_in_memory_are_bounded_and_given_back(serve):
    server = serve(workers=1, max_body_mb=2, max_job_body_mb=2, max_buffered_mb=2)

    def send():
        return server.http.post("/v1/models/m:predict", content=BODY + b" " * 1_000_000)

    with server.connect() as hoarder:
        hoarder.sendall(HEAD % 2_000_000 + b" " * 1_900_000)
        time.sleep(0.5)
        assert (send().status_code, send().headers["Retry-After"]) == (429, "1")
    eventually(lambda: send().status_code == 200, seconds=10)


def test_pipelined_requests_and_expect_continue_are_answered(serve):
    with serve().connect() as connection, connection.makefile("rb") as answers:
        connection.sendall((HEAD % len(BODY)).replace(b"Host", b"Expect: 100-continue\r\nHost"))
        assert answers.readline() == b"HTTP/1.1 100 Continue\r\n"
        connection.sendall(
            BODY + REQUEST.replace(b"m:", b"x:") + REQUEST.replace(b"Host", b"Connection: close\r\nHost")
        )
        assert [line[9:12] for line in answers if line.startswith(b"HTTP/")] == [b"200", b"404", b"200"]


def test_sigterm_drains_requests_and_leaves_no_process(serve):
    server = serve(no_trainer=False)
    job = server.submit(slow_job("slow"))
    eventually(lambda: server.job(job)["progress"] > 0)
    family = server.family()
    with server.connect() as idle, server.connect() as busy, busy.makefile("rb") as answer:
        busy.sendall(REQUEST[:-5])
        server.popen.terminate()
        assert idle.recv(999) == b""
        busy.sendall(REQUEST[-5:])
        head, _, body = answer.read().partition(b"\r\n\r\n")
    assert b"Connection: close" in head
    assert json.loads(body)["predictions"] == ["no"]
    assert server.popen.wait(20) == 0
    eventually(lambda: not any(map(is_alive, family)), seconds=10)
    assert '"level":"error"' not in server.log.read_text()


def test_nothing_outlives_a_killed_master(serve):
    server = serve(no_trainer=False)
    job = server.submit(slow_job("slow"))
    eventually(lambda: server.job(job)["progress"] > 0)
    family = server.family()
    server.popen.kill()
    eventually(lambda: not any(map(is_alive, family)), seconds=15)


def test_a_first_start_keeps_a_key_and_prints_a_request_that_works(start, home, tmp_path):
    program("curl")
    (tmp_path / "service.py").write_text("raise SystemExit('the user has a module named like ours')")
    server = start("serve", "--demo", "--create-key")
    command = eventually(lambda: [line for line in server.log.read_text().split("\n") if line[:4] == "curl"])[
        0
    ]
    printed = subprocess.run(f"{command} --noproxy '*'", shell=True, capture_output=True, check=True).stdout
    assert json.loads(printed) == {"predictions": ["versicolor"], "model": "demo", "version": 1}
    key = (home / "admin.key").read_text().strip()
    assert key not in server.log.read_text()
    assert (home / "admin.key").stat().st_mode & 0o077 == 0
    assert server.http.get("/v1/models").status_code == 401
    server.await_event("training worker ready")
    assert server.stop() == 0

    again = start("serve", "--demo", "--create-key", "--no-trainer", key=key)
    assert again.http.get("/v1/models/demo").json()["versions"] == [1]


def test_a_start_that_cannot_work_says_why(server, home):
    for arguments, settings, cause in (
        (f"--port {server.port}", {}, "Address already in use"),
        ("--port 0", {"max_body_mb": "lots"}, "max_body_mb"),
        ("--port 0", {"database_url": "mysql://user:hunter2@localhost/db"}, "SVMSERVE_DATABASE_URL"),
    ):
        command = [sys.executable, "-m", "service", "serve", "--home", home, *shlex.split(arguments)]
        done = subprocess.run(
            command, env=environment(**settings), capture_output=True, text=True, timeout=60
        )
        assert done.returncode
        assert cause in done.stderr
        assert "Traceback" not in done.stderr
        assert "hunter2" not in done.stderr
