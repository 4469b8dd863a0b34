"""LIBSVM's model file, with the range file of its svm-scale -> a Model."""

from pathlib import Path
from typing import Any

import numpy as np

from svmcore.errors import InputError
from svmcore.features.target import Target
from svmcore.features.transform import Features
from svmcore.interchange.assembly import input_range
from svmcore.interchange.libsvm_answers import libsvm_answers
from svmcore.interchange.libsvm_files import ModelFile, RangeFile, coupling_tol, read_file
from svmcore.interchange.probes import compare, probe_rows
from svmcore.machine import Machine
from svmcore.model import Model

_MOST_FEATURES = 2**24


def from_libsvm(
    path: Path,
    ranges: Path | None = None,
    *,
    n_features: int | None = None,
    most_probable: bool = False,
    precision: str = "auto",
) -> Model:
    """The model that answers raw rows as svm-scale and svm-predict do, which is checked on probe rows.

    The file does not say how many features there are; by default, the last is the highest that it mentions.
    `most_probable` takes labels from the probabilities, as `svm-predict -b 1` does.
    """
    file = read_file(ModelFile.parse, path, "a LIBSVM model")
    scale = read_file(RangeFile.parse, ranges, "a range file of svm-scale") if ranges else None
    given = file.kernel.is_given
    indices = file.support + 1 if given else file.vectors.indices
    indices = np.concatenate([indices, scale.indices]) if scale else indices
    first = int(indices.min(initial=1).clip(0, 1))
    needed = int(indices.max(initial=first)) + 1 - first
    width = n_features or needed
    if not needed <= width <= _MOST_FEATURES:
        raise InputError(f"the number of features must be from {needed} to {_MOST_FEATURES}, not {width}")
    if most_probable and not file.platt:
        raise InputError(f"{path} holds no probabilities: it was not trained with -b 1")
    if given and scale:
        raise InputError("a precomputed kernel takes no range file")
    if not given:
        file.vectors.resize(file.vectors.shape[0], first + width)
    machine = _machine(file, None if given else file.vectors[:, first:], width, most_probable, precision)
    metadata = {
        "estimator": file.estimator,
        "params": {"decision_function_shape": "ovo", "kernel": file.kernel.name},
        "data": {"format": "svmlight", "first_index": first},
        "imported": {"from": "LIBSVM", "steps": ["svm-scale"] if scale else []},
    }
    features = _features(scale, machine, first) if scale else None
    target = _target(scale) if scale and machine.task == "regression" else None
    model = Model(machine, None, features, target, metadata)
    rows = probe_rows(model)
    return compare(model, rows, libsvm_answers(file, scale, rows, first, most_probable))


def _machine(file: ModelFile, vectors: Any, width: int, most_probable: bool, precision: str) -> Machine:
    """With two classes our value is positive for the second, so they change places and the values stay."""
    labels, counts, platt, coefficients = file.labels, file.counts, file.platt, file.coefficients
    support = file.support if vectors is None else None
    if labels is not None and len(labels) == 2:
        order = np.roll(np.arange(counts.sum()), counts[1])
        labels, counts, coefficients = labels[::-1], counts[::-1], coefficients[:, order]
        vectors, support = (None if part is None else part[order] for part in (vectors, support))
        platt = platt and (platt[0], -platt[1])
    return Machine.build(
        file.task,
        file.kernel,
        vectors,
        coefficients,
        -file.rho,
        classes=labels,
        counts=None if labels is None else counts,
        support=support,
        platt=platt,
        coupling_tol=coupling_tol(len(counts)) if len(counts) > 2 else 0.0,
        rule="probable" if most_probable else "vote",
        precision=precision,
        n_features=width,
    )


def _features(scale: RangeFile, machine: Machine, first: int) -> Features:
    lower, upper = scale.bounds
    listed = scale.indices - first
    center, factor = np.zeros((2, machine.n_features))
    factor[listed] = (upper - lower) / (scale.high - scale.low)
    center[listed] = scale.low - lower / factor[listed]
    low, high = input_range(machine.vectors, center, factor)
    low[listed], high[listed] = scale.low, scale.high
    return Features(low, high, None, center if center.any() else None, factor)


def _target(scale: RangeFile) -> Target | None:
    if scale.y is None:
        return None
    lower, upper, low, high = scale.y
    spread = (high - low) / (upper - lower)
    return Target(center=low - lower * spread, spread=spread)
