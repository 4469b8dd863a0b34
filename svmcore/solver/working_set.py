"""Which variables violate the KKT conditions, which to optimise next, and which to set aside.

At the optimum each group has a level: no variable that can rise has a gradient above it, and none that can
fall has one below it. The gap is the highest gradient of the first kind less the lowest of the second.
"""

import numpy as np

from svmcore.jit import compiled, inlined, inner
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


@inner
def _take_steepest(
    sign: float,
    gradient: Array,
    beta: Array,
    bound: Array,
    taken: Array,
    first: int,
    last: int,
    keys: Array,
    out: Array,
) -> int:
    """Mark and write to `out` the untaken variables, off `bound`, with the highest sign * gradient."""
    size = out.size
    for slot in range(size):
        keys[slot], out[slot] = -1e299, PADDING
    for t in range(np.uint64(first), np.uint64(last if size else first)):
        key = sign * gradient[t] - _barred((beta[t] != bound[t]) & ~taken[t])
        if key > keys[0]:  # `keys` is a heap with its least on top
            slot, child = 0, 1
            while child < size:
                child += child + 1 < size and keys[child + 1] < keys[child]
                if keys[child] >= key:
                    break
                keys[slot], out[slot] = keys[child], out[child]
                slot, child = child, 2 * child + 1
            keys[slot], out[slot] = key, t
    count = 0
    for slot in range(size):
        if out[slot] != PADDING:
            out[count] = out[slot]
            taken[out[count]] = True
            count += 1
    return count


@compiled
def select(
    gradient: Array, beta: Array, lower: Array, upper: Array, groups: Array, previous: Array, size: int
) -> tuple[Array, Array]:
    """The next working set and its groups, each padded to whole vectors.

    Up to half of it is the last set's free variables, newest first, which stops zigzagging between sets.
    The rest is the worst violators from either side.
    """
    share = size // (groups.size - 1)
    chosen, edges = np.empty(size + LANES * groups.size, np.int64), np.empty(groups.size, np.int64)
    kept, keys, taken = np.empty(share, np.int64), np.empty(share, np.float64), np.empty(beta.size, np.bool_)
    for t in range(beta.size):
        taken[t] = False
    count = edges[0] = 0
    for group in range(groups.size - 1):
        first, last = groups[group], groups[group + 1]
        if last - first <= share or beta.size <= size:
            for t in range(first, last):
                chosen[count] = t
                count += 1
        else:
            keeping = 0
            for t in previous:
                if first <= t < last and lower[t] < beta[t] < upper[t] and keeping < share // 2:
                    kept[keeping], taken[t] = t, True
                    keeping += 1
            end = count + share - keeping
            count += _take_steepest(
                1.0, gradient, beta, upper, taken, first, last, keys, chosen[count : (count + end) // 2]
            )
            count += _take_steepest(-1.0, gradient, beta, lower, taken, first, last, keys, chosen[count:end])
            for slot in range(keeping):
                chosen[count] = kept[slot]
                count += 1
        while count % LANES:
            chosen[count] = PADDING
            count += 1
        edges[group + 1] = count
    return chosen[:count], edges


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
