"""Newton steps on the free variables, for the ill-conditioned blocks on which SMO crawls.

With a large C or a nearly singular kernel, SMO needs millions of steps on a few dozen variables. Newton's
direction goes straight to their optimum, or to a bound; that variable is then fixed, and the rest go on.
"""

import numpy as np

from svmcore.jit import compiled, inner
from svmcore.kernels.block import ABSENT, Block, compute_row
from svmcore.matrix import Array


@inner
def _multiply(A: Array, x: Array, out: Array) -> float:
    """out = A x, for a symmetric A. Returns x·out."""
    for j in range(x.size):
        out[j] = 0.0
    for i in range(x.size):
        factor = x[i]
        if factor != 0:
            for j in range(x.size):
                out[j] += factor * A[i, j]
    product = 0.0
    for j in range(x.size):
        product += x[j] * out[j]
    return product


@inner
def _subtract_outer(A: Array, x: Array, divisor: float) -> None:
    for i in range(x.size):
        factor = x[i] / divisor
        if factor != 0:
            for j in range(x.size):
                A[i, j] -= factor * x[j]


@inner
def _invert(A: Array, column: Array) -> bool:
    """Replace a symmetric A by its inverse, by sweeping. False if it is not positive definite."""
    for k in range(column.size):
        pivot = A[k, k]
        if not pivot > 0:
            return False
        for j in range(column.size):
            column[j] = A[k, j]
        _subtract_outer(A, column, pivot)
        for j in range(column.size):
            A[k, j] = A[j, k] = column[j] / pivot
        A[k, k] = -1 / pivot
    for i in range(column.size):
        for j in range(column.size):
            A[i, j] = -A[i, j]
    return True


@inner
def _forbid(P: Array, normal: Array, scratch: Array) -> None:
    """Restrict the inverse P, so that its steps keep normal·beta as it is."""
    length = _multiply(P, normal, scratch)
    if length > 0:
        _subtract_outer(P, scratch, length)


@compiled
def newton_steps(
    block: Block,
    chosen: Array,
    free: Array,
    group_of: Array,
    gradient: Array,
    beta: Array,
    lower: Array,
    upper: Array,
) -> Array:
    """Move the entries `chosen[free]` of `beta`, and return the change of each of `chosen`.

    The inverse only proposes directions. Each step is an exact line search, so none can do harm.
    """
    size, ridge = free.size, 3e-6 if block.values.itemsize == 4 else 1e-11
    K, P = np.empty((size, size), np.float64), np.empty((size, size), np.float64)
    work, changes = np.empty((4, size), np.float64), np.empty(chosen.size, np.float64)
    g, d, Kd, moving = work[0], work[1], work[2], work[3]
    for t in range(chosen.size):
        changes[t] = 0.0
    for i in range(size):
        if block.places[free[i]] == ABSENT:
            compute_row(block, free[i])
        for j in range(size):
            K[i, j] = P[i, j] = block.values[block.places[free[i]] + free[j]]
        P[i, i] *= 1 + ridge
        g[i], moving[i] = gradient[chosen[free[i]]], 1.0
    if not _invert(P, d):
        return changes
    for group in range(group_of[-1] + 1):
        for i in range(size):
            d[i] = group_of[i] == group
        _forbid(P, d, Kd)

    for _ in range(size):
        _centre(g, moving, group_of)
        _multiply(P, g, d)
        _centre(d, moving, group_of)  # exactly, whatever rounding has done to P
        curvature, slope, step, blocking = _multiply(K, d, Kd), 0.0, np.inf, -1
        for i in range(size):
            v, slope = chosen[free[i]], slope + g[i] * d[i]
            room = ((upper[v] if d[i] > 0 else lower[v]) - beta[v]) / d[i]
            if d[i] != 0 and room < step:
                step, blocking = room, i
        if curvature * step > slope:
            step, blocking = slope / curvature, -1
        if not (slope > 0 and step < np.inf):
            break
        for i in range(size):
            v, g[i] = chosen[free[i]], g[i] - step * Kd[i]
            moved = min(max(beta[v] + (step if i != blocking else np.inf) * d[i], lower[v]), upper[v])
            changes[free[i]] += moved - beta[v]
            beta[v], d[i] = moved, i == blocking
        if blocking < 0:
            break
        moving[blocking] = 0.0
        _forbid(P, d, Kd)
    return changes


@inner
def _centre(x: Array, moving: Array, group_of: Array) -> None:
    """Make x zero where it is not `moving`, and sum to zero in each group."""
    for group in range(group_of[-1] + 1):
        total = count = 0.0
        for i in range(x.size):
            share = moving[i] * (group_of[i] == group)
            total, count = total + share * x[i], count + share
        for i in range(x.size):
            if group_of[i] == group:
                x[i] = x[i] - total / count if moving[i] else 0.0
