"""Scoring a grid, in tasks that run through joblib: on threads, or on a Dask cluster.

One task is one fold and one gamma. It walks up the Cs, each solve starting from the last one's alphas, its
gradient and its kernel rows. With only one C, the first fold's alphas start the other folds. On wide rows a
task takes all gammas, which share the distances.
"""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from svmcore import progress
from svmcore.errors import InputError
from svmcore.estimators.attributes import by_distinct_row
from svmcore.kernels.layout import without_zeros
from svmcore.matrix import Array, as_matrix
from svmcore.search.surface import Fold, given
from svmcore.solver.smo import LARGEST_BLOCK
from svmcore.training import Examples

_WIDE = 128

_abandoned: set[str] = set()


class _Alphas(NamedTuple):
    """One fold's solution, by the numbers that its rows have in all folds."""

    rows: Array
    coefficients: Array
    classes: Array | None

    def guess_for(self, fold: Fold, examples: Examples) -> Array | None:
        if not np.array_equal(np.asarray(self.classes), np.asarray(examples.classes)):
            return None
        if examples.sizes.max() <= LARGEST_BLOCK:  # small programs are quicker in batches
            return None
        places = np.full(max(fold.train.max(), self.rows.max(initial=0)) + 1, fold.train.size)
        places[fold.train] = np.arange(fold.train.size)
        return by_distinct_row(examples, places[self.rows], self.coefficients)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the searches in this block on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("Tuning on a cluster needs Dask: install svmserve with its dask extra.") from error
    with Client(address), joblib.parallel_config(backend="dask"):
        yield


def score_grid(
    estimator: Any, folds: Sequence[Fold], Cs: list[Any], gammas: list[Any], scoring: Any
) -> Array:
    together = len(gammas) if len(gammas) > 2 and _shares_distances(estimator, folds[0]) else 1
    spans = [slice(first, first + together) for first in reversed(range(0, len(gammas), together))]
    # The alphas of the last C are a better start than another fold's, and need no wait for it.
    leads = len(Cs) == 1 and folds[0].train.size > LARGEST_BLOCK
    waves = [range(1), range(1, len(folds))] if leads else [range(len(folds))]
    scores, seeds = np.empty((len(Cs), len(gammas), len(folds))), [None] * len(gammas)
    name, threads, done = uuid.uuid4().hex, estimator._settings().threads, 0
    try:
        for wave in filter(None, waves):
            places = list(product(spans, wave))
            plain = clone(estimator).set_params(n_jobs=-(-threads // len(places)), verbose=False)
            tasks = [
                joblib.delayed(_score_fold)(name, plain, folds[f], Cs, gammas[span], seeds[span], scoring)
                for span, f in places
            ]
            for (span, fold), (found, alphas) in zip(places, _run(tasks, threads), strict=True):
                scores[:, span, fold], done = found, done + 1
                if leads and fold == 0:
                    seeds[span] = alphas
                progress.report(done / len(spans) / len(folds))
    except BaseException:
        _abandoned.add(name)  # joblib lets running threads run on
        raise
    return scores


def _run(tasks: list[Any], threads: int) -> Any:
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    hands = threads if getattr(backend, "uses_threads", False) else -1
    options = {"prefer": "threads", "return_as": "generator", "pre_dispatch": "all", "batch_size": 1}
    return joblib.Parallel(hands, **options)(tasks)


def _shares_distances(estimator: Any, fold: Fold) -> bool:
    """Reading a distance beats computing it only on wide dense rows."""
    wide = estimator.kernel == "rbf" and fold.X_train.shape[1] >= _WIDE
    return wide and without_zeros(as_matrix(fold.X_train)).starts.size == 0


def _score_fold(
    name: str,
    estimator: Any,
    fold: Fold,
    Cs: list[Any],
    gammas: list[Any],
    seeds: Sequence[_Alphas | None],
    scoring: Any,
) -> tuple[Array, list[_Alphas | None]]:
    """The scores by C and gamma and, with one C, each gamma's alphas. `seeds` are another fold's alphas."""

    def stop_if_abandoned(_: progress.Progress) -> None:
        if name in _abandoned:
            raise CancelledError

    model, scores = clone(estimator), np.full((len(Cs), len(gammas)), np.nan)
    values = [model._formulation().C if C is None else float(C) for C in Cs]
    scorer, weight = _scorer(model, scoring), given(sample_weight=fold.test_weight)
    examples = model._read_examples(fold.X_train, fold.y_train, fold.sample_weight)
    examples.distances = {} if len(gammas) > 1 else None
    alphas: list[_Alphas | None] = [None] * len(gammas)
    with progress.reporting(stop_if_abandoned), config_context(skip_parameter_validation=True):
        for column, (gamma, seed) in enumerate(zip(gammas, seeds, strict=True)):
            guess = seed and seed.guess_for(fold, examples)
            fits = model.set_params(**given(gamma=gamma))._fit_along(sorted(values), examples, guess)
            for row, converged in zip(np.argsort(values, kind="stable"), fits, strict=True):
                if converged:
                    scores[row, column] = scorer(model, fold.X_test, fold.y_test, **weight)
            if converged and len(Cs) == 1:
                machine = model.machine_
                alphas[column] = _Alphas(fold.train[machine.support], machine.coefficients, machine.classes)
    return scores, alphas


def _scorer(model: Any, scoring: Any) -> Any:
    """For the default scores, scikit-learn spends longer on checking its input than a warm fit takes."""
    name, quick = ("accuracy", _accuracy) if is_classifier(model) else ("r2", _r2)
    return quick if scoring in (None, name) else check_scoring(model, scoring)


def _accuracy(model: Any, X: Any, y: Array, sample_weight: Array | None = None) -> float:
    return float(np.average(model.predict(X) == y, weights=sample_weight))


def _r2(model: Any, X: Any, y: Array, sample_weight: Array | None = None) -> float:
    y, mean = np.asarray(y, np.float64), partial(np.average, weights=sample_weight)
    if not (variance := mean((y - mean(y)) ** 2)):  # scikit-learn has rules for this
        return float(model.score(X, y, sample_weight))
    return float(1 - mean((y - model.predict(X)) ** 2) / variance)
