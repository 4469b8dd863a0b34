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
            known = None
            if last:
                known = last[0].solution.widened(last[0].problem, problem, formulation.C / last[1])
            if seeds and (not known or seeds[number].stop == "converged"):
                known = seeds[number]
            start = known.beta if known else self._first_start(formulation, problem)
            spent, views = seeds[number].iterations if seeds else 0, self._views_for(problem)
            with progress.stage(0, 0.5 if plan.calibration else 1):
                outcome = self._solve(formulation, problem, views, start, known, plan.settings.tol, spent)
            last = (outcome, formulation.C) if outcome.solution.stop == "converged" else last
            certificate, sigmoid = formulation.certify(outcome), self._sigmoid(formulation, outcome)
            unit = formulation.C * outcome.scale
            parts.append(Part(*outcome.coefficients(), outcome.bias, unit, certificate, sigmoid))
        return parts

    def _pose(self, formulation: Formulation, weights: Array) -> Problem:
        return formulation.pose(self._rows, self._targets, weights[self._rows])

    def _first_start(self, formulation: Formulation, problem: Problem) -> Array:
        if (guess := self._plan.guess) is None:
            return problem.start
        return formulation.start_near(
            problem, guess[self._plan.examples.lines(self._pair, problem.rows), problem.rows]
        )

    def _views_for(self, problem: Problem) -> Views:
        if self._views is None:
            arguments = problem.rows, problem.shares_rows, self._plan.settings.cache_bytes
            self._views = Views(*(View(gram, *arguments) for gram in self._plan.grams))
        return self._views

    def _solve(
        self,
        formulation: Formulation,
        problem: Problem,
        views: Views,
        start: Array,
        known: Solution | None,
        tol: float,
        spent: int = 0,
    ) -> Outcome:
        """`spent` is the iterations that this solve has had already."""
        settings, bound = self._plan.settings, work_bound(problem.rows.size, formulation.C)
        limited = 0 <= settings.max_iter <= bound
        budget = Budget(tol, (settings.max_iter if limited else bound) - spent, settings.shrinking)
        outcome = formulation.solve(problem, views, budget, start, known)
        solution = outcome.solution
        stop = "work_limit" if solution.stop == "max_iter" and not limited else solution.stop
        return outcome._replace(solution=replace(solution, stop=stop, iterations=solution.iterations + spent))

    def _sigmoid(self, formulation: Formulation, whole: Outcome) -> tuple[float, float] | None:
        if (calibration := self._plan.calibration) is None:
            return None
        values = np.tile(whole.values(), (FOLDS, 1))
        if calibration.has_folds[self._pair] and whole.solution.stop == "converged":
            near, views = _near_the_margin(whole), self._views_for(whole.problem)
            if near.size < whole.problem.rows.size:
                views = Views._make(view and view.part(near) for view in views)
            known = replace(
                whole.solution, beta=whole.solution.beta[near], gradient=whole.solution.gradient[near]
            )
            tol = max(FOLD_TOL, self._plan.settings.tol)
            for fold, weights in enumerate(calibration.kept):
                problem = self._pose(formulation, weights).part(near, whole.solution.beta)
                with progress.stage((FOLDS + fold) / FOLDS / 2, (FOLDS + fold + 1) / FOLDS / 2):
                    values[fold, near] = self._solve(
                        formulation, problem, views, problem.start, known, tol
                    ).values()
        return calibration.sigmoid(self._pair, whole.problem.rows, values, 0)


def _near_the_margin(whole: Outcome) -> Array:
    """The support vectors, and twice as many of the nearest other rows.

    The rest need no folds: holding out a row that is no support vector leaves the machine as it is.
    """
    distances = np.where(whole.solution.beta == 0, abs(whole.values()), -1)
    count = 3 * int(np.count_nonzero(whole.solution.beta)) + 100
    if count > 0.8 * distances.size:
        return np.arange(distances.size)
    return np.sort(np.argsort(distances, kind="stable")[:count])
