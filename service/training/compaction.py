"""The job that compacts a version, in place of training a new one."""

from dataclasses import replace
from typing import Any

import numpy as np

import svmcore
from service.registry import Registry, Served
from service.settings import Settings
from service.tables.description import Description, find_name
from service.tables.reading import Inputs
from service.training.examples import Notes
from service.training.inputs import target_of
from service.training.labels import label_codes
from service.training.reading import read_examples
from service.training.sources import Source
from service.training.spec import TASKS, JobSpec
from svmcore.compaction.goal import check_goal
from svmcore.errors import InputError
from svmcore.features.records import Rows
from svmcore.model import Model

_FIELDS = {"model", "compact", "dataset", "test_dataset", "target", "seed"}


def with_parents_data(spec: JobSpec, settings: Settings) -> JobSpec:
    """For a job that names no rows: the data sets that its parent was trained and tested on."""
    before = _parent(spec, settings).model.metadata.get("job_spec", {})
    found = {
        "dataset": before.get("dataset"),
        "test_dataset": spec.test_dataset or before.get("test_dataset"),
    }
    return spec.model_copy(update=found)


def resolve(spec: JobSpec, settings: Settings) -> JobSpec:
    """Fix which version is meant now, as its aliases may move while the job waits."""
    assert spec.compact
    if unused := sorted(spec.model_fields_set - _FIELDS):
        raise InputError(f"{unused[0]}: a compaction keeps its parent's settings, and stays a candidate")
    parent = _parent(spec, settings)
    model = parent.model
    check_goal(model.machine, spec.compact.agreement, spec.compact.size)
    of_task = [name for name, task in TASKS.items() if task == model.machine.task]
    estimator = model.metadata.get("estimator")
    return spec.model_copy(
        update={
            "compact": spec.compact.model_copy(update={"version": parent.version}),
            "estimator": estimator if estimator in of_task else of_task[0],
        }
    )


def check_rows(spec: JobSpec, source: Source, settings: Settings) -> None:
    _read(spec, source, _parent(spec, settings).model, Notes(), test=False)


def compact(spec: JobSpec, source: Source, test_source: Source | None, settings: Settings) -> Model:
    assert spec.compact
    parent = _parent(spec, settings)
    notes = Notes()
    X, y = _read(spec, source, parent.model, notes, test=False)
    X_test, y_test = _read(spec, test_source, parent.model, notes, test=True) if test_source else (None, None)
    goal = spec.compact.model_dump(exclude={"version"})
    model = svmcore.compact(parent.model, X, y, **goal, X_test=X_test, y_test=y_test, random_state=spec.seed)
    report = model.metadata["report"]
    origin = {"parent_version": parent.version, "data_sha256": source.info.sha256, "seed": spec.seed}
    report = report | {
        "compaction": origin | report["compaction"],
        "warnings": notes.warnings + report["warnings"],
    }
    return replace(model, metadata=model.metadata | {"report": report})


def _parent(spec: JobSpec, settings: Settings) -> Served:
    assert spec.compact
    version = spec.compact.version
    return Registry(settings).load(spec.model if version is None else f"{spec.model}/versions/{version}")


def _read(spec: JobSpec, source: Source, model: Model, notes: Notes, test: bool) -> tuple[Rows, Any]:
    """The rows as the parent reads them, and their targets if they have any."""
    info = source.info
    inputs = Inputs.of(model)
    if spec.target is None and inputs.target and _has_column(info, inputs, inputs.target):
        spec = spec.model_copy(update={"target": inputs.target})
    labelled = spec.target is not None if info.features is None else target_of(spec, info) is not None
    examples = read_examples(spec, source, inputs, notes, test=test, labelled=labelled)
    rows = Rows(examples.values)
    if not labelled or spec.task == "outlier":
        return rows, None
    if model.classes is None:
        return rows, examples.y
    return rows, np.array([*model.classes, None], object)[label_codes(examples.y, model.classes)]


def _has_column(info: Description, inputs: Inputs, name: str) -> bool:
    names = [column.name for column in info.columns]
    if info.header or inputs.schema is None:
        return find_name(name, names) is not None
    return len(names) == len(inputs.schema.file_columns)
