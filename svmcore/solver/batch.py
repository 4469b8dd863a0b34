"""Many small programs in one compiled call, where Python would take longer than the solving.

Each has one group and fits one block. It goes through some stages, which differ in their bounds and share
its kernel rows: the values of C in a search, or the folds of a calibration.
"""

from typing import NamedTuple

import numpy as np

from svmcore.jit import compiled
from svmcore.kernels.block import lazy_block
from svmcore.kernels.function import Recipe
from svmcore.kernels.packing import Rows
from svmcore.matrix import Array
from svmcore.simd import LANES
from svmcore.solver.certificate import MEASURES, measure
from svmcore.solver.problem import make_feasible
from svmcore.solver.smo import WHOLE_GOAL, optimise_block, subtract_rows
from svmcore.solver.working_set import PADDING, extremes


class Batch(NamedTuple):
    """Program p is the variables from edges[p] up to edges[p + 1]. Its beta sums to zero."""

    linear: Array
    rows: Array
    edges: Array
    lower: Array
    """A line for each stage, as has `upper`."""
    upper: Array
    tols: Array
    origins: Array
    """The earlier stage that each starts from. The first starts from zero."""


class Solved(NamedTuple):
    """Each has a line for each stage. The first two are by variable, and the others by program."""

    beta: Array
    gradient: Array
    iterations: Array
    levels: Array
    sums: Array
    """Those of `measure`."""


@compiled
def solve_batch(recipe: Recipe, rows: Rows, batch: Batch, limit: int) -> Solved:
    """A stage stops after `limit` iterations for each of its variables, and its gap then shows that."""
    beta, gradient = np.empty(batch.lower.shape, np.float64), np.empty(batch.lower.shape, np.float64)
    shape = batch.tols.size, batch.edges.size - 1
    spent, levels = np.empty(shape, np.int64), np.empty(shape, np.float64)
    sums = np.empty((shape[0], shape[1], MEASURES), np.float64)
    whole, groups = np.empty(2, np.int64), np.empty(2, np.int64)
    tops, bottoms = np.empty(1, np.float64), np.empty(1, np.float64)
    for program in range(batch.edges.size - 1):
        first, last = batch.edges[program], batch.edges[program + 1]
        linear, whole[0], whole[1] = batch.linear[first:last], 0, last - first
        groups[0], groups[1] = 0, (linear.size + LANES - 1) & -LANES
        chosen, ids = np.empty(groups[1], np.int64), np.empty(groups[1], np.int64)
        changes = np.empty(chosen.size, np.float64)
        for t in range(chosen.size):
            chosen[t] = t if t < linear.size else PADDING
            ids[t] = batch.rows[first + max(chosen[t], 0)]
        block = lazy_block(recipe, rows, ids, np.bool_(True))
        for stage, origin in enumerate(batch.origins):
            g, b = gradient[stage, first:last], beta[stage, first:last]
            lower, upper = batch.lower[stage, first:last], batch.upper[stage, first:last]
            tol = batch.tols[stage]
            for t in range(b.size):
                g[t] = gradient[origin, first + t] if stage else linear[t]
                b[t] = changes[t] = beta[origin, first + t] if stage else 0.0
            make_feasible(b, lower, upper, 0.0)
            for t in range(chosen.size):
                changes[t] = b[t] - changes[t] if t < b.size else 0.0
            subtract_rows(block, chosen, changes, g)
            allowed, iterations = limit * (b.size + 100), np.int64(0)
            while iterations < allowed:
                gap = extremes(g, b, lower, upper, whole, tops, bottoms)
                if gap < tol:
                    break
                goal, left = max(0.9 * tol, WHOLE_GOAL * gap), allowed - iterations
                moves, steps = optimise_block(
                    block, chosen, groups, g, b, lower, upper, tops, gap, goal, left
                )
                if steps == 0:
                    break
                subtract_rows(block, chosen, moves, g)
                iterations += steps
            spent[stage, program] = iterations
            measure(
                linear, g, b, lower, upper, whole, levels[stage, program : program + 1], sums[stage, program]
            )
    return Solved(beta, gradient, spent, levels, sums)
