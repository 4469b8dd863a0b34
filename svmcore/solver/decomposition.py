"""The outer loop of two-level SMO.

Each round picks a block of violators, improves it, and updates the gradient from the variables that moved.
Shrinking is recursion: some variables are set aside while a smaller active set is solved, and their gradient
then catches up, once for each variable that moved, however often it did.
"""

import math

import numpy as np

from svmcore import progress
from svmcore.kernels.block import Block
from svmcore.matrix import Array
from svmcore.solver.newton import newton_steps
from svmcore.solver.problem import Budget, Problem, Solution, Stop
from svmcore.solver.smo import LARGEST_BLOCK, LARGEST_SHRUNK, WHOLE_GOAL, optimise_block, subtract_rows
from svmcore.solver.view import View
from svmcore.solver.working_set import PADDING, extremes, select, undecided

_COSTLY_BLOCK = 256  # it is filled whole, where the largest is filled as it is read
_BLOCK_GOAL = 0.3  # the share of the gap that a block is solved down to
_WORTH_SHRINKING = 0.7  # the most that may be kept
_VIOLATORS, _VIOLATORS_GOAL = 0.25, 0.3  # the share kept where too few are decided, and its goal
_PATIENCE = 16  # a wrong guess of what to set aside may cost this many times the check of it
_FEWEST_TO_SHRINK = 128
_MOST_FOR_NEWTON = 600


class _ActiveSet:
    """Variables under optimisation, with their own contiguous copies of the state."""

    def __init__(self, run: "_Run", kernel: View, groups: Array, *state: Array) -> None:
        self.run, self.kernel, self.groups = run, kernel, groups
        self.gradient, self.beta, lower, upper = state
        self.state = self.gradient, self.beta, lower, upper
        self.size, self.working_set = self.beta.size, kernel.rows[:0]
        self.tops, self.bottoms = np.empty((2, groups.size - 1))
        self.block_size = _COSTLY_BLOCK if kernel.is_costly else min(self.size, LARGEST_BLOCK)

    def gap(self) -> float:
        return extremes(*self.state, self.groups, self.tops, self.bottoms)

    def solve(self, goal: float, allowance: float = np.inf, shrink_first: bool = False) -> None:
        """Optimise until the gap is under `goal`, or until `allowance` kernel values have been spent."""
        run, deadline, shrinks_now = self.run, self.run.spent + allowance, shrink_first
        while (gap := self.gap()) >= goal and not run.stop and run.spent < deadline:
            run.report(gap)
            tries, shrinks_now = shrinks_now and self._may_shrink(), not shrinks_now
            if tries and (keep := self._undecided()) is not None:
                self._solve_part(keep, goal)
            elif tries and (keep := self._most_violating()) is not None:
                self._solve_part(keep, max(goal, _VIOLATORS_GOAL * gap))
            else:
                self._improve_block(gap, goal)

    def _improve_block(self, gap: float, goal: float) -> None:
        run, whole = self.run, self.size <= self.block_size
        chosen, groups = select(*self.state, self.groups, self.working_set, self.block_size)
        goal = max(0.9 * goal, gap * (WHOLE_GOAL if whole else _BLOCK_GOAL))
        # With the whole program in one block, a round ends only to try shrinking or Newton's steps.
        limit = 2 * self.size + 1000 if whole else 10 * self.block_size
        block, limit = self.kernel.block(chosen), min(limit, run.iterations_left)
        changes, iterations = optimise_block(block, chosen, groups, *self.state, self.tops, gap, goal, limit)
        (moved,) = changes.nonzero()
        if whole:
            subtract_rows(block, chosen, changes, self.gradient)
        else:
            self.kernel.subtract(self.kernel.rows[chosen[moved]], changes[moved], self.gradient)
        self.working_set = chosen
        run.spent += moved.size * (self.size + chosen.size) + iterations * chosen.size / 3
        run.iterations_left -= iterations
        run.crawled += iterations * (chosen.size + 400)
        if run.iterations_left <= 0:
            run.stop = "max_iter"
        elif not moved.size:
            run.stop = "rounding"
        elif whole and iterations == limit:
            self._try_newton(block, chosen, groups)

    def _try_newton(self, block: Block, chosen: Array, groups: Array) -> None:
        """Only once SMO has spent what this costs, so that it never much slows a solve."""
        (free,) = (self._free()[chosen] & (chosen != PADDING)).nonzero()
        if 2 < free.size <= _MOST_FOR_NEWTON and 2 * free.size**3 < self.run.crawled:
            changes = newton_steps(block, chosen, free, groups.searchsorted(free, "right") - 1, *self.state)
            subtract_rows(block, chosen, changes, self.gradient)
            self.run.crawled = 0

    def _free(self) -> Array:
        _, beta, lower, upper = self.state
        return (lower < beta) & (beta < upper)

    def _may_shrink(self) -> bool:
        return self.run.shrinking and self.size > _FEWEST_TO_SHRINK and self.kernel.columns.worth_shrinking

    def _undecided(self) -> Array | None:
        keep = undecided(*self.state, self.groups, self.tops, self.bottoms)
        return keep if np.count_nonzero(keep) < _WORTH_SHRINKING * self.size else None

    def _most_violating(self) -> Array | None:
        """The free variables and the worst violators. Solving them roughly spares the rest many updates."""
        if self.size < 2 * LARGEST_BLOCK:
            return None
        (free,) = self._free().nonzero()
        count = int(max(_VIOLATORS * self.size, 2 * free.size, LARGEST_BLOCK))
        if 2 * count > self.size:
            return None
        keep = np.zeros(self.size + 1, bool)  # padding marks the last
        keep[select(*self.state, self.groups, free, count)[0]] = True
        return keep[:-1]

    def _solve_part(self, keep: Array, goal: float) -> None:
        (kept,), (aside,) = keep.nonzero(), (~keep).nonzero()
        self.kernel.drop_cache()
        state = (array[kept] for array in self.state)
        part = _ActiveSet(self.run, self.kernel.part(kept), kept.searchsorted(self.groups), *state)
        if part.size <= LARGEST_SHRUNK and not self.kernel.is_costly:
            part.block_size = part.size  # what is left moves again and again, and one block keeps its rows
        part.working_set = kept.searchsorted(
            self.working_set[keep[self.working_set] & (self.working_set != PADDING)]
        )
        part.solve(goal, _PATIENCE * aside.size * max(int(np.count_nonzero(part.beta)), self.block_size))
        changes = part.beta - self.beta[kept]
        self.beta[kept], self.gradient[kept] = part.beta, part.gradient
        self.working_set = kept[part.working_set[part.working_set != PADDING]]
        del part  # and its kernel rows, before others are computed
        (moved,), gradient = changes.nonzero(), self.gradient[aside]
        self.kernel.part(aside).subtract(self.kernel.rows[kept[moved]], changes[moved], gradient)
        self.gradient[aside] = gradient
        self.run.spent += moved.size * aside.size


class _Run:
    """What the nested active sets of one solve share."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.shrinking, self.iterations_left = budget.shrinking, budget.iterations
        # Gradients cannot be told apart more finely than they are rounded.
        self.tol = max(budget.tol, 4e-15 * abs(problem.linear).max())
        self.spent = self._first_gap = 0.0
        self.crawled = 0
        """SMO's work since the last Newton steps."""
        self.stop: Stop | None = None

    def report(self, gap: float) -> None:
        self._first_gap = max(self._first_gap, gap * 1.001)
        progress.report(math.log(self._first_gap / gap) / math.log(self._first_gap / self.tol), gap)


def decompose(
    problem: Problem, kernel: View, budget: Budget, beta: Array, known: Solution | None
) -> Solution:
    """Solve from the feasible `beta`. Its gradient is reached from a `known` point, or else from zero."""
    run = _Run(problem, budget)
    gradient = (known.gradient if known else problem.linear).copy()
    active = _ActiveSet(run, kernel, problem.groups, gradient, beta.copy(), problem.lower, problem.upper)
    changes = beta - known.beta if known else beta
    if (moved := changes.nonzero()[0]).size:
        kernel.subtract(problem.rows[moved], changes[moved], gradient)
    active.solve(run.tol, shrink_first=bool(beta.any()))
    stop = run.stop if run.stop and active.gap() >= run.tol else "converged"
    return Solution(active.beta, gradient, budget.iterations - run.iterations_left, stop, kernel.in_float64)
