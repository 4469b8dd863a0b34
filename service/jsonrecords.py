"""A quick way through records that all have the same keys, in any order.

Making an object of every key costs several times the kernel. So one compiled pass checks the keys and drops
them, leaving a list of the numbers and a list of the other values for the JSON parsers. Whatever it does not
expect goes the general way, which also explains any fault.
"""

import re
from collections.abc import Callable

import numpy as np
import orjson
import simdjson
from numba.cpython.unsafe.numbers import trailing_zeros

from svmcore.features.records import Rows, code_columns
from svmcore.features.schema import Schema
from svmcore.jit import compiled, inlined

_OPENING = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"instances"[ \t\r\n]*:[ \t\r\n]*\[[ \t\r\n]*(\{[^}]*\})')
_CLOSING = re.compile(rb"\][ \t\r\n]*\}[ \t\r\n]*")
_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST, _ZERO = b'"\\:,{}[]0'
_NULL = int.from_bytes(b"null", "little")
_IS_SPACE = np.isin(np.arange(256), list(b" \t\r\n"))
_IS_BARE = np.isin(np.arange(256), list(b"0123456789+-.eE" + b"true" + b"false" + b"null"))
_EACH_BYTE = 0x0101010101010101
_MIXER = 0x2545F4914F6CDD1D
_SHORTEST_PAIR = len(b'"":,')


def read_uniform(body: bytes, schema: Schema, check_rows: Callable[[int], None]) -> Rows | None:
    """The rows of {"instances": [records]}, or None if they must go the general way."""
    opening = _OPENING.match(body)
    try:
        keys = list(orjson.loads(opening[1])) if opening else []
    except orjson.JSONDecodeError:
        return None
    if not (opening and schema.accepted >= set(keys) >= set(schema.names)):
        return None
    if '"' in "".join(keys):  # `_split` ends a key at its next quote
        return None
    positions = {key: k for k, key in enumerate(keys)}
    inputs = np.array([positions[name] for name in schema.names])
    is_number = np.zeros(len(keys), bool)
    is_number[inputs[schema.positions("number")]] = True
    end, places, numbers_text, others_text = _split(*_bytes_and_words(body), opening.start(1), is_number)
    if not _CLOSING.fullmatch(body, end):
        return None
    places = places.reshape(-1, len(keys))
    check_rows(len(places))
    try:
        numbers = np.frombuffer(simdjson.Parser().parse(numbers_text).as_buffer(of_type="d"))  # type: ignore[union-attr]
        others = orjson.loads(others_text.data)
    except (TypeError, ValueError, RuntimeError):
        return None
    numbers[0] = np.nan
    values = numbers.take(places.take(inputs, axis=1), mode="clip")  # the coded columns are overwritten
    codes, unseen = code_columns(schema, lambda j: [others[i] for i in places[:, inputs[j]].tolist()])
    for j, column in codes.items():
        values[:, j] = column
    return Rows(values, unseen)


def warm_up() -> None:
    _split(*_bytes_and_words(b"[]      "), 0, np.zeros(1, bool))


def _bytes_and_words(body: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Word i is the eight bytes from byte i on: keys are read a word at a time."""
    return np.frombuffer(body, np.uint8), np.ndarray(len(body) - 7, "<i8", body, strides=(1,))


@compiled
def _split(
    text: np.ndarray, words: np.ndarray, i: int, is_number: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Read the records from text[i] on. The first one numbers the keys, which `is_number` goes by.

    Returns where they end, or 0 if they are not uniform; for each record and key, the value's place in its
    list; and the two lists as JSON. Both start with a 0, which is the place of a number that is null.
    """
    width = len(is_number)
    numbers, others = np.empty(len(text), np.uint8), np.empty(len(text), np.uint8)
    numbers[0] = others[0] = _OPEN_LIST
    numbers[1] = others[1] = _ZERO
    numbers_end = others_end = 2
    n_numbers = n_others = row = 0
    places = np.empty(len(text) // _SHORTEST_PAIR + width, np.int32)
    known = np.full((8 * width, 3), -1)
    last_row = np.full(width, -1)
    failure = 0, places[:0], numbers[:0], others[:0]
    while True:
        for position in range(width):
            i = _after(text, i, _COMMA if position else _OPEN)
            if _byte(text, i) != _QUOTE:
                return failure
            k, i = _read_key(words, i + 1, known, -1 if row else position)
            i = _after(text, _skip_space(text, i), _COLON)
            if k < 0 or last_row[k] == row or i == len(text):
                return failure
            last_row[k] = row
            if not is_number[k]:
                i, others_end = _copy_value(text, i, others, others_end)
                n_others += 1
                places[row * width + k] = n_others
            elif _word(words, i) & 0xFFFFFFFF == _NULL:
                i += 4
                places[row * width + k] = 0
            else:
                i, numbers_end = _copy_value(text, i, numbers, numbers_end)
                n_numbers += 1
                places[row * width + k] = n_numbers
            i = _skip_space(text, i)
        row += 1
        i = _after(text, i, _CLOSE)
        if _byte(text, i) != _COMMA:
            break
        i = _skip_space(text, i + 1)
    numbers[numbers_end] = others[others_end] = _CLOSE_LIST
    return i, places[: row * width], numbers[: numbers_end + 1], others[: others_end + 1]


@inlined
def _read_key(words: np.ndarray, start: int, known: np.ndarray, number_if_new: int) -> tuple[int, int]:
    """The number of the key that runs from `start` to the next quote, and where it ends.

    `known` is a hash table of the first record's keys: the number, start and digest of each.
    """
    end, digest = _digest(words, start)
    slot = (((digest >> 32) & 0xFFFFFFFF) * len(known)) >> 32
    while known[slot, 0] >= 0:
        if known[slot, 2] == digest and _same(words, known[slot, 1], start, end - start):
            return known[slot, 0], end
        slot = (slot or len(known)) - 1
    known[slot, 0], known[slot, 1], known[slot, 2] = number_if_new, start, digest
    return number_if_new, end


@inlined
def _digest(words: np.ndarray, i: int) -> tuple[int, int]:
    """Where the next quote ends, and a hash of the bytes up to there."""
    digest = 0
    while i < len(words) + 7:
        word = _word(words, i)
        unlike = word ^ (_QUOTE * _EACH_BYTE)
        quotes = (unlike - _EACH_BYTE) & ~unlike & (_EACH_BYTE << 7)  # its lowest bit ends the first quote
        if quotes:
            up_to_quote = word & (quotes ^ (quotes - 1))
            return i + trailing_zeros(quotes) // 8 + 1, (digest ^ up_to_quote) * _MIXER
        digest = (digest ^ word) * _MIXER
        i += 8
    return i, digest


@inlined
def _same(words: np.ndarray, first: int, second: int, length: int) -> bool:
    while length > 8:
        if _word(words, first) != _word(words, second):
            return False
        first, second, length = first + 8, second + 8, length - 8
    return (_word(words, first) ^ _word(words, second)) << (64 - 8 * length) == 0


@inlined
def _copy_value(text: np.ndarray, i: int, out: np.ndarray, end: int) -> tuple[int, int]:
    """Append a comma and the text or bare word at text[i] to out[:end]. Returns the new `i` and `end`."""
    out[end] = _COMMA
    shift = end + 1 - i
    if _byte(text, i) == _QUOTE:
        for j in range(i, _string_end(text, i)):
            out[np.uintp(j + shift)] = _byte(text, j)
            i += 1
    else:
        while _IS_BARE[_byte(text, i)]:
            out[np.uintp(i + shift)] = _byte(text, i)
            i += 1
    return i, i + shift


@inlined
def _string_end(text: np.ndarray, i: int) -> int:
    i += 1
    while i < len(text) and _byte(text, i) != _QUOTE:
        i += 2 if _byte(text, i) == _BACKSLASH else 1
    return min(i + 1, len(text))


@inlined
def _after(text: np.ndarray, i: int, mark: int) -> int:
    """Past `mark` and the space after it; the text's length if `mark` is not there."""
    return _skip_space(text, i + 1) if _byte(text, i) == mark else len(text)


@inlined
def _skip_space(text: np.ndarray, i: int) -> int:
    while _IS_SPACE[_byte(text, i)]:
        i += 1
    return i


# These two may look past the end. Their indices are unsigned, which spares Numba's test for negative ones.


@inlined
def _byte(text: np.ndarray, i: int) -> int:
    return text[np.uintp(i)] if i < len(text) else np.uint8(0)  # type: ignore[return-value]


@inlined
def _word(words: np.ndarray, i: int) -> int:
    within = min(i, len(words) - 1)
    return words[np.uintp(within)] >> (8 * min(i - within, 7))
