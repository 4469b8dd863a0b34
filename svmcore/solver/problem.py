"""The quadratic program, and a point on the way to its optimum."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from svmcore.jit import compiled
from svmcore.matrix import Array

Stop = Literal["converged", "max_iter", "work_limit", "rounding", "unscaled", "no_margin"]
SHORTFALLS = {
    "max_iter": "The solver terminated early, at max_iter. Raise it, or scale the data.",
    "work_limit": "The solver reached its bound on the work before the optimum. Scale the data, or lower C.",
    "rounding": "The solver cannot reach tol, which is finer than float64's rounding here. Raise tol.",
    "unscaled": "The kernel's values are so large that rounding drowns them. Scale the data, or lower C.",
    "no_margin": "The classes overlap too much for this nu: the margin is zero. Raise nu.",
}


@dataclass(frozen=True)
class Problem:
    """Maximise linear·beta - ½ betaᵀ K beta, with lower <= beta <= upper and the sum over each group fixed.

    beta is the paper's y·alpha, so no step needs a label. K[i, j] is the kernel on rows[i] and rows[j].
    """

    linear: Array
    lower: Array
    upper: Array
    rows: Array
    groups: Array
    """Group g is the variables from groups[g] up to groups[g + 1]."""
    start: Array
    """A feasible beta. It sets the groups' sums."""
    shares_rows: bool = False

    def feasible_near(self, guess: Array) -> Array:
        beta = guess.copy()
        for span in map(slice, self.groups[:-1], self.groups[1:]):
            make_feasible(beta[span], self.lower[span], self.upper[span], self.start[span].sum())
        return beta

    def part(self, variables: Array, guess: Array) -> "Problem":
        """The program of some variables, which starts near `guess`. The others stay at zero."""
        arrays = self.linear, self.lower, self.upper, self.rows
        linear, lower, upper, rows = (array[variables] for array in arrays)
        groups, start = variables.searchsorted(self.groups), self.feasible_near(guess)[variables]
        return Problem(linear, lower, upper, rows, groups, start, self.shares_rows)


@compiled
def make_feasible(beta: Array, lower: Array, upper: Array, total: float) -> None:
    """Bring `beta` into its bounds and onto its sum. Free variables give way first, and zeros last."""
    missing, size = total, 0.0
    for t in range(beta.size):
        beta[t] = min(max(beta[t], lower[t]), upper[t])
        missing, size = missing - beta[t], size + abs(beta[t])
    for turn in range(3):
        for t in range(beta.size):
            if abs(missing) <= 1e-13 * size:  # what rounding leaves
                return
            if turn == 2 or (beta[t] != 0 and (turn == 1 or lower[t] < beta[t] < upper[t])):
                moved = min(max(beta[t] + missing, lower[t]), upper[t])
                missing, beta[t] = missing - (moved - beta[t]), moved


def fill_in_order(room: Array, amount: float) -> Array:
    """`amount` poured into the first places until it runs out. A trace left by rounding is not poured."""
    left = amount - (np.cumsum(room) - room)
    trace = 1e-13 * amount
    return np.where(left >= room - trace, room, np.where(left > trace, left, 0.0))


class Budget(NamedTuple):
    tol: float
    """The KKT gap at which to stop."""
    iterations: int
    shrinking: bool


@dataclass(frozen=True)
class Solution:
    beta: Array
    gradient: Array
    """linear - K beta."""
    iterations: int = 0
    stop: Stop = "converged"
    in_float64: bool = False

    def widened(self, solved: Problem, wider: Problem, ratio: float) -> "Solution | None":
        """A feasible point, with its gradient, for the problem whose bounds are `ratio` times as wide."""
        if not np.isfinite(ratio):
            return None
        # The best multiple of beta is pull / curvature, but only 1 and `ratio` beat a cold start well.
        pull = (self.beta * solved.linear).sum()
        curvature = (self.beta * (solved.linear - self.gradient)).sum()
        if pull <= ratio**0.5 * curvature and not wider.start.any():  # or else the groups' sums must grow
            return self
        beta = np.clip(ratio * self.beta, wider.lower, wider.upper)
        beta = np.where(
            self.beta == solved.upper, wider.upper, np.where(self.beta == solved.lower, wider.lower, beta)
        )
        return replace(self, beta=beta, gradient=wider.linear + ratio * (self.gradient - wider.linear))
