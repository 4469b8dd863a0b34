"""A job's training set and test set, with their classes numbered."""

from dataclasses import replace

import numpy as np

from service.tables.description import LABEL, position_name
from service.tables.reading import Inputs
from service.training.classes import check_learnable
from service.training.examples import Examples, Notes
from service.training.labels import distinct_labels, label_codes
from service.training.reading import read_examples
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.errors import InputError
from svmcore.features.records import Matrix
from svmcore.features.schema import Column, Schema
from svmcore.features.target import Label
from svmcore.features.text import quote_some

_MOST_UNKNOWN_LABELS = 0.2
"""The share of test rows past which labels that training never saw mean the wrong file."""


def read_training_set(spec: JobSpec, source: Source, notes: Notes) -> tuple[Inputs, Examples]:
    inputs = _inputs(spec, source, notes)
    examples = read_examples(spec, source, inputs, notes, test=False)
    notes.rows_without_target = source.info.rows - len(examples)
    if notes.rows_without_target and spec.precomputed:
        raise InputError("with a precomputed kernel, every row needs a label")
    if spec.task == "classification":
        examples = _with_classes(spec, examples, notes)
    if spec.tune:
        examples.check_folds(spec.tune.cv)
    if spec.scale != "none":
        examples = replace(examples, values=_dense_if_no_larger(examples.values))
    return inputs, examples


def read_test_set(
    spec: JobSpec, source: Source, inputs: Inputs, labels: tuple[Label, ...] | None, notes: Notes
) -> Examples:
    """Labels that are not among `labels` are added after them."""
    try:
        examples = read_examples(spec, source, inputs, notes, test=True)
        return examples if labels is None else _with_known_classes(examples, labels, notes)
    except InputError as error:
        raise InputError(f"the test set: {error}") from None


def _inputs(spec: JobSpec, source: Source, notes: Notes) -> Inputs:
    info = source.info
    if info.features is None:
        from service.training.table_schema import learn_schema  # loads PyArrow

        schema = learn_schema(spec, source, notes)
        return Inputs(schema, len(schema.columns), target=None if spec.target is None else str(spec.target))
    # A matrix needs a schema only to fill its missing values.
    gaps = any(column.missing for column in info.columns if column.name != LABEL)
    named = Schema(tuple(Column(position_name(j)) for j in range(info.features))) if gaps else None
    return Inputs(named, info.features, info.first_index if info.format == "svmlight" else 1)


def _dense_if_no_larger(values: Matrix) -> Matrix:
    """Only dense rows can be centred."""
    if isinstance(values, np.ndarray) or 2 * values.nnz < np.prod(values.shape):
        return values
    return values.toarray()


def _with_classes(spec: JobSpec, examples: Examples, notes: Notes) -> Examples:
    labels = distinct_labels(examples.y)
    codes = label_codes(examples.y, labels)
    check_learnable(spec, labels, codes, examples.weights)
    lone = [labels[code] for code in np.flatnonzero(np.bincount(codes) == 1)]
    if lone and len(examples) > 10 * len(labels):
        notes.warnings.append(f"Only one row has the label {quote_some(lone)}. Is it misspelt?")
    return replace(examples, y=codes, labels=labels)


def _with_known_classes(examples: Examples, labels: tuple[Label, ...], notes: Notes) -> Examples:
    codes = label_codes(examples.y, labels)
    is_unknown = codes < 0
    if unknown := distinct_labels(examples.y[is_unknown]):
        finding = f"the labels {quote_some(unknown)} are not among the model's, {quote_some(labels)}"
        if is_unknown.mean() > _MOST_UNKNOWN_LABELS:
            raise InputError(finding)
        notes.warnings.append(f"In the test set, {finding}. Their {is_unknown.sum()} rows count as errors.")
        codes[is_unknown] = len(labels) + label_codes(examples.y[is_unknown], unknown)
    respelt = [x for x in distinct_labels(examples.y) if isinstance(x, str) and x not in labels + unknown]
    if respelt:
        meant = quote_some(labels[code] for code in label_codes(respelt, labels))
        notes.warnings.append(f"The test set's labels {quote_some(respelt)} were read as {meant}.")
    return replace(examples, y=codes, labels=labels + unknown)
