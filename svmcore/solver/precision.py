"""Solving in float32 where that gives the float64 answer, and in float64 where it does not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmcore.kernels.gram import Computed, Gram
from svmcore.kernels.layout import FLOAT64
from svmcore.matrix import Array
from svmcore.solver.decomposition import Rows, decompose
from svmcore.solver.problem import Budget, Problem, Solution

_SHARE_OF_TOL = 0.25  # that rounding may take
_AUDITED = 64


class Grams(NamedTuple):
    exact: Gram
    fast: Computed | None = None


def solve(problem: Problem, grams: Grams, budget: Budget, start: Array, known: Solution | None = None) -> Solution:
    """Solve from the feasible `start`, reusing the gradient at a `known` point.

    Work comes in growing instalments. After each, the gradient's rounding error is checked: float32 gives way
    to float64, and a problem that float64 cannot resolve either is stopped.
    """
    gram = grams.exact
    if grams.fast and not (known and known.in_float64):
        widths = problem.upper - problem.lower
        if grams.fast.error * widths.mean() < budget.tol:
            gram = grams.fast
    if known and not known.in_float64 and gram.like is FLOAT64:
        known = None
    spent, instalment = 0, 200_000 + 50 * start.size
    while True:
        allowed = min(instalment, budget.iterations - spent)
        known = decompose(problem, gram, budget._replace(iterations=allowed), start, known)
        start, spent, instalment = known.beta, spent + known.iterations, 4 * instalment
        noise = gram.error * float(np.sqrt(np.square(start).sum()))
        if gram is not grams.fast:
            if not noise <= max(budget.tol, 1e-2 * max(1.0, abs(problem.linear).max())):
                return replace(known, iterations=spent, stop="rounding")
        elif known.stop == "rounding" or (
            noise > _SHARE_OF_TOL * budget.tol and _audit(problem, grams.exact, grams.fast, known) > _SHARE_OF_TOL * budget.tol
        ):
            gram, known = grams.exact, None
            continue
        if known.stop != "max_iter" or spent >= budget.iterations:
            return replace(known, iterations=spent)


def _audit(problem: Problem, exact: Gram, fast: Computed, solution: Solution) -> float:
    """The gradient's largest error, against float64, on a sample of the variables where an error would matter."""
    support = np.flatnonzero(solution.beta)
    free = support[(problem.lower < solution.beta)[support] & (solution.beta < problem.upper)[support]]
    matter = free if free.size else support
    # Half the sample is the rows farthest from the centre, where float32 does worst.
    by_norm = matter[np.argsort(fast.rows.norms[problem.rows[matter]], kind="stable")]
    sample = np.union1d(by_norm[-_AUDITED // 2 :], by_norm[:: 1 + 2 * matter.size // _AUDITED])
    gradient = problem.linear[sample]
    kernel = Rows(exact, problem.rows[sample], problem.shares_rows, 2**22)
    kernel.subtract(problem.rows[support], solution.beta[support], gradient)
    return float(abs(gradient - solution.gradient[sample]).max())
