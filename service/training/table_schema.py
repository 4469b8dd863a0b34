"""The input schema of a model that learns from a table: its columns, categories and date patterns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from service.tables.blocks import Table
from service.tables.cells import Cells
from service.tables.columns import MOST_CATEGORIES, categories, count_texts
from service.tables.dates import ORDERS, date_patterns
from service.training.examples import Notes
from service.training.inputs import choose_inputs
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.features.encoding import MAX_ONE_HOT
from svmcore.features.schema import Column, Schema
from svmcore.features.text import quote, quote_some


def learn_schema(spec: JobSpec, source: Source, notes: Notes) -> Schema:
    schema, notes.columns_left_out = choose_inputs(spec, source.info)
    counts: dict[str, Counter[str]] = {c.name: Counter() for c in schema.columns if c.type == "category"}
    for name, cells in _cells(source, list(counts)):
        count_texts(cells, counts[name])
    columns = []
    for column in schema.columns:
        if column.name in counts:
            column = _with_categories(column, counts[column.name], notes)
        elif column.spelling in ORDERS:
            column = _with_date_pattern(column, source)
        columns.append(column)
    return replace(schema, columns=tuple(columns))


def _with_categories(column: Column, counts: Counter[str], notes: Notes) -> Column:
    found = categories(counts)
    name = quote(column.name)
    if len(found) > MAX_ONE_HOT:
        notes.warnings.append(f"Only the {MAX_ONE_HOT} commonest values of {name} are told apart.")
    if len(counts) <= MOST_CATEGORIES and (merged := quote_some(sorted(counts.keys() - set(found)))):
        notes.warnings.append(f"In the column {name}, {merged} joined a category spelt nearly alike.")
    return replace(column, categories=found)


def _with_date_pattern(column: Column, source: Source) -> Column:
    """A job says only whether the day or the month is first. Records are read by the whole pattern."""
    for _, cells in _cells(source, [column.name]):
        if texts := cells.distinct[0][:200].to_pylist():
            fitting = (pattern for pattern in date_patterns(texts)[0] if pattern[:2] == column.spelling)
            return replace(column, spelling=next(fitting, None))
    return replace(column, spelling=None)


def _cells(source: Source, names: list[str]) -> Iterator[tuple[str, Cells]]:
    """The named columns of one block after another."""
    if not names:
        return
    with source.open() as table:
        assert isinstance(table, Table)
        for block in table.blocks:
            for name in names:
                yield name, Cells(block.columns[table.names.index(name)])
