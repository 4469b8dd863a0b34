"""Pieces of a text file, cut anywhere -> chunks of whole rows."""

from collections.abc import Iterator
from itertools import chain

from service.limits import Limits
from service.tables import unpacking
from service.tables.layout import LONGEST_ROW
from svmcore.errors import InputError


def whole_rows(pieces: Iterator[bytes], limits: Limits) -> Iterator[bytes]:
    """UTF-8 text in chunks that end with a row, and whose lines all end in a line feed."""
    pending, lines = b"", 0
    for piece in chain(pieces, [None]):
        text = pending + (b"\n" if piece is None else piece)
        if b"\r" in text:
            held = b"\r" if text.endswith(b"\r") else b""  # its line feed may be in the next piece
            text = text.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + held
        if piece is not None and len(text) < unpacking.PIECE // 2:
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
