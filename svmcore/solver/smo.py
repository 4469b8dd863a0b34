"""Sequential minimal optimisation of one dense block.

The pair is chosen by second-order information: Fan, Chen and Lin, "Working set selection using second order
information for training support vector machines", JMLR 6, 2005. Names follow that paper.
"""

import numpy as np

from svmcore.jit import compiled, inlined
from svmcore.kernels.block import ABSENT, Block, compute_row
from svmcore.kernels.packing import aligned
from svmcore.matrix import Array
from svmcore.simd import (
    LANES,
    filled,
    fma,
    frozen,
    highest,
    load,
    maximum,
    position_of_highest,
    store,
    tagged,
    widen,
)
from svmcore.solver.working_set import PADDING

LARGEST_BLOCK = 2016
"""The variables in a block, unless it holds all that shrinking has left."""
LARGEST_SHRUNK = 3072  # with padding, it has to stay under simd.TAG_LIMIT
WHOLE_GOAL = 1e-4
"""The share of its gap that a block can get down to before the gradient has to be measured anew."""
_PLAIN_STEPS = 16  # a problem that so few steps solve gets its exact optimum
_BARRED = 1e30
_FARTHEST = 1e6  # in gaps; keeps squares finite in float32


@inlined
def _descend_and_pick_i(
    g: Array, not_up: Array, K_i: Array, K_j: Array, step: float, first: int, last: int
) -> int:
    """Apply the last step to the gradient and, in the same pass, find the steepest variable that can rise."""
    best = filled(load(g, 0), -2 * _BARRED)
    for t in range(first, last, LANES):
        updated = fma(step, load(K_j, t) - load(K_i, t), load(g, t))
        store(g, t, updated)
        best = maximum(tagged(updated - load(not_up, t), t), best)
    return position_of_highest(best)


@inlined
def _pick_j(
    g: Array, not_low: Array, K_i: Array, diagonal: Array, i: int, tau: float, first: int, last: int
) -> tuple[int, float]:
    """The partner of i with the greatest gain b² / a, and the gap."""
    best = gap = filled(load(g, 0), 0.0)
    for t in range(first, last, LANES):
        b = maximum(g[i] - load(g, t) - load(not_low, t), 0.0)
        a = maximum(load(diagonal, t) + diagonal[i] - load(K_i, t), tau)
        best, gap = maximum(tagged(b * b / a, t), best), maximum(b, gap)
    return position_of_highest(best), highest(gap)


@inlined
def _relaxation(K_ij: float, mean_diagonal: float) -> float:
    """Overshoot, as successive over-relaxation does: the more alike rows are, the more later steps undo."""
    return 1 + 0.65 * min(1.0, max(0.0, K_ij / mean_diagonal))


@compiled
def optimise_block(
    block: Block, chosen: Array, groups: Array, gradient: Array, beta: Array, lower: Array, upper: Array,
    tops: Array, gap: float, goal: float, limit: int,
) -> tuple[Array, int]:  # fmt: skip
    """Move the `chosen` entries of `beta` until their gap is under `goal`, in at most `limit` iterations.

    Returns the change of each, and the iterations. `gradient` is left to the caller: the
    copy that steers the steps is in K's precision, measured from the group's top in units of `gap`.
    """
    size, K, places = chosen.size, block.values, block.places
    work = aligned(4 * size, frozen(K))
    g, not_up, not_low, diagonal = work[:size], work[size:], work[2 * size :], work[3 * size :]
    before, largest = np.empty(size, np.float64), 0.0
    for group in range(groups.size - 1):
        top = tops[group] if tops[group] > -np.inf else 0.0
        for t in range(groups[group], groups[group + 1]):
            v = chosen[t]
            g[t] = min(max((gradient[v] - top) / gap, -_FARTHEST), _FARTHEST)
            not_up[t] = 0.0 if v != PADDING and beta[v] < upper[v] else _BARRED
            not_low[t] = 0.0 if v != PADDING and beta[v] > lower[v] else _BARRED
            diagonal[t] = block.diagonal[t] / 2
            before[t], largest = beta[v], max(largest, abs(block.diagonal[t]))
    tau = (1e-7 if K.itemsize == 4 else 1e-16) * (largest if largest > 0 else 1.0)

    i = j = iterations = 0
    step = 0.0
    while iterations < limit:
        K_i, K_j = (K[places[i] :], K[places[j] :]) if iterations else (diagonal, diagonal)
        best_gain = widest = 0.0
        for group in range(groups.size - 1):
            first, last = groups[group], groups[group + 1]
            if first == last:
                continue
            up = _descend_and_pick_i(g, not_up, K_i, K_j, step / gap, first, last)
            if not_up[up]:
                continue
            if places[up] == ABSENT:
                compute_row(block, up)
            low, spread = _pick_j(g, not_low, K[places[up] :], diagonal, up, tau, first, last)
            b = np.float64(g[up]) - g[low]
            a = max(np.float64(diagonal[up]) + diagonal[low] - K[places[up] + low], tau)
            widest = max(widest, spread)
            if spread > 0 and first <= low and not not_low[low] and b > 0 and b * b / a > best_gain:
                i, j, best_gain, unclipped = up, low, b * b / a, gap * b / (2 * a)
        if widest * gap < goal or best_gain == 0:
            break
        if places[j] == ABSENT:
            compute_row(block, np.int64(j))
        u, v = chosen[i], chosen[j]
        room_up, room_down = upper[u] - beta[u], beta[v] - lower[v]
        if iterations >= _PLAIN_STEPS:
            unclipped *= _relaxation(K[places[i] + j], diagonal[i] + diagonal[j])
        step = min(unclipped, room_up, room_down)
        # A step that ends within rounding of a bound ends on it.
        beta[u] = upper[u] if step >= room_up - 1e-13 * abs(beta[u]) else beta[u] + step
        beta[v] = lower[v] if step >= room_down - 1e-13 * abs(beta[v]) else beta[v] - step
        not_up[i], not_low[i] = (_BARRED if beta[u] == upper[u] else 0.0), 0.0
        not_up[j], not_low[j] = 0.0, (_BARRED if beta[v] == lower[v] else 0.0)
        iterations += 1

    changes = before
    for t in range(size):
        changes[t] = beta[chosen[t]] - before[t] if chosen[t] != PADDING else 0.0
    return changes, iterations


@compiled
def subtract_rows(block: Block, chosen: Array, changes: Array, gradient: Array) -> None:
    """Update the `chosen` entries of `gradient` for the `changes` of their own beta."""
    sums = np.empty(chosen.size, np.float64)
    for t in range(sums.size):
        sums[t] = 0.0
    for source in range(sums.size):
        if changes[source] != 0:
            if block.places[source] == ABSENT:
                compute_row(block, source)
            for t in range(0, sums.size, LANES):
                store(
                    sums,
                    t,
                    fma(changes[source], widen(load(block.values, block.places[source] + t)), load(sums, t)),
                )
    for t in range(sums.size):
        if chosen[t] != PADDING:
            gradient[chosen[t]] -= sums[t]
