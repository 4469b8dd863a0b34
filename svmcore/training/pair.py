"""Solving one program, of any kind and size."""

from dataclasses import replace

import numpy as np

from svmcore import progress
from svmcore.formulations import Formulation, Outcome
from svmcore.matrix import Array
from svmcore.solver.precision import Views
from svmcore.solver.problem import Budget, Problem, Solution
from svmcore.solver.view import View
from svmcore.training.calibration import FOLD_TOL, FOLDS
from svmcore.training.plan import Part, Plan, work_bound


class Program:
    """One pair's rows. Its kernel rows are kept from one solve to the next."""

    def __init__(self, plan: Plan, pair: int) -> None:
        self._plan, self._pair = plan, pair
        self._rows, self._targets = plan.examples.rows_and_targets(slice(pair, pair + 1))
        self._views: Views | None = None

    def parts(self, seeds: list[Solution] | None = None) -> list[Part]:
        """One for each formulation. `seeds` are points on the way that are known already."""
        plan, parts = self._plan, []
        last: tuple[Outcome, float] | None = None
        for number, formulation in enumerate(plan.formulations):
            problem = self._pose(formulation, plan.examples.weights)
            known = (
                last[0].solution.widened(last[0].problem, problem, formulation.C / last[1]) if last else None
            )
            if seeds and (not known or seeds[number].stop == "converged"):
                known = seeds[number]
            start = known.beta if known else self._first_start(formulation, problem)
            with progress.stage(0, 0.5 if plan.calibration else 1):
                outcome = self._solve(formulation, problem, start, known, plan.settings.tol)
            if seeds:
                spent = outcome.solution.iterations + seeds[number].iterations
                outcome = outcome._replace(solution=replace(outcome.solution, iterations=spent))
            last = (outcome, formulation.C) if outcome.solution.stop == "converged" else last
            certificate, sigmoid = formulation.certify(outcome), self._sigmoid(formulation, outcome)
            parts.append(
                Part(
                    *outcome.coefficients(), outcome.bias, formulation.C * outcome.scale, certificate, sigmoid
                )
            )
        return parts

    def _pose(self, formulation: Formulation, weights: Array) -> Problem:
        return formulation.pose(self._rows, self._targets, weights[self._rows])

    def _first_start(self, formulation: Formulation, problem: Problem) -> Array:
        if (guess := self._plan.guess) is None:
            return problem.start
        return formulation.start_near(
            problem, guess[self._plan.examples.lines(self._pair, problem.rows), problem.rows]
        )

    def _solve(
        self, formulation: Formulation, problem: Problem, start: Array, known: Solution | None, tol: float
    ) -> Outcome:
        settings = self._plan.settings
        if self._views is None:
            views = (
                View(gram, problem.rows, problem.shares_rows, settings.cache_bytes)
                for gram in self._plan.grams
            )
            self._views = Views(*views)
        bound = work_bound(problem.rows.size, formulation.C)
        limited = 0 <= settings.max_iter <= bound
        budget = Budget(tol, settings.max_iter if limited else bound, settings.shrinking)
        outcome = formulation.solve(problem, self._views, budget, start, known)
        if outcome.solution.stop == "max_iter" and not limited:
            return outcome._replace(solution=replace(outcome.solution, stop="work_limit"))
        return outcome

    def _sigmoid(self, formulation: Formulation, whole: Outcome) -> tuple[float, float] | None:
        if (calibration := self._plan.calibration) is None:
            return None
        values, tol = np.tile(whole.values(), (FOLDS, 1)), max(FOLD_TOL, self._plan.settings.tol)
        if calibration.has_folds[self._pair] and whole.solution.stop == "converged":
            for fold, weights in enumerate(calibration.kept):
                problem = self._pose(formulation, weights)
                start = problem.feasible_near(whole.solution.beta)
                with progress.stage((FOLDS + fold) / FOLDS / 2, (FOLDS + fold + 1) / FOLDS / 2):
                    values[fold] = self._solve(formulation, problem, start, whole.solution, tol).values()
        return calibration.sigmoid(self._pair, whole.problem.rows, values)
