"""A job's search over C and gamma. Each fold has features that are fitted on its own training rows."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from service.training.examples import Examples
from service.training.folds import split
from service.training.plan import tunable
from service.training.recipe import Recipe
from service.training.spec import Tune

_POWERS_OF_UNIT = {
    "neg_mean_absolute_error": 1,
    "neg_root_mean_squared_error": 1,
    "neg_mean_squared_error": 2,
}


class Tuned(NamedTuple):
    params: dict[str, float]
    report: dict[str, Any] | None


def tune(recipe: Recipe, examples: Examples, cluster: str | None) -> Tuned:
    spec = recipe.spec
    if spec.tune is None:
        return Tuned({}, None)
    from svmcore.search import Fold, on_cluster, search

    examples.check_folds(spec.tune.cv)
    folds, units = [], []
    for rows in split(examples, spec.tune.cv, spec.seed):
        train, test = recipe.sides(examples, rows)
        features, target = recipe.fit_steps(train)
        assert target
        sides = (
            features.apply(train.values),
            target.encode(train.y),
            features.apply(test.values),
            target.encode(test.y),
        )
        folds.append(Fold(rows[0], *sides, train.weights, test.weights))
        units.append(target.spread)
    estimator = recipe.estimator(examples)
    if spec.params.probability:
        estimator.set_params(probability=False)
    searched = _searched(spec.tune, tunable(spec))
    Cs, gammas = (
        getattr(spec.tune, name)
        if name in searched or not hasattr(estimator, name)
        else [getattr(estimator, name)]
        for name in ("C", "gamma")
    )
    metric = spec.tune.metric or spec.metric
    with on_cluster(cluster) if cluster else nullcontext():
        surface = search(estimator, folds, Cs, gammas, metric)
    scores = (surface.scores * np.power(units, _POWERS_OF_UNIT.get(metric, 0))).mean(axis=2)
    place = np.unravel_index(np.nanargmax(scores), scores.shape)
    axes = {"C": surface.Cs, "gamma": surface.gammas}
    best = {name: float(axes[name][k]) for name, k in zip(axes, place, strict=True) if name in searched}
    report = {
        "metric": metric,
        "folds": spec.tune.cv,
        "rows": len(examples.weighty_rows),
        **{name: list(map(float, axes[name])) if name in searched else None for name in axes},
        "scores": [[None if np.isnan(score) else score for score in row] for row in scores.tolist()],
        "best_params": best,
        "best_score": float(scores[place]),
    }
    return Tuned(best, report)


def _searched(tune: Tune, free: list[str]) -> list[str]:
    return [name for name in free if getattr(tune, name)] or free
