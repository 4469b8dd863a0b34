"""A job's search over C and gamma. Each fold has features that are fitted on its own training rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from service.errors import ServiceError
from service.training.examples import Examples
from service.training.folds import Split, split
from service.training.plan import tunable
from service.training.recipe import Recipe
from svmcore.search import Fold, on_cluster, search

_POWERS_OF_UNIT = {
    "neg_mean_absolute_error": 1,
    "neg_root_mean_squared_error": 1,
    "neg_mean_squared_error": 2,
}


class Tuned(NamedTuple):
    params: dict[str, Any]
    report: dict[str, Any] | None


def tune(recipe: Recipe, examples: Examples) -> Tuned:
    spec = recipe.spec
    if spec.tune is None:
        return Tuned({}, None)
    examples.check_folds(spec.tune.cv)
    folds, units = zip(
        *(_fold(recipe, examples, rows) for rows in split(examples, spec.tune.cv, spec.seed)), strict=True
    )
    estimator, metric = recipe.estimator(examples), spec.tune.metric or spec.metric
    searched = [name for name in tunable(spec) if getattr(spec.tune, name)] or tunable(spec)
    fixed = {name: [value] for name, value in estimator.get_params().items() if name not in searched}
    Cs = fixed.get("C", spec.tune.C and list(map(float, spec.tune.C)))
    surface = search(estimator, folds, Cs, fixed.get("gamma", spec.tune.gamma), metric)
    surface = surface._replace(
        Cs=spec.tune.C or surface.Cs,  # with infinity as JSON holds it
        scores=surface.scores * np.power(units, _POWERS_OF_UNIT.get(metric, 0)),
    )
    best = {name: surface.best_params[name] for name in searched}
    means = surface.scores.mean(axis=2).tolist()
    report = {
        "metric": metric,
        "folds": spec.tune.cv,
        "rows": len(examples.weighty_rows),
        "C": surface.Cs if "C" in searched else None,
        "gamma": surface.gammas if "gamma" in searched else None,
        "scores": [[None if np.isnan(score) else score for score in row] for row in means],
        "best_params": best,
        "best_score": surface.best_score,
    }
    return Tuned(best, report)


@contextmanager
def searching_on(address: str | None) -> Iterator[None]:
    """Spread the searches in this block over the Dask cluster at `address`, if there is one."""
    with ExitStack() as stack:
        try:
            if address:
                stack.enter_context(on_cluster(address))
        except (OSError, ValueError) as error:
            message = f"The cluster in SVMSERVE_DASK_ADDRESS cannot be used: {error}"
            raise ServiceError(503, "cluster_unavailable", message) from error
        yield


def _fold(recipe: Recipe, examples: Examples, rows: Split) -> tuple[Fold, float]:
    """The fold as the machine sees it, and the unit in which it sees the target."""
    train, test = recipe.sides(examples, rows)
    features, target = recipe.fit_steps(train)
    assert target
    fold = Fold(
        rows[0],
        features.apply(train.values),
        target.encode(train.y),
        features.apply(test.values),
        target.encode(test.y),
        train.weights,
        test.weights,
    )
    return fold, target.spread
