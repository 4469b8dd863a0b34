"""Compaction: a model with far fewer support vectors that gives nearly the same answers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from svmcore import progress
from svmcore.compaction.comparison import Comparison
from svmcore.compaction.goal import DEFAULT_AGREEMENT, MOST_PROTOTYPES, check_goal, fewest_prototypes
from svmcore.compaction.parent import Parent
from svmcore.compaction.reduced_set import ReducedSet
from svmcore.errors import InputError
from svmcore.machine import Machine
from svmcore.matrix import Array, as_matrix
from svmcore.model import Model

FEWEST_ROWS = 10
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 20_000
_MOST_FITTED = 60_000
_FIRST_SIZE = 4
_SHARES_OF_SIZE = (0.25, 0.45, 0.7, 1)  # growing by steps puts prototypes where the earlier ones fail


def compact(
    fitted: Any,
    X: Any,
    y: Any = None,
    *,
    agreement: float | None = None,
    size: int | None = None,
    X_test: Any = None,
    y_test: Any = None,
    random_state: int = 0,
) -> Model:
    """A copy of `fitted`, an estimator or a `Model`, with `size` prototypes or as few as reach `agreement`.

    `X` holds rows like those that the model serves. Agreement, by default 0.995, is measured on `X_test`, or
    else on a held-out fifth of `X`. Labels are optional, and only tell the change in accuracy. The result's
    `metadata["report"]["compaction"]` has the figures.
    """
    model = Model.of(fitted)
    check_goal(model.machine, agreement, size)
    if X_test is None and y_test is not None:
        raise InputError("y_test is given without the rows that it labels, X_test.")
    random = np.random.default_rng(random_state)
    rows, truth = _read(model, X, y)
    if rows.shape[0] < FEWEST_ROWS:
        raise InputError(f"Compaction needs at least {FEWEST_ROWS} rows, and there are {rows.shape[0]}.")
    order = random.permutation(rows.shape[0])
    if X_test is None:
        held, order = np.split(order, [min(_MOST_HELD_OUT, int(_HELD_OUT_SHARE * order.size))])
        comparison = Comparison(model, rows[held], None if truth is None else truth[held])
    else:
        comparison = Comparison(model, *_read(model, X_test, y_test))
    prototypes = ReducedSet(Parent(model.machine, rows[order[:_MOST_FITTED]]), random)
    with threadpool_limits(1, "blas"):  # its idle threads spin, and starve those of the kernel tile
        if size is None:
            agreement = agreement or DEFAULT_AGREEMENT
            machine = _reach_agreement(prototypes, comparison, agreement)
        else:
            machine = _reach_size(prototypes, size)
    report = _report(comparison, machine, agreement, held_out=X_test is None)
    return replace(model, machine=machine, metadata=model.metadata | {"report": report})


def _read(model: Model, X: Any, y: Any) -> tuple[Any, Array | None]:
    rows = as_matrix(model.transform(X), model.machine.n_features).to_array()
    truth = None if y is None else np.asarray(y, object)
    if not rows.shape[0]:
        raise InputError("There are no rows.")
    if truth is not None and truth.shape != rows.shape[:1]:
        raise InputError(f"There are {rows.shape[0]} rows, and their targets have the shape {truth.shape}.")
    return rows, truth


def _reach_size(prototypes: ReducedSet, size: int) -> Machine:
    fewest = fewest_prototypes(prototypes.parent.machine)
    sizes = sorted({max(fewest, int(share * size)) for share in _SHARES_OF_SIZE})
    marks = np.cumsum([0, *sizes]) / sum(sizes)
    for step, count in enumerate(sizes):
        with progress.stage(marks[step], marks[step + 1]):
            machine = prototypes.grow(count)
    return machine


def _reach_agreement(prototypes: ReducedSet, comparison: Comparison, agreement: float) -> Machine:
    parent = prototypes.parent.machine
    allowed = 1 - agreement + 1e-12
    fewest = fewest_prototypes(parent)
    most = max(fewest, min(MOST_PROTOTYPES, parent.n_support // 2))
    size = min(most, max(_FIRST_SIZE, fewest))
    done = 0.0
    while True:
        # The final size is unknown, so each round stands for a part of what is left.
        with progress.stage(done, done := done + (1 - done) / 8):
            machine = prototypes.grow(size)
        share, error = comparison.disagreement(machine)
        if share + 2 * error <= allowed:  # stopping at the first lucky measurement would promise too much
            return machine
        if size == most:
            if share <= allowed:
                return machine
            raise InputError(
                f"This model does not compact to an agreement of {agreement:g}: {size} prototypes for its "
                f"{parent.n_support} support vectors reach {1 - share:.4f}. Ask for less, or for a size."
            )
        growth = 2 if share > 4 * allowed else 1.5 if share > 1.25 * allowed else 1.25
        size = min(most, math.ceil(size * growth))


def _report(comparison: Comparison, machine: Machine, asked: float | None, held_out: bool) -> dict[str, Any]:
    facts, warnings = comparison.report(machine), []
    if asked is not None and asked < 1 and facts["rows"] * (1 - asked) < 3:
        warnings.append(f"{facts['rows']} rows are too few to confirm an agreement of {asked:g}. Give more.")
    if held_out and comparison.has_support_vectors():
        warnings.append(
            "The held-out rows are among the parent's training rows, of which it is surer than of others. "
            "Agreement on new rows may be lower: give a test set to measure it."
        )
    return {
        "task": machine.task,
        "support_vectors": machine.n_support,
        "evaluation": {"method": "holdout" if held_out else "test_set", "rows": facts["rows"]},
        "compaction": facts,
        "warnings": warnings,
    }
