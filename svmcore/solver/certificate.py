"""The bias of a solution, and the evidence of how near the optimum it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmcore.matrix import Array
from svmcore.solver.problem import Problem, Solution, Stop
from svmcore.solver.working_set import extremes


class Certificate(NamedTuple):
    """For the machine g(x) + bias. Equal training rows count once."""

    stop: Stop
    iterations: int
    kkt_gap: float
    primal_objective: float
    dual_objective: float
    rkhs_norm_squared: float
    """||g||²."""
    hinge_loss: float
    """The weighted sum of the slacks: the primal's term that C multiplies."""
    on_margin: int
    inside_margin: int
    misclassified: int
    precision: str


def levels(problem: Problem, solution: Solution) -> tuple[Array, float]:
    """Each group's multiplier, and the KKT gap.

    A level is the mean gradient of the free variables or, with none, the middle of the interval that is allowed.
    """
    tops, bottoms = np.empty((2, problem.groups.size - 1))
    gap = extremes(
        solution.gradient, solution.beta, problem.lower, problem.upper, problem.groups, tops, bottoms
    )
    free = (problem.lower < solution.beta) & (solution.beta < problem.upper)
    found = []
    for span, *ends in zip(problem.spans(), tops.tolist(), bottoms.tolist(), strict=True):
        gradients = solution.gradient[span][free[span]]
        ends = [end for end in ends if abs(end) < np.inf]
        found.append(gradients.sum() / gradients.size if gradients.size else sum(ends) / max(1, len(ends)))
    return np.array(found), gap


def certify(problem: Problem, solution: Solution, C: float, classifies: bool) -> Certificate:
    """Everything follows from the gradient: its distance from the level, on the wrong side, is the slack."""
    level, gap = levels(problem, solution)
    beta = solution.beta
    residual = solution.gradient - np.repeat(level, np.diff(problem.groups))
    norm = float((beta * (problem.linear - solution.gradient)).sum())
    dual = float((beta * problem.linear).sum()) - norm / 2
    pressed = np.where(residual > 0, problem.upper, problem.lower)
    if C < np.inf:
        penalty = float((pressed * residual).sum())
        primal = dual + penalty - float((beta * residual).sum())
    else:  # no slack is allowed, so the primal point is g scaled until the worst row meets its margin
        slack = abs(residual[pressed != 0]).max(initial=0.0) if classifies else 0.0
        penalty, primal = 0.0, norm / 2 / max(1 - slack, 1e-6) ** 2
    bounded = (beta != 0) & ((beta == problem.upper) | (beta == problem.lower))
    at_bound = int(np.count_nonzero(bounded))
    wrong = int(np.count_nonzero(abs(residual[bounded]) > 1)) if classifies else 0
    counts = int(np.count_nonzero(beta)) - at_bound, at_bound - wrong, wrong
    precision = "float64" if solution.in_float64 else "float32"
    return Certificate(
        solution.stop, solution.iterations, gap, primal, dual, norm, penalty / C, *counts, precision
    )


def summarise(certificates: Sequence[Certificate], convex: bool) -> dict[str, Any]:
    """One certificate for all pairs of classes: the worst stop and gap, and the sums of the rest."""
    columns = dict(zip(Certificate._fields, zip(*certificates, strict=True), strict=True))
    whole = {name: sum(values) for name, values in columns.items() if name not in ("stop", "precision")}
    whole["stop"] = next((stop for stop in columns["stop"] if stop != "converged"), "converged")
    whole["kkt_gap"], whole["precision"] = max(columns["kkt_gap"]), min(columns["precision"])
    if not convex:  # then no primal problem bounds the dual
        whole["primal_objective"] = None
    return {name: whole[name] for name in Certificate._fields}
