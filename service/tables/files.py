"""Bytes -> blocks. A file's format and compression are known by its content, never by its name."""

import bz2
import codecs
import gzip
import io
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from service.limits import Limits
from service.tables.blocks import Matrices, Table
from service.tables.delimited import read_delimited
from service.tables.layout import LONGEST_ROW
from service.tables.matrices import is_svmlight, read_npz, read_svmlight
from service.tables.typed import read_parquet
from svmcore.errors import InputError
from svmcore.features.schema import Schema

_PIECE = 2**22
_SUSPECT_RATIO = 30
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1\x15"
_DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError)


@contextmanager
def open_data(
    file: Any, limits: Limits, expected: Schema | None = None, test: bool = False
) -> Iterator[Table | Matrices]:
    """`file` is a binary stream. `expected` holds the columns of a model that the rows are for.

    `test` takes the test rows of a file that also has training rows.
    """
    with ExitStack() as stack:
        try:
            data = _open(
                file if hasattr(file, "peek") else io.BufferedReader(file), stack, limits, expected, test
            )
            if isinstance(data, Table):
                if not data.names:
                    raise InputError("the file has no columns")
                limits.check_columns(len(data.names))
            data.blocks = _counted(data.blocks, limits)
            yield data
        except _DAMAGE as error:
            raise _damaged(error) from None


def _open(
    file: Any, stack: ExitStack, limits: Limits, expected: Schema | None, test: bool
) -> Table | Matrices:
    start = file.peek(8)
    opener = _decompressor(start)
    if opener or not (start.startswith((_ZIP, _PARQUET)) and file.seekable()):
        pieces = _pieces(stack.enter_context(opener(file)) if opener else file, limits)
    elif start.startswith(_PARQUET):
        return read_parquet(file, limits)
    else:
        archive = stack.enter_context(zipfile.ZipFile(file))
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError("the zip file is encrypted")
        if any(member.header_offset < 0 for member in archive.infolist()):
            raise zipfile.BadZipFile("a member lies before its start")
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if all(name.endswith(".npy") for name in archive.namelist()):
            return read_npz(archive, limits, test)
        pieces = _pieces(stack.enter_context(archive.open(_only_member(archive))), limits)
    first = next(pieces, b"")
    if first.startswith((_ZIP, _PARQUET)):  # these are read from their end
        if start.startswith(_ZIP) and first.startswith(_ZIP) and file.seekable():
            raise InputError("the zip file holds another zip file; send the inner one")
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(chain([first], pieces))
        copy.seek(0)
        return _open(copy, stack, limits, expected, test)
    if first.lstrip()[:8].replace(b" ", b"").replace(b"\n", b"").startswith((b'{"', b"[{", b"[[")):
        raise InputError(
            'this is JSON: send CSV, Parquet, svmlight or .npz, or put the rows in a job\'s "data"'
        )
    chunks = _whole_rows(chain([first.removeprefix(codecs.BOM_UTF8)], pieces), limits)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    return read_svmlight(chunks, limits) if is_svmlight(head) else read_delimited(chunks, expected)


def check_expansion(file: Any, limits: Limits) -> None:
    """Refuse a small file that decompresses past the limit, in a tenth of the time that parsing it takes."""
    opener, size = _decompressor(file.peek(8)), 0
    with suppress(*_DAMAGE), opener(file) if opener else io.BytesIO() as stream:
        for piece in _pieces(stream, limits):
            size += len(piece)
            if size < _SUSPECT_RATIO * file.tell():
                break


def _decompressor(start: bytes) -> Callable[[Any], Any] | None:
    return next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)


def _only_member(archive: zipfile.ZipFile) -> str:
    if "xl/workbook.xml" in archive.namelist():
        raise InputError("this is an Excel workbook; save the sheet as CSV UTF-8")
    names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX"))]
    if len(names) != 1:
        raise InputError(f"the zip file must hold one file, and it holds {len(names)}")
    return names[0]


def _pieces(stream: IO[bytes], limits: Limits) -> Iterator[bytes]:
    size = 0
    try:
        while piece := stream.read(_PIECE):
            size += len(piece)
            limits.check_bytes(size)
            yield piece
    except OSError as error:
        if error.errno:
            raise
        raise _damaged(error) from None


def _whole_rows(pieces: Iterator[bytes], limits: Limits) -> Iterator[bytes]:
    """UTF-8 text in chunks that end with a row, and whose lines all end in a line feed."""
    pending, lines = b"", 0
    for piece in chain(pieces, [None]):
        text = pending + (b"\n" if piece is None else piece)
        if b"\r" in text:
            held = b"\r" if text.endswith(b"\r") else b""  # its line feed may be in the next piece
            text = text.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + held
        if piece is not None and len(text) < _PIECE // 2:
            pending = text
            continue
        end = len(text) if piece is None else _last_row_end(text)
        chunk, pending = text[:end], text[end:]
        _check_text(chunk or pending[:1000].rpartition(b" ")[0], lines)
        lines += chunk.count(b"\n")
        if len(pending) > LONGEST_ROW:
            raise InputError(f"line {lines + 1} is longer than {LONGEST_ROW >> 20} MB")
        limits.check_rows(lines // 4 - 100)  # bounds a file of empty lines, which holds no rows to count
        if chunk:
            yield chunk


def _last_row_end(text: bytes) -> int:
    """After the last line feed that is outside quotes. A stray quote may leave none; then after the last."""
    last = end = text.rfind(b"\n") + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    while quotes % 2 and end > max(last - 2**18, 0):
        before = text.rfind(b"\n", 0, end - 1) + 1
        quotes -= text.count(b'"', before, end)
        end = before
    return last if quotes % 2 or not end else end


def _check_text(chunk: bytes, lines_before: int) -> None:
    try:
        chunk.decode()
    except UnicodeDecodeError as error:
        line = lines_before + chunk.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not UTF-8 text. Save the file as CSV UTF-8, Parquet, svmlight or .npz"
        ) from None


def _counted(blocks: Iterator[Any], limits: Limits) -> Iterator[Any]:
    rows = 0
    for block in blocks:
        rows += block.n_rows
        limits.check_rows(rows)
        yield block


def _damaged(error: Exception) -> InputError:
    return InputError(f"the compressed file is damaged or cut short: {error}")
