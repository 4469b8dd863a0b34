"""The five SVMs. Each poses the one quadratic program, and reads a machine off its solution.

They follow Chang and Lin, "LIBSVM: a library for support vector machines", 2011, with beta = y·alpha.
`y` is ±1 for classifiers, and a row's weight multiplies its bound.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from svmcore.errors import InputError
from svmcore.machine import Task
from svmcore.matrix import Array
from svmcore.solver.certificate import GAP, Certificate, certify, measured
from svmcore.solver.precision import Views, solve
from svmcore.solver.problem import Budget, Problem, Solution, fill_in_order

_LARGE_RHO = 1e6  # from 1 up to this, `tol` is absolute, as LIBSVM's always is


class Outcome(NamedTuple):
    """The machine: the sum of scale * solution.beta[v] * K(problem.rows[v], x), plus bias."""

    problem: Problem
    solution: Solution
    bias: float
    scale: float = 1.0

    def coefficients(self) -> tuple[Array, Array]:
        """The support vectors' rows, and their coefficients."""
        support = np.flatnonzero(self.solution.beta)
        rows, beta = self.problem.rows[support], self.scale * self.solution.beta[support]
        if not self.problem.shares_rows:
            return rows, beta
        by_row = np.bincount(rows, beta)
        return np.flatnonzero(by_row), by_row[by_row != 0]

    def values(self) -> Array:
        """The machine's value on each variable's row."""
        return self.scale * (self.problem.linear - self.solution.gradient) + self.bias


@dataclass(frozen=True)
class Formulation(ABC):
    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1

    task: ClassVar[Task]

    @abstractmethod
    def pose(self, rows: Array, y: Array, weights: Array) -> Problem: ...

    def solve(
        self, problem: Problem, views: Views, budget: Budget, start: Array, known: Solution | None = None
    ) -> Outcome:
        solution = solve(problem, views, budget, start, known)
        return Outcome(problem, solution, float(measured(problem, solution)[0].mean()))

    def start_near(self, problem: Problem, coefficients: Array) -> Array:
        """A feasible start, from another machine's coefficient for each variable's row."""
        signs = np.where(problem.lower < 0, -np.inf, 0), np.where(problem.upper > 0, np.inf, 0)
        beta = np.clip(coefficients, *signs)
        if problem.start.any() and beta.any():  # the sizes have a fixed sum
            beta *= abs(problem.start).sum() / abs(beta).sum()
            for bound in (problem.lower, problem.upper):  # or each would take an iteration to get back on it
                beta = np.where(np.isclose(beta, bound, rtol=1e-12, atol=0), bound, beta)
        return problem.feasible_near(beta)

    def certify(self, outcome: Outcome) -> Certificate:
        solution, classifies = outcome.solution, self.task == "classification"
        sums = measured(outcome.problem, solution)[1]
        return certify(sums, solution.stop, solution.iterations, solution.in_float64, self.C, classifies)

    def _bounds(self, weights: Array) -> Array:
        return np.where(weights > 0, self.C, 0.0) * weights  # C may be infinite


def _signed(bounds: Array, signs: Array) -> tuple[Array, Array]:
    return np.where(signs < 0, -bounds, 0.0), np.where(signs > 0, bounds, 0.0)


class CClassification(Formulation):
    task = "classification"

    def pose(self, rows: Array, y: Array, weights: Array) -> Problem:
        return Problem(y, *_signed(self._bounds(weights), y), rows, np.array([0, y.size]), np.zeros(y.size))


class EpsilonRegression(Formulation):
    task = "regression"

    def pose(self, rows: Array, y: Array, weights: Array) -> Problem:
        signs = np.repeat([1.0, -1.0], y.size)
        linear = np.tile(y, 2) - signs * self.epsilon
        bounds = _signed(np.tile(self._bounds(weights), 2), signs)
        groups = np.array([0, signs.size])
        return Problem(linear, *bounds, np.tile(rows, 2), groups, np.zeros(signs.size), shares_rows=True)


class NuRegression(Formulation):
    task = "regression"

    def pose(self, rows: Array, y: Array, weights: Array) -> Problem:
        if np.isinf(self.C):
            raise InputError("C must be finite for NuSVR, whose coefficients sum to C * nu a row.")
        tubeless = EpsilonRegression(self.C, epsilon=0.0).pose(rows, y, weights)
        bounds = self._bounds(weights)
        alpha = fill_in_order(bounds, self.nu * bounds.sum() / 2)
        return replace(tubeless, groups=np.arange(3) * y.size, start=np.concatenate([alpha, -alpha]))


class _Homogeneous(Formulation):
    """A program with no linear term. Its solution sets its own scale, rho, so `tol` is relative to that."""

    @abstractmethod
    def _rho(self, level: Array) -> float: ...

    def _solve_relative(
        self,
        problem: Problem,
        views: Views,
        budget: Budget,
        start: Array,
        known: Solution | None,
        least_rho: float,
    ) -> tuple[Solution, Array]:
        most_rho = abs(problem.start).sum() * views.exact.gram.largest_value
        least_rho, tol = least_rho * min(1.0, most_rho), budget.tol * max(1.0, most_rho / _LARGE_RHO)
        solution = solve(problem, views, budget._replace(tol=tol), start, known)
        while True:
            level, sums = measured(problem, solution)
            rho = max(self._rho(level), least_rho)
            wanted = budget.tol * max(min(1.0, rho), rho / _LARGE_RHO)
            if solution.stop != "converged" or sums[GAP] <= wanted or tol <= wanted:
                return solution, level
            tol, spent = max(0.9 * wanted, tol / 100), solution.iterations
            rest = budget._replace(tol=tol, iterations=budget.iterations - spent)
            solution = solve(problem, views, rest, solution.beta, solution)
            solution = replace(solution, iterations=spent + solution.iterations)


class NuClassification(_Homogeneous):
    task = "classification"
    _LEAST_RHO = 1e-5

    def pose(self, rows: Array, y: Array, weights: Array) -> Problem:
        order, split = np.argsort(y, kind="stable"), int(np.count_nonzero(y < 0))
        y, weights, each = y[order], weights[order], self.nu * weights.sum() / 2
        alpha = np.concatenate([fill_in_order(weights[:split], each), fill_in_order(weights[split:], each)])
        return Problem(
            np.zeros(y.size), *_signed(weights, y), rows[order], np.array([0, split, y.size]), y * alpha
        )

    def _rho(self, level: Array) -> float:
        return float(level[0] - level[1]) / 2

    def solve(
        self, problem: Problem, views: Views, budget: Budget, start: Array, known: Solution | None = None
    ) -> Outcome:
        solution, level = self._solve_relative(problem, views, budget, start, known, self._LEAST_RHO)
        rho, gap = self._rho(level), measured(problem, solution)[1][GAP]
        vanishes = rho <= max(gap, 1e-14 * views.exact.gram.largest_value)
        if vanishes and solution.stop == "converged" and budget.tol < 0.1:
            solution = replace(solution, stop="no_margin")
        rho = max(rho, gap, 1e-14 * (views.exact.gram.largest_value or 1))
        return Outcome(problem, solution, float(level.mean()) / rho, 1 / rho)

    def certify(self, outcome: Outcome) -> Certificate:
        """As the C-SVC with C = 1 / rho, which has the same machine."""
        problem, C = outcome.problem, outcome.scale
        y = np.repeat([-1.0, 1.0], np.diff(problem.groups))
        solution = replace(
            outcome.solution, beta=C * outcome.solution.beta, gradient=y + C * outcome.solution.gradient
        )
        same = CClassification(C)
        return same.certify(
            Outcome(same.pose(problem.rows, y, problem.upper - problem.lower), solution, outcome.bias)
        )


class OneClass(_Homogeneous):
    task = "outlier"

    def pose(self, rows: Array, y: Array, weights: Array) -> Problem:
        zeros, alpha = np.zeros(rows.size), fill_in_order(weights, self.nu * weights.sum())
        return Problem(zeros, zeros, weights, rows, np.array([0, rows.size]), alpha)

    def _rho(self, level: Array) -> float:
        return abs(float(level[0]))

    def solve(
        self, problem: Problem, views: Views, budget: Budget, start: Array, known: Solution | None = None
    ) -> Outcome:
        solution, level = self._solve_relative(problem, views, budget, start, known, 1e-3)
        # A row on the boundary is an inlier, wherever within `tol` it lies and however its sum is rounded.
        bias = solution.gradient[solution.beta < problem.upper].max(initial=level[0])
        return Outcome(problem, solution, float(bias) + 1e-12 * self._rho(level))
