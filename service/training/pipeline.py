"""The one training function: read, tune, score, fit on every row, and report."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

import svmcore
from service.errors import ServiceError
from service.settings import MB, Settings
from service.training.compaction import compact
from service.training.evaluation import HeldOut, assess, folds_scored, hold_out
from service.training.examples import Examples, Notes
from service.training.gate import judge
from service.training.loading import read_test_set, read_training_set
from service.training.overlap import row_digests, rows_seen
from service.training.plan import memory_needed
from service.training.recipe import Recipe
from service.training.scores import Answers
from service.training.submission import Submission
from service.training.tuning import Tuned, searching_on, tune
from svmcore.errors import InputError
from svmcore.features.text import quote
from svmcore.model import Model, plain_params
from svmcore.progress import stage
from svmcore.training.trainer import CACHES_AT_ONCE

_CACHE_MB = (16, 1024)
_FITS_IN_A_SEARCH = 40
"""Roughly what a search costs. Only the progress bar depends on it."""


def train_on(job: Submission, settings: Settings) -> Model:
    spec = job.spec
    notes = Notes()
    if spec.compact:
        return compact(spec, job.source, job.test_source, settings)
    inputs, examples = read_training_set(spec, job.source, notes)
    test = read_test_set(spec, job.test_source, inputs, examples.labels, notes) if job.test_source else None
    spare_mb = settings.job_memory_mb - memory_needed(spec, job.source.info, settings) / MB
    recipe = Recipe(spec, inputs.schema, float(np.clip(spare_mb / (CACHES_AT_ONCE + 1), *_CACHE_MB)))

    # scikit-learn warns of rare classes, empty scores and fits that stop short. The report has its own words.
    unwarned = warnings.catch_warnings(action="ignore", category=UserWarning)
    with unwarned, searching_on(settings.dask_address if spec.tune else None):
        model, tuned, held_out = _fit(recipe, examples, spec.evaluate and test is None, notes)
    machine = replace(model.machine, support=examples.positions[model.machine.support])
    model = replace(model, machine=machine, row_digests=np.unique(row_digests(examples.values)))
    report = _describe_fit(model, examples, notes) | {"evaluation": None, "score": None}
    if test is not None:
        seen = rows_seen(model, test.values)
        report["evaluation"] = {"method": "test_set", "rows": len(test), "rows_seen_in_training": seen}
        report |= assess(spec, Answers.of(model, test), test.labels, examples)
        if seen:
            notes.warnings.append(f"{seen} of the {len(test)} test rows are also among the training rows.")
    elif held_out:
        report["evaluation"] = {"method": held_out.method, "rows": len(held_out.answers.truth)}
        report |= assess(spec, held_out.answers, examples.labels, examples)
    _warn_of_weakness(report, tuned, notes)
    report["tuning"] = tuned.report
    report["gate"] = judge(spec, report["score"], job.test_source, settings, notes) if spec.gate else None
    report["warnings"] = notes.warnings
    return replace(model, metadata=_manifest(job, recipe, examples, tuned) | {"report": report})


def _fit(
    recipe: Recipe, examples: Examples, holds_out: bool, notes: Notes
) -> tuple[Model, Tuned, HeldOut | None]:
    search = _FITS_IN_A_SEARCH if recipe.spec.tune else 0
    folds = folds_scored(recipe.spec, examples) if holds_out else 0
    costs = np.cumsum([0.7 * folds * (search + 1), 0 if folds == 1 else search, 1])
    scored, searched, _ = (costs / costs[-1]).tolist()
    held_out = None
    if holds_out:
        try:
            with stage(0, scored):
                held_out = hold_out(recipe, examples)
        except (InputError, ServiceError) as error:  # a fault of all the rows comes up again below
            notes.warnings.append(f"The model could not be scored: {str(error).rstrip('.')}.")
    with stage(scored, searched):
        tuned = (held_out and held_out.tuned) or tune(recipe, examples)
    with stage(searched, 1):
        return recipe.fit(examples, tuned.params), tuned, held_out


def _describe_fit(model: Model, examples: Examples, notes: Notes) -> dict[str, Any]:
    return {
        "task": model.machine.task,
        "rows": len(examples),
        "rows_without_target": notes.rows_without_target,
        "columns": {column.name: column.type for column in model.schema.columns} if model.schema else None,
        "columns_left_out": notes.columns_left_out,
        "features": model.machine.n_features,
        "support_vectors": model.machine.n_support,
        "certificate": model.machine.certificate,
    }


def _warn_of_weakness(report: dict[str, Any], tuned: Tuned, notes: Notes) -> None:
    score = report["score"]
    baseline = report.get("baseline")
    if score is not None and baseline is not None and score <= baseline:
        answer = quote(report["baseline_answer"]) if report["task"] == "classification" else "the mean"
        notes.warnings.append(
            f"The model does not beat always answering {answer}: its "
            f"{report['metric']} is {score:.4g}, against {baseline:.4g}. Scaling and tuning may help."
        )
    if tuned.report and (skipped := sum(row.count(None) for row in tuned.report["scores"])):
        notes.warnings.append(
            f"The solver stopped short at {skipped} points of the grid, which were skipped."
        )


def _manifest(job: Submission, recipe: Recipe, examples: Examples, tuned: Tuned) -> dict[str, Any]:
    """All that it takes to train this version again."""
    params = plain_params(recipe.estimator(examples))
    del params["cache_size"]  # unless the job gives it, it follows the machine
    about_data = {"sha256", "rows", "format", "first_index"}
    return {
        "estimator": job.spec.estimator,
        "params": params | job.spec.params.given() | tuned.params,
        "scale": job.spec.scale,
        "job_spec": job.spec.model_dump(mode="json"),
        "data": job.source.info.model_dump(include=about_data),
        "test_data": job.test_dataset.info.model_dump(include=about_data) if job.test_dataset else None,
        "library_version": svmcore.__version__,
    }
