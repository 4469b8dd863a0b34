"""Any opened file -> its description, or its rows as a given model takes them."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from service.tables.blocks import Block, Matrices, MatrixBlock, Table
from service.tables.description import LABEL, MOST_DISTINCT, ColumnInfo, Description, position_name
from svmcore.errors import InputError
from svmcore.features.records import Rows, read_rows
from svmcore.features.schema import Schema
from svmcore.features.target import Label
from svmcore.model import Model

_MOST_LISTED = 5000
"""The columns of a wider matrix are counted, not listed."""


class Inputs(NamedTuple):
    """What must be known of a model to read its rows from a file."""

    schema: Schema | None
    width: int
    first_index: int = 1
    target: str | None = None

    @staticmethod
    def of(model: Model) -> "Inputs":
        target = model.target.name if model.target else None
        return Inputs(model.schema, model.n_inputs, model.first_index, target)


class Batch(NamedTuple):
    rows: Rows
    block: Block | MatrixBlock
    dropped: int = 0
    """Values of an svmlight file at indices past the model's last feature."""


def batches(
    data: Table | Matrices,
    inputs: Inputs,
    spellings: Mapping[int, str] | None = None,
    skip: Collection[int] = (),
) -> Iterator[Batch]:
    """`skip` holds the positions of columns that are no inputs, for a model with no names for its own."""
    if isinstance(data, Matrices):
        for matrix in data.blocks:
            values, dropped = matrix.values, 0
            if data.format == "svmlight":
                values, dropped = _renumbered(matrix, inputs)
            yield Batch(read_rows(values, inputs.schema, inputs.width), matrix, dropped)
        return
    from service.tables.columns import ColumnReader  # loads PyArrow

    reader = ColumnReader.of_inputs(data, inputs.schema, inputs.width, inputs.target, spellings, skip)
    for block in data.blocks:
        rows = reader.read(block)
        if inputs.schema is None and np.isnan(rows.values).any():
            row, column = np.argwhere(np.isnan(rows.values))[0]
            where = f"{block.locate(row)}, column {column}"
            raise InputError(f"{where} is missing, and this model needs every value")
        yield Batch(rows, block)


def _renumbered(block: MatrixBlock, inputs: Inputs) -> tuple[sparse.csr_array, int]:
    values = sparse.csr_array(block.values)
    if values.nnz and values.indices.min() < inputs.first_index:
        row = int(np.searchsorted(values.indptr, np.argmin(values.indices), "right")) - 1
        raise InputError(f"{block.locate(row)} has the index 0, and this model's features count from 1")
    stored = values.nnz
    values.resize(values.shape[0], inputs.first_index + inputs.width)
    return values[:, inputs.first_index :], stored - values.nnz


def describe(data: Table | Matrices) -> Description:
    if isinstance(data, Table):
        from service.tables.profile import describe_table  # loads PyArrow

        description = describe_table(data)
    else:
        description = _describe_matrices(data)
    if not description.rows:
        raise InputError("the file has no rows of data")
    return description


class LabelProfile:
    """Gathers what a vector of labels holds, block by block, in bounded memory."""

    def __init__(self) -> None:
        self._missing = 0
        self._seen: set[tuple[bool, Label]] = set()
        self._numeric = self._whole = True

    def add(self, labels: np.ndarray) -> Self:
        given = labels[labels == labels].tolist()
        self._missing += len(labels) - len(given)
        self._numeric = self._numeric and set(map(type, given)) <= {int, float}
        self._whole = self._whole and self._numeric and all(label % 1 == 0 for label in set(given))
        if len(self._seen) <= MOST_DISTINCT:
            self._seen.update((type(label) is bool, label) for label in given)  # true is not 1
        return self

    def describe(self, name: str) -> ColumnInfo:
        return ColumnInfo(
            name=name,
            type="number" if self._numeric else "category",
            missing=self._missing,
            distinct=len(self._seen) if len(self._seen) <= MOST_DISTINCT else None,
            whole=self._whole if self._numeric else None,
        )


def _describe_matrices(data: Matrices) -> Description:
    rows = width = nonzeros = 0
    missing: np.ndarray | int = 0
    first_index = int(data.format == "svmlight")
    labels: LabelProfile | None = None
    for block in data.blocks:
        rows = rows + block.n_rows
        width = max(width, block.values.shape[1])
        if isinstance(block.values, np.ndarray):
            missing += np.isnan(block.values).sum(axis=0)
        else:
            nonzeros += block.values.nnz
            first_index = int(block.values.indices.min(initial=first_index))
        if block.labels is not None:
            labels = (labels or LabelProfile()).add(block.labels)
    width -= first_index
    columns = [
        ColumnInfo(name=position_name(j), type="number", missing=count)
        for j, count in enumerate(np.broadcast_to(missing, width).tolist() if width <= _MOST_LISTED else [])
    ]
    return Description(
        format=data.format,
        rows=rows,
        columns=[*columns, labels.describe(LABEL)] if labels else columns,
        features=width,
        nonzeros=None if isinstance(missing, np.ndarray) else nonzeros,
        first_index=first_index,
        test_rows=data.test_rows,
    )
