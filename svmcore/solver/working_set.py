"""Which variables violate the KKT conditions, which to optimise next, and which to set aside.

At the optimum each group has a level: no variable that can rise has a gradient above it, and none that can
fall has one below it. The gap is the highest gradient of the first kind less the lowest of the second.
"""

from itertools import pairwise

import numpy as np

from svmcore.jit import compiled, inlined
from svmcore.matrix import Array
from svmcore.simd import LANES

PADDING = -1


@compiled
def extremes(
    gradient: Array, beta: Array, lower: Array, upper: Array, groups: Array, tops: Array, bottoms: Array
) -> float:
    """Fill in each group's two extreme gradients, and return the widest gap."""
    gap = 0.0
    for group in range(groups.size - 1):
        top, bottom = -np.inf, np.inf
        for t in range(np.uint64(groups[group]), np.uint64(groups[group + 1])):
            rising = gradient[t] - _barred(beta[t] < upper[t])
            falling = gradient[t] + _barred(beta[t] > lower[t])
            top = rising if rising > top else top
            bottom = falling if falling < bottom else bottom
        tops[group] = top if top > -1e299 else -np.inf
        bottoms[group] = bottom if bottom < 1e299 else np.inf
        gap = max(gap, top - bottom - 4e-15 * abs(top))  # less what rounding alone would leave
    return gap


@inlined
def _barred(allowed: bool) -> float:
    """A penalty in place of a branch, which would be mispredicted half the time."""
    return np.float64(1 - np.int64(allowed)) * 1e300


def select(
    gradient: Array, beta: Array, lower: Array, upper: Array, groups: Array, previous: Array, size: int
) -> tuple[Array, Array]:
    """The next working set and its groups, each padded to whole vectors.

    Up to half of it is the last set's free variables, newest first, which stops zigzagging between sets.
    The rest is the worst violators from either side.
    """
    share, parts, edges = size // (groups.size - 1), [], [0]
    free = previous[(lower[previous] < beta[previous]) & (beta[previous] < upper[previous])]
    for first, last in pairwise(groups.tolist()):
        if last - first <= share or beta.size <= size:
            chosen = np.arange(first, last)
        else:
            own = slice(first, last)
            kept = free[(first <= free) & (free < last)][: share // 2] - first
            rising = _steepest(1.0, gradient[own], beta[own], upper[own], kept, (share - kept.size) // 2)
            taken = np.concatenate([rising, kept])
            falling = _steepest(-1.0, gradient[own], beta[own], lower[own], taken, share - taken.size)
            chosen = first + np.concatenate([falling, taken])
        parts += [chosen, np.full(-chosen.size % LANES, PADDING)]
        edges.append(edges[-1] + chosen.size + parts[-1].size)
    return np.concatenate(parts), np.array(edges)


def _steepest(sign: float, gradient: Array, beta: Array, bound: Array, taken: Array, count: int) -> Array:
    """Up to `count` variables, off `bound` and not `taken`, with the highest sign * gradient."""
    keys, movable = np.empty(beta.size), np.empty(beta.size, np.int64)
    found = _list_movable(sign, gradient, beta, bound, taken, keys, movable)
    return movable[keys[:found].argpartition(count)[:count] if found > count else slice(found)]


@compiled
def _list_movable(
    sign: float, gradient: Array, beta: Array, bound: Array, taken: Array, keys: Array, movable: Array
) -> int:
    for t in range(beta.size):
        movable[t] = beta[t] != bound[t]
    for t in taken:
        movable[t] = False
    found = np.uint64(0)
    for t in range(beta.size):
        keep = movable[t]
        keys[found], movable[found] = -sign * gradient[t], t
        found += np.uint64(keep)  # the others are overwritten: cheaper than a branch
    return int(found)


@compiled
def undecided(
    gradient: Array,
    beta: Array,
    lower: Array,
    upper: Array,
    groups: Array,
    tops: Array,
    bottoms: Array,
) -> Array:
    """Which variables could still join a violating pair. The others press on a bound, and can be shrunk."""
    keep = np.empty(beta.size, np.bool_)
    for group in range(groups.size - 1):
        top, bottom = tops[group], bottoms[group]
        for t in range(np.uint64(groups[group]), np.uint64(groups[group + 1])):
            rises, falls = beta[t] < upper[t], beta[t] > lower[t]
            keep[t] = (rises & falls) | (rises & (gradient[t] >= bottom)) | (falls & (gradient[t] <= top))
    return keep
