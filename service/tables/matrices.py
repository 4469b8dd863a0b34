"""Files that hold a matrix of numbers and its labels: svmlight and .npz."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from service.limits import Limits
from service.tables.blocks import Matrices, MatrixBlock, rows_from
from service.tables.cells import Cells, to_numpy
from svmcore.errors import InputError
from svmcore.features.text import quote, quote_some

_SVMLIGHT_LINE = re.compile(rb"\s*[^\s:,;]+(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)+\s*(#.*)?")
_BLOCK_CELLS = 1_000_000


def is_svmlight(head: bytes) -> bool:
    lines = [line for line in head.split(b"\n", 40)[:40] if line.strip() and not line.startswith(b"#")]
    paired = [line for line in lines if len(line.split(None, 1)) > 1]
    return 2 * sum(_SVMLIGHT_LINE.fullmatch(line) is not None for line in paired) >= max(len(paired), 1)


def read_svmlight(chunks: Iterator[bytes], limits: Limits) -> Matrices:
    """Each block has the file's own indices, and is as wide as its largest one needs."""

    def blocks() -> Iterator[MatrixBlock]:
        line = 1
        for chunk in chunks:
            if block := _svmlight_block(chunk, line, limits):
                yield block
            line += chunk.count(b"\n")

    return Matrices("svmlight", blocks())


def _svmlight_block(chunk: bytes, first_line: int, limits: Limits) -> MatrixBlock | None:
    if b"#" in chunk or b"qid:" in chunk:
        chunk = re.sub(rb"#.*|qid:\d+", b"", chunk)
    lines = pc.ascii_trim_whitespace(pa.array(chunk.split(b"\n"), pa.string()))
    filled = np.flatnonzero(to_numpy(pc.binary_length(lines)))
    if not len(filled):
        return None
    words = pc.ascii_split_whitespace(lines.take(filled))
    pairs = pc.list_slice(words, 1)
    starts = to_numpy(pairs.offsets)
    pairs = pairs.flatten()

    def locate(row: int) -> str:
        return f"line {first_line + filled[row]}"

    def refuse(wrong: np.ndarray, what: str) -> None:
        if wrong.any():
            k = np.argmax(wrong)
            row = int(np.searchsorted(starts, k, "right")) - 1
            raise InputError(f"{locate(row)}: {quote(pairs[k].as_py())} {what}")

    halves = pc.split_pattern(pairs, ":")
    refuse(to_numpy(pc.list_value_length(halves)) != 2, "is not index:value")
    indices, values = (Cells(pc.list_element(halves, k)).numbers(".") for k in (0, 1))
    refuse(~((indices >= 0) & (indices < 2**31 - 1) & (indices % 1 == 0)), "has no valid index")
    refuse(np.isnan(values), "has a value that is not a finite number")
    label_cells = Cells(pc.list_element(words, 0))
    labels = label_cells.plain
    if labels is None or np.isnan(labels).any():
        row = next(i for i in range(len(words)) if not _is_plain_number(label_cells.array[i : i + 1]))
        raise InputError(f"{locate(row)}: the label {quote(label_cells.text(row))} is not a number")
    width = int(indices.max(initial=0)) + 1
    limits.check_features(width - 1)
    matrix = sparse.csr_array((values, indices.astype(np.int32), starts), (len(labels), width), copy=True)
    matrix.sum_duplicates()
    if matrix.nnz < len(values):
        raise InputError(f"{locate(int(np.argmax(matrix.indptr != starts)) - 1)} names an index twice")
    return MatrixBlock(matrix, labels, None, locate)


def _is_plain_number(cell: pa.Array) -> bool:
    number = Cells(cell).plain
    return number is not None and not np.isnan(number[0])


def read_npz(archive: zipfile.ZipFile, limits: Limits, test: bool) -> Matrices:
    """X and y, or X_train and y_train. With `test`, X_test and y_test if the file has them."""
    members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

    def array(name: str) -> np.ndarray | None:
        return _mapped(archive, members[name]) if name in members else None

    parts = ("_test", "", "_train") if test else ("", "_train")
    part = next((part for part in parts if "x" + part in members), "")
    values = array("x" + part)
    if values is None:
        raise InputError(f"the .npz file needs X and y, or X_train and y_train; it has {quote_some(members)}")
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.shape[1]:
        raise InputError(f"X must be a matrix of numbers; it is {values.dtype} of shape {values.shape}")
    limits.check_rows(len(values))
    limits.check_features(values.shape[1])
    labels = array("y" + part)
    weights = array("sample_weight" + part)
    shapes = (len(values),), (len(values), 1)
    for name, vector, kinds in (("y", labels, "biufU"), ("sample_weight", weights, "biuf")):
        if vector is not None and not (vector.shape in shapes and vector.dtype.kind in kinds):
            raise InputError(
                f"{name} must hold a value for each of {len(values)} rows; "
                f"it is {vector.dtype} of shape {vector.shape}"
            )
    others = None if test else array("x_test")
    test_rows = 0 if others is None else len(np.atleast_1d(others))
    return Matrices("npz", _npz_blocks(values, labels, weights), test_rows)


def _npz_blocks(values: np.ndarray, *vectors: np.ndarray | None) -> Iterator[MatrixBlock]:
    step = _BLOCK_CELLS // values.shape[1] + 1
    for start in range(0, len(values), step):
        numbers = np.array(values[start : start + step], np.float64, order="C")
        if np.isinf(numbers).any():
            row, column = np.argwhere(np.isinf(numbers))[0]
            raise InputError(f"row {start + row}, column {column} is infinite")
        labels, weights = (None if v is None else np.array(v[start : start + step]).ravel() for v in vectors)
        yield MatrixBlock(numbers, labels, weights, rows_from(start))


def _mapped(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    """An array that is on disk, not in memory. NumPy refuses to map a pickled one."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as copy:
        with archive.open(member) as packed:
            shutil.copyfileobj(packed, copy)
        copy.flush()
        try:
            return np.lib.format.open_memmap(copy.name, mode="r")
        except Exception as error:  # NumPy evaluates the header, which fails in many ways
            raise InputError(
                f"{quote(member)} is not a plain array (pickled ones are never read; "
                f"save text with astype(str)): {error}"
            ) from None
