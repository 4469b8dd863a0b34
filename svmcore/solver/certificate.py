"""The bias of a solution, and the evidence of how near the optimum it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmcore.jit import compiled, inlined
from svmcore.matrix import Array
from svmcore.solver.problem import Problem, Solution, Stop
from svmcore.solver.working_set import extremes

MEASURES = 10
GAP, PULL, NORM, PENALTY, DRIFT, WORST, FREE, INSIDE, BEYOND, SQUARES = range(MEASURES)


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


@inlined
def _has_room(beta: float, lower: float, upper: float, largest: float) -> tuple[bool, bool]:
    """To rise, and to fall. A variable that only rounding keeps off its bound must not set the level."""
    trace = 1e-11 * min(upper - lower, largest)
    return beta < upper - trace, beta > lower + trace


@compiled
def measure(
    linear: Array,
    gradient: Array,
    beta: Array,
    lower: Array,
    upper: Array,
    groups: Array,
    level: Array,
    out: Array,
) -> None:
    """Fill in each group's level, its multiplier, and the sums that a certificate is made of.

    A level is the mean gradient of the free variables or, with none, the middle of the interval that is
    allowed. A gradient's distance from the level, on the wrong side, is that variable's slack.
    """
    tops, bottoms = np.empty(level.size, np.float64), np.empty(level.size, np.float64)
    out[GAP] = extremes(gradient, beta, lower, upper, groups, tops, bottoms)
    pull = norm = penalty = drift = worst = squares = largest = 0.0
    frees = inside = beyond = 0
    for t in range(beta.size):
        largest = max(largest, abs(beta[t]))
    for group in range(level.size):
        total, count, top, bottom = 0.0, 0, -np.inf, np.inf
        for t in range(np.uint64(groups[group]), np.uint64(groups[group + 1])):
            rises, falls = _has_room(beta[t], lower[t], upper[t], largest)
            total, count = total + (rises & falls) * gradient[t], count + (rises & falls)
            top = max(top, gradient[t] if rises else top)
            bottom = min(bottom, gradient[t] if falls else bottom)
        if count:
            level[group] = total / count
        elif abs(top) < np.inf and abs(bottom) < np.inf:
            level[group] = (top + bottom) / 2
        else:
            level[group] = top if abs(top) < np.inf else bottom if abs(bottom) < np.inf else 0.0
        frees += count
        for t in range(np.uint64(groups[group]), np.uint64(groups[group + 1])):
            residual, b = gradient[t] - level[group], beta[t]
            pressed = upper[t] if residual > 0 else lower[t]
            if pressed != 0 and residual != 0:
                penalty, worst = penalty + pressed * residual, max(worst, abs(residual))
            if b != 0:
                pull, norm = pull + b * linear[t], norm + b * (linear[t] - gradient[t])
                drift, squares = drift + b * residual, squares + b * b
                rises, falls = _has_room(b, lower[t], upper[t], largest)
                if not (rises and falls):
                    inside, beyond = inside + (abs(residual) <= 1), beyond + (abs(residual) > 1)
    out[PULL], out[NORM], out[PENALTY], out[DRIFT], out[WORST] = pull, norm, penalty, drift, worst
    out[FREE], out[INSIDE], out[BEYOND], out[SQUARES] = frees, inside, beyond, squares


def measured(problem: Problem, solution: Solution) -> tuple[Array, list[float]]:
    level, out = np.empty(problem.groups.size - 1), np.empty(MEASURES)
    measure(
        problem.linear,
        solution.gradient,
        solution.beta,
        problem.lower,
        problem.upper,
        problem.groups,
        level,
        out,
    )
    return level, out.tolist()


def certify(
    sums: list[float], stop: Stop, iterations: int, in_float64: bool, C: float, classifies: bool
) -> Certificate:
    norm = sums[NORM]
    dual = sums[PULL] - norm / 2
    if np.inf > C:
        loss, primal = sums[PENALTY] / C, dual + sums[PENALTY] - sums[DRIFT]
    else:  # no slack is allowed, so the primal point is g scaled until the worst row meets its margin
        loss, primal = 0.0, norm / 2 / max(1 - sums[WORST] * classifies, 1e-6) ** 2
    wrong = int(sums[BEYOND]) * classifies
    counts = int(sums[FREE]), int(sums[INSIDE] + sums[BEYOND]) - wrong, wrong
    precision = "float64" if in_float64 else "float32"
    return Certificate(stop, iterations, sums[GAP], primal, dual, norm, loss, *counts, precision)


def summarise(certificates: Sequence[Certificate], convex: bool) -> dict[str, Any]:
    """One certificate for all pairs of classes: the worst stop and gap, and the sums of the rest."""
    columns = dict(zip(Certificate._fields, zip(*certificates, strict=True), strict=True))
    whole = {name: sum(values) for name, values in columns.items() if name not in ("stop", "precision")}
    whole["stop"] = next((stop for stop in columns["stop"] if stop != "converged"), "converged")
    whole["kkt_gap"], whole["precision"] = max(columns["kkt_gap"]), min(columns["precision"])
    if not convex:  # then no primal problem bounds the dual
        whole["primal_objective"] = None
    return {name: whole[name] for name in Certificate._fields}
