"""From a machine's features back to the model's inputs: the values of rows, and slopes by the chain rule."""

import math
from typing import Any

import numpy as np

from svmcore.features.encoding import MISSING_SLOT, Encoding
from svmcore.features.schema import Column
from svmcore.matrix import Array
from svmcore.model import Model

WIDEST_LISTED = 1000
"""Of more unnamed inputs than these, only those that are not zero are listed."""
_DIGITS = 14


def is_wide(model: Model) -> bool:
    return model.schema is None and model.n_inputs > WIDEST_LISTED


def original_rows(model: Model, features: Array) -> list[Any]:
    """Rows as a request would write them. A category too rare to have a feature is None."""
    values = _unscaled(model, features)
    if is_wide(model):
        return [{"indices": np.flatnonzero(row).tolist(), "values": row[row != 0].tolist()} for row in values]
    if model.schema is None:
        return values.tolist()
    if model.features and model.features.encoding:
        values = _decoded(model.features.encoding, values)
    columns = [_written(column, cells) for column, cells in zip(model.schema.columns, values.T, strict=True)]
    return [dict(zip(model.schema.names, row, strict=True)) for row in zip(*columns, strict=True)]


def original_targets(model: Model, targets: Array) -> Array:
    return _rounded(model.target.decode(targets), model.target.center) if model.target else targets


def input_slopes(model: Model, features: Array, gradient: Array) -> tuple[Array, Array]:
    """Each input's slope in its own unit, from the `gradient` at `features`; and its scale."""
    steps, factors = model.features, np.ones(features.shape[1])
    if steps and steps.factor is not None:
        factors[: len(steps.factor)] = steps.factor
    gradient = gradient * factors
    scales = 1 / np.where(factors, factors, np.inf)  # 0 for an unused input
    if steps is None or steps.encoding is None:
        return gradient, scales
    encoding, values = steps.encoding, _unscaled(model, features)
    slopes = np.zeros((len(features), model.n_inputs))
    units = np.ones(model.n_inputs)
    numbers, _, sines, cosines, hot = encoding.parts
    slopes[:, encoding.numeric] = gradient[:, numbers]
    units[encoding.numeric] = scales[numbers]
    turning = gradient[:, sines] * values[:, cosines] - gradient[:, cosines] * values[:, sines]
    np.add.at(slopes.T, encoding.numeric[encoding.cyclic], (2 * np.pi * turning / encoding.periods).T)
    for j, slots in zip(encoding.categorical, encoding.slots, strict=True):
        own = hot.start + slots[slots >= 0]
        # Along the line from an even mix of the other categories to this one.
        others = (1 - values[:, own]) / max(1, own.size - 1) * values[:, own].sum(axis=1, keepdims=True)
        slopes[:, j] = (gradient[:, own] * (values[:, own] - others)).sum(axis=1)
    return slopes, units


def _unscaled(model: Model, features: Array) -> Array:
    if model.features is None or model.features.factor is None:
        return features
    values, factor = features.copy(), model.features.factor
    center = 0.0 if model.features.center is None else model.features.center
    with np.errstate(all="ignore"):  # an imported model scales the inputs that it does not use to nothing
        values[:, : len(factor)] = _rounded(features[:, : len(factor)] / factor + center, center)
    return values


def _rounded(restored: Array, center: Array | float) -> Array:
    """Without the noise that scaling and unscaling left in the last digits."""
    with np.errstate(divide="ignore"):
        decimals = _DIGITS - np.ceil(np.log10(np.maximum(abs(restored), np.abs(center))))
    power = 10 ** decimals.clip(0, 22)  # these powers of ten are exact
    return np.where(decimals > 22, restored, np.round(restored * power) / power + 0.0)


def _decoded(encoding: Encoding, features: Array) -> Array:
    """A column for each input: a number, a date's days or a category's code, or NaN where it was missing."""
    numbers, flags, _, _, hot = encoding.parts
    values = np.full((len(features), len(encoding.numeric) + len(encoding.categorical)), np.nan)
    values[:, encoding.numeric] = features[:, numbers]
    flagged = encoding.numeric[encoding.flagged]
    values[:, flagged] = np.where(features[:, flags] > 0.5, np.nan, values[:, flagged])
    for j, slots in zip(encoding.categorical, encoding.slots, strict=True):
        codes = np.flatnonzero(slots[:MISSING_SLOT] >= 0)
        rows, found = np.nonzero(features[:, hot.start + slots[codes]] > 0.5)
        values[rows, j] = codes[found]
    return values


def _written(column: Column, cells: Array) -> list[Any]:
    def written(cell: float) -> Any:
        if column.type == "date":
            return str(np.datetime64(round(cell * 86400), "s")).removesuffix("T00:00:00")
        return column.categories[int(cell)] if column.type == "category" else cell

    return [None if math.isnan(cell) else written(cell) for cell in cells.tolist()]
