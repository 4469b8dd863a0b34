"""The homes that releases have made still open, and answer the same."""

import json
import shutil
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


def assert_kept(recorded, answer, where):
    """A later release may add fields, and another processor rounds differently."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"message"}:
            assert_kept(recorded[key], answer[key], f"{where} {key}")
    elif isinstance(recorded, list):
        for position, pair in enumerate(zip(recorded, answer, strict=True)):
            assert_kept(*pair, f"{where} {position}")
    else:
        assert type(answer) is type(recorded), where
        assert answer == (pytest.approx(recorded, 1e-3, 1e-3) if type(recorded) is float else recorded), where


@pytest.mark.parametrize("release", RELEASES or [None], ids=lambda path: path and path.name)
def test_a_releases_home_answers_the_same_and_runs_its_queued_jobs(release, home, start):
    shutil.copytree(release / "home", home)
    server = start(no_trainer=True, workers=1)
    for recorded in json.loads((release / "answers.json").read_bytes()):
        response = server.http.request(recorded["method"], recorded["path"], json=recorded["body"])
        assert_kept(recorded["answer"], response.json(), recorded["path"])

    queued = [job for job in server.http.get("/v1/jobs").json()["jobs"] if job["state"] == "queued"]
    start("worker")
    versions = {job["model"]: server.finish(job["id"])["version"] for job in queued}
    assert versions == {"table": 2, "released": 5}
