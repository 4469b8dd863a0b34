"""A compacted machine against its parent, on rows that were not used to fit it."""

import math
import time
from contextlib import suppress
from typing import Any

import numpy as np

from svmcore.errors import InputError
from svmcore.machine import Machine
from svmcore.matrix import Array
from svmcore.model import Model

_TIMED_ROWS, _TIMINGS = 2000, 5


def _amounts(truth: Array) -> Array:
    with suppress(TypeError, ValueError):
        if np.isfinite(amounts := truth.astype(np.float64)).all():
            return amounts
    raise InputError("The rows' targets must be finite numbers. Leave out the rows that have none.")


class Comparison:
    """`truth`, if known, holds the rows' labels or amounts as the model would answer them."""

    def __init__(self, parent: Model, rows: Any, truth: Array | None) -> None:
        self.parent, self.rows, self.truth = parent, rows, truth
        self.expected = parent.machine.predict(rows)
        self.is_regression = parent.machine.task == "regression"
        if truth is not None and self.is_regression:
            self.truth = _amounts(truth)
        if truth is not None and parent.classes and set(truth.tolist()).isdisjoint(parent.classes):
            raise InputError(
                f"None of the rows' labels is one of the model's, such as {parent.classes[0]!r}."
            )

    def disagreement(self, machine: Machine) -> tuple[float, float]:
        """The share of labels that differ, or of the parent's variance missed; and its standard error."""
        losses = self._losses(machine.predict(self.rows), self.expected)
        return float(losses.mean()), float(losses.std() / math.sqrt(losses.size))

    def report(self, machine: Machine) -> dict[str, Any]:
        parent, answers = self.parent.machine, machine.predict(self.rows)
        share, error = self.disagreement(machine)
        truth = None if parent.task == "outlier" else self.truth
        return {
            "parent_support_vectors": parent.n_support,
            "prototypes": machine.n_support,
            "rows": len(answers),
            "agreement": 1 - share,
            "agreement_error": error,
            "classes": None if self.is_regression else self._by_class(answers),
            "probability_change": self._probability_change(machine) if parent.has_probabilities else None,
            "score": None if truth is None else self._scores(answers, truth),
            "speed_up": self._speed_up(machine),
        }

    def has_support_vectors(self) -> bool:
        """Whether any row is one of the parent's support vectors, going by where they fall on one line."""
        line = np.random.default_rng(0).normal(size=self.rows.shape[1])
        rows, vectors = self.rows @ line, self.parent.machine.vectors @ line
        unit = 1e-12 * abs(vectors).max() or 1.0
        return bool(np.isin(np.round(rows / unit), np.round(vectors / unit)).any())

    def _losses(self, answers: Array, right: Array) -> Array:
        return (answers - right) ** 2 / (right.var() or 1.0) if self.is_regression else answers != right

    def _decoded(self, answers: Array) -> Array:
        return self.parent.target.decode(answers) if self.parent.target else answers

    def _by_class(self, answers: Array) -> list[dict[str, Any]]:
        """A rare class can be lost within a high overall agreement."""
        found, groups, rows = np.unique(self.expected, return_inverse=True, return_counts=True)
        shares = np.bincount(groups, answers == self.expected) / rows
        facts = zip(self._decoded(found).tolist(), rows.tolist(), shares.tolist(), strict=True)
        return [{"label": label, "rows": count, "agreement": share} for label, count, share in facts]

    def _probability_change(self, machine: Machine) -> float:
        change = machine.predict_proba(self.rows) - self.parent.machine.predict_proba(self.rows)
        return float(abs(change).max(axis=1).mean())

    def _scores(self, answers: Array, truth: Array) -> dict[str, Any]:
        before = 1 - float(self._losses(self._decoded(self.expected), truth).mean())
        after = 1 - float(self._losses(self._decoded(answers), truth).mean())
        metric = "r2" if self.is_regression else "accuracy"
        return {"metric": metric, "before": before, "after": after, "change": after - before}

    def _speed_up(self, machine: Machine) -> float:
        """On one thread's own clock, which other work on the machine does not move."""
        rows = self.rows[:_TIMED_ROWS]

        def seconds(timed: Machine) -> float:
            began = time.thread_time()
            timed.predict(rows, threads=1)
            return time.thread_time() - began

        timings = [(seconds(self.parent.machine), seconds(machine)) for _ in range(_TIMINGS)]
        before, after = np.min(timings, axis=0)
        return float(before / max(after, 1e-9))
