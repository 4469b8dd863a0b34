"""The target and weight columns of a table."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from service.tables.blocks import Block, Table
from service.tables.cells import Cells
from service.tables.columns import ColumnReader, categories, count_texts
from service.tables.description import ColumnInfo, Description, find_column
from service.training.examples import Notes
from service.training.inline import Inline
from service.training.inputs import spellings
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.features.schema import Column, Schema
from svmcore.features.target import Label
from svmcore.features.text import fold, quote_some

_WHOLE = re.compile(r"[-+]?\d{1,18}")


class TableAnswers:
    """Takes a job's target and weight from one block of `table` after another."""

    def __init__(
        self,
        spec: JobSpec,
        source: Source,
        table: Table,
        schema: Schema | None,
        *,
        test: bool,
        labelled: bool,
    ) -> None:
        self.positions: list[int] = []
        self._given = source.labels if isinstance(source, Inline) else None
        self._target: NumberColumn | LabelColumn | None = None
        self._weight: NumberColumn | None = None
        known = spellings(spec, source.info)
        if labelled and spec.target is not None:
            j = _position(spec.target, "target", source.info, schema)
            self.positions.append(j)
            if self._given is None and spec.task == "regression":
                self._target = NumberColumn(table, j, known)
            elif self._given is None:
                is_category = spec.types.get(str(spec.target)) == "category"
                self._target = LabelColumn(table, j, source.info.columns[j], is_category)
        if spec.weight is not None and (not test or spec.weight in table.names):
            j = _position(spec.weight, "weight", source.info, schema)
            self.positions.append(j)
            self._weight = NumberColumn(table, j, known)

    def add(self, block: Block) -> None:
        for column in filter(None, (self._target, self._weight)):
            column.add(block)

    def result(self, notes: Notes) -> tuple[np.ndarray | None, np.ndarray | None]:
        if isinstance(self._target, LabelColumn) and (joined := self._target.joined()):
            notes.warnings.append(f"The labels {quote_some(joined)} joined a label spelt nearly alike.")
        answers = self._target.values() if self._target else self._given
        return answers, self._weight.values() if self._weight else None


def _position(key: str | int, field: str, data: Description, schema: Schema | None) -> int:
    """A file with no header has its columns in the order of the training file."""
    order = schema.file_columns if schema else ()
    if not data.header and key in order and len(order) == len(data.columns):
        return order.index(key)
    return find_column(key, [column.name for column in data.columns], field)


class NumberColumn:
    def __init__(self, table: Table, position: int, spellings: dict[int, str]) -> None:
        self._reader = ColumnReader(table, [Column(table.names[position])], [position], spellings)
        self._parts: list[np.ndarray] = []

    def add(self, block: Block) -> None:
        self._parts.append(self._reader.read(block).values[:, 0])

    def values(self) -> np.ndarray:
        return np.concatenate(self._parts)


class LabelColumn:
    """Labels with the type that the file gives them, and None where there is none."""

    def __init__(self, table: Table, position: int, info: ColumnInfo, is_category: bool) -> None:
        self._position = position
        self._info = info
        self._is_category = is_category
        self._type = table.types[position] if table.types else None
        self._counts: Counter[str] = Counter()
        self._parts: list[tuple[list[str], np.ndarray]] = []

    def add(self, block: Block) -> None:
        cells = Cells(block.columns[self._position])
        count_texts(cells, self._counts)
        self._parts.append((cells.distinct[0].to_pylist(), cells.distinct[1]))

    def values(self) -> np.ndarray:
        labels = dict(zip(self._counts, self._typed(list(self._counts)), strict=True))
        parts = [np.array([*map(labels.get, texts), None], object)[at] for texts, at in self._parts]
        return np.concatenate(parts)

    def joined(self) -> list[str]:
        """The spellings that were taken for another label's."""
        texts = [text for text, _ in self._counts.most_common()]
        commonest: dict[Label, str] = {}
        pairs = zip(texts, self._typed(texts), strict=True)
        return [text for text, label in pairs if commonest.setdefault(label, text) != text]

    def _typed(self, texts: list[str]) -> list[Label]:
        stated = self._type.value_type if self._type and pa.types.is_dictionary(self._type) else self._type
        if stated and "string" in str(stated):
            return self._as_words(texts)
        info = self._info
        if info.type == "boolean":
            return [fold(text) == "true" for text in texts]
        if info.whole is None or info.type == "category" or info.problem:
            return self._as_words(texts)
        if all(map(_WHOLE.fullmatch, texts)) and not (stated and pa.types.is_floating(stated)):
            return list(map(int, texts))
        numbers = Cells(pa.array(texts)).numbers("," if info.spelling == "," else ".").tolist()
        would_merge = self._is_category and len(set(numbers)) < len(texts)  # 1.1 and 1.10 may be two codes
        return self._as_words(texts) if would_merge else numbers

    def _as_words(self, texts: list[str]) -> list[Label]:
        names = {fold(name): name for name in categories(self._counts)}
        return [names.get(fold(text), text) for text in texts]
