"""A quick way through records that all have the same keys in the same order, as programs write them.

Making an object of every key costs several times the kernel. So one compiled pass checks the keys and drops
them, leaving a list of the numbers and a list of the other values for the JSON parsers. Whatever it does not
expect goes the general way, which also explains any fault.
"""

import re
from collections.abc import Callable

import numpy as np
import orjson
import simdjson

from svmcore.features.records import Rows, code_columns
from svmcore.features.schema import Schema
from svmcore.jit import compiled, inner

_OPENING = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"instances"[ \t\r\n]*:[ \t\r\n]*\[[ \t\r\n]*(\{[^}]*\})')
_CLOSING = re.compile(rb"\][ \t\r\n]*\}[ \t\r\n]*")
_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST, _ZERO = b'"\\:,{}[]0'
_NULL = tuple(b"null")
_IS_SPACE = np.isin(np.arange(256), list(b" \t\r\n"))
_IS_BARE = np.isin(np.arange(256), list(b"0123456789+-.eE" + b"true" + b"false" + b"null"))


def read_uniform(body: bytes, schema: Schema, check_rows: Callable[[int], None]) -> Rows | None:
    """The rows of {"instances": [records]}, or None if they must go the general way."""
    opening = _OPENING.match(body)
    try:
        keys = list(orjson.loads(opening[1])) if opening else []
    except orjson.JSONDecodeError:
        return None
    places = {key: k for k, key in enumerate(keys)}
    if not (opening and schema.accepted >= places.keys() >= set(schema.names)):
        return None
    inputs, numeric = np.array([places[name] for name in schema.names]), schema.positions("number")
    is_number = np.zeros(len(keys), bool)
    is_number[inputs[numeric]] = True
    rows, end, numbers, others, nulls = _split(np.frombuffer(body, np.uint8), opening.start(1), is_number)
    if not (rows and _CLOSING.fullmatch(body, end)):
        return None
    check_rows(rows)
    try:
        given = np.frombuffer(simdjson.Parser().parse(numbers).as_buffer(of_type="d"))  # type: ignore[union-attr]
        rest = orjson.loads(others.data)
    except (TypeError, ValueError, RuntimeError):
        return None
    # Each key's place in a row of its own list.
    within = np.where(is_number, np.cumsum(is_number), np.cumsum(~is_number)) - 1
    given = np.where(nulls, np.nan, given) if nulls.any() else given
    table = given.reshape(rows, -1) if len(given) else np.empty((rows, 1))
    values = table.take(within[inputs], axis=1, mode="clip")  # the coded columns are overwritten
    step = len(keys) - len(numeric)
    codes, unseen = code_columns(schema, lambda j: rest[within[inputs[j]] :: step])
    for j, column in codes.items():
        values[:, j] = column
    return Rows(values, unseen)


def warm_up() -> None:
    _split(np.frombuffer(b"{", np.uint8), 0, np.zeros(1, bool))


@compiled
def _split(
    text: np.ndarray, i: int, is_number: np.ndarray
) -> tuple[int, int, np.ndarray, np.ndarray, np.ndarray]:
    """Read the records from text[i] on.

    Returns their count, or 0 if they are not uniform; where they end; the two lists as JSON; and which of
    the numbers were null.
    """
    size, width = len(text), len(is_number)
    lists, filled = np.empty((2, size + 2), np.uint8), np.ones(2, np.int64)
    nulls, n_numbers = np.empty(size // 4, np.bool_), 0
    keys = np.empty((width, 2), np.int64)
    failure = 0, 0, lists[0, :0], lists[1, :0], nulls[:0]
    rows = 0
    while True:
        for k in range(width):
            i = _after(text, i, _COMMA if k else _OPEN)
            if rows == 0:
                keys[k, 0], keys[k, 1] = i, _string_end(text, i)
            start, length = keys[k, 0], keys[k, 1] - keys[k, 0]
            if i + length >= size or not _same(text, start, i, length):
                return failure
            start = _after(text, _skip_space(text, i + length), _COLON)
            end = _value_end(text, start)
            if end == start or end >= size:
                return failure
            side = 0 if is_number[k] else 1
            out, at = lists[side], filled[side]
            for offset in range(end - start):
                out[at + offset] = text[start + offset]
            at += end - start
            if side == 0:
                null = (
                    end - start == 4
                    and (text[start], text[start + 1], text[start + 2], text[start + 3]) == _NULL
                )
                if null:
                    at -= 3
                    out[at - 1] = _ZERO
                nulls[n_numbers] = null
                n_numbers += 1
            out[at], filled[side] = _COMMA, at + 1
            i = _skip_space(text, end)
        rows += 1
        i = _after(text, i, _CLOSE)
        if i >= size or text[i] != _COMMA:
            break
        i = _after(text, i, _COMMA)
    for side in range(2):
        filled[side] = max(filled[side], 2)
        lists[side, 0], lists[side, filled[side] - 1] = _OPEN_LIST, _CLOSE_LIST
    return rows, i, lists[0, : filled[0]], lists[1, : filled[1]], nulls[:n_numbers]


# Each of these gives the text's length where it does not find what it looks for.


@inner
def _skip_space(text: np.ndarray, i: int) -> int:
    while i < len(text) and _IS_SPACE[text[i]]:
        i += 1
    return i


@inner
def _after(text: np.ndarray, i: int, mark: int) -> int:
    return _skip_space(text, i + 1) if i < len(text) and text[i] == mark else len(text)


@inner
def _string_end(text: np.ndarray, i: int) -> int:
    if i >= len(text) or text[i] != _QUOTE:
        return len(text)
    i += 1
    while i < len(text) and text[i] != _QUOTE:
        i += 2 if text[i] == _BACKSLASH else 1
    return min(i + 1, len(text))


@inner
def _value_end(text: np.ndarray, i: int) -> int:
    if i < len(text) and text[i] == _QUOTE:
        return _string_end(text, i)
    while i < len(text) and _IS_BARE[text[i]]:
        i += 1
    return i


@inner
def _same(text: np.ndarray, first: int, second: int, length: int) -> bool:
    difference = 0
    for offset in range(length):
        difference |= text[first + offset] ^ text[second + offset]
    return difference == 0
