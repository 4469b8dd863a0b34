"""A job as it was asked for -> the job as it will run. Only the data's description is needed."""

from typing import Any, get_args

from service.limits import Limits, over_limit
from service.registry import Registry
from service.settings import MB, Settings
from service.tables.description import LABEL, MOST_DISTINCT, ColumnInfo, Description
from service.training.inputs import choose_inputs, target_of
from service.training.spec import TASKS, TWO_CLASS_METRICS, EstimatorName, JobSpec, NumberMetric, Params, Tune
from service.validation import parse
from svmcore.errors import InputError
from svmcore.features.encoding import MAX_ONE_HOT
from svmcore.features.schema import Column
from svmcore.features.text import quote, quote_some

MOST_WHOLE_LABELS = 30

_INHERITED = {"estimator", "scale", "tune", "seed", "evaluate"}
_PROCESS_BYTES = 300 * MB
_COPIES = 4
"""Of the rows while a job runs: as read, as features, a fold of them, and packed for the kernel."""


def resolve(spec: JobSpec, data: Description, has_test_set: bool, settings: Settings) -> JobSpec:
    if spec.like:
        spec = _inherit(spec, data, settings)
    if data.features is None:
        spec = _name_columns(spec, data)
    else:
        _check_matrix(spec, data)
    target = target_of(spec, data)
    plain = data.nonzeros is None and not spec.precomputed
    defaults = {
        "estimator": spec.estimator or _estimator_for(spec, data, target),
        "scale": spec.scale or ("standard" if plain else "none"),
    }
    spec = spec.model_copy(update=defaults)
    _check_target(spec, data, target, settings)
    _check_params(spec, data)
    _check_scoring(spec, target, has_test_set, settings)
    if (needed := memory_needed(spec, data, settings)) > settings.job_memory_mb * MB:
        raise over_limit(f"this job needs about {needed // MB} MB of memory", settings, "job_memory_mb")
    return spec


def memory_needed(spec: JobSpec, data: Description, settings: Settings) -> int:
    """In bytes, beside the row cache."""
    width = data.features or 0
    if data.features is None:
        for column in choose_inputs(spec, data).schema.columns:
            distinct = data.column(column.name, "inputs").distinct or MOST_DISTINCT
            width += min(distinct + 1, MAX_ONE_HOT) if column.type == "category" else 1
    Limits(settings).check_features(width)
    rows = data.rows * width * 8 if data.nonzeros is None else data.nonzeros * 12 + width * 32
    return _PROCESS_BYTES + (_COPIES + (spec.tune.cv if spec.tune else 0)) * rows + 200 * data.rows


def _inherit(spec: JobSpec, data: Description, settings: Settings) -> JobSpec:
    """What the job leaves out comes from the version that it is to be like."""
    model = Registry(settings).load(spec.like or "").model
    if "job_spec" not in model.metadata:
        raise InputError(f"like: {quote(spec.like)} was not trained by a job, so it has no choices to repeat")
    before = parse(JobSpec, model.metadata["job_spec"])
    inherited = _INHERITED | ({"target", "weight"} if data.features is None else set())
    update = {name: getattr(before, name) for name in inherited - spec.model_fields_set}
    if before.estimator and model.schema and data.features is None:
        named = {data.column(key, "ignore").name for key in spec.ignore}
        named |= {data.column(key, "types").name for key in spec.types}
        kept = [column for column in model.schema.columns if column.name not in named]
        update["types"] = {c.name: _type_name(c) for c in kept if spec.inputs is None} | spec.types
        update["inputs"] = spec.inputs or [c.name for c in kept] + list(spec.types)
    elif data.features != model.n_inputs and data.nonzeros is None:
        raise InputError(
            f"like: {quote(spec.like)} takes {model.n_inputs} numbers, and this data does not have them"
        )
    own, tune = spec.params.given(), update.get("tune")
    if tune:
        update["tune"] = tune.model_copy(update=dict.fromkeys(own.keys() & {"C", "gamma"}))
    usable = Params.names_for(spec.estimator or before.estimator or "SVC")
    if spec.tune:
        usable -= {
            name
            for name in ("C", "gamma")
            if getattr(spec.tune, name) or not (spec.tune.C or spec.tune.gamma)
        }
    update["params"] = Params(**{k: v for k, v in before.params.given().items() if k in usable} | own)
    return spec.model_copy(update=update)


def _type_name(column: Column) -> str:
    ways = {".": ":point", ",": ":comma", "%d": ":dmy", "%m": ":mdy"}
    return column.type + ways.get((column.spelling or "")[:2], "")


def _name_columns(spec: JobSpec, data: Description) -> JobSpec:
    """The spec with each column under the name that the data has for it."""

    def name(key: Any, field: str) -> Any:
        return None if key is None else data.column(key, field).name

    update = {
        "target": name(spec.target, "target"),
        "weight": name(spec.weight, "weight"),
        "ignore": [name(key, "ignore") for key in spec.ignore],
        "inputs": spec.inputs and list(dict.fromkeys(name(key, "inputs") for key in spec.inputs)),
        "types": {name(key, "types"): kind for key, kind in spec.types.items()},
    }
    if update["weight"] is not None and update["weight"] == update["target"]:
        raise InputError("weight: the target cannot also be the weight")
    return spec.model_copy(update=update)


def _check_matrix(spec: JobSpec, data: Description) -> None:
    for field in ("weight", "inputs", "ignore", "types"):
        if getattr(spec, field) not in (None, [], {}):
            raise InputError(f"{field}: applies to tables with named columns, and this data is a matrix")
    if spec.target not in (None, LABEL, "y", "y_train"):
        raise InputError(
            f"target: this data is a matrix with labels of its own; leave {quote(spec.target)} out"
        )
    if not data.features:
        raise InputError("the data has no features")


def _estimator_for(spec: JobSpec, data: Description, target: ColumnInfo | None) -> EstimatorName:
    if target is None:
        raise _no_target(data)
    declared = spec.types.get(target.name, "")
    if declared.startswith("number") or (target.whole is False and declared != "category"):
        return "SVR"
    if target.whole is None or declared or (target.distinct or MOST_DISTINCT) <= MOST_WHOLE_LABELS:
        return "SVC"
    if target.type == "category":  # codes such as 007
        return "SVC"
    if data.nonzeros and (data.features or 0) > data.rows >= 20 * (target.distinct or data.rows):
        return "SVC"  # documents by topic
    raise InputError(
        f"estimator: the target holds over {MOST_WHOLE_LABELS} different whole numbers, which may be classes "
        'or amounts. Give "SVC" or "SVR"'
    )


def _no_target(data: Description) -> InputError:
    cure = 'or, to find outliers, give the estimator "OneClassSVM"'
    if data.features is not None:
        return InputError(f"the data has no labels: give y, {cure}")
    names = quote_some((column.name for column in data.columns), 30)
    return InputError(f"target: name the column to predict, {cure}. The columns are {names}")


def _check_target(spec: JobSpec, data: Description, target: ColumnInfo | None, settings: Settings) -> None:
    if spec.task == "outlier":
        return
    if target is None:
        raise _no_target(data)
    if target.missing == data.rows:
        raise InputError(f"target: the column {quote(target.name)} is empty")
    if target.problem and target.name not in spec.types:
        raise InputError(f"target: {target.problem}")
    if spec.task == "classification" and target.distinct == 1 and data.features is None:
        raise InputError(
            f"target: the column {quote(target.name)} has only 1 class; a classifier needs at least two"
        )
    if spec.task == "classification" and (target.distinct or MOST_DISTINCT) > settings.max_classes:
        classes = target.distinct or f"over {MOST_DISTINCT}"
        raise over_limit(f"the target has {classes} classes (for amounts, use SVR)", settings, "max_classes")


def _check_params(spec: JobSpec, data: Description) -> None:
    assert spec.estimator
    given, allowed = spec.params.given(), Params.names_for(spec.estimator)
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
    if spec.tune is None:
        return
    if spec.task == "outlier":
        raise InputError("tune: OneClassSVM has no score to tune by")
    for name in ("C", "gamma"):
        if getattr(spec.tune, name) and name in given:
            raise InputError(f"{name} is in both params and tune; keep one")
        if getattr(spec.tune, name) and name not in tunable(spec):
            raise InputError(f"tune.{name}: has no effect on this estimator with this kernel")
    if not tunable(spec):
        raise InputError("tune: neither C nor gamma is left to search with this estimator and these params")


def tunable(spec: JobSpec) -> list[str]:
    """The parameters that a search could vary: those that have an effect and are not fixed."""
    has = {"C": spec.estimator != "NuSVC", "gamma": spec.params.kernel not in ("linear", "precomputed")}
    return [name for name in has if has[name] and getattr(spec.params, name) is None]


def _check_scoring(spec: JobSpec, target: ColumnInfo | None, has_test_set: bool, settings: Settings) -> None:
    tune, gate = spec.tune or Tune(), spec.gate
    if (points := len(tune.C or [0]) * len(tune.gamma or [0])) > settings.max_grid_points:
        raise over_limit(f"tune: the grid has {points} points", settings, "max_grid_points")
    for field, metric in (("tune", tune.metric), ("gate", gate and gate.metric)):
        if metric and (metric in get_args(NumberMetric)) != (spec.task == "regression"):
            raise InputError(f"{field}.metric: {metric} is not a score of {spec.task}")
        if metric in TWO_CLASS_METRICS and target and target.distinct != 2:
            raise InputError(f"{field}.metric: {metric} needs exactly two classes; try f1_macro")
    if spec.test_dataset and not spec.evaluate:
        raise InputError('test_dataset: would go unused with "evaluate": false')
    if gate is None:
        return
    if gate.min_score is None and gate.no_worse_than is None:
        raise InputError("gate: give min_score, no_worse_than or both")
    if spec.task == "outlier" or not spec.evaluate:
        raise InputError('gate: needs a score, which OneClassSVM and "evaluate": false do not give')
    if gate.no_worse_than is not None:
        if not has_test_set:
            raise InputError("gate.no_worse_than: needs a test_dataset, on which both versions are scored")
        Registry(settings).load(gate.no_worse_than)
