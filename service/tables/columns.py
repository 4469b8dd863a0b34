"""A table's blocks -> the rows of a model whose inputs are known. Training and prediction both come here."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Self

import numpy as np

from service.tables.blocks import Block, Locator, Table
from service.tables.cells import Cells, Mark
from service.tables.dates import ISO, ORDERS, date_patterns, read_dates
from service.tables.description import find_name
from service.tables.profile import Profile, ambiguous_date, marks_of
from svmcore.errors import InputError
from svmcore.features.records import Rows, Unseen
from svmcore.features.schema import UNSEEN, Column, Schema
from svmcore.features.text import fold, quote, quote_some, suggest

MOST_CATEGORIES = 10_000


class ColumnReader:
    """Reads `columns` from `positions` in each block of `table`.

    A block's own cells decide how its numbers and dates are spelt. Where they could be read either way, the
    last block that could tell decides, else `spellings`, else the way of the training file.
    """

    def __init__(
        self,
        table: Table,
        columns: Iterable[Column],
        positions: list[int],
        spellings: Mapping[int, str] | None = None,
    ) -> None:
        self._separator = table.separator
        self._columns = dict(zip(positions, columns, strict=True))
        self._spellings = dict(spellings or {})

    @classmethod
    def of_inputs(
        cls,
        table: Table,
        schema: Schema | None,
        width: int,
        target: str | None,
        spellings: Mapping[int, str] | None,
        skip: Collection[int],
    ) -> Self:
        """A model with no `schema` takes every column but those in `skip`, as numbers."""
        if schema:
            return cls(table, schema.columns, input_positions(table, schema, target), spellings)
        positions = [j for j in range(len(table.names)) if j not in skip]
        if len(positions) != width:
            raise InputError(f"the rows have {len(positions)} cells, and the model takes {width} numbers")
        return cls(table, (Column(table.names[j]) for j in positions), positions, spellings)

    def read(self, block: Block) -> Rows:
        cells = {j: Cells(block.columns[j]) for j in self._columns}
        marks = self._marks(cells, block.locate)
        values = np.empty((block.n_rows, len(cells)))
        unseen = []
        for k, (j, column) in enumerate(self._columns.items()):
            if column.type == "category":
                values[:, k] = _category_codes(column, cells[j])
                if rows := np.flatnonzero(values[:, k] == UNSEEN).tolist():
                    unseen.append(Unseen(column.name, rows, list(map(cells[j].text, rows))))
                continue
            if column.type == "number":
                read = _numbers(column, cells[j], marks.get(j, "."))
            else:
                read = self._dates(j, cells[j])
            if (failed := np.isnan(read) & ~cells[j].missing).any():
                row = int(np.argmax(failed))
                where = f"{block.locate(row)}, column {quote(column.name)}"
                raise InputError(f"{where}: {quote(cells[j].text(row))} is not a {column.type}")
            values[:, k] = read
        return Rows(values, unseen)

    def _marks(self, cells: dict[int, Cells], locate: Locator) -> dict[int, Mark]:
        numeric = [j for j, column in self._columns.items() if column.type == "number"]
        commas = "," in (*self._spellings.values(), *(self._columns[j].spelling for j in numeric))
        if not (commas or self._separator == ";" or any(cells[j].holds(",") for j in numeric)):
            return {}
        profiles = {j: Profile(self._columns[j].name) for j in numeric}
        for j, profile in profiles.items():
            profile.add(cells[j], locate)
            if profile.proven_mark:
                self._spellings[j] = profile.proven_mark
        file_marks = marks_of(profiles.values())
        marks: dict[int, Mark] = {}
        for j, profile in profiles.items():
            in_this_file = self._spellings.get(j) or profile.mark(file_marks, self._separator)
            mark = in_this_file or self._columns[j].spelling
            if mark is None:
                raise InputError(profile.ambiguous_number())
            marks[j] = "," if mark == "," else "."
        return marks

    def _dates(self, j: int, cells: Cells) -> np.ndarray:
        texts = cells.distinct[0].to_pylist()
        patterns, _ = date_patterns(texts[:: len(texts) // 200 + 1])
        if len(patterns) > 1:
            patterns, _ = date_patterns(texts)
        if len(patterns) > 1:
            known = self._spellings.get(j) or self._columns[j].spelling or "?"
            patterns = [pattern for pattern in patterns if pattern[:2] == known[:2]]
            if not patterns:
                raise InputError(ambiguous_date(self._columns[j].name, texts[0]))
        if patterns and patterns[0][:2] in ORDERS:
            self._spellings.setdefault(j, patterns[0])
        return cells.spread(read_dates(texts, patterns[0] if patterns else ISO))


def _numbers(column: Column, cells: Cells, mark: Mark) -> np.ndarray:
    numbers = cells.numbers(mark)
    if column.verbatim and cells.plain is None:
        truth = cells.positions_in(("False", "True", "false", "true", "FALSE", "TRUE"))
        numbers = np.where(truth >= 0, truth % 2, numbers)
    return numbers


def _category_codes(column: Column, cells: Cells) -> np.ndarray:
    codes = cells.spread(column.code_all(cells.distinct[0].to_pylist()))
    if column.verbatim:  # " Private" and "?" may be categories, just as they stand
        exact = cells.positions_in(column.categories)
        codes = np.where(exact >= 0, exact, codes)
    return codes


def input_positions(table: Table, schema: Schema, target: str | None = None) -> list[int]:
    """Where the model's inputs are: by name, or with no header in the order of the training file."""
    if table.header:
        found = [find_name(name, table.names) for name in schema.names]
        if absent := [name for name, j in zip(schema.names, found, strict=True) if j is None]:
            spare = set(table.names) - schema.accepted
            hint = suggest(absent[0], spare).replace("did you mean", "is it misspelt as")
            raise InputError(f"the header lacks the column {quote_some(absent)}{hint}")
        if len(set(found)) < len(found):
            raise InputError("the header has one name for two columns that differ only in letter case")
        return [j for j in found if j is not None]
    without_target = tuple(name for name in schema.file_columns if name != target)
    for order in (schema.file_columns, schema.names, without_target):
        if len(order) == len(table.names):
            return [order.index(name) for name in schema.names]
    raise InputError(
        f"the rows have {len(table.names)} cells and no header that names the model's "
        f"{len(schema.names)} inputs: {quote_some(schema.names)}"
    )


def count_texts(cells: Cells, counts: Counter[str]) -> None:
    texts, codes = cells.distinct
    for text, count in zip(texts.to_pylist(), np.bincount(codes + 1)[1:].tolist(), strict=False):
        counts[text] += count


def categories(counts: Counter[str]) -> tuple[str, ...]:
    """One category for all spellings of a word, named by the commonest."""
    names: dict[str, str] = {}
    for text, _ in counts.most_common(MOST_CATEGORIES):
        names.setdefault(fold(text), text)
    return tuple(names[key] for key in sorted(names))
