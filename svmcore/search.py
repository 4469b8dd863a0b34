"""Cross-validation over C and gamma, on folds that the caller has prepared.

One task is one fold and one gamma. It walks up the Cs, each solve starting from the last one's alphas, its
gradient and its kernel rows. With only one C, the first fold's alphas start the others. On wide rows a task takes all gammas, which share the distances.
Tasks run through joblib: on threads, or on a Dask cluster.
"""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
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
from svmcore.kernels.width import scale_gamma
from svmcore.matrix import Array, as_matrix
from svmcore.solver.smo import LARGEST_BLOCK
from svmcore.training import Examples

_STEP = 4.0
_MOST_WIDENINGS = 4
_WIDE = 128

_abandoned: set[str] = set()


class Fold(NamedTuple):
    train: Array
    """The training rows' numbers."""
    X_train: Any
    y_train: Array
    X_test: Any
    y_test: Array
    sample_weight: Array | None = None
    test_weight: Array | None = None


class Surface(NamedTuple):
    """An axis that the estimator lacks is `[None]`."""

    Cs: list[Any]
    gammas: list[Any]
    scores: Array
    """By C, gamma and fold; NaN where the solver stopped short."""

    @property
    def best_place(self) -> tuple[int, int]:
        means = self.scores.mean(axis=2)
        if np.isnan(means).all():
            raise InputError(
                "No point of the grid converged and could be scored. Scale the data, or raise max_iter."
            )
        return divmod(int(np.nanargmax(means)), len(self.gammas))

    @property
    def best_params(self) -> dict[str, Any]:
        row, column = self.best_place
        return _given(C=self.Cs[row], gamma=self.gammas[column])

    @property
    def best_score(self) -> float:
        return float(self.scores[self.best_place].mean())


class _Alphas(NamedTuple):
    """One fold's solution, by the numbers that its rows have in all folds."""

    rows: Array
    coefficients: Array
    classes: Array | None

    def guess_for(self, fold: Fold, examples: Examples) -> Array | None:
        if not np.array_equal(self.classes, examples.classes) or examples.sizes.max() <= LARGEST_BLOCK:
            return None  # small programs are quicker in batches
        places = np.full(max(fold.train.max(), self.rows.max(initial=0)) + 1, fold.train.size)
        places[fold.train] = np.arange(fold.train.size)
        return by_distinct_row(examples, places[self.rows], self.coefficients)


def search(
    estimator: Any, folds: Sequence[Fold], Cs: Any = None, gammas: Any = None, scoring: Any = None
) -> Surface:
    """Score `estimator` on a grid. An axis left out is chosen from the data, and grows past a best edge."""
    grows = [
        Cs is None and hasattr(estimator, "C"),
        gammas is None and estimator.kernel in ("rbf", "poly", "sigmoid"),
    ]
    Cs = _first_Cs(estimator, folds[0]) if grows[0] else [None] if Cs is None else list(Cs)
    gammas = _first_gammas(folds[0]) if grows[1] else [None] if gammas is None else list(gammas)
    if not (Cs and gammas):
        raise InputError("The grid is empty: give at least one C and one gamma.")
    if any(fold.test_weight is not None and not fold.test_weight.any() for fold in folds):
        raise InputError("A fold's test rows all have the weight 0. Leave such rows out, or use fewer folds.")
    for params in [_given(C=C) for C in Cs] + [_given(gamma=gamma) for gamma in gammas]:
        clone(estimator).set_params(**params)._validate_params()

    def scores_of(Cs: list[Any], gammas: list[Any]) -> Array:
        return _score_grid(estimator, folds, Cs, gammas, scoring)

    share = 0.7 if any(grows) else 1.0
    with progress.stage(0, share):
        surface = Surface(Cs, gammas, scores_of(Cs, gammas))
    for _ in range(_MOST_WIDENINGS):
        for axis in np.flatnonzero(grows).tolist():
            values, place = surface[axis], surface.best_place[axis]
            line = surface.scores.mean(axis=2).take(surface.best_place[1 - axis], 1 - axis)
            if (line[1:-1] >= line[place]).any():  # an inner point is the best, or ties with it
                continue
            grid, new = [surface.Cs, surface.gammas], values[place] * (_STEP if place else 1 / _STEP)
            with progress.stage(share, share := share + (1 - share) / 3):
                added = scores_of(*((grid[0], [new]) if axis else ([new], grid[1])))
            grid[axis] = sorted([*values, new])
            scores = np.concatenate([surface.scores, added] if place else [added, surface.scores], axis)
            surface = Surface(grid[0], grid[1], scores)
    return surface


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the searches in this block on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("Tuning on a cluster needs Dask: install svmserve with its dask extra.") from error
    with Client(address), joblib.parallel_config(backend="dask"):
        yield


def _first_Cs(estimator: Any, fold: Fold) -> list[float]:
    unit = 1.0 if is_classifier(estimator) else _power_of_two(float(np.std(fold.y_train)))
    if estimator.kernel == "linear":  # no gamma takes up the data's scale
        variance = 1 / _scale_gamma(fold) / fold.X_train.shape[1]
        return [unit / _power_of_two(variance) * _STEP**power for power in range(-3, 1)]
    return [unit * _STEP**power for power in range(-1, 4)]


def _first_gammas(fold: Fold) -> list[float]:
    unit = _power_of_two(_scale_gamma(fold))
    return [unit * _STEP**power for power in range(-2, 2)]


def _scale_gamma(fold: Fold) -> float:
    matrix = as_matrix(fold.X_train)
    return scale_gamma(matrix, np.ones(matrix.height, np.int64))


def _power_of_two(value: float) -> float:
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0


def _given(**params: Any) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def _score_grid(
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
    """The scores by C and gamma, and each gamma's last alphas. `seeds` are another fold's, to start from."""

    def stop_if_abandoned(_: progress.Progress) -> None:
        if name in _abandoned:
            raise CancelledError

    model, scores = clone(estimator), np.full((len(Cs), len(gammas)), np.nan)
    values = [model._formulation().C if C is None else float(C) for C in Cs]
    accuracy = is_classifier(model) and scoring in (None, "accuracy")
    scorer, weight = (
        _accuracy if accuracy else check_scoring(model, scoring),
        _given(sample_weight=fold.test_weight),
    )
    examples = model._read_examples(fold.X_train, fold.y_train, fold.sample_weight)
    examples.distances = {} if len(gammas) > 1 else None
    alphas: list[_Alphas | None] = [None] * len(gammas)
    with progress.reporting(stop_if_abandoned), config_context(skip_parameter_validation=True):
        for column, (gamma, seed) in enumerate(zip(gammas, seeds, strict=True)):
            guess = seed and seed.guess_for(fold, examples)
            fits = model.set_params(**_given(gamma=gamma))._fit_along(sorted(values), examples, guess)
            for row, converged in zip(np.argsort(values, kind="stable"), fits, strict=True):
                if converged:
                    scores[row, column] = scorer(model, fold.X_test, fold.y_test, **weight)
            if converged:
                machine = model.machine_
                alphas[column] = _Alphas(fold.train[machine.support], machine.coefficients, machine.classes)
    return scores, alphas


def _accuracy(model: Any, X: Any, y: Array, sample_weight: Array | None = None) -> float:
    """scikit-learn's spends longer on checking its input than a warm fit takes."""
    return float(np.average(model.predict(X) == np.ravel(y), weights=sample_weight))
