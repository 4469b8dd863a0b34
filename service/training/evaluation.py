"""A job's score, from rows that neither the scored model nor its search has seen."""

from typing import Any, NamedTuple

import numpy as np

from service.training.examples import Examples
from service.training.folds import split
from service.training.recipe import Recipe
from service.training.scores import Answers, describe_classes, describe_numbers, scores
from service.training.spec import JobSpec
from service.training.tuning import Tuned, tune
from svmcore.errors import InputError
from svmcore.features.target import Label
from svmcore.progress import stage

FOLDS = 5
_MOST_CROSS_VALIDATED = 5000
_MOST_CROSS_VALIDATED_WITH_SEARCH = 500
"""With more rows than these, one held-out fold says enough."""


class HeldOut(NamedTuple):
    answers: Answers
    method: str
    tuned: Tuned | None = None
    """The search on all rows but the one held-out fold, which need not be done again."""


def folds_scored(spec: JobSpec, examples: Examples) -> int:
    most = _MOST_CROSS_VALIDATED_WITH_SEARCH if spec.tune else _MOST_CROSS_VALIDATED
    return FOLDS if len(examples) <= most else 1


def hold_out(recipe: Recipe, examples: Examples) -> HeldOut:
    folds = min(FOLDS, examples.most_folds)
    if folds < 2:
        raise InputError("there are too few rows to hold any out")
    splits = split(examples, folds, recipe.spec.seed)[: folds_scored(recipe.spec, examples)]
    parts = []
    for k, rows in enumerate(splits):
        train, test = recipe.sides(examples, rows)
        with stage(k / len(splits), (k + 1) / len(splits)):
            share = 0.95 if recipe.spec.tune else 0
            with stage(0, share):
                tuned = tune(recipe, train)
            with stage(share, 1):
                parts.append(Answers.of(recipe.fit(train, tuned.params), test))
    if len(splits) == 1:
        return HeldOut(parts[0], "holdout", tuned)
    return HeldOut(Answers.joined(parts), "cross_validation")


def assess(
    spec: JobSpec, answers: Answers, labels: tuple[Label, ...] | None, training: Examples
) -> dict[str, Any]:
    """The scores, beside that of always giving the commonest (or the mean) training answer."""
    if spec.task == "outlier":
        return {"outlier_share": float(np.average(answers.predicted < 0, weights=answers.weights))}
    found = scores(answers)
    if labels:
        guess: Any = np.bincount(training.y, training.weights).argmax()
        details = describe_classes(answers, found, labels)
    else:
        guess = np.average(training.y, weights=training.weights)
        details = describe_numbers(answers, found)
    return {
        "metric": spec.metric,
        "score": found[spec.metric],
        "baseline": scores(answers.guessing(guess))[spec.metric],
        "baseline_answer": labels[guess] if labels else float(guess),
        **details,
    }
