"""Whether test rows were among a model's training rows, which it remembers only by their hashes."""

import numpy as np

from svmcore.features.records import Matrix
from svmcore.model import Model

_BLOCK_CELLS = 100_000


def row_digests(values: Matrix) -> np.ndarray:
    """64 bits for each row, the same whether it is held densely or sparsely. Artifacts store these."""
    n, width = values.shape
    if not isinstance(values, np.ndarray):
        running = np.cumsum(_cell_digests(values.data, values.indices), dtype=np.uint64)
        return np.diff(np.append(np.uint64(0), running)[values.indptr])
    step = _BLOCK_CELLS // width + 1
    blocks = (_cell_digests(values[start : start + step], np.arange(width)) for start in range(0, n, step))
    return np.concatenate([block.sum(axis=1, dtype=np.uint64) for block in blocks])


def rows_seen(model: Model, values: Matrix) -> int | None:
    """How many of these rows, as the model reads them, it trained on. None if it does not record that."""
    return None if model.row_digests is None else int(np.isin(row_digests(values), model.row_digests).sum())


def _cell_digests(numbers: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A multiply-and-shift mix of each number's bits with its column. A zero gives zero."""
    bits = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype(np.float64, copy=False).view(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 2 * columns.astype(np.uint64) + 1, 0xBF58476D1CE4E5B9):
        bits ^= bits >> 32
        bits *= factor
    return bits ^ (bits >> 29)
