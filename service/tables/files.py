"""Bytes -> blocks. A file's format and compression are known by its content, never by its name."""

import codecs
import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

from service.limits import Limits
from service.tables import unpacking
from service.tables.blocks import Matrices, Table
from service.tables.delimited import read_delimited
from service.tables.lines import whole_rows
from service.tables.matrices import is_svmlight, read_npz, read_svmlight
from service.tables.typed import read_parquet
from svmcore.errors import InputError
from svmcore.features.schema import Schema

_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1\x15"
_JSON = re.compile(rb'\s*(\{\s*"|\[\s*[{\[])')


@contextmanager
def open_data(
    file: Any, limits: Limits, expected: Schema | None = None, test: bool = False
) -> Iterator[Table | Matrices]:
    """`file` is a binary stream. `expected` holds the columns of a model that the rows are for.

    `test` takes the test rows of a file that also has training rows.
    """
    with ExitStack() as stack:
        try:
            peekable = file if hasattr(file, "peek") else io.BufferedReader(file)
            data = _open(peekable, stack, limits, expected, test)
            if isinstance(data, Table):
                if not data.names:
                    raise InputError("the file has no columns")
                limits.check_columns(len(data.names))
            data.blocks = _counted(data.blocks, limits)
            yield data
        except unpacking.DAMAGE as error:
            raise unpacking.damaged(error) from None


def _open(
    file: Any, stack: ExitStack, limits: Limits, expected: Schema | None, test: bool
) -> Table | Matrices:
    start = file.peek(8)
    if start.startswith(_PARQUET) and file.seekable():
        return read_parquet(file, limits)
    if is_zip := start.startswith(_ZIP) and file.seekable():
        archive = stack.enter_context(zipfile.ZipFile(file))
        unpacking.check_zip(archive, limits)
        if all(name.endswith(".npy") for name in archive.namelist()):
            return read_npz(archive, limits, test)
        file = stack.enter_context(archive.open(unpacking.only_member(archive)))
    elif opener := unpacking.decompressor(start):
        file = stack.enter_context(opener(file))
    pieces = unpacking.pieces(file, limits)
    first = next(pieces, b"")
    if is_zip and first.startswith(_ZIP):
        raise InputError("the zip file holds another zip file; send the inner one")
    if first.startswith((_ZIP, _PARQUET)):  # these are read from their end
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(chain([first], pieces))
        copy.seek(0)
        return _open(copy, stack, limits, expected, test)
    return _open_text(first.removeprefix(codecs.BOM_UTF8), pieces, limits, expected)


def _open_text(
    first: bytes, rest: Iterator[bytes], limits: Limits, expected: Schema | None
) -> Table | Matrices:
    if _JSON.match(first):
        cure = 'send CSV, Parquet, svmlight or .npz, or put the rows in a job\'s "data"'
        raise InputError(f"this is JSON: {cure}")
    chunks = whole_rows(chain([first], rest), limits)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    return read_svmlight(chunks, limits) if is_svmlight(head) else read_delimited(chunks, expected)


def _counted(blocks: Iterator[Any], limits: Limits) -> Iterator[Any]:
    rows = 0
    for block in blocks:
        rows += block.n_rows
        limits.check_rows(rows)
        yield block
