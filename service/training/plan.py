"""A job as it was asked for -> the job as it will run. Only the data's description is needed."""

from typing import Any

from service.limits import Limits
from service.settings import MB, Settings
from service.tables.description import LABEL, MOST_DISTINCT, ColumnInfo, Description
from service.training.inputs import choose_inputs, target_of
from service.training.spec import EstimatorName, JobSpec
from svmcore.errors import InputError
from svmcore.features.encoding import MAX_ONE_HOT
from svmcore.features.text import quote, quote_some

MOST_WHOLE_LABELS = 30

_PROCESS_BYTES = 300 * MB
_COPIES = 4
"""Of the rows while a job runs: as read, as features, a fold of them, and packed for the kernel."""


def resolve(spec: JobSpec, data: Description) -> JobSpec:
    """The job with its columns named as the data names them, and its estimator and scaling chosen."""
    if data.features is None:
        spec = _name_columns(spec, data)
    else:
        _check_matrix(spec, data)
    plain = data.nonzeros is None and not spec.precomputed
    defaults = {
        "estimator": spec.estimator or _estimator_for(spec, data, target_of(spec, data)),
        "scale": spec.scale or ("standard" if plain else "none"),
    }
    return spec.model_copy(update=defaults)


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
        cure = f"leave {quote(spec.target)} out"
        raise InputError(f"target: this data is a matrix with labels of its own; {cure}")
    if not data.features:
        raise InputError("the data has no features")


def _estimator_for(spec: JobSpec, data: Description, target: ColumnInfo | None) -> EstimatorName:
    if target is None:
        raise no_target(data)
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


def no_target(data: Description) -> InputError:
    cure = 'or, to find outliers, give the estimator "OneClassSVM"'
    if data.features is not None:
        return InputError(f"the data has no labels: give y, {cure}")
    names = quote_some((column.name for column in data.columns), 30)
    return InputError(f"target: name the column to predict, {cure}. The columns are {names}")


def tunable(spec: JobSpec) -> list[str]:
    """The parameters that a search could vary: those that have an effect and are not fixed."""
    has = {"C": spec.estimator != "NuSVC", "gamma": spec.params.kernel not in ("linear", "precomputed")}
    return [name for name in has if has[name] and getattr(spec.params, name) is None]
