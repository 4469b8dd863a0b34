"""From the values of the pairs of classes, (0, 1), (0, 2) … (k - 2, k - 1), to an answer for each class.

A pair's value is positive for its first class, but with only two classes for the second.
"""

import math
from typing import NamedTuple

import numpy as np

from svmcore.jit import compiled, inner
from svmcore.matrix import Array
from svmcore.simd import tail

LEAST_PROBABILITY = 1e-7  # of either class of a pair, as in LIBSVM


class Platt(NamedTuple):
    """A pair's first class has the probability 1 / (1 + exp(A * value + B))."""

    A: Array
    B: Array


@compiled
def vote(values: Array, classes: int, winners: Array) -> None:
    """The class that wins most pairs; of several, the first. It is -1 if that may hang on a NaN."""
    votes, sign = np.empty(classes, np.int64), -1.0 if classes == 2 else 1.0
    for row in range(winners.size):
        line, best, cast = values[row], 0, 0
        for one in range(classes):
            votes[one] = 0
        for one in range(classes):
            later, wins = tail(votes, one + 1), 0
            for other in range(later.size):
                wins += sign * line[other] > 0
                later[other] += sign * line[other] <= 0
            votes[one] += wins
            line, cast = tail(line, later.size), cast + votes[one]
            best = one if votes[one] > votes[best] else best
        winners[row] = best if cast == values.shape[1] or votes[best] == classes - 1 else -1


@compiled
def one_vs_rest(values: Array, scores: Array) -> None:
    """scikit-learn's score: the votes, plus the summed values squeezed into (-1/3, 1/3) to break ties."""
    classes = scores.shape[1]
    sums = np.empty(classes, np.float64)
    for row in range(values.shape[0]):
        votes, pair = scores[row], 0
        for one in range(classes):
            votes[one] = sums[one] = 0.0
        for one in range(classes):
            for other in range(one + 1, classes):
                value = values[row, pair]
                sums[one], sums[other] = sums[one] + value, sums[other] - value
                votes[one], votes[other] = votes[one] + (value >= 0), votes[other] + (value < 0)
                pair += 1
            votes[one] += sums[one] / (abs(sums[one]) + 1) / 3


@compiled
def couple(platt: Platt, tolerance: float, values: Array, out: Array) -> None:
    """The probabilities that best explain those of the pairs. A `tolerance` of zero solves it exactly.

    Method 2 of Wu, Lin and Weng, "Probability estimates for multi-class classification by pairwise
    coupling", JMLR 5, 2004: minimise pᵀQp over the p that sum to one.
    """
    classes = out.shape[1]
    sign = -1.0 if classes == 2 else 1.0  # as in LIBSVM, a sigmoid is for the first class
    Q, Qp = np.empty((classes, classes), np.float64), np.empty(classes, np.float64)
    for row in range(values.shape[0]):
        pair, r = 0, 0.5
        for one in range(classes):
            Q[one, one] = 0.0
        for one in range(classes):
            for other in range(one + 1, classes):
                r = 1 / (1 + math.exp(platt.A[pair] * sign * values[row, pair] + platt.B[pair]))
                r = min(max(r, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
                Q[one, other] = Q[other, one] = -r * (1 - r)
                Q[one, one], Q[other, other] = Q[one, one] + (1 - r) * (1 - r), Q[other, other] + r * r
                pair += 1
        if classes == 2 and tolerance == 0:
            out[row, 0], out[row, 1] = r, 1 - r
        else:
            _descend(Q, out[row], Qp, max(tolerance, 1e-9))


@inner
def _descend(Q: Array, p: Array, Qp: Array, tolerance: float) -> None:
    """The paper's algorithm 2. At the optimum every entry of Qp equals pᵀQp."""
    classes = p.size
    for t in range(classes):
        p[t] = 1 / classes
    for _ in range(max(100, classes)):
        pQp = error = 0.0
        for t in range(classes):
            Qp[t] = 0.0
        for t in range(classes):
            for j in range(classes):
                Qp[j] += Q[t, j] * p[t]
        for t in range(classes):
            pQp += p[t] * Qp[t]
        for t in range(classes):
            error = max(error, abs(Qp[t] - pQp))
        if error < tolerance:
            return
        for t in range(classes):
            step = max((pQp - Qp[t]) / Q[t, t], -p[t])
            shrink = 1 / (1 + step)
            pQp = (pQp + step * (step * Q[t, t] + 2 * Qp[t])) * shrink * shrink
            p[t] += step
            for j in range(classes):
                Qp[j], p[j] = (Qp[j] + step * Q[t, j]) * shrink, p[j] * shrink
