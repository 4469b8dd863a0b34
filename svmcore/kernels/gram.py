"""The kernel matrix as the solver sees it. It is never formed: its parts are computed, or read, on demand."""

from abc import ABC, abstractmethod
from functools import cached_property, partial

import numpy as np

from svmcore import threads
from svmcore.jit import compiled
from svmcore.kernels.function import DENSE, PANEL, SPARSE, WIDE
from svmcore.kernels.layout import FLOAT64, Layout, Survey
from svmcore.kernels.packing import Rows, aligned, pack_entries, pack_panels
from svmcore.kernels.rounding import FLOAT32_ROUNDING, FLOAT64_ROUNDING
from svmcore.kernels.tile import accumulate, fill
from svmcore.kernels.wide import fill_wide
from svmcore.matrix import Array, Matrix, read_only

COST_OF_FUNCTION = 16  # in multiply-adds, as are all costs


class Gram(ABC):
    """K(i, j) for `size` training rows, in the precision of `like`."""

    size: int
    like: Array
    cost: float
    """Of one value."""
    largest_value: float
    error: float
    """The rounding error to expect in the worst row's largest value."""
    threads: int

    @abstractmethod
    def columns(self, ids: Array) -> "Columns": ...

    def empty_block(self, count: int) -> tuple[Array, Array]:
        """Room for `count` rows of `count` values, and where each row begins."""
        stride = -(-count // PANEL) * PANEL
        return aligned(count * stride, self.like), np.arange(0, count * stride, stride)


class Columns(ABC):
    """The columns `ids` of a Gram matrix, ready to be read many times."""

    worth_shrinking = True

    def __init__(self, gram: Gram, ids: Array) -> None:
        self.gram, self.ids, self.panels = gram, ids, -(-ids.size // PANEL)

    @abstractmethod
    def fill(self, sources: Array, out: Array, places: Array) -> None:
        """out[places[i] + j] = K(sources[i], ids[j]). Padding up to a whole panel may be written too."""

    def accumulate(self, sources: Array, weights: Array, out: Array) -> None:
        """out[j] += the sum of weights[i] * K(sources[i], ids[j]). Columns that cannot are read through a cache."""
        raise NotImplementedError

    def block(self, positions: Array) -> Array:
        """K among the columns at `positions`, row by row, each padded to whole panels."""
        ids = self.ids[positions]
        block, places = self.gram.empty_block(ids.size)
        self.gram.columns(ids).fill(ids, block, places)
        return block


class Computed(Gram):
    """A built-in kernel on the rows of a matrix."""

    def __init__(self, survey: Survey, layout: Layout, threads: int) -> None:
        self._matrix, self.layout, self.threads = survey.matrix, layout, threads
        self.size, self.like, self.largest_value = survey.matrix.height, layout.like, survey.largest_value
        self.error = survey.roundings(layout) * (
            FLOAT64_ROUNDING if layout.like is FLOAT64 else FLOAT32_ROUNDING
        )
        length = survey.terms if layout.recipe.layout >= SPARSE else survey.matrix.width
        per_term = 1 if layout.recipe.layout == DENSE else 1.5
        self.cost = (per_term * length + COST_OF_FUNCTION) * self.like.itemsize / 4
        if layout.recipe.layout == WIDE:
            self.cost += 200

    @cached_property
    def rows(self) -> Rows:
        return self.layout.rows(self._matrix, np.arange(self.size))

    def columns(self, ids: Array) -> Columns:
        return (_Index if self.layout.recipe.layout == WIDE else _Panels)(self, ids)


class _Panels(Columns):
    def __init__(self, gram: Computed, ids: Array) -> None:
        super().__init__(gram, ids)
        self._recipe, self._rows = gram.layout.recipe, gram.rows
        sparse = self._recipe.layout == SPARSE
        self._points = pack_entries(gram.rows, ids, False) if sparse else pack_panels(gram.rows, ids)

    def fill(self, sources: Array, out: Array, places: Array) -> None:
        task = partial(fill, self._recipe, self._rows, sources, self._points, out, places)
        threads.split(task, self.panels, sources.size * self.ids.size * self.gram.cost, self.gram.threads)

    def accumulate(self, sources: Array, weights: Array, out: Array) -> None:
        weights = weights.astype(self.gram.like.dtype, copy=False)
        task = partial(accumulate, self._recipe, self._rows, sources, weights, self._points, out)
        threads.split(task, self.panels, sources.size * self.ids.size * self.gram.cost, self.gram.threads)


class _Index(Columns):
    def __init__(self, gram: Computed, ids: Array) -> None:
        super().__init__(gram, ids)
        self._recipe, self._rows, self._points = (
            gram.layout.recipe,
            gram.rows,
            pack_entries(gram.rows, ids, True),
        )

    def fill(self, sources: Array, out: Array, places: Array) -> None:
        task = partial(fill_wide, self._recipe, self._rows, sources, self._points, out, places)
        threads.split(task, sources.size, sources.size * self.ids.size * self.gram.cost, self.gram.threads)


class Precomputed(Gram):
    """Kernel values that the user gave."""

    def __init__(self, matrix: Matrix, threads: int) -> None:
        values = matrix.to_array()
        if not np.array_equal(values, values.T):
            values = (values + values.T) / 2  # the objective sees only the symmetric part
        self.values = read_only(values.reshape(-1))
        self.size, self.like, self.cost, self.threads = matrix.height, FLOAT64, np.inf, threads
        self.largest_value = float(max(values.max(), -values.min()))
        self.error = FLOAT64_ROUNDING * self.largest_value

    def columns(self, ids: Array) -> Columns:
        return _Given(self, ids)


class _Given(Columns):
    gram: Precomputed

    def fill(self, sources: Array, out: Array, places: Array) -> None:
        gather(self.gram.values, sources * self.gram.size, self.ids, out, places)


@compiled
def gather(values: Array, begins: Array, columns: Array, out: Array, places: Array) -> None:
    """out[places[i] + j] = values[begins[i] + columns[j]]."""
    for i in range(begins.size):
        row, line = values[begins[i] :], out[places[i] :]
        for j in range(columns.size):
            line[j] = row[np.uint64(columns[j])]
