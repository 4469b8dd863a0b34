"""Tables whose columns have types of their own: Parquet files and JSON records."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from service.limits import Limits
from service.tables.blocks import Block, Table, rows_from
from service.tables.layout import unique_names
from svmcore.errors import InputError
from svmcore.features.text import quote

_BLOCK_CELLS = 500_000


def read_parquet(file: IO[bytes], limits: Limits) -> Table:
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        schema, about = parquet.schema_arrow, parquet.metadata
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged(error) from None
    limits.check_rows(about.num_rows)
    limits.check_bytes(sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)))
    batches = parquet.iter_batches(_BLOCK_CELLS // max(len(schema), 1) + 1, use_threads=False)
    return Table("parquet", unique_names(schema.names), _blocks(batches, limits), types=schema.types)


def read_records(rows: list[Any], answers: dict[str, list[Any]]) -> Table:
    """`rows` are objects with the same keys; `answers` holds further columns."""
    for i, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(f"row {i} is {quote(row)}, but row 0 is an object; the rows must be of one kind")
        if row.keys() != rows[0].keys():
            name = quote(min(row.keys() ^ rows[0].keys()))
            raise InputError(
                f"only one of rows 0 and {i} has the column {name}; send null for a missing value"
            )
    if clash := rows[0].keys() & answers.keys():
        raise InputError(f"a column may not be named {quote(min(clash))}")
    columns = {name: [row[name] for row in rows] for name in rows[0]} | answers
    batch = pa.record_batch([_array(name, values) for name, values in columns.items()], list(columns))
    return Table("json", unique_names(list(columns)), _blocks([batch], Limits()), types=batch.schema.types)


def _array(name: str, values: list[Any]) -> pa.Array:
    for i, value in enumerate(values):
        if isinstance(value, list | dict):
            raise InputError(f"row {i}, column {quote(name)}: {quote(value)} is not a single value")
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # mixed types, which the column's profile will judge
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def _blocks(batches: Iterable[pa.RecordBatch], limits: Limits) -> Iterator[Block]:
    start = size = 0
    try:
        for batch in batches:
            block = Block(list(map(_numbers_or_text, batch.columns)), rows_from(start))
            start += batch.num_rows
            size += sum(column.nbytes for column in block.columns)
            limits.check_bytes(size)
            if batch.num_rows:
                yield block
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None


def _numbers_or_text(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return pc.cast(array, pa.float64()) if pa.types.is_float16(array.type) else array
    try:
        text = pc.cast(array, pa.string())
        text.validate(full=True)
    except pa.ArrowException:  # lists, structures, raw bytes: nothing to learn from, so reported as empty
        return pa.nulls(len(array), pa.string())
    return text


def _damaged(error: Exception) -> InputError:
    return InputError(f"the Parquet file is damaged or cut short: {error}")
