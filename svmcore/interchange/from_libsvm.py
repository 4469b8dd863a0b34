"""LIBSVM's model file, with the range file of its svm-scale -> a Model."""

import io
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import pairwise_kernels

from svmcore.errors import InputError
from svmcore.features.target import Target
from svmcore.features.text import quote
from svmcore.features.transform import Features
from svmcore.interchange.assembly import input_range
from svmcore.interchange.libsvm_names import KERNELS, TYPES, coupling_tol
from svmcore.interchange.probes import compare, probe_rows
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.model import Model

_LISTS = ("rho", "label", "probA", "probB", "nr_sv", "prob_density_marks")
_FIELDS = ("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", *_LISTS)
_MOST_FEATURES = 2**24


def is_libsvm_model(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100).lstrip().startswith("svm_type")


def from_libsvm(
    path: Path,
    ranges: Path | None = None,
    *,
    n_features: int | None = None,
    most_probable: bool = False,
    precision: str = "auto",
) -> Model:
    """The model that answers raw rows as svm-scale and svm-predict do, which is checked on probe rows.

    The file does not say how many features there are; by default, the last is the highest that it mentions.
    `most_probable` takes labels from the probabilities, as `svm-predict -b 1` does.
    """
    file = _read(ModelFile.parse, path, "a LIBSVM model")
    scale = _read(RangeFile.parse, ranges, "a range file of svm-scale") if ranges else None
    given = file.kernel.is_given
    indices = file.vectors.data.astype(np.int64) if given else file.vectors.indices
    indices = np.concatenate([indices, scale.indices]) if scale else indices
    first = int(indices.min(initial=1).clip(0, 1))
    needed = int(indices.max(initial=first)) + 1 - first
    if not needed <= (width := n_features or needed) <= _MOST_FEATURES:
        raise InputError(f"the number of features must be from {needed} to {_MOST_FEATURES}, not {width}")
    if most_probable and not file.platt:
        raise InputError(f"{path} holds no probabilities: it was not trained with -b 1")
    if given and scale:
        raise InputError("a precomputed kernel takes no range file")
    if not given:
        file.vectors.resize(file.vectors.shape[0], first + width)
    machine = _machine(file, None if given else file.vectors[:, first:], width, most_probable, precision)
    metadata = {
        "estimator": file.estimator,
        "params": {"decision_function_shape": "ovo", "kernel": file.kernel.name},
        "data": {"format": "svmlight", "first_index": first},
        "imported": {"from": "LIBSVM", "steps": ["svm-scale"] if scale else []},
    }
    features = scale.features(machine, first) if scale else None
    target = scale.target() if scale and machine.task == "regression" else None
    model = Model(machine, None, features, target, metadata)
    rows = probe_rows(model)
    expected = file.answers(scale.apply(rows, first) if scale else rows, first, most_probable)
    if scale and scale.y and target:
        expected = {"predict": _line(expected["predict"], *scale.y)}
    return compare(model, rows, expected)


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

    @classmethod
    def parse(cls, lines: list[str]) -> Self:
        start = lines.index("SV") if "SV" in lines else len(lines)
        head = {words[0]: words[1:] for words in map(str.split, lines[:start])}
        if unknown := head.keys() - _FIELDS:
            raise ValueError(f"it has the unknown field {quote(min(unknown))}")
        if "prob_density_marks" in head:
            raise ValueError("prob_density_marks, a one-class model's probabilities, cannot be carried over")
        estimator, task = TYPES[head["svm_type"][0]]
        gamma, coef0, degree = (float(head.get(name, [0])[0]) for name in ("gamma", "coef0", "degree"))
        kernel = Kernel(KERNELS[head["kernel_type"][0]], gamma, coef0, int(degree))
        if not (0 <= gamma < np.inf and np.isfinite(coef0) and 0 <= degree < 2**31):
            raise ValueError("its kernel's parameters are out of range")
        classes, total = int(head["nr_class"][0]), int(head["total_sv"][0])
        if classes < 2:
            raise ValueError("it has only one class")
        # A line without its features ends in its last coefficient.
        rows = [[*line.split(None, classes - 1), ""] for line in lines[start + 1 :]]
        if len(rows) != total:
            raise ValueError(f"it has {len(rows)} support vectors, and total_sv is {total}")
        text = "".join(f"0 {row[classes - 1]}\n" for row in rows) or "0\n"
        vectors = sparse.csr_array(load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0])[:total]
        labels, counts, platt = None, np.array([total]), None
        if task == "classification":
            labels, counts = np.array(head["label"], np.int64), np.array(head["nr_sv"], np.int64)
            if not len(set(labels)) == len(counts) == classes or counts.sum() != total:
                raise ValueError("its label and nr_sv do not fit nr_class and total_sv")
            platt = (
                (np.array(head["probA"], float), np.array(head["probB"], float)) if "probA" in head else None
            )
        coefficients = np.array([row[: classes - 1] for row in rows], float).reshape(total, classes - 1).T
        return cls(
            estimator,
            task,
            kernel,
            labels,
            counts,
            np.array(head["rho"], float),
            platt,
            coefficients,
            vectors,
        )

    def answers(self, rows: Any, first: int, most_probable: bool) -> dict[str, np.ndarray]:
        """What svm-predict computes, by other code than the model's, so that each checks the other."""
        name, gamma, coef0, degree = self.kernel
        if self.kernel.is_given or not self.vectors.shape[0]:
            K = rows[:, self.vectors.data.astype(np.int64) - 1]
        else:
            options = {"gamma": gamma, "coef0": coef0, "degree": degree}
            K = pairwise_kernels(rows, self.vectors[:, first:], name, filter_params=True, **options)
        if self.labels is None:
            values = K @ self.coefficients[0] - self.rho[0]
            return {
                "decision_function": values,
                "predict": values if self.task == "regression" else np.where(values > 0, 1, -1),
            }
        groups = np.split(np.arange(K.shape[1]), np.cumsum(self.counts)[:-1])
        sums = [K[:, group] @ self.coefficients[:, group].T for group in groups]
        one, other = np.array(list(combinations(range(len(groups)), 2))).T
        values = (
            np.transpose([sums[i][:, j - 1] + sums[j][:, i] for i, j in zip(one, other, strict=True)])
            - self.rho
        )
        votes = np.array(
            [np.bincount(row, minlength=len(groups)) for row in np.where(values > 0, one, other)]
        )
        answers = {"decision_function": values, "predict": self.labels[votes.argmax(axis=1)]}
        if self.platt:
            wins = special.expit(-self.platt[0] * values - self.platt[1]).clip(1e-7, 1 - 1e-7)
            probabilities = np.array([_coupled(row, one, other) for row in wins])
            answers["predict_proba"] = probabilities[:, ::-1] if len(groups) == 2 else probabilities
            if most_probable:
                answers["predict"] = self.labels[probabilities.argmax(axis=1)]
        return answers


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
        if not (
            lower < upper
            and np.isfinite([lower, upper, *(y or ()), *table.flat]).all()
            and (table[:, 0] >= 0).all()
        ):
            raise ValueError("its bounds or its indices are out of range")
        if y and (y[0] == y[1] or y[2] == y[3]):
            raise ValueError("its target has no range")
        return cls((lower, upper), table[:, 0].astype(np.int64), table[:, 1], table[:, 2], y)

    def features(self, machine: Machine, first: int) -> Features:
        (lower, upper), (center, factor) = self.bounds, np.zeros((2, machine.n_features))
        factor[self.indices - first] = (upper - lower) / (self.high - self.low)
        center[self.indices - first] = self.low - lower / factor[self.indices - first]
        low, high = input_range(machine.vectors, center, factor)
        low[self.indices - first], high[self.indices - first] = self.low, self.high
        return Features(low, high, None, center if center.any() else None, factor)

    def target(self) -> Target | None:
        if self.y is None:
            return None
        center = _line(0.0, *self.y)
        return Target(center=center, spread=(self.y[3] - self.y[2]) / (self.y[1] - self.y[0]))

    def apply(self, rows: Any, first: int) -> np.ndarray:
        rows = rows.toarray() if sparse.issparse(rows) else rows
        scaled, listed = np.zeros_like(rows), self.indices - first
        scaled[:, listed] = _line(rows[:, listed], self.low, self.high, *self.bounds)
        return scaled


def _read(parse: Any, path: Path, what: str) -> Any:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return parse(lines)
    except KeyError as error:
        raise InputError(f"{path} is not {what}: {error} is absent or unknown") from None
    except IndexError:
        raise InputError(f"{path} is not {what}: a line is absent or cut short") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} cannot be read as {what}: {error}") from None


def _machine(file: ModelFile, vectors: Any, width: int, most_probable: bool, precision: str) -> Machine:
    """With two classes our value is positive for the second, so they change places and the values stay."""
    labels, counts, platt, coefficients = file.labels, file.counts, file.platt, file.coefficients
    support = file.vectors.data.astype(np.int64) - 1 if vectors is None else None
    if labels is not None and len(labels) == 2:
        order = np.roll(np.arange(counts.sum()), counts[1])
        labels, counts, coefficients = labels[::-1], counts[::-1], coefficients[:, order]
        vectors, support = (None if part is None else part[order] for part in (vectors, support))
        platt = platt and (platt[0], -platt[1])
    return Machine.build(
        file.task,
        file.kernel,
        vectors,
        coefficients,
        -file.rho,
        classes=labels,
        counts=None if labels is None else counts,
        support=support,
        platt=platt,
        coupling_tol=coupling_tol(len(counts)) if len(counts) > 2 else 0.0,
        rule="probable" if most_probable else "vote",
        precision=precision,
        n_features=width,
    )


def _line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0)


def _coupled(wins: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Algorithm 2 of Wu, Lin and Weng (2004), stopped where LIBSVM stops it."""
    classes = other[-1] + 1
    if classes == 2:
        return np.array([wins[0], 1 - wins[0]])
    r = np.zeros((classes, classes))
    r[one, other], r[other, one] = wins, 1 - wins
    Q, p = np.diag((r * r).sum(axis=0)) - r * r.T, np.full(classes, 1 / classes)
    for _ in range(max(100, classes)):
        if np.abs(Q @ p - p @ Q @ p).max() < coupling_tol(classes):
            break
        for t in range(classes):
            p[t] += (p @ Q @ p - Q[t] @ p) / Q[t, t]
            p /= p.sum()
    return p
