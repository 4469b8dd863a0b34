"""What svm-scale and svm-predict compute, by other code than the model's, so that each checks the other."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.metrics.pairwise import pairwise_kernels

from svmcore.arrays import as_dense
from svmcore.interchange.libsvm_files import ModelFile, RangeFile, coupling_tol


def libsvm_answers(
    file: ModelFile, scale: RangeFile | None, rows: Any, first: int, most_probable: bool
) -> dict[str, np.ndarray]:
    """The output of each method for `rows`, whose column 0 is the feature `first`."""
    answers = _predicted(file, _scaled(scale, rows, first) if scale else rows, first, most_probable)
    if scale and scale.y and file.task == "regression":
        return {"predict": _line(answers["predict"], *scale.y)}
    return answers


def _scaled(scale: RangeFile, rows: Any, first: int) -> np.ndarray:
    rows = as_dense(rows)
    scaled, listed = np.zeros_like(rows), scale.indices - first
    scaled[:, listed] = _line(rows[:, listed], scale.low, scale.high, *scale.bounds)
    return scaled


def _predicted(file: ModelFile, rows: Any, first: int, most_probable: bool) -> dict[str, np.ndarray]:
    name, gamma, coef0, degree = file.kernel
    if file.kernel.is_given or not file.vectors.shape[0]:
        K = rows[:, file.support]
    else:
        options = {"gamma": gamma, "coef0": coef0, "degree": degree}
        K = pairwise_kernels(rows, file.vectors[:, first:], name, filter_params=True, **options)
    if file.labels is None:
        values = K @ file.coefficients[0] - file.rho[0]
        return {
            "decision_function": values,
            "predict": values if file.task == "regression" else np.where(values > 0, 1, -1),
        }
    groups = np.split(np.arange(K.shape[1]), np.cumsum(file.counts)[:-1])
    sums = [K[:, group] @ file.coefficients[:, group].T for group in groups]
    one, other = np.triu_indices(len(groups), 1)
    by_pair = [sums[i][:, j - 1] + sums[j][:, i] for i, j in zip(one, other, strict=True)]
    values = np.transpose(by_pair) - file.rho
    votes = np.array([np.bincount(row, minlength=len(groups)) for row in np.where(values > 0, one, other)])
    answers = {"decision_function": values, "predict": file.labels[votes.argmax(axis=1)]}
    if file.platt:
        wins = special.expit(-file.platt[0] * values - file.platt[1]).clip(1e-7, 1 - 1e-7)
        probabilities = np.array([_coupled(row, one, other) for row in wins])
        answers["predict_proba"] = probabilities[:, ::-1] if len(groups) == 2 else probabilities
        if most_probable:
            answers["predict"] = file.labels[probabilities.argmax(axis=1)]
    return answers


def _line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0)


def _coupled(wins: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Algorithm 2 of Wu, Lin and Weng (2004), stopped where LIBSVM stops it."""
    classes = other[-1] + 1
    if classes == 2:
        return np.array([wins[0], 1 - wins[0]])
    r = np.zeros((classes, classes))
    r[one, other], r[other, one] = wins, 1 - wins
    Q = np.diag((r * r).sum(axis=0)) - r * r.T
    p = np.full(classes, 1 / classes)
    for _ in range(max(100, classes)):
        if np.abs(Q @ p - p @ Q @ p).max() < coupling_tol(classes):
            break
        for t in range(classes):
            p[t] += (p @ Q @ p - Q[t] @ p) / Q[t, t]
            p /= p.sum()
    return p
