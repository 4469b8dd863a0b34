"""Running a job on files, in this process or at --url."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from service.cli.options import connect, settings_from
from service.datasets import Dataset
from service.progress_bar import progress_bar
from service.registry import Promotion, Registry
from service.settings import Settings
from service.training import JobSpec, Submission
from service.validation import parse
from svmcore.errors import InputError
from svmcore.progress import reporting


def run_job(
    job: dict[str, Any], file: Path, test: Path | None, home: Path | None, url: str | None, key: str | None
) -> dict[str, Any]:
    """`job` is the body of POST /v1/jobs, but for the data. Returns the fields that a finished job has."""
    spec = parse(JobSpec, job)  # a slip is refused before any file is read
    if not url:
        return _run_here(spec, file, test, settings_from(home=home))
    with ExitStack() as stack, connect(url, key) as client:
        return dict(client.train(data=_stored(file, stack), test=test and _stored(test, stack), **job))


def _run_here(spec: JobSpec, file: Path, test: Path | None, settings: Settings) -> dict[str, Any]:
    registry = Registry(settings)
    revision = registry.index(spec.model).revision
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar("Training"))
        source = _dataset(file, settings, stack)
        test_dataset = _dataset(test, settings, stack) if test else None
        submission = Submission.of(spec, source, test_dataset, settings)
        from service.training.pipeline import train_on  # slow to import, so refusals come first

        with reporting(lambda progress: advance(progress.fraction)):
            model = train_on(submission, settings)
    number = registry.publish(spec.model, model, Promotion.for_model(model, spec.alias, spec.force, revision))
    version = registry.index(spec.model).versions[number]
    return {
        "model": spec.model,
        "version": number,
        "candidate": version.candidate,
        "reason": version.reason,
        **{name: model.metadata.get(name) for name in ("estimator", "scale", "report")},
    }


def _stored(path: Path, stack: ExitStack) -> Path:
    """A pipe is copied, as its file is read more than once."""
    if str(path) != "-" and path.is_file():
        return path
    stored = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "data"
    with click.open_file(path, "rb") as pipe, stored.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return stored


def _dataset(path: Path, settings: Settings, stack: ExitStack) -> Dataset:
    try:
        return Dataset.of_file(_stored(path, stack), settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
