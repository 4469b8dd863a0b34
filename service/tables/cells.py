"""One column of a block of rows, and the ways to read it."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmcore.features.text import MISSING_WORDS

Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")

_MISSING = pa.array(sorted(MISSING_WORDS))
_SIGNS_OF_MISSING = {word[0] for word in MISSING_WORDS if word}
_THOUSANDS = {".": "[, ']", ",": "[. ']"}
_NUMBER = {
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    for mark, thousands in _THOUSANDS.items()
}
_DECORATIONS = (
    ("\N{MINUS SIGN}", "-"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
    (r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
)


class Cells:
    """Holds text, or numbers if the file says that they are numbers."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array
        self.typed = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        self._numbers: dict[Mark, np.ndarray] = {}

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The numbers, if every cell is missing or written as programs write numbers. The quick way."""
        try:
            _cast(self.array[:16], not self.typed)  # a failed cast is slow: it tries every cell
            numbers = _cast(self.array, any(map(self.holds, _SIGNS_OF_MISSING)))
        except pa.ArrowInvalid:
            return None
        return None if np.isinf(numbers).any() else numbers

    @cached_property
    def distinct(self) -> tuple[pa.Array, np.ndarray]:
        """The distinct texts without padding, and each row's position among them, or -1 if it is missing."""
        encoded = pc.dictionary_encode(self.array)
        texts = pc.utf8_trim(pc.cast(encoded.dictionary, pa.string()), " \t\r\n\0\N{NO-BREAK SPACE}")
        present = ~to_numpy(pc.is_in(texts, value_set=_MISSING))
        positions = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
        return texts.filter(present), positions[to_numpy(encoded.indices.fill_null(-1))]

    @cached_property
    def missing(self) -> np.ndarray:
        return self.distinct[1] < 0 if self.plain is None else np.isnan(self.plain)

    def positions_in(self, texts: tuple[str, ...]) -> np.ndarray:
        """Each cell's position among `texts`, with its padding, or -1."""
        found = pc.index_in(pc.cast(self.array, pa.string()), value_set=pa.array(texts, pa.string()))
        return to_numpy(found.fill_null(-1))

    def text(self, row: int) -> str:
        return str(self.array[row].as_py()).strip()

    def holds(self, character: str) -> bool:
        """Whether some cell may have this character: a scan of the raw bytes, far quicker than a search."""
        return not self.typed and character.encode() in self._bytes

    def numbers(self, mark: Mark) -> np.ndarray:
        """The cells with `mark` as the decimal mark: NaN where missing, or not a finite number."""
        if self.plain is not None and (mark == "." or not self.holds(".")):
            return self.plain
        if mark not in self._numbers:
            is_number = pc.match_substring_regex(self._undecorated, _NUMBER["." if self.typed else mark])
            texts = pc.if_else(is_number, self._undecorated, None)
            if not self.typed:
                texts = pc.replace_substring_regex(texts, _THOUSANDS[mark], "")
                texts = pc.replace_substring(texts, mark, ".")
            numbers = to_numpy(pc.cast(texts, pa.float64()))
            self._numbers[mark] = self.spread(np.where(np.isinf(numbers), np.nan, numbers))
        return self._numbers[mark]

    def spread(self, of_distinct: np.ndarray | list[float]) -> np.ndarray:
        """One number for each row, from one for each distinct text."""
        return np.append(of_distinct, np.nan)[self.distinct[1]]

    @cached_property
    def _undecorated(self) -> pa.Array:
        texts = self.distinct[0]
        if not self.typed and not self._bytes.isascii():
            texts = pc.utf8_normalize(texts, "NFKC")
        if any(map(self.holds, "\N{MINUS SIGN}-($€£¥%")):
            for pattern, replacement in _DECORATIONS:
                texts = pc.replace_substring_regex(texts, pattern, replacement)
        return texts

    @cached_property
    def _bytes(self) -> bytes:
        data = self.array.buffers()[2]
        return data.to_pybytes() if data else b""


def _cast(array: pa.Array, may_hold_missing_words: bool) -> np.ndarray:
    if may_hold_missing_words:
        array = pc.if_else(pc.is_in(array, value_set=_MISSING), None, array)
    return to_numpy(pc.cast(array, pa.float64(), safe=False))


def to_numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)
