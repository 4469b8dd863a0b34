"""Columns of answers -> lines of CSV or JSON on standard output."""

import csv
import io
import re
import sys
from collections import Counter
from typing import Any

import orjson

from svmcore.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")

Columns = list[tuple[str, list[Any]]]
"""Names and values. A list, as a kept column may have the name of an answer."""


class Output:
    """Takes one batch of rows after another, and writes the CSV header with the first."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.begun = False

    def write(self, columns: Columns) -> None:
        names, values = zip(*columns, strict=True)
        if self._as_json:
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise InputError(f"--keep: an answer is named {twice[0]!r} too, and JSON holds only one")
            rows = (dict(zip(names, row, strict=True)) for row in zip(*values, strict=True))
            text = b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
        else:
            lines = io.StringIO()
            writer = csv.writer(lines, lineterminator="\n")
            if not self.begun:
                writer.writerow(map(_cell, names))
            writer.writerows(zip(*map(_cells, values), strict=True))
            text = lines.getvalue().encode()
        self.begun = True
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()


def _cells(values: list[Any]) -> list[Any]:
    if not {str, bool} & set(map(type, values)):
        return values
    texts = {value: _cell(value) for value in set(values) if type(value) is str}
    return [texts[value] if type(value) is str else _cell(value) for value in values]


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run gets the apostrophe that marks it as text. A number needs none."""
    if isinstance(value, bool):
        return str(value).lower()
    runs = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if runs else value
