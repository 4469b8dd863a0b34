"""Solving a run of small C-SVC programs together. One that this does not settle goes on alone."""

from collections.abc import Iterator

import numpy as np

from svmcore.formulations import CClassification
from svmcore.kernels.function import STORED, WIDE
from svmcore.matrix import Array
from svmcore.solver.batch import Batch, Solved, solve_batch
from svmcore.solver.certificate import GAP, SQUARES, certify
from svmcore.solver.precision import is_noisy
from svmcore.solver.problem import Solution, Stop
from svmcore.solver.smo import LARGEST_BLOCK
from svmcore.training.calibration import FOLD_TOL, FOLDS
from svmcore.training.pair import Program
from svmcore.training.plan import Part, Plan

_ITERATIONS = 10  # a variable; a harder program gains from shrinking
_PANEL_BYTES = 2**21  # single rows are computed quickly only from panels that stay in the CPU's cache
_VARIABLES = 20_000  # in a batch; between batches come progress and Ctrl-C


def batches(plan: Plan, suited: Array) -> list[slice]:
    """Runs of pairs that cover them all. A pair that is not `suited` to a batch has a run to itself."""
    sizes = plan.examples.sizes
    if sizes.size == 1:
        return [slice(0, 1)]
    stages = len(plan.formulations) * (1 + FOLDS * bool(plan.calibration))
    alone = ~suited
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
    suits = (sizes <= LARGEST_BLOCK) & (sizes * width * gram.like.itemsize <= _PANEL_BYTES)
    max_iter = plan.settings.max_iter
    return suits if max_iter < 0 else suits & (_ITERATIONS * (sizes + 100) < max_iter)


def solve_pairs(plan: Plan, pairs: slice) -> list[list[Part]]:
    """For each pair, a part for each formulation."""
    gram, batch = plan.grams[-1], _pose(plan, pairs)
    solved = solve_batch(gram.recipe, gram.rows, batch, _ITERATIONS)
    step = batch.tols.size // len(plan.formulations)
    mains = range(0, batch.tols.size, step)
    by_stage = [_parts(plan, pairs, batch, solved, slice(stage, stage + step)) for stage in mains]
    found = list(map(list, zip(*by_stage, strict=True)))
    converged = solved.sums[:, :, GAP] < batch.tols[:, None]
    noisy = is_noisy(gram, np.sqrt(solved.sums[mains, :, SQUARES]), plan.settings.tol)
    for p in np.flatnonzero(noisy.any(axis=0) | ~converged.all(axis=0)).tolist():
        own, in_float64, seeds = slice(*batch.edges[p : p + 2]), gram.like.itemsize == 8, []
        for s in mains:
            stop: Stop = "converged" if converged[s, p] else "max_iter"
            iterations = int(solved.iterations[s, p])
            seeds.append(Solution(solved.beta[s, own], solved.gradient[s, own], iterations, stop, in_float64))
        found[p] = Program(plan, pairs.start + p).parts(seeds)
    return found


def _parts(plan: Plan, pairs: slice, batch: Batch, solved: Solved, stages: slice) -> Iterator[Part]:
    """Each pair's part, from one formulation's `stages`: its own, and then its folds'."""
    main, edges = stages.start, batch.edges.tolist()
    C, in_float64 = plan.formulations[main // (stages.stop - main)].C, plan.grams[-1].like.itemsize == 8
    (support,) = solved.beta[main].nonzero()
    rows, beta, cuts = batch.rows[support], solved.beta[main, support], support.searchsorted(edges).tolist()
    if calibration := plan.calibration:
        sizes = np.diff(edges)
        values = batch.linear - solved.gradient[stages] + np.repeat(solved.levels[stages], sizes, axis=1)
        values = np.where(np.repeat(calibration.has_folds[pairs], sizes), values[1:], values[0])
    lines = solved.iterations[main].tolist(), solved.levels[main].tolist(), solved.sums[main].tolist()
    for p, (iterations, bias, sums) in enumerate(zip(*lines, strict=True)):
        own, sigmoid = slice(cuts[p], cuts[p + 1]), None
        if calibration:
            all_rows = batch.rows[edges[p] : edges[p + 1]]
            sigmoid = calibration.sigmoid(pairs.start + p, all_rows, values, edges[p])
        certificate = certify(sums, "converged", iterations, in_float64, C, True)
        yield Part(rows[own], beta[own], bias, C, certificate, sigmoid)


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
