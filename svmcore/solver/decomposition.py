"""The outer loop of two-level SMO.

Each round picks some hundreds of violators, improves their dense block, and updates the gradient from the
variables that moved. Shrinking is recursion: variables that press on a bound are set aside while a smaller
active set is solved, and are checked again afterwards.
"""

import math

import numpy as np

from svmcore import progress
from svmcore.matrix import Array
from svmcore.solver.problem import Budget, Problem, Solution, Stop
from svmcore.solver.smo import LARGEST_WHOLE, WHOLE_GOAL, optimise_block, subtract_rows
from svmcore.solver.view import View
from svmcore.solver.working_set import extremes, select, undecided

P = dict(
    q=0,
    qs=3.0,
    inner=0.1,
    shrink=0.7,
    margin=0.0,
    every=2,
    ski=16.0,
    lim=10,
    whole=LARGEST_WHOLE,
    wl=2,
    frac=0.2,
    theta=0.3,
    cq=256,
    qmin=512,
    qmax=1024,
    big=4,
)
STATS = dict(rounds=0, evals=0, unshrink=0, block=0)


class _ActiveSet:
    """Variables under optimisation, with their own contiguous copies of the state."""

    def __init__(self, run: "_Run", kernel: View, groups: Array, *state: Array) -> None:
        self.run, self.kernel, self.groups, self.state = run, kernel, groups, state
        self.rows = rows = kernel.rows
        self.gradient, self.beta = state[:2]
        self.tops, self.bottoms = np.empty((2, groups.size - 1))
        self.working_set = rows[:0]
        q = P["q"] or min(P["qmax"], max(P["qmin"], 64 * round(P["qs"] * math.sqrt(rows.size) / 64)))
        self.block_size = P["cq"] if kernel.is_costly else P["whole"] if rows.size <= P["whole"] else q

    def gap(self) -> float:
        return extremes(*self.state, self.groups, self.tops, self.bottoms)

    def solve(self, goal: float, allowance: float) -> None:
        """Optimise until the gap is under `goal`, or until `allowance` kernel values have been spent."""
        run, rounds, deadline = self.run, 0, self.run.spent + allowance
        while (gap := self.gap()) >= goal and not run.stop and (run.spent < deadline or not rounds):
            run.report(gap)
            rounds += 1
            if rounds % P["every"] or not self._may_shrink():
                self._improve_block(gap, goal)
            elif (keep := self._undecided()) is not None:
                self._solve_part(keep, goal)
            elif (keep := self._most_violating()) is not None:
                self._solve_part(keep, max(goal, P["theta"] * gap))
            else:
                self._improve_block(gap, goal)

    def _improve_block(self, gap: float, goal: float) -> None:
        run, size = self.run, self.rows.size
        chosen, groups = select(*self.state, self.groups, self.working_set, self.block_size)
        whole = size <= self.block_size
        goal = max(0.9 * goal, gap * (WHOLE_GOAL if whole else P["inner"]))
        limit = (
            (P["wl"] * size + 500 if self._may_shrink() else 10**8 // (size + 300))
            if whole
            else P["lim"] * self.block_size
        )
        block = self.kernel.block(chosen)
        changes, iterations = optimise_block(
            block, chosen, groups, *self.state, self.tops, gap, goal, min(limit, run.iterations_left)
        )
        moved = np.flatnonzero(changes)
        if whole:
            subtract_rows(block, chosen, changes, self.gradient)
        else:
            self.kernel.subtract(self.rows[chosen[moved]], changes[moved], self.gradient)
            STATS["evals"] += moved.size * size
        STATS["rounds"] += 1
        STATS["block"] += moved.size * chosen.size
        self.working_set = chosen
        run.spent += moved.size * (size + chosen.size) + iterations * chosen.size / 3
        run.iterations_left -= iterations
        if run.iterations_left <= 0:
            run.stop = "max_iter"
        elif not moved.size:
            run.stop = "rounding"

    def _may_shrink(self) -> bool:
        return self.run.shrinking and self.rows.size > 128 and self.kernel.columns.worth_shrinking

    def _undecided(self) -> Array | None:
        keep = undecided(*self.state, self.groups, self.tops, self.bottoms, P["margin"])
        return keep if np.count_nonzero(keep) < P["shrink"] * keep.size else None

    def _most_violating(self) -> Array | None:
        _, beta, lower, upper = self.state
        free = np.flatnonzero((lower < beta) & (beta < upper))
        size = int(max(P["frac"] * beta.size, 2 * free.size, P["whole"]))
        if size * P["big"] > beta.size * 2:
            return None
        chosen, _ = select(*self.state, self.groups, free, size)
        keep = np.zeros(beta.size, bool)
        keep[chosen[chosen >= 0]] = True
        return keep

    def _solve_part(self, keep: Array, goal: float) -> None:
        kept, aside = np.flatnonzero(keep), np.flatnonzero(~keep)
        self.kernel.drop_cache()
        state = (array[kept] for array in self.state)
        part = _ActiveSet(self.run, self.kernel.part(kept), np.searchsorted(kept, self.groups), *state)
        part.working_set = np.searchsorted(
            kept, self.working_set[keep[self.working_set] & (self.working_set >= 0)]
        )
        # A wrong guess of what to set aside must not cost much more than checking it does.
        part.solve(goal, P["ski"] * aside.size * max(np.count_nonzero(part.beta), self.block_size))
        moved = np.flatnonzero(part.beta != self.beta[kept])
        gradient = self.gradient[aside]
        changes = part.beta[moved] - self.beta[kept[moved]]
        self.beta[kept], self.gradient[kept] = part.beta, part.gradient
        self.working_set = kept[part.working_set[part.working_set >= 0]]
        del part
        self.kernel.part(aside).subtract(self.rows[kept[moved]], changes, gradient)
        STATS["unshrink"] += moved.size * aside.size
        self.run.spent += moved.size * aside.size
        self.gradient[aside] = gradient


class _Run:
    """What the nested active sets of one solve share."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.shrinking, self.iterations_left = budget.shrinking, budget.iterations
        # Gradients cannot be told apart more finely than they are rounded.
        self.tol = max(budget.tol, 4e-15 * abs(problem.linear).max())
        self.spent = self._first_gap = 0.0
        self.stop: Stop | None = None

    def report(self, gap: float) -> None:
        self._first_gap = max(self._first_gap, gap * 1.001)
        progress.report(math.log(self._first_gap / gap) / math.log(self._first_gap / self.tol), gap)


def decompose(
    problem: Problem, kernel: View, budget: Budget, beta: Array, known: Solution | None
) -> Solution:
    """Solve from the feasible `beta`. The gradient there is reached from a `known` point, or else from zero."""
    run = _Run(problem, budget)
    gradient = (known.gradient if known else problem.linear).copy()
    active = _ActiveSet(run, kernel, problem.groups, gradient, beta.copy(), problem.lower, problem.upper)
    changes = beta - known.beta if known else beta
    if (moved := np.flatnonzero(changes)).size:
        active.kernel.subtract(problem.rows[moved], changes[moved], gradient)
    active.solve(run.tol, np.inf)
    stop = run.stop if run.stop and active.gap() >= run.tol else "converged"
    return Solution(active.beta, gradient, budget.iterations - run.iterations_left, stop, kernel.in_float64)
