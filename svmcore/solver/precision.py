"""Solving in float32 where that gives the float64 answer, and in float64 where it does not."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmcore.kernels.gram import Gram
from svmcore.matrix import Array
from svmcore.solver.decomposition import decompose
from svmcore.solver.problem import Budget, Problem, Solution
from svmcore.solver.view import View

_SHARE_OF_TOL = 0.25  # that rounding may take
_AUDITED = 64


class Views(NamedTuple):
    """A problem's kernel in float64, and in float32 if that has a chance."""

    exact: View
    fast: View | None = None


def solve(
    problem: Problem, views: Views, budget: Budget, start: Array, known: Solution | None = None
) -> Solution:
    """Solve from the feasible `start`, reusing the gradient at a `known` point.

    Work comes in growing instalments. After each, the gradient's rounding error is checked: float32 gives way
    to float64, and a problem that float64 cannot resolve either is stopped.
    """
    view = views.exact
    hopeful = views.fast and views.fast.gram.error * (problem.upper - problem.lower).mean() < budget.tol
    if views.fast and hopeful and not (known and known.in_float64):
        view = views.fast
    if known and view.in_float64 and not known.in_float64:
        known = None
    spent, instalment = 0, 200_000 + 50 * start.size
    while True:
        allowed = min(instalment, budget.iterations - spent)
        known = decompose(problem, view, budget._replace(iterations=allowed), start, known)
        start, spent, instalment = known.beta, spent + known.iterations, 4 * instalment
        length = float(np.sqrt(np.square(start).sum()))
        if view.in_float64:
            scale = abs(problem.linear).max() or abs(known.gradient).max()  # of the values that matter
            if not view.gram.error * length <= max(budget.tol, 1e-2 * max(1.0, scale)):
                return replace(known, iterations=spent, stop="unscaled")
        elif known.stop == "rounding" or (
            is_noisy(view.gram, length, budget.tol)
            and _audit(problem, views, known) > _SHARE_OF_TOL * budget.tol
        ):
            view.drop_cache()
            view, known = views.exact, None
            continue
        if known.stop != "max_iter" or spent >= budget.iterations:
            return replace(known, iterations=spent)


def is_noisy(gram: Gram, length: Any, tol: float) -> Any:
    """Whether rounding may matter to the gradient at a beta of this length. It errs on the high side."""
    return np.logical_not(gram.error * length <= _SHARE_OF_TOL * tol)


def _audit(problem: Problem, views: Views, solution: Solution) -> float:
    """The gradient's largest error, against float64, on a sample of the variables where it would matter."""
    assert views.fast
    support = np.flatnonzero(solution.beta)
    free = support[(problem.lower < solution.beta)[support] & (solution.beta < problem.upper)[support]]
    matter = free if free.size else support
    # Half the sample is the rows farthest from the centre, where float32 does worst.
    by_norm = matter[np.argsort(views.fast.gram.rows.norms[problem.rows[matter]], kind="stable")]
    sample = np.union1d(by_norm[-_AUDITED // 2 :], by_norm[:: 1 + 2 * matter.size // _AUDITED])
    gradient = problem.linear[sample]
    views.exact.part(sample).subtract(problem.rows[support], solution.beta[support], gradient)
    return float(abs(gradient - solution.gradient[sample]).max())
