"""Probabilities for a pair of classes: Platt's sigmoid, fitted to decision values on held-out folds."""

import math

import numpy as np

from svmcore.jit import compiled, inner
from svmcore.matrix import Array
from svmcore.training.examples import Examples

FOLDS = 5
FOLD_TOL = 0.2  # finer than the scatter of the held-out values that the sigmoid is fitted to
_LEAST_SLOPE = 1e-3


class Calibration:
    """The folds: stratified, seeded, and the same for every pair. Equal rows are spread over them."""

    def __init__(self, examples: Examples, class_weight: Array, seed: int) -> None:
        owners, size = examples.distinct.owners, examples.targets.size
        labels = examples.targets[owners]
        shuffled = np.random.default_rng(seed).permutation(owners.size)
        fold = np.empty(owners.size, np.int64)
        fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(owners.size) % FOLDS
        held = np.bincount(fold * size + owners, examples.distinct.copy_weights, FOLDS * size).reshape(
            FOLDS, size
        )
        self.kept = [np.delete(held, k, axis=0).sum(axis=0) for k in range(FOLDS)]
        # Class weights move the boundary; they do not change how common a class is.
        self._held = held / class_weight[examples.targets]
        self._examples, self._sizes = examples, np.bincount(labels)[examples.pairs]
        # Folds of a class with a handful of rows would teach the opposite of what the machine does.
        self.has_folds = self._sizes.min(axis=1) >= FOLDS

    def sigmoid(self, pair: int, rows: Array, values: Array, first: int) -> tuple[float, float]:
        """The slope and offset of the positive class's log odds. `values[fold, first:]` are on the `rows`."""
        labels, positive = self._examples.targets, self._examples.pairs[pair, 0]
        return fit_sigmoid(*_held_out(values, first, rows, self._held, labels, positive, self._sizes[pair]))


@compiled
def _held_out(
    values: Array, first: int, rows: Array, held: Array, labels: Array, positive: int, sizes: Array
) -> tuple[Array, Array, Array]:
    """The values, targets and weights to fit. Platt believes a class of n rows to (n + 1) / (n + 2)."""
    out, count, total = np.empty((3, min(sizes[0] + sizes[1], FOLDS * rows.size)), np.float64), 0, 0.0
    for i, row in enumerate(rows):
        for fold in range(FOLDS):
            if held[fold, row] > 0:
                target = 1 - 1 / (sizes[0] + 2) if labels[row] == positive else 1 / (sizes[1] + 2)
                out[0, count], out[1, count], out[2, count] = values[fold, first + i], target, held[fold, row]
                count, total = count + 1, total + held[fold, row]
    for i in range(count):
        out[2, i] /= total
    return out[0, :count], out[1, :count], out[2, :count]


@inner
def _loss(values: Array, targets: Array, weights: Array, slope: float, offset: float, slopes: Array) -> float:
    """The cross entropy. `slopes` gets its gradient, and then its Hessian's three entries."""
    loss = d_slope = d_offset = h11 = h12 = h22 = 0.0
    for i in range(values.size):
        odds = slope * values[i] + offset
        small = math.exp(-abs(odds))
        p = (1.0 if odds >= 0 else small) / (1 + small)
        loss += weights[i] * (max(odds, 0.0) + math.log(1 + small) - targets[i] * odds)
        error, curve = weights[i] * (p - targets[i]), weights[i] * small / (1 + small) ** 2
        d_slope, d_offset = d_slope + error * values[i], d_offset + error
        h11, h12, h22 = h11 + curve * values[i] ** 2, h12 + curve * values[i], h22 + curve
    slopes[0], slopes[1], slopes[2], slopes[3], slopes[4] = d_slope, d_offset, h11, h12, h22
    return loss


@compiled
def fit_sigmoid(values: Array, targets: Array, weights: Array) -> tuple[float, float]:
    """Newton's method with backtracking, after Lin, Lin and Weng's note on Platt's outputs (2007).

    The slope stays positive, so that a probability always rises with the decision value.
    """
    spread = prior = 0.0
    for i in range(values.size):
        spread, prior = spread + weights[i] * abs(values[i]), prior + weights[i] * targets[i]
    unit, flat = 1 / max(spread, 1e-12), math.log(prior / (1 - prior))
    slope, offset, slopes = 3 * unit, 0.0, np.empty(5, np.float64)
    loss = _loss(values, targets, weights, slope, offset, slopes)
    for _ in range(100):
        g1, g2, h11, h12, h22 = (
            slopes[0],
            slopes[1],
            slopes[2] * (1 + 1e-9) + 1e-30,
            slopes[3],
            slopes[4] + 1e-12,
        )
        determinant = h11 * h22 - h12 * h12
        d_slope, d_offset = (h12 * g2 - h22 * g1) / determinant, (h12 * g1 - h11 * g2) / determinant
        gain, step = -(g1 * d_slope + g2 * d_offset), 1.0
        if not gain > 1e-8 * loss:
            break
        while step > 1e-10:
            tried = _loss(values, targets, weights, slope + step * d_slope, offset + step * d_offset, slopes)
            if tried < loss - 1e-4 * step * gain:
                break
            step /= 2
        else:
            break
        slope, offset, loss = slope + step * d_slope, offset + step * d_offset, tried
    return (slope, offset) if slope > _LEAST_SLOPE * unit else (_LEAST_SLOPE * unit, flat)
