"""The field "like": what a job leaves out comes from the version that it is to be like."""

from typing import Any

from service.registry import Registry
from service.settings import Settings
from service.tables.description import Description
from service.training.inputs import type_name
from service.training.plan import tunable
from service.training.spec import JobSpec, Params, Tune
from service.validation import parse
from svmcore.errors import InputError
from svmcore.features.schema import Schema
from svmcore.features.text import quote

_INHERITED = {"estimator", "scale", "seed", "evaluate"}
_AXES = ("C", "gamma")


def inherit(spec: JobSpec, data: Description, settings: Settings) -> JobSpec:
    if not spec.like:
        return spec
    model = Registry(settings).load(spec.like).model
    like = quote(spec.like)
    if "job_spec" not in model.metadata:
        raise InputError(f"like: {like} was not trained by a job, so it has no choices to repeat")
    before = parse(JobSpec, model.metadata["job_spec"])
    inherited = _INHERITED | ({"target", "weight"} if data.features is None else set())
    update = {name: getattr(before, name) for name in inherited - spec.model_fields_set}
    if model.schema and data.features is None:
        update |= _columns(spec, data, model.schema)
    elif data.features != model.n_inputs and data.nonzeros is None:
        raise InputError(f"like: {like} takes {model.n_inputs} numbers, and this data does not have them")
    merged = spec.model_copy(update=update | {"params": _params(spec, before)})
    if before.tune is None or "tune" in spec.model_fields_set:
        return merged
    return merged.model_copy(update={"tune": _search(before.tune, merged)})


def _columns(spec: JobSpec, data: Description, schema: Schema) -> dict[str, Any]:
    """The earlier inputs and their types, but for those that the job speaks of."""
    named = {data.column(key, "ignore").name for key in spec.ignore}
    named |= {data.column(key, "types").name for key in spec.types}
    kept = [column for column in schema.columns if column.name not in named]
    return {
        "types": {column.name: type_name(column) for column in kept if spec.inputs is None} | spec.types,
        "inputs": spec.inputs or [column.name for column in kept] + list(spec.types),
    }


def _params(spec: JobSpec, before: JobSpec) -> Params:
    """The job's own, over the earlier ones that its estimator has and that it does not search."""
    usable = Params.names_for(spec.estimator or before.estimator or "SVC")
    if spec.tune:
        usable -= _searched(spec.tune)
    earlier = {name: value for name, value in before.params.given().items() if name in usable}
    return Params(**earlier | spec.params.given())


def _search(earlier: Tune, spec: JobSpec) -> Tune | None:
    """The earlier search, over those of its axes that this job leaves free."""
    free = _searched(earlier).intersection(tunable(spec))
    if not free or spec.task == "outlier":
        return None
    return earlier.model_copy(update={name: None for name in _AXES if name not in free})


def _searched(tune: Tune) -> set[str]:
    return {name for name in _AXES if getattr(tune, name)} or set(_AXES)
