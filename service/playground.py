"""The playground's fits: a few points on a plane, the real solver, and a bound on the work."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field

from service.errors import ServiceError
from service.registry import Registry
from service.validation import StrictObject
from svmcore.errors import InputError
from svmcore.features.schema import Column, Schema
from svmcore.formulations import CClassification
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.matrix import Array, as_matrix
from svmcore.model import Model
from svmcore.pairs import pair_sides
from svmcore.training import Examples, Settings, Trainer

MODEL = "playground"
EXTENT = 1.5
_GRID_SIDE, _GRID_EXTENT = 96, 1.55  # past the plot's edge, so that no outline runs along it
_TOL = 1e-3
_STEPS = 120_000  # of the solver, shared out among the pairs of labels

Label = Literal["blue", "orange", "green", "pink"]
Coordinate = Annotated[float, Field(ge=-EXTENT, le=EXTENT)]


class Point(StrictObject):
    x: Coordinate
    y: Coordinate
    label: Label


class Plot(StrictObject):
    """The kernel is x·x', (x·x' + 1)^degree or exp(-gamma |x - x'|²)."""

    points: Annotated[list[Point], Field(max_length=1000)]
    kernel: Literal["linear", "poly", "rbf"] = "rbf"
    gamma: Annotated[float, Field(ge=0.01, le=1000)] = 1.0
    degree: Annotated[int, Field(ge=1, le=8)] = 3
    C: Annotated[float, Field(ge=0.001, le=10_000)] = 1.0


def fit(plot: Plot) -> Machine:
    """The same plot always gives the same machine: the bound is on steps, not on time."""
    present = {point.label for point in plot.points}
    labels = [label for label in get_args(Label) if label in present]
    if len(labels) < 2:
        raise InputError("points: there must be at least two different labels")
    X = np.array([(point.x, point.y) for point in plot.points])
    codes = np.array([labels.index(point.label) for point in plot.points])
    examples = Examples(as_matrix(X), codes, np.ones(len(X)), np.array(labels), given=False)
    kernel = Kernel(plot.kernel, plot.gamma if plot.kernel == "rbf" else 1.0, 1.0, plot.degree)
    formulation = CClassification(plot.C)
    settings = Settings(_TOL, _STEPS // len(examples.pairs), True, 2**24, "float64", threads=1)
    trainer = Trainer(examples, kernel, formulation, settings)
    parts = trainer.solve()
    return trainer.machine(parts, trainer.support(parts))


def picture(machine: Machine) -> dict[str, Any]:
    """All that the page draws of a fitted machine."""
    assert machine.classes is not None
    assert machine.support is not None
    labels = machine.classes.tolist()
    points = machine.support.tolist()
    return {
        "classes": labels,
        "converged": machine.converged,
        "certificate": machine.certificate,
        "pairs": list(_pairs(machine, labels, points)),
        "support": [{"point": p, "kind": kind} for p, kind in zip(points, _kinds(machine), strict=True)],
        "grid": {"side": _GRID_SIDE, "extent": _GRID_EXTENT, "leads": _leads(machine, len(labels))},
    }


def publish(plot: Plot, registry: Registry) -> int:
    machine = fit(plot)
    if not machine.converged:
        raise ServiceError(422, "not_converged", "The solver ran out of steps. Lower C, and publish then.")
    params = machine.kernel._asdict() | {"C": plot.C, "tol": _TOL}
    params["kernel"] = params.pop("name")
    inputs = Schema((Column("x"), Column("y")))
    metadata = {"estimator": "SVC", "params": params, "scale": "none"}
    return registry.publish(MODEL, Model(machine, inputs, metadata=metadata))


def _pairs(machine: Machine, labels: list[str], points: list[int]) -> Iterator[dict[str, Any]]:
    lines = machine.pair_coefficients().toarray().tolist()
    for (positive, negative), line, bias in zip(
        pair_sides(len(labels)), lines, machine.bias.tolist(), strict=True
    ):
        terms = [{"point": point, "coefficient": c} for point, c in zip(points, line, strict=True) if c]
        yield {"positive": labels[positive], "negative": labels[negative], "bias": bias, "terms": terms}


def _kinds(machine: Machine) -> list[str]:
    """Each support vector's kind, in the pair where it fares worst."""
    signs = np.sign(machine.pair_coefficients().toarray().T)
    margins = np.where(signs, signs * machine.pairwise(machine.vectors, threads=1), np.inf).min(axis=1)
    kinds = np.select([margins < 0, margins < 1 - _TOL], ["misclassified", "inside_margin"], "on_margin")
    return kinds.tolist()


def _leads(machine: Machine, count: int) -> Array:
    """For each class, on the grid from its top left: its value in its narrowest pair.

    It is positive just where the class wins, also by a tie of votes, and over 1 beyond the margin.
    """
    axis = np.linspace(-_GRID_EXTENT, _GRID_EXTENT, _GRID_SIDE)
    grid = np.stack(np.meshgrid(axis, axis[::-1]), axis=-1).reshape(-1, 2)
    values = machine.pairwise(grid, threads=1)
    leads = np.full((count, len(grid)), np.inf)
    votes = np.zeros((count, len(grid)))
    for (positive, negative), value in zip(pair_sides(count), values.T, strict=True):
        for side, lead in ((positive, value), (negative, -value)):
            np.minimum(leads[side], lead, out=leads[side])
            votes[side] += lead > 0
    winners = votes.argmax(axis=0), np.arange(len(grid))
    leads[winners] = np.maximum(abs(leads[winners]), 1e-4)
    return leads.round(4)
