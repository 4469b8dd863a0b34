"""A machine's expansion: its forms, tried from the fastest to the exact one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from svmcore.arrays import as_dense
from svmcore.duplicates import merge_duplicates
from svmcore.errors import InputError
from svmcore.expansion.forms import Arrays, Folded, Given, Packed, fold, stored
from svmcore.expansion.loops import PROMISE
from svmcore.expansion.terms import Terms
from svmcore.kernels.function import PANEL, WIDE, Kernel
from svmcore.kernels.layout import FLOAT64, Survey
from svmcore.kernels.packing import unpack
from svmcore.matrix import Array, Matrix, as_matrix, read_only
from svmcore.pairs import pair_of_line

_FEWEST_FOR_FLOAT32 = 128  # support vectors; below this, float64 is free
_MOST_FOLDED = 2**24  # weights


def by_pair(coefficients: Array, counts: Array) -> Any:
    """LIBSVM's arrangement of the coefficients as a sparse array, with a row for each pair of classes."""
    if counts.size == 1:
        return sparse.csr_array(coefficients)
    line, vector = np.nonzero(coefficients)
    own = np.repeat(np.arange(counts.size), counts)[vector]
    pair, pairs = pair_of_line(counts.size)[line, own], counts.size * (counts.size - 1) // 2
    return sparse.csr_array((coefficients[line, vector], (pair, vector)), (pairs, coefficients.shape[1]))


def _marked(values: Array) -> Array:
    return np.flatnonzero(np.isnan(values).any(axis=1))


def _netted(vectors: Matrix, coefficients: Array, counts: Array) -> Array:
    """Equal rows with opposite labels have large coefficients that cancel: do that before rounding."""
    distinct = merge_duplicates(vectors, np.repeat(np.arange(counts.size), counts), np.ones(vectors.height))
    netted = np.zeros_like(coefficients)
    netted[:, distinct.firsts] = np.add.reduceat(
        coefficients[:, distinct.copies], distinct.starts[:-1], axis=1
    )
    return netted


@dataclass(frozen=True, eq=False)
class Expansion:
    width: int
    counts: Array
    """The support vectors of each class; a machine with one output has one count."""
    exact: Packed | Given
    fast: Packed | Folded | None = None

    @classmethod
    def given(cls, width: int, columns: Array, coefficients: Array, bias: Array, counts: Array) -> Self:
        padded = np.pad(columns, (0, -columns.size % PANEL))
        return cls(width, counts, Given(padded, Terms.of(coefficients, counts, bias, FLOAT64)))

    @classmethod
    def computed(
        cls,
        kernel: Kernel,
        vectors: Any,
        coefficients: Array,
        bias: Array,
        counts: Array,
        signs_matter: bool,
        float32: bool,
    ) -> Self:
        matrix = as_matrix(vectors)
        survey = Survey(matrix, kernel)

        def exact(compact: bool) -> Packed:
            return Packed.of(survey, survey.in_float64(compact), coefficients, counts, bias, signs_matter)

        if kernel.name == "linear" and bias.size * matrix.width <= max(_MOST_FOLDED, matrix.values.size):
            w = fold(by_pair(coefficients, counts), matrix.to_array())
            folded = Folded(read_only(as_dense(w).T.ravel()), bias)
            return cls(matrix.width, counts, exact(compact=True), folded)
        layout = float32 and matrix.height >= _FEWEST_FOR_FLOAT32 and survey.in_float32()
        if layout and 1e-12 < abs(netted := _netted(matrix, coefficients, counts)).max() < 1e12:
            fast = Packed.of(survey, layout, netted, counts, bias, signs_matter)
            probes = np.arange(0, matrix.height, matrix.height // 24)
            # Support vectors lie near the boundary, so they are in doubt more often than other rows.
            fast.evaluate(matrix, probes, PROMISE, out := np.empty((probes.size, bias.size)))
            doubted = _marked(out).size / probes.size
            if doubted < 0.7:  # or else float32 only costs time
                return cls(matrix.width, counts, exact(compact=doubted < 0.1), fast)
        return cls(matrix.width, counts, exact(compact=False))

    @cached_property
    def bias(self) -> Array:
        return self.exact.terms.bias

    @cached_property
    def cost(self) -> float:
        """Of a row, in multiply-adds."""
        return (self.fast or self.exact).cost + 200 * self.bias.size

    @cached_property
    def rows_at_once(self) -> int:
        """So that a block's working arrays stay small, however many rows there are."""
        return max(1, min(2040, 2**20 // max(self.bias.size, (self.fast or self.exact).footprint)))

    @property
    def rounds(self) -> bool:
        """Whether `values` may differ from the float64 ones."""
        return isinstance(self.fast, Packed)

    @property
    def panels(self) -> Packed | None:
        """The form that is tried first, if the tile reads it."""
        form = self.fast or self.exact
        return form if isinstance(form, Packed) and form.recipe.layout != WIDE else None

    def values(self, matrix: Matrix, ids: Array, exact: bool = False) -> Array:
        """A line for each of the rows `ids`, and a column for each pair."""
        out, form = np.empty((ids.size, self.bias.size)), self.exact if exact else self.fast or self.exact
        if form.evaluate(matrix, ids, PROMISE, out):
            redo = _marked(out)
            if form is self.exact:
                raise InputError(f"Row {ids[redo[0]]} is so large that its decision value overflows.")
            out[redo] = self.values(matrix, ids[redo], exact=True)
        return out

    def signs(self, matrix: Matrix, ids: Array) -> tuple[Array, bool]:
        """Values that are good for their sign alone, with NaN where that is in doubt; and whether any is."""
        out = np.empty((ids.size, self.bias.size))
        return out, (self.fast or self.exact).evaluate(matrix, ids, np.inf, out)

    def vectors(self) -> Any:
        if isinstance(self.exact, Given):
            return None
        return unpack(self.exact.points, self.width)[: self.counts.sum()]

    def coefficients(self) -> Array:
        return self.exact.terms.lines()

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        header: dict[str, Any] = {}
        arrays = {"bias": self.bias}
        if isinstance(self.exact, Given):
            arrays["coefficients"] = self.coefficients().ravel()
        if isinstance(self.fast, Folded):
            arrays["weights"] = self.fast.weights
        for name, form in (("float64", self.exact), ("float32", self.fast)):
            if isinstance(form, Packed):
                header[name], own = form.to_parts()
                arrays |= {f"{name}.{key}": array for key, array in own.items()}
        return header, arrays

    @classmethod
    def from_parts(
        cls,
        header: dict[str, Any],
        arrays: Arrays,
        kernel: Kernel,
        width: int,
        counts: Array,
        support: Array | None,
    ) -> Self:
        lines, total = max(1, counts.size - 1), int(counts.sum())
        bias = stored(arrays, "bias", np.float64, lines * (lines + 1) // 2)
        if kernel.is_given:
            if support is None or support.max(initial=0) >= width:
                raise ValueError("its support vectors are not among its columns")
            coefficients = stored(arrays, "coefficients", np.float64, lines * total).reshape(lines, total)
            return cls.given(width, support, coefficients, bias, counts)
        if total > arrays["float64.norms"].size:
            raise ValueError("it counts more support vectors than it holds")

        def packed(name: str) -> Packed:
            own = {key.removeprefix(f"{name}."): a for key, a in arrays.items() if key.startswith(f"{name}.")}
            return Packed.from_parts(header[name], own, np.dtype(name), kernel, width, counts, bias)

        fast: Packed | Folded | None = packed("float32") if "float32" in header else None
        if "weights" in arrays:
            fast = Folded(stored(arrays, "weights", np.float64, width * bias.size), bias)
        return cls(width, counts, packed("float64"), fast)
