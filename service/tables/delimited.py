"""CSV and its kin."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv

from service.tables.blocks import Block, Table
from service.tables.layout import Layout, find_layout, ragged, records
from svmcore.errors import InputError
from svmcore.features.schema import Schema

_TOTAL = re.compile(rb'"?((grand |sub)?totals?|sum):?"?(?=[,;|\t])', re.IGNORECASE)


def read_delimited(chunks: Iterator[bytes], expected: Schema | None) -> Table:
    head = next(chunks, b"")
    layout = find_layout(head, expected)
    data = b"".join(head.split(b"\n", layout.first_line - 1)[layout.first_line - 1 :])
    blocks = _blocks(chain([data], chunks), layout)
    return Table("csv", layout.names, blocks, layout.header, layout.separator)


def _blocks(chunks: Iterator[bytes], layout: Layout) -> Iterator[Block]:
    line, last = layout.first_line, None
    together = min(8, 1 + len(layout.names) // 400)  # each column of a block costs time, however short it is
    while group := list(islice(chunks, together)):
        chunk = _tidy(b"".join(group), layout.separator)
        if chunk.strip():
            last = _parse(chunk, layout, line), chunk
            yield last[0]
        line += chunk.count(b"\n")
    if last:
        _refuse_totals(*last)


def _tidy(chunk: bytes, separator: str) -> bytes:
    """Take out what PyArrow would misread. Every line stays where it is."""
    if separator == " ":
        return b"\n".join(b" ".join(line.split()) for line in chunk.split(b"\n"))
    mark = re.escape(separator.encode())
    chunk = re.sub(rb'\n(?:[ \t%b]|"")+(?=\n)' % mark, b"\n", b"\n" + chunk)[1:]
    if b' "' in chunk and re.search(rb'%b +"' % mark, chunk):  # a quote counts only at the start of its cell
        chunk = re.sub(rb'(?<![^\n%b]) *((?:"[^"]*")+)' % mark, rb"\1", chunk)
    return chunk


def _parse(chunk: bytes, layout: Layout, first_line: int) -> Block:
    unread = records(chunk, layout.separator, first_line)
    lines: list[int] = []

    def locate(row: int) -> str:
        lines.extend(record.line for record in islice(unread, max(0, row + 1 - len(lines))))
        return f"line {lines[min(row, len(lines) - 1)]}" if lines else f"line {first_line}"

    if b'"' in chunk and chunk.count(b'"') % 2:
        for row in records(chunk, layout.separator, first_line):
            if row.last_line > row.line:
                raise InputError(f"line {row.line} opens a quote that is not closed on that line")
    keys = list(map(str, range(len(layout.names))))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(chunk) + 1),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        for row in records(chunk, layout.separator, first_line):
            if len(row.cells) != len(keys):
                raise ragged(row, len(keys)) from None
        raise InputError(f"the lines from {first_line} on are not CSV: {error}") from None
    return Block([column.combine_chunks() for column in table.columns], locate)


def _refuse_totals(block: Block, chunk: bytes) -> None:
    total = _TOTAL.match(chunk.rstrip().rpartition(b"\n")[2])
    if total and block.n_rows > 1 and chunk.count(total[0]) == 1:
        raise InputError(f"{block.locate(block.n_rows - 1)} is a row of totals, not an example; remove it")
