"""Solving a run of small C-SVC programs together. One that this does not settle goes on alone."""

import numpy as np

from svmcore.formulations import CClassification
from svmcore.kernels.function import STORED, WIDE
from svmcore.matrix import Array
from svmcore.solver.batch import Batch, solve_batch
from svmcore.solver.certificate import GAP, SQUARES, certify
from svmcore.solver.precision import is_noisy
from svmcore.solver.problem import Solution
from svmcore.solver.smo import LARGEST_WHOLE
from svmcore.training.calibration import FOLD_TOL, FOLDS
from svmcore.training.pair import Program
from svmcore.training.plan import Part, Plan

_ITERATIONS = 10  # a variable; a harder program gains from shrinking
_PANEL_BYTES = 2**21  # single rows are computed quickly only from panels that stay in the CPU's cache
_VARIABLES = 20_000  # in a batch; between batches come progress and Ctrl-C


def batches(plan: Plan) -> list[slice]:
    """Runs of pairs that cover them all. A pair that is not for a batch has a run to itself."""
    sizes = plan.examples.sizes
    stages = len(plan.formulations) * (1 + FOLDS * bool(plan.calibration))
    alone = ~suits_batch(plan)
    most = min(_VARIABLES / stages**0.5, max(2000, sizes.sum() / 4 / plan.settings.threads))
    new = (np.diff((np.cumsum(sizes) - sizes) // most) > 0) | alone[1:] | alone[:-1]
    edges = [0, *(np.flatnonzero(new) + 1).tolist(), sizes.size]
    return list(map(slice, edges[:-1], edges[1:]))


def suits_batch(plan: Plan) -> Array:
    gram, sizes = plan.grams[-1], plan.examples.sizes
    plain = all(isinstance(each, CClassification) and np.inf > each.C for each in plan.formulations)
    if not plain or plan.guess is not None or gram.recipe.layout == WIDE:
        return np.zeros(sizes.size, bool)
    width = 0 if gram.recipe.layout == STORED else plan.examples.matrix.width
    suits = (sizes <= LARGEST_WHOLE) & (sizes * width * gram.like.itemsize <= _PANEL_BYTES)
    return (
        suits
        if plan.settings.max_iter < 0
        else suits & (_ITERATIONS * (sizes + 100) < plan.settings.max_iter)
    )


def solve_pairs(plan: Plan, pairs: slice) -> list[list[Part]]:
    """For each pair, a part for each formulation."""
    gram, tol = plan.grams[-1], plan.settings.tol
    batch = _pose(plan, pairs)
    beta, gradient, results = solve_batch(gram.recipe, gram.rows, batch, _ITERATIONS)
    in_float64, step = gram.like.itemsize == 8, len(beta) // len(plan.formulations)
    converged = results[::step, :, 2 + GAP] < tol
    trusted = ~is_noisy(gram, np.sqrt(results[::step, :, 2 + SQUARES]), tol)
    settled = ((results[:, :, 2 + GAP] < batch.tols[:, None]).all(axis=0) & trusted.all(axis=0)).tolist()
    edges, found = batch.edges.tolist(), [list[Part]() for _ in settled]
    for stage, formulation in zip(range(0, len(beta), step), plan.formulations, strict=True):
        support = np.flatnonzero(beta[stage])
        rows, coefficients, cuts = (
            batch.rows[support],
            beta[stage, support],
            np.searchsorted(support, edges).tolist(),
        )
        for p, (iterations, bias, *sums) in enumerate(results[stage].tolist()):
            sigmoid, own = None, slice(cuts[p], cuts[p + 1])
            if plan.calibration and settled[p]:
                pair, span = pairs.start + p, slice(edges[p], edges[p + 1])
                folds = stage + np.arange(1, step) * plan.calibration.has_folds[pair]
                values = batch.linear[span] - gradient[folds, span] + results[folds, p, 1:2]
                sigmoid = plan.calibration.sigmoid(pair, batch.rows[span], values)
            certificate = certify(sums, "converged", int(iterations), in_float64, formulation.C, True)
            found[p].append(Part(rows[own], coefficients[own], bias, formulation.C, certificate, sigmoid))
    for p in np.flatnonzero(np.logical_not(settled)).tolist():
        span = slice(edges[p], edges[p + 1])
        seeds = [
            Solution(
                beta[s, span],
                gradient[s, span],
                int(results[s, p, 0]),
                "converged" if done else "max_iter",
                in_float64,
            )
            for s, done in zip(range(0, len(beta), step), converged[:, p], strict=True)
        ]
        found[p] = Program(plan, pairs.start + p).parts(seeds)
    return found


def _pose(plan: Plan, pairs: slice) -> Batch:
    """The stages are each formulation, followed by its folds if there are any."""
    rows, y = plan.examples.rows_and_targets(pairs)
    weights = [plan.examples.weights, *(plan.calibration.kept if plan.calibration else ())]
    problems = [each.pose(rows, y, line[rows]) for each in plan.formulations for line in weights]
    stages, tol = np.arange(len(problems)), plan.settings.tol
    fold = stages % len(weights)
    return Batch(
        y,
        rows,
        np.concatenate([[0], np.cumsum(plan.examples.sizes[pairs])]),
        np.array([problem.lower for problem in problems]),
        np.array([problem.upper for problem in problems]),
        np.where(fold, max(FOLD_TOL, tol), tol),
        stages - np.where(fold, fold, len(weights)),
    )
