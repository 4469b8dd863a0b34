"""The service's routes as methods."""

import tempfile
import time
import uuid
from os import PathLike
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import numpy as np

from service import answers
from service.client import scoring
from service.client.rows import prepare
from service.client.transport import Transport
from service.errors import ServiceError
from service.progress_bar import progress_bar
from svmcore.errors import InputError
from svmcore.files import replacing

File = str | PathLike[str]

_LONGEST_PAUSE = 0.5


class Client:
    """Safe to share between threads. A `ref` is `name`, `name/versions/3` or `name/versions/alias`.

    `timeout` is the seconds that the service may be silent. `retries` applies to requests that are safe to
    repeat, and to any that the service is known not to have acted on.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        self._transport = Transport(url, key, timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    # Training

    def upload(self, data: File | Any) -> str:
        """Store a file, or a pandas or Polars frame, as a data set. Returns its id."""
        if isinstance(data, str | PathLike):
            return str(self._transport.upload("/v1/datasets", Path(data), harmless=True)["id"])
        if not hasattr(data, "columns"):
            raise InputError(f"a data set is a file or a frame, not a {type(data).__name__}")
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "data")
            if hasattr(data, "write_parquet"):
                data.write_parquet(file)
            else:
                data.rename(columns=str).to_parquet(file, index=False)
            return self.upload(file)

    def train(
        self,
        model: str,
        data: Any = None,
        target: Any = None,
        *,
        test: Any = None,
        progress: bool = True,
        **job: Any,
    ) -> answers.Job:
        """Train a version of `model` and wait for it. A job that fails is raised.

        `data` is a file or a frame, and `target` names its column; or `data` is rows, and `target` their
        answers. `test` is a file or a frame. Other keywords are the job's fields, such as `tune=True`.
        """
        if isinstance(data, np.ndarray | list):
            job["data"] = {"X": data, "y": None if target is None else np.asarray(target, object)}
        elif data is not None:
            job |= {"dataset": self.upload(data), "target": target}
        elif target is not None:
            job["target"] = target
        if test is not None:
            job["test_dataset"] = self.upload(test)
        return self.wait(self.submit(model=model, **job)["id"], progress=progress)

    def submit(self, **job: Any) -> answers.Job:
        """Queue a job. However often the request is repeated, there is one."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        return self._transport.json("POST", "/v1/jobs", job, headers, harmless=True)

    def wait(self, job: str, *, progress: bool = True) -> answers.Job:
        """The job once it has succeeded. Ctrl-C cancels it."""
        began = time.monotonic()
        try:
            with progress_bar("Training", progress) as advance:
                while (found := self.job(job))["state"] in ("queued", "running"):
                    advance(found["progress"])
                    time.sleep(min(_LONGEST_PAUSE, 0.02 + (time.monotonic() - began) / 20))
        except KeyboardInterrupt:
            self.cancel(job)
            raise
        except ServiceError as error:
            raise ServiceError(error.status, error.code, f"Waiting for the job {job}: {error}") from error
        if found["state"] != "succeeded":
            message = found["error"] or "The job was cancelled."
            raise ServiceError(409, found["code"] or found["state"], message)
        return found

    def job(self, job: str) -> answers.Job:
        return self._get(f"/v1/jobs/{_segment(job)}")

    def cancel(self, job: str) -> answers.Job:
        return self._transport.json("POST", f"/v1/jobs/{_segment(job)}:cancel", harmless=True)

    # Predicting: rows are an array, a frame, a dict of columns, a sparse matrix, or a list of rows or records

    def predict(self, ref: str, rows: Any) -> np.ndarray:
        return self._score("predict", ref, rows)

    def predict_proba(self, ref: str, rows: Any) -> np.ndarray:
        """The columns follow `schema(ref)["classes"]`."""
        return self._score("predict_proba", ref, rows)

    def decision_function(self, ref: str, rows: Any) -> np.ndarray:
        return self._score("decision_function", ref, rows)

    def explain(self, ref: str, rows: list[Any], top: int = 5) -> answers.Explanations:
        """The support vectors that weigh most in each row's answer."""
        path = f"/v1/models/{_ref(ref)}:explain"
        return self._transport.json("POST", path, {"instances": rows, "top": top}, harmless=True)

    def schema(self, ref: str) -> answers.InputSchema:
        return self._get(f"/v1/models/{_ref(ref)}/schema")

    # Versions and aliases

    def models(self) -> list[answers.ModelOverview]:
        return self._get("/v1/models")["models"]

    def manifest(self, ref: str) -> answers.Manifest:
        return self._get(f"/v1/models/{_ref(ref)}")

    def publish(
        self, model: str, artifact: File, alias: str | None = None, force: bool = False
    ) -> answers.Published:
        """Add a file that `svmcore.save` wrote as the model's next version."""
        query = urlencode({"force": force} | ({"alias": alias} if alias else {}))
        path = f"/v1/models/{_segment(model)}/versions?{query}"
        return self._transport.upload(path, Path(artifact), harmless=False)

    def download(self, ref: str, artifact: File) -> None:
        with replacing(Path(artifact)) as file:
            self._transport.download(f"/v1/models/{_ref(ref)}/artifact", file)

    def promote(
        self,
        model: str,
        version: int,
        alias: str = "production",
        *,
        canary: answers.Share | None = None,
        expected_version: int | None = None,
        force: bool = False,
    ) -> answers.Alias:
        """Point `alias` at `version`. With `expected_version`, only if it is there now."""
        move = {"version": version, "canary": canary, "expected_version": expected_version, "force": force}
        return self._transport.json("PUT", _alias(model, alias), move, harmless=expected_version is not None)

    def roll_back(
        self, model: str, alias: str = "production", *, expected_version: int | None = None
    ) -> answers.Alias:
        path = f"{_alias(model, alias)}:rollback"
        move = {"expected_version": expected_version}
        return self._transport.json("POST", path, move, harmless=expected_version is not None)

    def alias(self, model: str, alias: str = "production") -> answers.Alias:
        return self._get(_alias(model, alias))

    def delete_alias(self, model: str, alias: str) -> None:
        self._transport.json("DELETE", _alias(model, alias), harmless=False)

    def _get(self, path: str) -> Any:
        return self._transport.json("GET", path, harmless=True)

    def _score(self, method: str, ref: str, rows: Any) -> np.ndarray:
        rows = prepare(rows, lambda: self.schema(ref)["columns"])
        return scoring.score(self._transport, method, _ref(ref), rows)


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")


def _ref(ref: str) -> str:
    return "/versions/".join(map(_segment, ref.split("/versions/", 1)))


def _alias(model: str, alias: str) -> str:
    return f"/v1/models/{_segment(model)}/aliases/{_segment(alias)}"
