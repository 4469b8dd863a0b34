"""Decision values, taken apart into one term for each support vector."""

from typing import Any, NamedTuple, Self

import numpy as np

from svmcore.kernels.gradient import expansion_gradient
from svmcore.machine import Machine
from svmcore.matrix import Array
from svmcore.pairs import pair_sides, pair_table, positions


class Contests(NamedTuple):
    """For each row, the pair that explains its answer, and the sign that speaks for that answer."""

    answers: Array
    pairs: Array
    signs: Array

    @classmethod
    def of(cls, machine: Machine, rows: Any) -> Self:
        answers = machine.predict(rows)
        pairs = np.zeros(len(answers), np.int64)
        if machine.classes is None:
            return cls(answers, pairs, np.ones(len(answers)) if machine.task == "regression" else answers)
        count, winners = len(machine.classes), positions(answers, machine.classes)
        if count > 2:
            scores = machine.decision_function(rows, "ovr")
            scores[np.arange(len(winners)), winners] = -np.inf
            pairs = pair_table(count)[winners, scores.argmax(axis=1)]
        return cls(answers, pairs, np.where(pair_sides(count)[pairs, 0] == winners, 1, -1))


def strongest(pushes: Array, top: int) -> list[list[int]]:
    """In each line, the places of its `top` largest numbers above zero, largest first."""
    top = min(top, pushes.shape[1])
    if not top:
        return [[] for _ in pushes]
    chosen = np.argpartition(pushes, -top, axis=1)[:, -top:]
    chosen = np.take_along_axis(chosen, np.argsort(-np.take_along_axis(pushes, chosen, 1)), 1)
    return [places[line[places] > 0].tolist() for places, line in zip(chosen, pushes, strict=True)]


def gradient(machine: Machine, features: Array, coefficients: Array, similarities: Array) -> Array:
    if not machine.kernel.is_given:
        return expansion_gradient(machine.kernel, features, machine.vectors, coefficients, similarities)
    slopes = np.zeros_like(features)
    slopes[:, machine.support] = coefficients
    return slopes
