"""What every reader gives: a table of named columns or a matrix with labels, one block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from service.tables.description import Format
from svmcore.features.records import Matrix

if TYPE_CHECKING:
    import pyarrow as pa

Locator = Callable[[int], str]
"""Says where a row of a block is in its file, for a message: "line 12"."""


class Block(NamedTuple):
    columns: "list[pa.Array]"
    locate: Locator

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])


@dataclass
class Table:
    format: Format
    names: list[str]
    blocks: Iterator[Block]
    header: bool = True
    separator: str | None = None
    types: "list[pa.DataType] | None" = None
    """The columns' types, where the file states them."""


class MatrixBlock(NamedTuple):
    values: Matrix
    labels: np.ndarray | None
    weights: np.ndarray | None
    locate: Locator

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]


@dataclass
class Matrices:
    format: Format
    blocks: Iterator[MatrixBlock]
    test_rows: int = 0


def rows_from(start: int) -> Locator:
    return lambda row: f"row {start + row}"
