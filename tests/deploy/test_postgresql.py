"""Two APIs and two workers on one home, with the queue in a real PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import eventually, program, quick_job, slow_job


class PostgreSQL:
    """Reached through a socket in `folder`, as in docker-compose.yml."""

    def __init__(self, folder):
        self._folder = folder
        self._control = program("pg_ctl", *Path("/usr/lib/postgresql").glob("*/bin"))
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self.url = f"postgresql://svmserve@localhost/svmserve?host={folder}"
        self._run("init", "-o", "--username=svmserve --auth=trust --no-sync --encoding=UTF8")

    def start(self):
        self._run("start", "--log", "log", "-o", f"-c listen_addresses= -k {self._folder}")

    def stop(self):
        self._run("stop", "--mode=immediate")

    def _run(self, *arguments):
        command = [self._control, "--silent", "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True)


@pytest.fixture
def database():
    with tempfile.TemporaryDirectory() as folder:
        database = PostgreSQL(folder)
        database.start()
        yield database
        database.stop()


def test_two_apis_and_two_workers_share_jobs_and_survive_each_other(database, start, home):
    workers = [start("worker", database_url=database.url) for _ in range(2)]
    first, second = apis = [start(database_url=database.url, no_trainer=True, workers=1) for _ in range(2)]

    # One request, sent to both APIs at once, is one job, and both serve its model.
    with ThreadPoolExecutor(2) as pool:
        (job,) = set(pool.map(lambda api: api.submit(quick_job("m"), headers={"Idempotency-Key": "k"}), apis))
    assert first.finish(job) == second.job(job)
    assert [api.predict("m", [[0, 0]])["version"] for api in apis] == [1, 1]
    assert not list(home.rglob("*.sqlite"))

    # Each worker takes a job. One dies, and the other finishes that job once its own is cancelled.
    blocker = first.submit(slow_job("blocker"))
    eventually(lambda: first.job(blocker)["progress"] > 0)
    (doomed,) = [worker for worker in workers if not worker.trainers()]
    job = second.submit(slow_job("m", rows=3000, alias="production", force=True))
    eventually(doomed.trainers)
    doomed.kill()
    assert second.http.post(f"/v1/jobs/{blocker}:cancel").json()["state"] == "cancelled"
    (survivor,) = set(workers) - {doomed}
    eventually(lambda: job in [event["job"] for event in survivor.events("job started")])

    # While the database is away, predictions go on, and so does the job.
    database.stop()
    assert first.predict("m/versions/1", [[0, 0]])["predictions"] == ["no"]
    refused = second.http.post("/v1/jobs", json=quick_job("m"))
    assert (refused.status_code, refused.json()["code"]) == (503, "queue_unavailable")
    assert first.metric("svmserve_queue_up") == 0
    database.start()
    assert first.finish(job)["version"] == 2
    assert second.train(quick_job("m"))["version"] == 3
    assert [api.predict("m", [[0] * 8])["version"] for api in apis] == [2, 2]
    assert [job["state"] for job in first.http.get("/v1/jobs").json()["jobs"]].count("succeeded") == 3
