"""Exact explanations: a decision value is a sum over the support vectors, so it can be taken apart."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.explanation.inputs import input_slopes, is_wide, original_rows, original_targets
from svmcore.explanation.terms import Contests, gradient, strongest
from svmcore.matrix import Array, as_matrix
from svmcore.model import Model
from svmcore.pairs import pair_sides

_BLOCK = 2**21  # numbers in each working array


def explain(fitted: Any, rows: Any, top: int = 5) -> list[dict[str, Any]]:
    """For each row, the `top` support vectors for and against its answer, and each input's local effect.

    `fitted` is an estimator or a `Model`. The contributions, `rest` and `bias` add up to `decision_value`,
    which is positive for the label `positive`. With many classes it is that of the winner and the runner-up.
    """
    model = Model.of(fitted)
    machine = model.machine
    if top < 0:
        raise InputError(f"top must be 0 or more, not {top}.")
    if machine.kernel.name == "callable":
        raise InputError('A callable kernel has no known gradient. Use a built-in one, or "precomputed".')
    features = as_matrix(model.transform(rows), machine.n_features).to_array()
    explainer = _Explainer(model, top)
    step = max(1, _BLOCK // max(machine.n_support, machine.n_features * (top + 1)))
    explanations: list[dict[str, Any]] = []
    for start in range(0, features.shape[0], step):
        with np.errstate(over="ignore", invalid="ignore"):  # noticed below, where the row can be named
            explanations += explainer.explain(features[start : start + step])
    for row, found in enumerate(explanations):
        if not math.isfinite(found["rest"] + sum(effect["effect"] for effect in found["effects"])):
            raise InputError(f"Row {row} is so large that its explanation overflows.")
    return explanations


class _Explainer:
    def __init__(self, model: Model, top: int) -> None:
        self.model, self.machine, self.top = model, model.machine, top
        self.coefficients, self.bias = self.machine.pair_coefficients(), self.machine.bias
        if model.target and self.machine.task == "regression":  # in the target's own unit
            self.coefficients = self.coefficients * model.target.spread
            self.bias = model.target.decode(self.bias)
        self.identities: dict[int, dict[str, Any]] = {}

    def explain(self, rows: Any) -> Iterator[dict[str, Any]]:
        model, features = self.model, as_dense(rows)
        answers, pairs, signs = Contests.of(self.machine, rows)
        predictions = (model.target.decode(answers) if model.target else answers).tolist()
        similarities = self.machine.similarities(rows)
        coefficients = self.coefficients[pairs].toarray()
        contributions = similarities * coefficients
        totals = contributions.sum(axis=1)
        pushes = contributions * signs[:, None]
        pro, contra = strongest(pushes, self.top), strongest(-pushes, self.top)
        self._identify(set(chain(*pro, *contra)))
        effects = self._effects(features, gradient(self.machine, features, coefficients, similarities))

        def terms(i: int, vectors: list[int]) -> list[dict[str, Any]]:
            return [
                self.identities[v]
                | {"similarity": similarities.item(i, v), "contribution": contributions.item(i, v)}
                for v in vectors
            ]

        for i, (positive, negative) in enumerate(self._sides(pairs)):
            yield {
                "prediction": predictions[i],
                "positive": positive,
                "negative": negative,
                "decision_value": float(totals[i] + self.bias[pairs[i]]),
                "for": terms(i, pro[i]),
                "against": terms(i, contra[i]),
                "rest": float(totals[i] - contributions[i, pro[i] + contra[i]].sum()),
                "bias": float(self.bias[pairs[i]]),
                "effects": effects[i],
            }

    def _sides(self, pairs: Array) -> list[tuple[Any, Any]]:
        if labels := self.model.classes:
            return [(labels[one], labels[other]) for one, other in pair_sides(len(labels))[pairs]]
        return [(1, -1) if self.machine.task == "outlier" else (None, None)] * len(pairs)

    def _identify(self, vectors: set[int]) -> None:
        """Look up the row numbers, values and labels of the support vectors that are new to this request."""
        machine = self.machine
        new = np.array(sorted(vectors - self.identities.keys()), np.int64)
        values = unknown = [None] * new.size
        if not machine.kernel.is_given:
            values = original_rows(self.model, as_dense(machine.vectors[new]))
        rows = unknown if machine.support is None else machine.support[new].tolist()
        labels = self._labels(new) or unknown
        for vector, row, cells, label in zip(new.tolist(), rows, values, labels, strict=True):
            self.identities[vector] = {"row": row, "values": cells, "label": label}

    def _labels(self, vectors: Array) -> list[Any] | None:
        machine, labels = self.machine, self.model.classes
        if labels is None:
            if machine.targets is None:
                return None
            return original_targets(self.model, machine.targets[vectors]).tolist()
        if len(labels) == 2:
            return [labels[int(sign)] for sign in machine.coefficients[0, vectors] > 0]
        return [labels[k] for k in np.searchsorted(np.cumsum(machine.expansion.counts), vectors, "right")]

    def _effects(self, features: Array, gradients: Array) -> list[list[dict[str, Any]]]:
        model = self.model
        slopes, units = input_slopes(model, features, gradients)
        names = model.schema.names if model.schema else range(model.n_inputs)
        effects = []
        for row, line in zip(features, slopes, strict=True):
            listed = np.flatnonzero(row) if is_wide(model) else np.arange(model.n_inputs)
            effects.append(
                [
                    {"column": names[j], "gradient": slope, "effect": slope * units.item(j)}
                    for j, slope in zip(listed.tolist(), line[listed].tolist(), strict=True)
                ]
            )
        return effects
