"""Reading a job's data into memory."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from service.datasets import Dataset
from service.tables.blocks import MatrixBlock, Table
from service.tables.dates import ORDERS, date_patterns
from service.tables.description import LABEL, position_name
from service.tables.reading import Inputs, batches
from service.training.classes import check_learnable
from service.training.examples import Examples, Notes
from service.training.inline import Inline
from service.training.inputs import choose_inputs, spellings
from service.training.labels import distinct_labels, label_codes
from service.training.spec import JobSpec
from svmcore.errors import InputError
from svmcore.features.encoding import MAX_ONE_HOT
from svmcore.features.records import Matrix
from svmcore.features.schema import Column, Schema
from svmcore.features.target import Label
from svmcore.features.text import quote, quote_some

Source = Dataset | Inline


def read_training_set(spec: JobSpec, source: Source, notes: Notes) -> tuple[Inputs, Examples]:
    info = source.info
    if info.features is None:
        schema, notes.columns_left_out = choose_inputs(spec, info)
        schema = _with_date_patterns(_with_categories(schema, source, notes), source)
        inputs = Inputs(schema, len(schema.columns), target=None if spec.target is None else str(spec.target))
    else:
        gaps = any(column.missing for column in info.columns if column.name != LABEL)
        named = Schema(tuple(Column(position_name(j)) for j in range(info.features))) if gaps else None
        inputs = Inputs(named, info.features, info.first_index if info.format == "svmlight" else 1)
    examples = read_examples(spec, source, inputs, notes, test=False)
    notes.rows_without_target = info.rows - len(examples)
    if notes.rows_without_target and spec.precomputed:
        raise InputError("with a precomputed kernel, every row needs a label")
    if spec.task == "classification":
        labels = distinct_labels(examples.y)
        examples = replace(examples, y=label_codes(examples.y, labels), labels=labels)
        check_learnable(spec, labels, examples.y, examples.weights)
        lone = [labels[code] for code in np.flatnonzero(np.bincount(examples.y) == 1)]
        if lone and len(examples) > 10 * len(labels):
            notes.warnings.append(f"Only one row has the label {quote_some(lone)}. Is it misspelt?")
    if spec.tune:
        examples.check_folds(spec.tune.cv)
    values = examples.values
    if (
        spec.scale != "none"
        and not isinstance(values, np.ndarray)
        and 2 * values.nnz >= np.prod(values.shape)
    ):
        examples = replace(examples, values=values.toarray())  # no larger, and now it can be centred
    return inputs, examples


def read_test_set(
    spec: JobSpec, source: Source, inputs: Inputs, labels: tuple[Label, ...] | None, notes: Notes
) -> Examples:
    """Labels that are not among `labels` are added after them."""
    try:
        examples = read_examples(spec, source, inputs, notes, test=True)
        if labels is None:
            return examples
        codes = label_codes(examples.y, labels)
        unknown = distinct_labels(examples.y[codes < 0])
        if unknown:
            finding = f"the labels {quote_some(unknown)} are not among the model's, {quote_some(labels)}"
            if np.mean(codes < 0) > 0.2:
                raise InputError(finding)
            notes.warnings.append(
                f"In the test set, {finding}. Their {np.sum(codes < 0)} rows count as errors."
            )
            codes[codes < 0] = len(labels) + label_codes(examples.y[codes < 0], unknown)
        respelt = [x for x in distinct_labels(examples.y) if isinstance(x, str) and x not in labels + unknown]
        if respelt:
            meant = [labels[code] for code in label_codes(respelt, labels)]
            notes.warnings.append(
                f"The test set's labels {quote_some(respelt)} were read as {quote_some(meant)}."
            )
        return replace(examples, y=codes, labels=labels + unknown)
    except InputError as error:
        raise InputError(f"the test set: {error}") from None


def _with_categories(schema: Schema, source: Source, notes: Notes) -> Schema:
    from service.tables.cells import Cells  # loads PyArrow
    from service.tables.columns import MOST_CATEGORIES, categories, count_texts

    counts: dict[str, Counter[str]] = {c.name: Counter() for c in schema.columns if c.type == "category"}
    with source.open() as table:
        assert isinstance(table, Table)
        for block in table.blocks if counts else ():
            for name, counter in counts.items():
                count_texts(Cells(block.columns[table.names.index(name)]), counter)
    found = {name: categories(counter) for name, counter in counts.items()}
    for name, counter in counts.items():
        if len(found[name]) > MAX_ONE_HOT:
            notes.warnings.append(f"Only the {MAX_ONE_HOT} commonest values of {quote(name)} are told apart.")
        if len(counter) <= MOST_CATEGORIES and (merged := sorted(counter.keys() - set(found[name]))):
            notes.warnings.append(
                f"In the column {quote(name)}, {quote_some(merged)} joined a category spelt nearly alike."
            )
    return replace(
        schema, columns=tuple(replace(c, categories=found.get(c.name, ())) for c in schema.columns)
    )


def _with_date_patterns(schema: Schema, source: Source) -> Schema:
    """A job says only whether the day or the month is first. Records are read by the whole pattern."""
    from service.tables.cells import Cells  # loads PyArrow

    def completed(column: Column) -> Column:
        if column.spelling not in ORDERS:
            return column
        with source.open() as table:
            assert isinstance(table, Table)
            cells = (Cells(block.columns[table.names.index(column.name)]) for block in table.blocks)
            texts: list[str] = next(filter(None, (each.distinct[0][:200].to_pylist() for each in cells)), [])
        fitting = (pattern for pattern in date_patterns(texts)[0] if pattern[:2] == column.spelling)
        return replace(column, spelling=next(fitting, None))

    return replace(schema, columns=tuple(map(completed, schema.columns)))


def read_examples(spec: JobSpec, source: Source, inputs: Inputs, notes: Notes, test: bool) -> Examples:
    """The rows that have a target, with their answers as the file gives them."""
    parts, labels, weights = [], [], []
    unseen: Counter[str] = Counter()
    dropped = 0
    with source.open(test=test) as data:
        known = spellings(spec, source.info)
        readers = _answer_readers(spec, source, data, inputs, known, test) if isinstance(data, Table) else {}
        for rows, block, lost in batches(
            data, inputs, known, skip=[reader.position for reader in readers.values()]
        ):
            parts.append(rows.values)
            unseen.update({found.column: len(found.rows) for found in rows.unseen})
            dropped += lost
            if isinstance(block, MatrixBlock):
                labels.append(block.labels)
                weights.append(block.weights)
            for reader in readers.values():
                reader.add(block)
    values: Matrix = (
        np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")
    )
    y = readers["target"].values() if "target" in readers else _joined(labels)
    w = readers["weight"].values() if "weight" in readers else _joined(weights)
    if "target" in readers and (joined := readers["target"].joined()):
        notes.warnings.append(f"The labels {quote_some(joined)} joined a label spelt nearly alike.")
    if test:
        notes.warnings += [
            f"{count} test rows have a category in {quote(name)} that training never saw."
            for name, count in unseen.items()
        ]
    if dropped:
        notes.warnings.append(
            f"{dropped} test values are of features that training never saw, and were left out."
        )
    n = values.shape[0]
    examples = Examples(values, np.ones(n), None if w is None else w.astype(np.float64), np.arange(n))
    if spec.task != "outlier":
        if y is None:
            raise InputError("the data has no labels")
        examples = _with_answers(examples, y, spec, whole=source.info.format == "svmlight")
    if examples.weights is not None:
        _check_weights(examples.weights)
    return examples


def _answer_readers(
    spec: JobSpec, source: Source, table: Table, inputs: Inputs, known: dict[int, str], test: bool
) -> dict[str, Any]:
    from service.training.target_columns import GivenLabels, LabelColumn, NumberColumn  # loads PyArrow

    order = inputs.schema.file_columns if inputs.schema else ()

    def position(key: Any, field: str) -> int:
        by_position = not table.header and key in order and len(order) == len(table.names)
        return table.names.index(source.info.column(order.index(key) if by_position else key, field).name)

    readers: dict[str, Any] = {}
    if spec.target is not None and spec.task != "outlier":
        j = position(spec.target, "target")
        if isinstance(source, Inline) and source.labels is not None:
            readers["target"] = GivenLabels(j, source.labels)
        elif spec.task == "regression":
            readers["target"] = NumberColumn(table, j, known)
        else:
            is_category = spec.types.get(str(spec.target)) == "category"
            readers["target"] = LabelColumn(table, j, source.info.columns[j], is_category)
    if spec.weight is not None and (not test or spec.weight in table.names):
        readers["weight"] = NumberColumn(table, position(spec.weight, "weight"), known)
    return readers


def _joined(vectors: list[np.ndarray | None]) -> np.ndarray | None:
    given = [vector for vector in vectors if vector is not None]
    return np.concatenate(given) if given else None


def _with_answers(examples: Examples, y: np.ndarray, spec: JobSpec, whole: bool) -> Examples:
    """`whole` says that labels such as 1.0 were written as 1."""
    present = (y == y) & np.not_equal(y.astype(object), None)  # type: ignore[call-overload]
    if not present.any():
        raise InputError("no row has a target")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"the target of row {np.argmax(np.isinf(y))} is infinite")
    if spec.task == "regression":
        if y.dtype.kind in "OU" and not set(map(type, y)) <= {int, float}:
            row = next(i for i, answer in enumerate(y) if type(answer) not in (int, float))
            raise InputError(
                f"{spec.estimator} predicts numbers, and the target of row {row} is {quote(y.item(row))}"
            )
        y = y.astype(np.float64)
    else:
        y = (y.astype(np.int64) if whole and np.all(y % 1 == 0) and np.all(np.abs(y) < 2**53) else y).astype(
            object
        )
    examples = replace(examples, y=y)
    return examples if present.all() else examples.take(np.flatnonzero(present))


def _check_weights(weights: np.ndarray) -> None:
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = np.argmin(valid)
        given = "missing" if np.isnan(weights[row]) else weights[row]
        raise InputError(f"the sample_weight of row {row} is {given}; a weight is a number from 0 up")
    if not weights.any():
        raise InputError("every sample_weight is 0")
