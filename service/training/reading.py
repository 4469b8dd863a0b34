"""A source's blocks -> one matrix in memory, with its answers and weights."""

from collections import Counter
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from service.tables.blocks import MatrixBlock, Table
from service.tables.reading import Inputs, batches
from service.training.examples import Examples, Notes
from service.training.inputs import spellings
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.errors import InputError
from svmcore.features.text import quote


def read_examples(
    spec: JobSpec, source: Source, inputs: Inputs, notes: Notes, *, test: bool, labelled: bool = True
) -> Examples:
    """The rows that have a target, with their answers as the file gives them. If not `labelled`, all rows."""
    labelled = labelled and spec.task != "outlier"
    parts = []
    unseen: Counter[str] = Counter()
    dropped = 0
    with source.open(test=test) as data:
        answers: AnswerReader = MatrixAnswers()
        if isinstance(data, Table):
            from service.training.target_columns import TableAnswers  # loads PyArrow

            answers = TableAnswers(spec, source, data, inputs.schema, test=test, labelled=labelled)
        for batch in batches(data, inputs, spellings(spec, source.info), skip=answers.positions):
            parts.append(batch.rows.values)
            answers.add(batch.block)
            unseen.update({found.column: len(found.rows) for found in batch.rows.unseen})
            dropped += batch.dropped
    values = np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")
    y, weights = answers.result(notes)
    for name, count in unseen.items() if test else ():
        notes.warnings.append(f"{count} test rows have a category in {quote(name)} that training never saw.")
    if dropped:
        notes.warnings.append(
            f"{dropped} test values are of features that training never saw, and were left out."
        )
    n = values.shape[0]
    examples = Examples(values, np.ones(n), weights, np.arange(n))
    if labelled:
        examples = _with_answers(examples, y, spec, whole=source.info.format == "svmlight")
    _check_weights(examples)
    return examples


class AnswerReader(Protocol):
    """Takes the answers and the weights from one block after another."""

    positions: list[int]
    """Of the columns that it reads."""

    def add(self, block: Any) -> None: ...

    def result(self, notes: Notes) -> tuple[np.ndarray | None, np.ndarray | None]: ...


class MatrixAnswers:
    def __init__(self) -> None:
        self.positions: list[int] = []
        self._labels: list[np.ndarray] = []
        self._weights: list[np.ndarray] = []

    def add(self, block: MatrixBlock) -> None:
        if block.labels is not None:
            self._labels.append(block.labels)
        if block.weights is not None:
            self._weights.append(block.weights)

    def result(self, notes: Notes) -> tuple[np.ndarray | None, np.ndarray | None]:
        labels = np.concatenate(self._labels) if self._labels else None
        return labels, np.concatenate(self._weights, dtype=np.float64) if self._weights else None


def _with_answers(examples: Examples, y: np.ndarray | None, spec: JobSpec, whole: bool) -> Examples:
    """`whole` says that labels such as 1.0 were written as 1."""
    if y is None:
        raise InputError("the data has no labels")
    present = (y == y) & np.not_equal(y.astype(object), None)  # type: ignore[call-overload]
    if not present.any():
        raise InputError("no row has a target")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"the target of row {np.argmax(np.isinf(y))} is infinite")
    if spec.task == "regression":
        y = _amounts(y, spec)
    elif whole and np.all(y % 1 == 0) and np.all(np.abs(y) < 2**53):
        y = y.astype(np.int64).astype(object)
    else:
        y = y.astype(object)
    examples = replace(examples, y=y)
    return examples if present.all() else examples.take(np.flatnonzero(present))


def _amounts(y: np.ndarray, spec: JobSpec) -> np.ndarray:
    if y.dtype.kind in "OU" and not set(map(type, y)) <= {int, float}:
        row = next(i for i, answer in enumerate(y) if type(answer) not in (int, float))
        given = quote(y.item(row))
        raise InputError(f"{spec.estimator} predicts numbers, and the target of row {row} is {given}")
    return y.astype(np.float64)


def _check_weights(examples: Examples) -> None:
    if (weights := examples.weights) is None:
        return
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        k = np.argmin(valid)
        row = examples.positions[k]
        given = "missing" if np.isnan(weights[k]) else weights[k]
        raise InputError(f"the sample_weight of row {row} is {given}; a weight is a number from 0 up")
    if not weights.any():
        raise InputError("every sample_weight is 0")
