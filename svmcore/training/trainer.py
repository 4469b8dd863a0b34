"""Examples with a kernel on them: solving their programs side by side, and assembling the machine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmcore import threads
from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.expansion.forms import fold
from svmcore.expansion.whole import by_pair
from svmcore.formulations import Formulation
from svmcore.kernels.cache import cache_need, is_costly
from svmcore.kernels.function import DENSE, RBF, WIDE, Kernel
from svmcore.kernels.gram import Gram
from svmcore.kernels.layout import ORIGIN, Survey
from svmcore.machine import Machine
from svmcore.matrix import Array
from svmcore.solver.certificate import summarise
from svmcore.solver.problem import SHORTFALLS
from svmcore.training.batch import batches, solve_pairs, suits_batch
from svmcore.training.calibration import Calibration
from svmcore.training.examples import Examples
from svmcore.training.pair import Program
from svmcore.training.plan import Part, Plan, Settings, work_bound

SMALL = 1000  # distinct rows, up to which float64 is all but free
CACHES_AT_ONCE = 4
"""All kernel values that a fit keeps take at most this many times `cache_size`."""
_FINEST_TOL_IN_FLOAT32 = 2e-5


@dataclass(frozen=True)
class Support:
    """The distinct rows that are support vectors of any pair, class by class, in LIBSVM's arrangement."""

    rows: Array
    coefficients: Array
    counts: Array


class Trainer:
    def __init__(
        self, examples: Examples, kernel: Kernel, formulation: Formulation, settings: Settings
    ) -> None:
        self.examples, self.kernel = examples, kernel.in_use()
        self.formulation, self.settings = formulation, settings
        self._precision = "float64" if examples.matrix.height <= SMALL else settings.precision
        self._origin = ORIGIN
        if kernel.is_given:
            self._grams = [Gram.given(examples.matrix.to_array(), settings.threads)]
        else:
            self._grams = self._computed()

    def _computed(self) -> list[Gram]:
        examples, settings = self.examples, self.settings
        # A one-class machine separates the data from the origin, which therefore has to stay.
        survey = Survey(examples.matrix, self.kernel, centre_linear=self.formulation.task != "outlier")
        self._origin = survey.centre if self.kernel.name == "linear" else ORIGIN
        layouts = [survey.in_float64()]
        may_round = self._precision == "auto" and settings.tol >= _FINEST_TOL_IN_FLOAT32
        if may_round and (fast := survey.in_float32()):
            layouts.append(fast)
        *others, gram = (Gram.computed(survey, layout, settings.threads) for layout in layouts)
        return [*others, self._stored_if_quicker(gram)]

    def _stored_if_quicker(self, gram: Gram) -> Gram:
        examples, layout = self.examples, gram.recipe.layout
        if gram.like.itemsize * gram.size**2 > CACHES_AT_ONCE * self.settings.cache_bytes:
            return gram
        if examples.distances is not None and gram.recipe.function == RBF and layout == DENSE:
            if gram.like.dtype not in examples.distances:
                examples.distances = {gram.like.dtype: gram.distances()}
            return gram.read_from(examples.distances[gram.like.dtype], self.kernel)
        # With about as many features as rows, most rows are support vectors, and symmetry halves the work.
        few_rows = examples.sizes.max() <= 2 * examples.matrix.width
        mostly_read = few_rows and layout == DENSE and is_costly(gram)
        if mostly_read or (layout == WIDE and len(examples.pairs) > 1):  # one index serves all pairs
            return gram.read_from(gram.whole(), Kernel("linear"))
        return gram

    def solve(self, calibration: Calibration | None = None, guess: Array | None = None) -> list[Part]:
        """A part for each pair. Raises if there is no model to be had, not if it only stopped short."""
        (parts,) = self.solve_along([self.formulation.C], calibration, guess)
        stops = {part.certificate.stop for part in parts}
        if np.isinf(self.formulation.C) and stops & {"work_limit", "unscaled", "rounding"}:
            raise InputError(
                "With C=inf the data is not separable, or its margin is too small to find within "
                f"{work_bound(self.examples.sizes.max(), np.inf):,} iterations. Use a finite C."
            )
        if "unscaled" in stops:
            raise InputError(SHORTFALLS["unscaled"])
        return parts

    def solve_along(
        self, Cs: Sequence[float], calibration: Calibration | None = None, guess: Array | None = None
    ) -> list[list[Part]]:
        """For each of the rising `Cs`, a part for each pair."""
        settings, sizes = self.settings, self.examples.sizes
        formulations = [replace(self.formulation, C=C) for C in Cs]
        plan = Plan(self.examples, self._grams, settings, formulations, calibration, guess)
        together = suits_batch(plan)
        runs = batches(plan, together)

        def solve(run: slice) -> list[list[Part]]:
            return solve_pairs(plan, run) if together[run.start] else [Program(plan, run.start).parts()]

        work = np.add.reduceat(np.square(1.0 * sizes), [run.start for run in runs]) * self._grams[-1].cost
        need = cache_need(self._grams[-1], int(sizes.max()), settings.cache_bytes)
        at_once = int(CACHES_AT_ONCE * settings.cache_bytes / need) if need else len(runs)
        if work.max() < threads.WORTH_A_THREAD / (4 if together.any() else 1):
            at_once = 1  # such programs spend their time in Python, where threads only contend
        solved = threads.side_by_side(solve, runs, work.tolist(), settings.threads, at_once)
        return list(map(list, zip(*(parts for run in solved for parts in run), strict=True)))

    def support(self, parts: list[Part]) -> Support:
        examples, rows = self.examples, np.concatenate([part.rows for part in parts])
        chosen = np.flatnonzero(np.bincount(rows, minlength=1))
        labels = np.zeros(chosen.size, np.int64) if examples.classes is None else examples.targets[chosen]
        chosen = chosen[np.argsort(labels * examples.source.height + examples.firsts[chosen])]
        place = np.empty(examples.targets.size, np.int64)
        place[chosen] = np.arange(chosen.size)
        count = 1 if examples.classes is None else len(examples.classes)
        pairs = np.repeat(np.arange(len(parts)), [part.rows.size for part in parts])
        coefficients = np.zeros((max(1, count - 1), chosen.size))
        coefficients[examples.lines(pairs, rows), place[rows]] = np.concatenate(
            [part.coefficients for part in parts]
        )
        return Support(chosen, coefficients, np.bincount(labels, minlength=count))

    def machine(self, parts: list[Part], support: Support, break_ties: bool = False) -> Machine:
        examples, kernel, task = self.examples, self.kernel, self.formulation.task
        vectors = None if kernel.is_given else examples.matrix.to_array()[support.rows]
        bias = np.array([part.bias for part in parts])
        if self._origin.size and vectors is not None:
            vectors = as_dense(vectors)
            groups = support.counts if len(parts) > 1 else np.array([support.rows.size])
            bias -= (fold(by_pair(support.coefficients, groups), vectors) * self._origin).sum(axis=1)
        platt = None
        if parts[0].sigmoid:
            slopes, offsets = np.array([part.sigmoid for part in parts]).T
            # LIBSVM's sigmoid is for a pair's first class, which with only two classes is the negative one.
            platt = -slopes, offsets if len(parts) == 1 else -offsets
        convex = kernel.name != "sigmoid" and (kernel.name != "poly" or kernel.coef0 >= 0)
        return Machine.build(
            task,
            kernel,
            vectors,
            support.coefficients,
            bias,
            classes=examples.classes,
            counts=None if examples.classes is None else support.counts,
            support=examples.firsts[support.rows],
            targets=examples.targets[support.rows] if task == "regression" else None,
            platt=platt,
            rule="probable" if platt else "top_score" if break_ties else "vote",
            certificate=summarise([part.certificate for part in parts], convex),
            precision=self._precision,
            n_features=examples.source.width,
        )
