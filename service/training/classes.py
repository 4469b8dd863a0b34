"""What a classification job says about its classes, checked before any kernel work."""

from collections.abc import Sequence

import numpy as np

from service.training.labels import label_codes
from service.training.spec import TWO_CLASS_METRICS, JobSpec
from svmcore.errors import InputError
from svmcore.features.target import Label
from svmcore.features.text import quote, quote_some
from svmcore.targets import check_classes

_DEFAULT_NU = 0.5


def class_weights(given: dict[str, float], labels: Sequence[Label]) -> np.ndarray:
    """A weight for each label. JSON's keys are text, so "1" names the label 1 and "true" the label true."""
    codes = label_codes(list(given), labels)
    if (codes < 0).any():
        unknown = list(given)[np.argmin(codes)]
        raise InputError(
            f"params.class_weight: {quote(unknown)} is not among the labels, {quote_some(labels)}"
        )
    weights = np.ones(len(labels))
    weights[codes] = list(given.values())
    return weights


def check_learnable(
    spec: JobSpec, labels: Sequence[Label], y: np.ndarray, weights: np.ndarray | None
) -> None:
    totals = np.bincount(y, weights, len(labels)).astype(float)
    if spec.params.class_weight == "balanced":
        totals = np.sign(totals)
    elif spec.params.class_weight:
        with np.errstate(over="ignore"):  # check_classes refuses infinity
            totals *= class_weights(spec.params.class_weight, labels)
    check_classes(labels, totals, (spec.params.nu or _DEFAULT_NU) if spec.estimator == "NuSVC" else None)
    if spec.tune and spec.tune.metric in TWO_CLASS_METRICS and (rows := np.bincount(y)).min() < spec.tune.cv:
        raise InputError(
            f"tune.metric: {spec.tune.metric} needs both classes in each of the {spec.tune.cv} folds, and "
            f"{quote(labels[int(rows.argmin())])} has {rows.min()} rows"
        )


def most_folds(y: np.ndarray) -> int:
    """Into how many stratified folds these labels go, so that each fold leaves two classes to learn."""
    counts = np.sort(np.bincount(y, minlength=2))
    return int(counts[-1]) if counts[-2] > 1 else 0
