"""The target and weight columns of a table."""

import re
from abc import ABC, abstractmethod
from collections import Counter

import numpy as np
import pyarrow as pa

from service.tables.blocks import Block, Table
from service.tables.cells import Cells
from service.tables.columns import ColumnReader, categories, count_texts
from service.tables.description import ColumnInfo
from svmcore.features.schema import Column
from svmcore.features.target import Label
from svmcore.features.text import fold

_WHOLE = re.compile(r"[-+]?\d{1,18}")


class AnswerColumn(ABC):
    """Takes its column from one block after another."""

    position: int

    @abstractmethod
    def add(self, block: Block) -> None: ...

    @abstractmethod
    def values(self) -> np.ndarray: ...

    def joined(self) -> list[str]:
        """The spellings that were taken for another label's."""
        return []


class GivenLabels(AnswerColumn):
    def __init__(self, position: int, labels: np.ndarray) -> None:
        self.position, self._labels = position, labels

    def add(self, block: Block) -> None:
        pass

    def values(self) -> np.ndarray:
        return self._labels


class NumberColumn(AnswerColumn):
    def __init__(self, table: Table, position: int, spellings: dict[int, str]) -> None:
        self.position = position
        self._reader = ColumnReader(table, [Column(table.names[position])], [position], spellings)
        self._parts: list[np.ndarray] = []

    def add(self, block: Block) -> None:
        self._parts.append(self._reader.read(block).values[:, 0])

    def values(self) -> np.ndarray:
        return np.concatenate(self._parts)


class LabelColumn(AnswerColumn):
    """Labels with the type that the file gives them, and None where there is none."""

    def __init__(self, table: Table, position: int, info: ColumnInfo, is_category: bool) -> None:
        self.position, self._info, self._is_category = position, info, is_category
        self._type = table.types[position] if table.types else None
        self._counts: Counter[str] = Counter()
        self._parts: list[tuple[list[str], np.ndarray]] = []

    def add(self, block: Block) -> None:
        cells = Cells(block.columns[self.position])
        count_texts(cells, self._counts)
        self._parts.append((cells.distinct[0].to_pylist(), cells.distinct[1]))

    def values(self) -> np.ndarray:
        labels = dict(zip(self._counts, self._typed(list(self._counts)), strict=True))
        return np.concatenate(
            [np.array([*map(labels.get, texts), None], object)[at] for texts, at in self._parts]
        )

    def joined(self) -> list[str]:
        texts = [text for text, _ in self._counts.most_common()]
        commonest: dict[Label, str] = {}
        pairs = zip(texts, self._typed(texts), strict=True)
        return [text for text, label in pairs if commonest.setdefault(label, text) != text]

    def _typed(self, texts: list[str]) -> list[Label]:
        stated = self._type.value_type if self._type and pa.types.is_dictionary(self._type) else self._type
        if not (stated and "string" in str(stated)):
            if self._info.type == "boolean":
                return [fold(text) == "true" for text in texts]
            if self._info.whole is not None and self._info.type != "category" and not self._info.problem:
                if all(map(_WHOLE.fullmatch, texts)) and not (stated and pa.types.is_floating(stated)):
                    return list(map(int, texts))
                numbers = Cells(pa.array(texts)).numbers("," if self._info.spelling == "," else ".").tolist()
                if not self._is_category or len(set(numbers)) == len(texts):  # 1.1 and 1.10 may be two codes
                    return numbers
        names = {fold(name): name for name in categories(self._counts)}
        return [names.get(fold(text), text) for text in texts]
