"""SIGKILL at random moments of upload, training and publication loses nothing and doubles nothing."""

import hashlib
import itertools
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psutil

from tests.harness import ENDED, eventually, slow_job

ROWS = np.random.default_rng(1).normal(size=(5, 8)).tolist()
PLANS = [
    ("job_upload", "everything"),
    ("training", "trainer"),
    ("publication", "worker"),
    ("dataset_upload", "api"),
    ("artifact_upload", "api"),
    ("publication", "everything"),
    ("training", "worker"),
    ("job_upload", "api"),
    ("training", "everything"),
    ("dataset_upload", "everything"),
    ("artifact_upload", "everything"),
]


class Trial:
    """A service that is killed again and again, and a ledger of what it has promised.

    Each kind of moment is a method, which says whether its kill met the work unfinished.
    """

    def __init__(self, start):
        self._start = start
        self._random = random.Random(0)
        self._numbers = itertools.count()
        self.server = start()
        self.body = json.dumps(slow_job("m", rows=1500, alias="production")).encode()
        self.jobs, self.datasets, self.uploads = [], {}, []
        self.kills = 0
        for _ in range(2):  # the first also waits for the worker to start
            self.jobs.append(self._submit())
            began = time.monotonic()
            self.server.finish(self.jobs[-1])
        self._training_seconds = time.monotonic() - began
        self.artifact = self.server.http.get("/v1/models/m/artifact").content
        self.answer = self.server.predict("m", ROWS, "decision_function")["decision_values"]

    def job_upload(self, victims):
        headers = {"Idempotency-Key": f"job-{next(self._numbers)}"}
        answer = self._post_and_kill("/v1/jobs", self.body, victims, headers)
        self.jobs.append(self._submit(headers))
        assert answer is None or answer["id"] == self.jobs[-1]
        return answer is None

    def dataset_upload(self, victims):
        table = f"a,b\n{next(self._numbers)},0\n".encode() + b"1.5,2\n" * 50_000
        if answer := self._post_and_kill("/v1/datasets", table, victims):
            self.datasets[answer["id"]] = hashlib.sha256(table).hexdigest()
        return answer is None

    def artifact_upload(self, victims):
        if answer := self._post_and_kill("/v1/models/uploaded/versions", self.artifact, victims):
            self.uploads.append(answer["version"])
        return answer is None

    def training(self, victims):
        self.jobs.append(self._submit())
        eventually(lambda: self.server.trainers() or self._has_ended())
        time.sleep(self._random.uniform(0, 0.6 * self._training_seconds))
        return self._kill_during_job(self._find(victims))

    def publication(self, victims):
        """From when the artifact is being written until after the queue has heard of it."""
        doomed = self._find(victims)
        staging = self.server.home / "models/.staging"
        earlier = set(staging.glob("*/*"))
        self.jobs.append(self._submit())
        checks = itertools.count(1)
        while not set(staging.glob("*/*")) - earlier and (next(checks) % 200 or not self._has_ended()):
            time.sleep(0.0005)
        time.sleep(self._random.uniform(0, 0.03))
        return self._kill_during_job(doomed)

    def check(self):
        job = self.server.finish(self.jobs[-1])
        assert (job["state"], job["version"]) == ("succeeded", len(self.jobs)), job
        get = self.server.http.get
        listed = get("/v1/jobs?limit=1000").json()["jobs"]
        assert {each["id"]: each["version"] for each in listed} == dict(zip(self.jobs, itertools.count(1)))
        models = {model["name"]: model for model in get("/v1/models").json()["models"]}
        assert models["m"]["versions"] == list(range(1, len(self.jobs) + 1))
        assert models["m"]["aliases"] == {"production": len(self.jobs)}
        assert set(self.uploads) <= set(models.get("uploaded", {}).get("versions", ()))
        for name, model in models.items():
            for version in model["versions"]:
                answer = self.server.predict(f"{name}/versions/{version}", ROWS, "decision_function")
                assert answer["decision_values"] == self.answer
        stored = {each["id"]: each["sha256"] for each in get("/v1/datasets").json()["datasets"]}
        assert self.datasets.items() <= stored.items()
        for folder in self.server.home.glob("datasets/[!.]*"):
            assert hashlib.sha256((folder / "data").read_bytes()).hexdigest() == stored[folder.name]

    def _submit(self, headers=None):
        response = self.server.http.post("/v1/jobs", content=self.body, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def _has_ended(self):
        return self.server.job(self.jobs[-1])["state"] in ENDED

    def _post_and_kill(self, path, body, victims, headers=None):
        """The answer, if one came. The kill falls while the body is sent, or while it is being stored."""
        doomed = self._find(victims)

        def pieces():
            for start in range(0, len(body), step := len(body) // 10):
                time.sleep(0.002)
                yield body[start : start + step]

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self.server.http.post, path, content=pieces(), headers=headers)
            time.sleep(self._random.uniform(0, 0.06))
            self._kill(doomed)
        self._revive(doomed)
        with suppress(httpx.TransportError):
            return sending.result().raise_for_status().json()
        return None

    def _kill_during_job(self, doomed):
        self._kill(doomed)
        logged = self.server.events("job finished")
        self._revive(doomed)
        return bool(doomed) and all(event["job"] != self.jobs[-1] for event in logged)

    def _find(self, victims):
        return {
            "everything": self.server.family,
            "api": self.server.serving_workers,
            "worker": self.server.training_workers,
            "trainer": self.server.trainers,
        }[victims]()

    def _kill(self, doomed):
        self.kills += bool(doomed)
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _revive(self, doomed):
        if self.server.popen.pid in [process.pid for process in doomed]:
            self.server.close()
            self.server = self._start()
        self.server.reconnect()


def test_nothing_is_lost_or_doubled(start, full):
    trial, plans, unfinished = Trial(start), itertools.cycle(PLANS), Counter()
    while trial.kills < (200 if full else 5):
        moment, victims = next(plans)
        unfinished[moment] += getattr(trial, moment)(victims)
        trial.check()
    print(
        f"\n{trial.kills} kills, {len(trial.jobs)} jobs. Kills that met unfinished work: {dict(unfinished)}"
    )
    assert not full or min(unfinished.values()) >= 10
