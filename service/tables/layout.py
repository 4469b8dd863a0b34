"""Where the table is in a text file: its separator, what lies above it, and whether it has a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from service.tables.description import find_name, position_name
from svmcore.errors import InputError
from svmcore.features.schema import Schema
from svmcore.features.text import MISSING_WORDS, quote

LONGEST_ROW = 2**22
_SAMPLE_ROWS = 100
_LONG_RUN = 8
_SEPARATORS = "\t;|, "  # a comma may also be a decimal mark, so it loses a tie
_NUMERIC = re.compile(r"[-+(\N{MINUS SIGN}$€£]*[.,]?\d[-+\d.,:/'\seETZ]*[)%€]?")  # dates too
_YEAR = re.compile(r"(19|20)\d\d")

csv.field_size_limit(2 * LONGEST_ROW)


class Layout(NamedTuple):
    separator: str
    names: list[str]
    header: bool
    first_line: int
    """The line of the first row of data, from 1."""


class Record(NamedTuple):
    cells: list[str]
    line: int
    last_line: int


def records(chunk: bytes, separator: str, first_line: int = 1) -> Iterator[Record]:
    """The rows that are not empty, with their lines. Too slow for whole files."""
    lines = (line.decode(errors="replace") for line in chunk.splitlines(keepends=True))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        cells = [cell.strip() for cell in cells if cell.strip() or separator != " "]
        if any(cells):
            yield Record(cells, line, first_line + reader.line_num - 1)
        line = first_line + reader.line_num


def find_layout(head: bytes, expected: Schema | None = None) -> Layout:
    """`expected` holds the columns of a model that the file is for."""
    samples = {
        separator: list(islice(records(head, separator), _SAMPLE_ROWS))
        for separator in _SEPARATORS
        if separator.encode() in head or separator == ","
    }
    if len(samples) > 1 and " " in samples and not all(map(_is_numeric, _last_cells(samples[" "]))):
        del samples[" "]  # spaces separate only numbers: text has spaces of its own
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    rows = samples[separator]
    if not rows:
        raise InputError("the file is empty")
    width = _usual_width(rows)
    start = _header_naming(rows, expected) if expected else None
    header = start is not None
    if start is None:
        start = next((i for i, row in enumerate(rows) if not _is_title(rows[i:], width)), 0)
        below = [row.cells for row in rows[start + 1 :] if len(row.cells) == width]
        header = _is_header(rows[start].cells[:width], below, expected)
    first = rows[start]
    if not header:
        return Layout(separator, list(map(position_name, range(width))), False, first.line)
    named = len(first.cells)
    names_no_column = any(first.cells[width:])
    lacks_a_name = named < width and any(any(r.cells[named:]) for r in rows[start + 1 :])
    if names_no_column or lacks_a_name:
        odd = next(row for row in rows[start + 1 :] if len(row.cells) == width)
        raise ragged(odd, named)
    return Layout(separator, unique_names((first.cells + [""] * width)[:width]), True, first.last_line + 1)


def ragged(row: Record, width: int) -> InputError:
    return InputError(
        f"line {row.line} has {len(row.cells)} cells, and the table has {width} columns: {quote(row.cells)}. "
        "Put text that holds the separator in quotes, and remove lines that are not rows"
    )


def unique_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for j, name in enumerate(names):
        name = name.strip() or position_name(j)
        while name in taken:
            name = f"{name}_{j}"
        taken[name] = None
    return list(taken)


def _last_cells(rows: list[Record]) -> list[str]:
    """Of the last row, all but a label at its end."""
    return [cell for cell in rows[-1].cells[:-1] if cell not in MISSING_WORDS] if rows else []


def _usual_width(rows: list[Record]) -> int:
    """The commonest width; in a tie, that of the later rows."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _regularity(rows: list[Record]) -> float:
    """How well the rows make a table. One column is the last resort."""
    width = _usual_width(rows) if rows else 0
    if width <= 1:
        return 0.1 if all(len(row.cells) == 1 for row in rows) else 0
    cut_at_spaces = any(cell.endswith((",", ";", "|")) for cell in rows[-1].cells[:-1])
    return sum(len(row.cells) == width for row in rows) / len(rows) - cut_at_spaces / 2


def _is_title(rows: list[Record], width: int) -> bool:
    """Whether the first row is a title or a note: narrow or, as a spreadsheet saves it, mostly empty."""
    cells = rows[0].cells
    filled = sum(map(bool, cells))
    if _stands_above_a_header(rows, width):
        return True
    if len(cells) != width:
        return cells[0].startswith(("#", "sep=")) or filled <= max(1, min(width - 2, width // 2 + 1))
    if width == 1 or filled > width / 2:
        return False
    if width > 2 and not any(cells[1:]) and not _is_numeric(cells[0]):
        return True
    return any(map(_is_all_words, rows[1:8])) and not any(map(_is_all_words, rows[8:]))


def _is_all_words(row: Record) -> bool:
    return all(row.cells) and not any(map(_is_numeric, row.cells))


def _stands_above_a_header(rows: list[Record], width: int) -> bool:
    """Whether names over numbers follow, set apart from the rows above by their width or an empty line."""
    for i, (above, row) in enumerate(pairwise(rows[:8]), 2):
        if len(row.cells) != width:
            continue
        if any(map(_is_numeric, row.cells)) or not MISSING_WORDS.isdisjoint(row.cells):
            break
        columns = (set(cells) - MISSING_WORDS for cells in zip(*(r.cells for r in rows[i:]), strict=False))
        apart = len(above.cells) != width or row.line > above.last_line + 1
        return apart and any(cells and all(map(_is_numeric, cells)) for cells in columns)
    return False


def _header_naming(rows: list[Record], expected: Schema) -> int | None:
    """The first row that names all of the model's inputs."""
    for i, row in enumerate(rows[:20]):
        named = set(row.cells)
        if all(name in named or find_name(name, row.cells) is not None for name in expected.names):
            return i
    return None


def _is_header(first: list[str], below: list[list[str]], expected: Schema | None) -> bool:
    below = [row for row in below if row != first]
    if expected:
        if sum(cell in expected.accepted and not _is_numeric(cell) for cell in first) * 2 >= len(first):
            return True
        if not below or expected.file_columns[:1] == (position_name(0),):
            return not any(map(_is_numeric, first)) and any(c.type != "category" for c in expected.columns)
    over_numbers = recurring = alone = 0
    for j, cell in enumerate(first):
        column = Counter(row[j] for row in below if row[j] not in MISSING_WORDS)
        if cell in MISSING_WORDS or _is_numeric(cell) or not column:
            continue
        if sum(count for text, count in column.items() if _is_numeric(text)) * 2 > column.total():
            over_numbers += 1
        elif cell in column:
            recurring += 1
        elif len(column) * 10 <= column.total():
            alone += 1
    if over_numbers or recurring:
        return over_numbers > recurring
    numbers = [cell for cell in first if _is_numeric(cell)]
    if not numbers:
        return True
    # Columns named 0, 1, 2, ... or by year, or numbers beside a word that its column never has again.
    if alone:
        years = all(map(_YEAR.fullmatch, numbers)) and not any(map(_YEAR.fullmatch, chain(*below)))
        return years or _rises(numbers)
    like_names = numbers[0] == "0" or _YEAR.fullmatch(numbers[0]) or len(numbers) >= _LONG_RUN  # not 1,2,3
    return bool(like_names and below) and _counts_up(numbers) and not any(map(_counts_up, below))


def _counts_up(cells: list[str]) -> bool:
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return len(whole) == len(cells) >= 3 and all(b == a + 1 for a, b in pairwise(whole))


def _rises(cells: list[str]) -> bool:
    """Like the wavelengths that name the columns of a spectrum."""
    try:
        rising = len(cells) >= _LONG_RUN and all(float(a) < float(b) for a, b in pairwise(cells))
        return rising or _counts_up(cells)
    except ValueError:
        return False


def _is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None
