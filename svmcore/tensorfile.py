"""A JSON header and named arrays in one checksummed file, in the safetensors layout.

The safetensors library reads these files, but is not used here: it copies each array into the
process, where we map them, and it cannot align them. docs/artifact.md describes the bytes.
"""

import hashlib
import json
import math
import mmap
import os
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from svmcore.errors import ArtifactError
from svmcore.files import replacing

FORMAT = "svmserve"
FORMAT_VERSION = 1
ALIGNMENT = 64
MAX_HEADER_BYTES = 100_000_000  # that of safetensors

_SPARE_NESTING = 16  # the levels that an answer may wrap around a header
_LENGTH_BYTES = 8
_DIGEST_BYTES = 32
_DAMAGED = "it is not a svmserve model, or its header is damaged"
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def write(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    # The layout allows no gaps, so padding and the checksum are arrays too, named with two underscores.
    laid_out = {}
    for name, array in arrays.items():
        laid_out[name] = np.asarray(array, order="C")
        if padding := -array.nbytes % ALIGNMENT:
            laid_out[f"__padding.{name}"] = np.zeros(padding, np.uint8)
    description = _describe(header, laid_out | {"__sha256": np.zeros(_DIGEST_BYTES, np.uint8)})
    digest = hashlib.sha256()
    with replacing(path) as file:
        for array in (np.frombuffer(description, np.uint8), *laid_out.values()):
            piece = array.reshape(-1).view(np.uint8).data
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header, and the arrays as read-only views of the mapped file."""
    if path.stat().st_size < _LENGTH_BYTES + _DIGEST_BYTES:
        raise ArtifactError("it is too short to be a model")
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    start = _LENGTH_BYTES + length
    if length > MAX_HEADER_BYTES or start > len(content):
        raise ArtifactError(_DAMAGED)
    entries = _parse(bytes(content[_LENGTH_BYTES:start]))
    metadata = entries.pop("__metadata__", None)
    _check_format(metadata)
    if hashlib.sha256(content[:-_DIGEST_BYTES]).digest() != content[-_DIGEST_BYTES:]:
        raise ArtifactError("its checksum is wrong: the file is damaged or cut short")
    arrays = {
        name: _view(name, entry, content, start)
        for name, entry in entries.items()
        if not name.startswith("__")
    }
    if sum(array.nbytes for array in arrays.values()) > len(content):
        raise ArtifactError("its arrays overlap")
    return _parse(metadata.get("model")), arrays


def checksum(path: Path) -> str:
    """The SHA-256 that the file carries."""
    with path.open("rb") as file:
        file.seek(-_DIGEST_BYTES, os.SEEK_END)
        return file.read().hex()


def _describe(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    model = json.dumps(header, separators=(",", ":"))
    try:
        _parse(model)
    except ArtifactError:
        raise ArtifactError(
            "The model cannot be saved: among its labels, names or parameters is a number that is not finite "
            "or needs over 64 bits, or text that is not Unicode."
        ) from None
    entries: dict[str, Any] = {
        "__metadata__": {"format": FORMAT, "format_version": str(FORMAT_VERSION), "model": model}
    }
    offset = 0
    for name, array in arrays.items():
        span = [offset, offset + array.nbytes]
        entries[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": span}
        offset += array.nbytes
    text = json.dumps(entries, separators=(",", ":")).encode()
    if len(text) > MAX_HEADER_BYTES:
        raise ArtifactError(f"The model's names and labels take more than {MAX_HEADER_BYTES:,} bytes.")
    text += b" " * (-(_LENGTH_BYTES + len(text)) % ALIGNMENT)
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def _parse(text: Any) -> dict[str, Any]:
    """Only JSON that can be passed on in an answer."""
    try:
        parsed = json.loads(text, parse_constant=_finite, parse_float=_finite)
        orjson.dumps(reduce(lambda inner, _: [inner], range(_SPARE_NESTING), parsed))
    except (ValueError, TypeError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise ArtifactError(_DAMAGED)
    return parsed


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _check_format(metadata: Any) -> None:
    if not isinstance(metadata, dict) or metadata.get("format") != FORMAT:
        raise ArtifactError("it is not a svmserve model")
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise ArtifactError(
            f"it has format version {version!s:.20}, and this release reads version {FORMAT_VERSION}: "
            "upgrade svmserve"
        )


def _view(name: str, entry: Any, content: memoryview, start: int) -> np.ndarray:
    try:
        begin, end = (start + offset for offset in entry["data_offsets"])
        shape = entry["shape"]
        inside = start <= begin <= end <= len(content)
        if inside and begin % ALIGNMENT == 0 and all(size >= 0 for size in shape):
            return np.frombuffer(content[begin:end], _DTYPES[entry["dtype"]]).reshape(shape)
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise ArtifactError(f"its array {name!r:.80} does not fit the file")
