"""LIBSVM's model file and svm-scale's range file, as they are written."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from svmcore.errors import InputError
from svmcore.features.text import quote
from svmcore.kernels.function import Kernel

TYPES = {
    "c_svc": ("SVC", "classification"),
    "nu_svc": ("NuSVC", "classification"),
    "epsilon_svr": ("SVR", "regression"),
    "nu_svr": ("NuSVR", "regression"),
    "one_class": ("OneClassSVM", "outlier"),
}
KERNELS = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
_LISTS = ("rho", "label", "probA", "probB", "nr_sv", "prob_density_marks")
_FIELDS = ("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", *_LISTS)
_Parsed = TypeVar("_Parsed")


def coupling_tol(classes: int) -> float:
    """Where LIBSVM, and so scikit-learn, stops coupling the pairs' probabilities."""
    return 0.005 / classes


@dataclass(frozen=True)
class ModelFile:
    """The file's content, in LIBSVM's own signs: a pair's value is positive for its first label."""

    estimator: str
    task: Any
    kernel: Kernel
    labels: np.ndarray | None
    counts: np.ndarray
    rho: np.ndarray
    platt: tuple[np.ndarray, np.ndarray] | None
    coefficients: np.ndarray
    vectors: sparse.csr_array

    @property
    def support(self) -> np.ndarray:
        """With a precomputed kernel, a support vector is only its training row's number, counted from 1."""
        return self.vectors.data.astype(np.int64) - 1

    @classmethod
    def parse(cls, lines: list[str]) -> Self:
        start = lines.index("SV") if "SV" in lines else len(lines)
        head = {words[0]: words[1:] for words in map(str.split, lines[:start])}
        if unknown := head.keys() - _FIELDS:
            raise ValueError(f"it has the unknown field {quote(min(unknown))}")
        if "prob_density_marks" in head:
            raise ValueError("prob_density_marks, a one-class model's probabilities, cannot be carried over")
        estimator, task = TYPES[head["svm_type"][0]]
        kernel = _kernel(head)
        classes, total = int(head["nr_class"][0]), int(head["total_sv"][0])
        if classes < 2:
            raise ValueError("it has only one class")
        body = lines[start + 1 :]
        if len(body) != total:
            raise ValueError(f"it has {len(body)} support vectors, and total_sv is {total}")
        coefficients, vectors = _support_vectors(body, classes - 1)
        if kernel.is_given and not _are_row_numbers(vectors):
            raise ValueError("with a precomputed kernel, each support vector must be 0:<its row number>")
        labels, counts, platt = None, np.array([total]), None
        if task == "classification":
            labels, counts = np.array(head["label"], np.int64), np.array(head["nr_sv"], np.int64)
            if not len(set(labels)) == len(counts) == classes or counts.sum() != total:
                raise ValueError("its label and nr_sv do not fit nr_class and total_sv")
            if "probA" in head:
                platt = np.array(head["probA"], float), np.array(head["probB"], float)
        rho = np.array(head["rho"], float)
        return cls(estimator, task, kernel, labels, counts, rho, platt, coefficients, vectors)


def _kernel(head: dict[str, list[str]]) -> Kernel:
    gamma, coef0, degree = (float(head.get(name, ["0"])[0]) for name in ("gamma", "coef0", "degree"))
    if not (0 <= gamma < np.inf and np.isfinite(coef0) and 0 <= degree < 2**31):
        raise ValueError("its kernel's parameters are out of range")
    return Kernel(KERNELS[head["kernel_type"][0]], gamma, coef0, int(degree))


def _support_vectors(body: list[str], n_coefficients: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Each line has its coefficients and then its features, of which there may be none."""
    rows = [[*line.split(None, n_coefficients), ""] for line in body]
    text = "".join(f"0 {row[n_coefficients]}\n" for row in rows) or "0\n"
    vectors, _ = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    coefficients = np.array([row[:n_coefficients] for row in rows], float).reshape(-1, n_coefficients)
    return coefficients.T, sparse.csr_array(vectors)[: len(rows)]


def _are_row_numbers(vectors: sparse.csr_array) -> bool:
    numbers = vectors.data
    one_each = vectors.shape[1] == 1 and numbers.size == vectors.shape[0]
    return one_each and bool(np.all((numbers >= 1) & (numbers < 2**31) & (numbers == numbers.round())))


class RangeFile(NamedTuple):
    """svm-scale maps each listed feature from (low, high) to `bounds`, and every other to zero."""

    bounds: tuple[float, float]
    indices: np.ndarray
    low: np.ndarray
    high: np.ndarray
    y: tuple[float, ...] | None
    """The target's bounds, then its range."""

    @classmethod
    def parse(cls, lines: list[str]) -> Self:
        y = None
        if lines[0] == "y":
            (lower, upper), (low, high) = (map(float, line.split()) for line in lines[1:3])
            y, lines = (lower, upper, low, high), lines[3:]
        if lines[0] != "x":
            raise ValueError(f"it has {quote(lines[0])} where x belongs")
        lower, upper = map(float, lines[1].split())
        table = np.array([line.split() for line in lines[2:]], float).reshape(len(lines) - 2, 3)
        table = table[table[:, 1] != table[:, 2]]
        finite = np.isfinite([lower, upper, *(y or ()), *table.flat]).all()
        if not finite or lower >= upper or (table[:, 0] < 0).any():
            raise ValueError("its bounds or its indices are out of range")
        if y and (y[0] == y[1] or y[2] == y[3]):
            raise ValueError("its target has no range")
        return cls((lower, upper), table[:, 0].astype(np.int64), table[:, 1], table[:, 2], y)


def read_file(parse: Callable[[list[str]], _Parsed], path: Path, what: str) -> _Parsed:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return parse(lines)
    except KeyError as error:
        raise InputError(f"{path} is not {what}: {error} is absent or unknown") from None
    except IndexError:
        raise InputError(f"{path} is not {what}: a line is absent or cut short") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} cannot be read as {what}: {error}") from None
