"""What each column of a table is: its type, how it is spelt, and what is wrong with it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.tables.blocks import Locator, Table
from service.tables.cells import MARKS, Cells, Mark
from service.tables.dates import date_patterns
from service.tables.description import MOST_DISTINCT, ColumnInfo, Description, Kind
from svmcore.features.text import fold, quote

_FEW = 20
"""Fewer rows than this say nothing about identifiers, and fewer distinct numbers may be categories."""
_STRAY_SHARE = 0.02
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid)$|^(id[^a-z]|index$|unnamed|__index))|[a-z]I[Dd]$")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d.,]{1,10})")


@dataclass
class _Reading:
    """The column as numbers with one decimal mark."""

    count: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0
    whole: bool = True
    distinct: np.ndarray = field(default_factory=lambda: np.empty(0))
    first_failure: str | None = None

    def add(self, cells: Cells, mark: Mark, locate: Locator) -> None:
        numbers = cells.numbers(mark)
        unread = np.isnan(numbers)
        if unread.any():
            if self.first_failure is None and (failed := unread & ~cells.missing).any():
                row = int(np.argmax(failed))
                self.first_failure = f"{locate(row)} has {quote(cells.text(row))}"
            numbers = numbers[~unread]
        self.count += len(numbers)
        self.whole = self.whole and bool((np.trunc(numbers) == numbers).all())
        if self.whole and len(numbers):
            self.low = min(self.low, float(numbers.min()))
            self.high = max(self.high, float(numbers.max()))
            self.total += float(numbers.clip(-1e18, 1e18).sum())
        if len(self.distinct) <= MOST_DISTINCT:
            self.distinct = np.union1d(self.distinct, numbers)[: MOST_DISTINCT + 1].copy()


class Profile:
    """Gathers what one column holds, block by block, in bounded memory."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.missing = self.present = 0
        self.readings = {mark: _Reading() for mark in MARKS}
        self.texts = pa.array([], pa.string())
        """The first distinct texts of the blocks that are not plainly numbers."""
        self.zero_padded = self.has_comma = False
        self.either_way: str | None = None
        """A cell that is a different number with each decimal mark, such as 1,234."""

    def add(self, cells: Cells, locate: Locator) -> None:
        missing = int(np.count_nonzero(cells.missing))
        self.missing += missing
        self.present += len(cells.missing) - missing
        if cells.plain is not None and self.proven_mark == ".":
            self.readings["."].add(cells, ".", locate)
            return
        for mark in MARKS:
            self.readings[mark].add(cells, mark, locate)
        self.has_comma = self.has_comma or cells.holds(",")
        if self.either_way is None and (cells.holds(".") or cells.holds(",")):
            point = cells.numbers(".")
            comma = cells.numbers(",")
            if (differ := (point < comma) | (point > comma)).any():
                row = int(np.argmax(differ))
                self.either_way = f"{locate(row)} has {quote(cells.text(row))}"
        if self.readings["."].whole and not (self.zero_padded or cells.typed):
            padded = pc.match_substring_regex(cells.array[:1000], r"^ *0\d+ *$")
            self.zero_padded = padded.true_count > 0
        if cells.plain is None and len(self.texts) <= MOST_DISTINCT:
            fresh = pc.utf8_slice_codeunits(cells.distinct[0][: 2 * MOST_DISTINCT], 0, 100)
            self.texts = pc.unique(pa.concat_arrays([self.texts, fresh]))

    @property
    def proven_mark(self) -> Mark | None:
        """The decimal mark that reads more of the cells than the other."""
        point, comma = (self.readings[mark].count for mark in MARKS)
        return None if point == comma else "." if point > comma else ","

    @property
    def is_numeric(self) -> bool:
        """Numbers, with perhaps a stray word: one that is rare, or among too many numbers for categories."""
        reading = self.readings[self.proven_mark or "."]
        words = self.present - reading.count
        if words <= min(reading.count, max(1, _STRAY_SHARE * self.present)):
            return True
        if len(reading.distinct) < _FEW:
            return False
        both = Cells(self.texts)
        return int(np.sum(np.isnan(both.numbers(".")) & np.isnan(both.numbers(",")))) <= 3

    def mark(self, file_marks: set[Mark], separator: str | None) -> Mark | None:
        """The decimal mark, by this column or else by the others. None if there is no telling."""
        if self.proven_mark or not self.either_way:
            return self.proven_mark or "."
        if len(file_marks) == 1:
            return next(iter(file_marks))
        return None if self.has_comma or separator == ";" else "."

    def describe(self, file_marks: set[Mark], separator: str | None) -> ColumnInfo:
        info = ColumnInfo(name=self.name, type="empty", missing=self.missing, distinct=0)
        if self.present and self.is_numeric:
            self._describe_numbers(info, self.mark(file_marks, separator))
        elif self.present:
            self._describe_texts(info)
        return info

    def _describe_numbers(self, info: ColumnInfo, mark: Mark | None) -> None:
        reading = self.readings[mark or "."]
        distinct = len(reading.distinct)
        count = reading.count
        info.type, info.whole = "number", reading.whole
        info.distinct = distinct if distinct <= MOST_DISTINCT else None
        info.spelling = mark if self.has_comma or self.either_way else None
        if reading.whole and count >= _FEW and distinct >= min(count / 2, MOST_DISTINCT):
            running = reading.high - reading.low + 1 == count
            running = running and reading.total == count * (reading.low + reading.high) / 2
            if running or self.zero_padded or _IDENTIFIER_NAME.search(self.name):
                info.type = "identifier"
                return
        if reading.first_failure:
            info.problem = stray(self.name, reading.first_failure, "number")
        elif reading.whole and self.zero_padded:
            info.type = "category"
        elif mark is None:
            info.problem = self.ambiguous_number()

    def _describe_texts(self, info: ColumnInfo) -> None:
        texts = self.texts.to_pylist()
        distinct = len(set(map(fold, texts)))
        info.distinct = distinct if len(texts) <= MOST_DISTINCT else None
        patterns, dates = date_patterns(texts)
        if dates * 2 > len(texts):
            info.type = "date"
            info.spelling = patterns[0] or None if len(patterns) == 1 else None
            info.problem = ambiguous_date(self.name, texts[0]) if len(patterns) > 1 else None
            return
        info.type = _kind_of_text(texts, info.distinct, self.present)
        units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, texts)}
        if distinct >= _FEW and len(units) == 1 and None not in units:
            info.type = "number"
            info.problem = stray(self.name, f"its cells have a unit, as in {quote(texts[0])}", "number")

    def ambiguous_number(self) -> str:
        return (
            f"column {quote(self.name)} is ambiguous: {self.either_way}, with a decimal mark or a thousands "
            'separator. Give its type as "number:point" or "number:comma", naming the decimal mark'
        )


def describe_table(table: Table) -> Description:
    profiles = list(map(Profile, table.names))
    rows = 0
    for block in table.blocks:
        rows += block.n_rows
        for profile, column in zip(profiles, block.columns, strict=True):
            profile.add(Cells(column), block.locate)
    marks = marks_of(profiles)
    columns = [profile.describe(marks, table.separator) for profile in profiles]
    return Description(format=table.format, rows=rows, columns=columns, header=table.header)


def marks_of(profiles: Iterable[Profile]) -> set[Mark]:
    return {profile.proven_mark for profile in profiles if profile.proven_mark and profile.is_numeric}


def stray(name: str, finding: str, kind: str) -> str:
    return (
        f"column {quote(name)} holds {kind}s, but {finding}. Mend or empty such cells, "
        'or else ignore the column or give its type as "category"'
    )


def ambiguous_date(name: str, example: str) -> str:
    return (
        f"column {quote(name)} is ambiguous: {quote(example)} may have the day or the month first. "
        'Give its type as "date:dmy" or "date:mdy", or write dates like 2024-01-31'
    )


def _kind_of_text(texts: list[str], distinct: int | None, present: int) -> Kind:
    if set(map(fold, texts)) <= {"true", "false"}:
        return "boolean"
    if distinct is not None and (present < _FEW or distinct <= present / 2):
        return "category"
    return "text" if 2 * sum(" " in text for text in texts) > len(texts) else "identifier"
