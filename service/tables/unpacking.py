"""A file that may be compressed or zipped -> its bytes, in pieces and within the limits."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa

from service.limits import Limits
from svmcore.errors import InputError

PIECE = 2**22
_SUSPECT_RATIO = 30
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError)


def check_expansion(file: Any, limits: Limits) -> None:
    """Refuse a small file that decompresses past the limit, in a tenth of the time that parsing it takes."""
    if not (opener := decompressor(file.peek(8))):
        return
    size = 0
    with suppress(*DAMAGE), opener(file) as stream:
        for piece in pieces(stream, limits):
            size += len(piece)
            if size < _SUSPECT_RATIO * file.tell():
                break


def decompressor(start: bytes) -> Callable[[Any], Any] | None:
    return next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)


def check_zip(archive: zipfile.ZipFile, limits: Limits) -> None:
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise InputError("the zip file is encrypted")
    if any(member.header_offset < 0 for member in members):
        raise zipfile.BadZipFile("a member lies before its start")
    limits.check_bytes(sum(member.file_size for member in members))


def only_member(archive: zipfile.ZipFile) -> str:
    if "xl/workbook.xml" in archive.namelist():
        raise InputError("this is an Excel workbook; save the sheet as CSV UTF-8")
    names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX"))]
    if len(names) != 1:
        raise InputError(f"the zip file must hold one file, and it holds {len(names)}")
    return names[0]


def pieces(stream: IO[bytes], limits: Limits) -> Iterator[bytes]:
    size = 0
    try:
        while piece := stream.read(PIECE):
            size += len(piece)
            limits.check_bytes(size)
            yield piece
    except OSError as error:
        if error.errno:
            raise
        raise damaged(error) from None


def damaged(error: Exception) -> InputError:
    return InputError(f"the compressed file is damaged or cut short: {error}")
