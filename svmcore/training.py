"""From rows and targets to a Machine: one program for each pair of classes, or else just one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from svmcore import threads
from svmcore.duplicates import keep_apart, merge_duplicates
from svmcore.errors import InputError
from svmcore.expansion.forms import fold
from svmcore.expansion.whole import by_pair
from svmcore.formulations import Formulation, OneClass, Outcome
from svmcore.kernels.cache import cache_need
from svmcore.kernels.function import Kernel
from svmcore.kernels.gram import Computed, Gram, Precomputed
from svmcore.kernels.layout import ORIGIN, Survey
from svmcore.machine import Machine
from svmcore.matrix import Array, Matrix, as_matrix
from svmcore.solver.certificate import Certificate, summarise
from svmcore.solver.precision import Views
from svmcore.solver.problem import SHORTFALLS, Budget, Problem
from svmcore.solver.view import View

SMALL = 1000  # distinct rows, up to which float64 is all but free
_FINEST_TOL_IN_FLOAT32 = 2e-5
_CACHES_AT_ONCE = 4


class Settings(NamedTuple):
    tol: float
    max_iter: int
    """Negative for no limit but the bound on the work."""
    shrinking: bool
    cache_bytes: float
    precision: str
    threads: int


class Examples:
    """The training rows that count: those of positive weight, with equal ones merged.

    A classifier's `targets` are positions in `classes`.
    """

    def __init__(
        self, matrix: Matrix, targets: Array, weights: Array, classes: Array | None, given: bool
    ) -> None:
        self.source, self.classes = matrix, classes
        self.distinct = keep_apart(weights) if given else merge_duplicates(matrix, targets, weights)
        self.firsts = firsts = self.distinct.firsts
        self.targets, self.weights = targets[firsts], self.distinct.merged_weights()
        if not given:
            self.matrix = matrix.take(firsts)
        else:
            self.matrix = (
                matrix
                if firsts.size == matrix.height
                else as_matrix(matrix.to_array()[np.ix_(firsts, firsts)])
            )

    @cached_property
    def members(self) -> list[Array]:
        """The rows of each class."""
        return np.split(np.argsort(self.targets, kind="stable"), np.cumsum(np.bincount(self.targets))[:-1])

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The positive and the negative class of each program."""
        count = 2 if self.classes is None else len(self.classes)
        return [(1, 0)] if count == 2 else list(combinations(range(count), 2))

    @cached_property
    def pair_of_line(self) -> Array:
        """For each line of coefficients and each class, the pair that the line holds for that class."""
        count = 1 if self.classes is None else len(self.classes)
        table = np.zeros((max(1, count - 1), count), np.int64)
        if count > 2:
            low, high = np.transpose(self.pairs)
            table[high - 1, low] = table[low, high] = np.arange(low.size)
        return table

    def lines(self, pair: int, rows: Array) -> Array:
        """The line that holds each of these rows' coefficient for a pair."""
        if len(self.pairs) == 1:
            return np.zeros(rows.size, np.int64)
        low, high = self.pairs[pair]
        return np.where(self.targets[rows] == low, high - 1, low)

    def rows_and_targets(self, pair: int) -> tuple[Array, Array]:
        if self.classes is None:
            return np.arange(self.targets.size), self.targets
        positive, negative = self.pairs[pair]
        rows = np.sort(np.concatenate([self.members[positive], self.members[negative]]))
        return rows, np.where(self.targets[rows] == positive, 1.0, -1.0)


class Program:
    """One pair's rows, with the kernel on them, to be solved once or many times."""

    def __init__(self, trainer: "Trainer", pair: int) -> None:
        self.trainer, self.pair = trainer, pair
        self.rows, self.targets = trainer.examples.rows_and_targets(pair)
        self._views: Views | None = None

    def pose(self, formulation: Formulation, weights: Array | None = None) -> Problem:
        """`weights`, for all the examples, replace their own."""
        weights = self.trainer.examples.weights if weights is None else weights
        return formulation.pose(self.rows, self.targets, weights[self.rows])

    def solve(
        self, formulation: Formulation, problem: Problem, start: Array, known: Any = None, tol: float = 0.0
    ) -> Outcome:
        trainer, settings = self.trainer, self.trainer.settings
        if self._views is None:
            views = (
                View(gram, problem.rows, problem.shares_rows, settings.cache_bytes) for gram in trainer.grams
            )
            self._views = Views(*views)
        bound = work_bound(problem.rows.size, hard=formulation.C == np.inf)
        limited = 0 <= settings.max_iter <= bound
        budget = Budget(max(tol, settings.tol), settings.max_iter if limited else bound, settings.shrinking)
        outcome = formulation.solve(problem, self._views, budget, start, known)
        if outcome.solution.stop == "max_iter" and not limited:
            outcome = outcome._replace(solution=replace(outcome.solution, stop="work_limit"))
        return outcome


def work_bound(variables: int, hard: bool) -> int:
    """The most iterations of one program. A hard margin may have no optimum, so it gives up sooner."""
    return max(10**7, 200 * variables) if hard else max(10**8, 2000 * variables)


class Part(NamedTuple):
    """What is kept of a solved program."""

    rows: Array
    coefficients: Array
    bias: float
    unit: float
    """The bound on the coefficient of a row of weight one."""
    certificate: Certificate
    sigmoid: tuple[float, float] | None = None
    """The slope and the offset of the positive class's log odds."""

    @classmethod
    def of(cls, formulation: Formulation, outcome: Outcome) -> "Part":
        certificate = formulation.certify(outcome)
        if formulation.C == np.inf and certificate.stop in ("work_limit", "unscaled", "rounding"):
            raise InputError(
                "With C=inf the data is not separable, or its margin is too small to find within "
                f"{work_bound(outcome.problem.rows.size, hard=True):,} iterations. Use a finite C."
            )
        if certificate.stop == "unscaled":
            raise InputError(SHORTFALLS["unscaled"])
        return cls(*outcome.coefficients(), outcome.bias, formulation.C * outcome.scale, certificate)


@dataclass(frozen=True)
class Support:
    """The distinct rows that are support vectors of any pair, class by class, in LIBSVM's arrangement."""

    rows: Array
    coefficients: Array
    counts: Array


class Trainer:
    """Examples with a kernel on them."""

    def __init__(
        self, examples: Examples, kernel: Kernel, formulation: Formulation, settings: Settings
    ) -> None:
        self.examples, self.kernel, self.settings, self.task = (
            examples,
            kernel.in_use(),
            settings,
            formulation.task,
        )
        self.origin, self.grams = ORIGIN, list[Gram]()
        small = examples.matrix.height <= SMALL
        self.precision = "float64" if small else settings.precision
        if kernel.is_given:
            self.grams.append(Precomputed(examples.matrix, settings.threads))
            return
        # A one-class machine separates the data from the origin, which therefore has to stay.
        survey = Survey(examples.matrix, kernel, centre_linear=not isinstance(formulation, OneClass))
        layouts = [survey.in_float64()]
        if (
            self.precision == "auto"
            and settings.tol >= _FINEST_TOL_IN_FLOAT32
            and (fast := survey.in_float32())
        ):
            layouts.append(fast)
        self.grams += [Computed(survey, layout, settings.threads) for layout in layouts]
        self.origin = survey.centre if kernel.name == "linear" else ORIGIN

    def each_pair(self, task: Callable[[Program], Any]) -> list[Any]:
        examples, settings = self.examples, self.settings
        sizes = [float(examples.targets.size)]
        if len(examples.pairs) > 1:
            sizes = [float(examples.members[i].size + examples.members[j].size) for i, j in examples.pairs]
        need = cache_need(self.grams[-1], int(max(sizes)), settings.cache_bytes)
        at_once = int(_CACHES_AT_ONCE * settings.cache_bytes / need) if need else len(sizes)
        if max(sizes) ** 2 * self.grams[-1].cost < threads.WORTH_A_THREAD:
            at_once = 1  # such programs spend their time in Python, where threads only contend
        pairs, work = range(len(sizes)), [size**2 for size in sizes]
        return threads.side_by_side(
            lambda pair: task(Program(self, pair)), pairs, work, settings.threads, at_once
        )

    def support(self, parts: list[Part]) -> Support:
        examples = self.examples
        chosen = np.flatnonzero(np.bincount(np.concatenate([part.rows for part in parts]), minlength=1))
        labels = np.zeros(chosen.size, np.int64) if examples.classes is None else examples.targets[chosen]
        chosen = chosen[np.lexsort((examples.firsts[chosen], labels))]
        place = np.empty(examples.targets.size, np.int64)
        place[chosen] = np.arange(chosen.size)
        lines, count = examples.pair_of_line.shape
        coefficients = np.zeros((lines, chosen.size))
        for pair, part in enumerate(parts):
            coefficients[examples.lines(pair, part.rows), place[part.rows]] = part.coefficients
        return Support(chosen, coefficients, np.bincount(labels, minlength=count))

    def machine(self, parts: list[Part], support: Support, break_ties: bool = False) -> Machine:
        examples, kernel = self.examples, self.kernel
        vectors = None if kernel.is_given else examples.matrix.to_array()[support.rows]
        bias = np.array([part.bias for part in parts])
        if self.origin.size:
            vectors = vectors if isinstance(vectors, np.ndarray) else vectors.toarray()
            groups = support.counts if len(parts) > 1 else np.array([support.rows.size])
            bias -= (fold(by_pair(support.coefficients, groups), vectors) * self.origin).sum(axis=1)
        platt = None
        if parts[0].sigmoid:
            slopes, offsets = np.array([part.sigmoid for part in parts]).T
            # LIBSVM's sigmoid is for a pair's first class, which with only two classes is the negative one.
            platt = -slopes, offsets if len(parts) == 1 else -offsets
        convex = kernel.name != "sigmoid" and (kernel.name != "poly" or kernel.coef0 >= 0)
        return Machine.build(
            self.task,
            kernel,
            vectors,
            support.coefficients,
            bias,
            classes=examples.classes,
            counts=None if examples.classes is None else support.counts,
            support=examples.firsts[support.rows],
            certificate=summarise([part.certificate for part in parts], convex),
            targets=examples.targets[support.rows] if self.task == "regression" else None,
            precision=self.precision,
            n_features=examples.source.width,
            platt=platt,
            rule="probable" if platt else "top_score" if break_ties else "vote",
        )
