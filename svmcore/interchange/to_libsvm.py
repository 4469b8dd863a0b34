"""A Model -> LIBSVM's model file and, if it scales its inputs, a range file for svm-scale."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmcore.errors import InputError
from svmcore.features.text import quote_some
from svmcore.interchange.libsvm_files import KERNELS, TYPES
from svmcore.model import Model

_PARAMETERS = {"poly": ("degree", "gamma", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}


class LibsvmFiles(NamedTuple):
    model: str
    ranges: str | None
    """For `svm-scale -r`, which must then come before svm-predict."""


def to_libsvm(model: Model) -> LibsvmFiles:
    """Input j, counted from 0, is the feature j + 1, unless the model's own svmlight file counted from 0."""
    _refuse_what_it_cannot_hold(model)
    first = model.first_index
    ranges = "".join(_range_lines(model, first))
    if ranges and not first:
        raise InputError("svm-scale cannot hold the feature index 0, which this model's data uses")
    return LibsvmFiles("".join(_model_lines(model, first)), ranges or None)


def _refuse_what_it_cannot_hold(model: Model) -> None:
    what = None
    encoding = model.features and model.features.encoding
    if model.schema and model.schema.coded:
        what = f"the categories or dates of {quote_some(column.name for _, column in model.schema.coded)}"
    elif model.schema and encoding and len(encoding.flagged):
        what = f"the missing values of {quote_some(model.schema.names[j] for j in encoding.flagged)}"
    elif others := [label for label in model.classes or () if not _is_c_int(label)]:
        what = f"labels other than whole numbers, such as {quote_some(others, 3)}"
    elif model.machine.rule == "top_score" and len(model.classes or ()) > 2:
        what = "break_ties=True"
    if what:
        raise InputError(f"LIBSVM's format cannot hold {what}; ONNX can")


def _is_c_int(label: Any) -> bool:
    return type(label) in (int, float) and label % 1 == 0 and abs(label) < 2**31


def _model_lines(model: Model, first: int) -> Iterator[str]:
    machine, kernel = model.machine, model.machine.kernel
    coefficients, bias, platt, counts = machine.coefficients, machine.bias, machine.platt, machine.counts
    labels, order = model.classes, np.arange(machine.n_support)
    if machine.task == "regression" and model.target:
        coefficients = coefficients * model.target.spread
        bias = model.target.decode(bias)
    if labels and len(labels) == 2:  # LIBSVM's value is positive for the first, so they change places
        positive = coefficients[0] > 0
        labels, order = labels[::-1], np.argsort(~positive, kind="stable")
        counts = np.array([positive.sum(), (~positive).sum()])
        platt = platt and platt._replace(B=-platt.B)
    types = {estimator: name for name, (estimator, task) in TYPES.items() if task == machine.task}
    yield _line("svm_type", [types.get(model.metadata.get("estimator", ""), next(iter(types.values())))])
    yield _line("kernel_type", [theirs for theirs, ours in KERNELS.items() if ours == kernel.name])
    yield from (_line(name, [getattr(kernel, name)]) for name in _PARAMETERS.get(kernel.name, ()))
    yield _line("nr_class", [len(labels) if labels else 2])
    yield _line("total_sv", [machine.n_support])
    yield _line("rho", -bias)
    if labels and counts is not None:
        yield _line("label", map(int, labels))
        if platt:
            yield _line("probA", platt.A)
            yield _line("probB", platt.B)
        yield _line("nr_sv", counts)
    yield "SV\n"
    for row, features in zip(coefficients.T[order].tolist(), _vector_texts(model, order, first), strict=True):
        yield f"{' '.join(map(repr, row))} {features}\n"


def _vector_texts(model: Model, order: np.ndarray, first: int) -> Iterator[str]:
    machine = model.machine
    if machine.kernel.is_given and machine.support is not None:
        yield from (f"0:{row + 1}" for row in machine.support[order])
        return
    vectors = sparse.csr_array(machine.vectors)[order].sorted_indices()
    entries = list(map("{}:{!r}".format, (vectors.indices + first).tolist(), vectors.data.tolist()))
    # The file has no field for the number of features, so an unused last one is named, with a zero.
    ending = [] if machine.n_features - 1 in vectors.indices else [f"{machine.n_features - 1 + first}:0"]
    for start, end in pairwise(vectors.indptr):
        yield " ".join(entries[start:end] + ending)
        ending = []


def _range_lines(model: Model, first: int) -> Iterator[str]:
    """(x - center) * factor is the line from (center, 0) to (center + 1 / factor, 1). Zeros stay zeros."""
    if model.features is None or (factor := model.features.factor) is None:
        return
    center = np.zeros(len(factor)) if model.features.center is None else model.features.center
    if center.any() or (factor != 1).any():
        yield "x\n0 1\n"
        for j in np.flatnonzero(factor):
            yield _line(j + first, [center[j], center[j] + 1 / factor[j]])


def _line(name: Any, values: Iterable[Any]) -> str:
    return f"{name} {' '.join(map(str, values))}\n"
