"""Refusing a job that cannot work, by its data's description alone."""

from typing import get_args

from service.limits import over_limit
from service.registry import Registry
from service.settings import MB, Settings
from service.tables.description import MOST_DISTINCT, ColumnInfo, Description
from service.training.inputs import target_of
from service.training.plan import memory_needed, no_target, tunable
from service.training.spec import TASKS, TWO_CLASS_METRICS, JobSpec, NumberMetric, Params
from svmcore.errors import InputError
from svmcore.features.text import quote


def check_job(spec: JobSpec, data: Description, has_test_file: bool, settings: Settings) -> None:
    """`spec` has been through `plan.resolve`."""
    target = target_of(spec, data)
    _check_target(spec, data, target, settings)
    _check_params(spec, data)
    _check_tune(spec, settings)
    _check_metrics(spec, target)
    if has_test_file and not spec.evaluate:
        raise InputError('test_dataset: would go unused with "evaluate": false')
    _check_gate(spec, has_test_file or bool(data.test_rows), settings)
    if (needed := memory_needed(spec, data, settings)) > settings.job_memory_mb * MB:
        raise over_limit(f"this job needs about {needed // MB} MB of memory", settings, "job_memory_mb")


def _check_target(spec: JobSpec, data: Description, target: ColumnInfo | None, settings: Settings) -> None:
    if spec.task == "outlier":
        return
    if target is None:
        raise no_target(data)
    if target.missing == data.rows:
        raise InputError(f"target: the column {quote(target.name)} is empty")
    if target.problem and target.name not in spec.types:
        raise InputError(f"target: {target.problem}")
    if spec.task == "classification" and target.distinct == 1 and data.features is None:
        name = quote(target.name)
        raise InputError(f"target: the column {name} has only 1 class; a classifier needs at least two")
    if spec.task == "classification" and (target.distinct or MOST_DISTINCT) > settings.max_classes:
        classes = target.distinct or f"over {MOST_DISTINCT}"
        raise over_limit(f"the target has {classes} classes (for amounts, use SVR)", settings, "max_classes")


def _check_params(spec: JobSpec, data: Description) -> None:
    assert spec.estimator
    given = spec.params.given()
    allowed = Params.names_for(spec.estimator)
    for name in sorted(given.keys() - allowed):
        owners = " and ".join(estimator for estimator in TASKS if name in Params.names_for(estimator))
        raise InputError(f"params.{name}: {spec.estimator} has no such parameter; it is one of {owners}")
    if spec.params.n_jobs == 0:
        raise InputError("params.n_jobs: must be a number of threads, or -1 for every core")
    if spec.params.break_ties and spec.params.decision_function_shape == "ovo":
        raise InputError('params.break_ties: needs the decision_function_shape "ovr"')
    if spec.precomputed:
        if spec.scale != "none":
            raise InputError('scale: kernel values are not scaled; give "none" or leave it out')
        if data.features != data.rows or data.nonzeros is not None:
            raise InputError(
                "params.kernel: a precomputed kernel is a square matrix, inline or in .npz, with each "
                f"row's kernel values against all {data.rows} training rows"
            )


def _check_tune(spec: JobSpec, settings: Settings) -> None:
    if spec.tune is None:
        return
    if spec.task == "outlier":
        raise InputError("tune: OneClassSVM has no score to tune by")
    for name in ("C", "gamma"):
        if getattr(spec.tune, name) and name in spec.params.given():
            raise InputError(f"{name} is in both params and tune; keep one")
        if getattr(spec.tune, name) and name not in tunable(spec):
            raise InputError(f"tune.{name}: has no effect on this estimator with this kernel")
    if not tunable(spec):
        raise InputError("tune: neither C nor gamma is left to search with this estimator and these params")
    if (points := len(spec.tune.C or [0]) * len(spec.tune.gamma or [0])) > settings.max_grid_points:
        raise over_limit(f"tune: the grid has {points} points", settings, "max_grid_points")


def _check_metrics(spec: JobSpec, target: ColumnInfo | None) -> None:
    for field, metric in (("tune", spec.tune and spec.tune.metric), ("gate", spec.gate and spec.gate.metric)):
        if metric and (metric in get_args(NumberMetric)) != (spec.task == "regression"):
            raise InputError(f"{field}.metric: {metric} is not a score of {spec.task}")
        if metric in TWO_CLASS_METRICS and target and target.distinct != 2:
            raise InputError(f"{field}.metric: {metric} needs exactly two classes; try f1_macro")


def _check_gate(spec: JobSpec, has_test_set: bool, settings: Settings) -> None:
    if (gate := spec.gate) is None:
        return
    if gate.min_score is None and gate.no_worse_than is None:
        raise InputError("gate: give min_score, no_worse_than or both")
    if spec.task == "outlier" or not spec.evaluate:
        raise InputError('gate: needs a score, which OneClassSVM and "evaluate": false do not give')
    if gate.no_worse_than is not None:
        if not has_test_set:
            raise InputError("gate.no_worse_than: needs a test_dataset, on which both versions are scored")
        Registry(settings).load(gate.no_worse_than)
