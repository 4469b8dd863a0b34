"""Follows every column through scikit-learn's transformers, to say what each of the SVM's features is."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from svmcore.errors import InputError

_CARRIED = (
    "StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer, OneHotEncoder, "
    "ColumnTransformer and feature selectors"
)


@dataclass(frozen=True, eq=False)
class Categories:
    """A one-hot encoded input. For each category, the column of its block that is set, or None."""

    values: list[Any]
    hot: list[int | None]
    missing: int | None
    unseen: int | None
    required: bool
    closed: bool
    absent: Any
    """How the source is told that a value is missing: NaN or None."""


@dataclass(frozen=True)
class Feature:
    """(x - center) * factor, where x is an input, its flag for missing, or one of its one-hot columns."""

    input: int
    center: float = 0.0
    factor: float = 1.0
    fill: Any = None
    """The value of the input that stands in for a missing one."""
    absent: Any = np.nan
    is_flag: bool = False
    categories: Categories | None = None
    hot: int = 0

    @property
    def is_value(self) -> bool:
        return not self.is_flag and self.categories is None

    @property
    def is_scaled(self) -> bool:
        return (self.center, self.factor) != (0, 1)


def refusal(step: Any, name: str, why: str = "") -> InputError:
    what = f"{name!r} ({type(step).__name__})" if name else type(step).__name__
    return InputError(f"the step {what} cannot be carried over: {why or f'only {_CARRIED} can'}")


def is_identity(step: Any) -> bool:
    return step is None or step == "passthrough" or (type(step) is FunctionTransformer and step.func is None)


def follow(step: Any, name: str, features: list[Feature]) -> list[Feature]:
    """What the fitted `step` makes of `features`. Types must match exactly: a subclass may do anything."""
    if is_identity(step):
        return features
    if type(step) is Pipeline:
        for inner_name, inner in step.steps:
            features = follow(inner, inner_name, features)
        return features
    if type(step) is ColumnTransformer:
        return _by_column(step, features)
    if type(step) is SimpleImputer:
        return _imputed(step, name, features)
    if type(step) is OneHotEncoder:
        return _one_hot(step, name, features)
    if isinstance(step, SelectorMixin) and type(step).__module__.startswith("sklearn."):
        return [features[j] for j in step.get_support(indices=True)]
    return _scaled(features, *scaling(step, name))


def scaling(step: Any, name: str) -> tuple[Any, Any]:
    """The center and the factor of a fitted scaler."""
    if type(step) in (MinMaxScaler, MaxAbsScaler) and getattr(step, "clip", False):
        raise refusal(step, name, "clip=True is not a scaling")
    if type(step) is StandardScaler:
        return step.mean_ if step.with_mean else 0.0, 1 / step.scale_ if step.with_std else 1.0
    if type(step) is RobustScaler:
        return step.center_ if step.with_centering else 0.0, 1 / step.scale_ if step.with_scaling else 1.0
    if type(step) is MinMaxScaler:
        return -step.min_ / step.scale_, step.scale_
    if type(step) is MaxAbsScaler:
        return 0.0, 1 / step.scale_
    raise refusal(step, name)


def _scaled(features: list[Feature], center: Any, factor: Any) -> list[Feature]:
    centers, factors = (np.broadcast_to(part, len(features)).tolist() for part in (center, factor))
    return [
        replace(each, center=each.center + center / each.factor, factor=each.factor * factor)
        for each, center, factor in zip(features, centers, factors, strict=True)
    ]


def _by_column(step: ColumnTransformer, features: list[Feature]) -> list[Feature]:
    made, weights = [], step.transformer_weights or {}
    for name, inner, _ in step.transformers_:
        positions = step._transformer_to_input_indices[name]  # whichever way the columns were chosen
        if inner != "drop" and len(positions):
            outputs = follow(inner, name, [features[j] for j in positions])
            if weights.get(name) == 0:
                raise refusal(inner, name, "its weight is 0; drop it instead")
            made += _scaled(outputs, 0.0, weights[name]) if name in weights else outputs
    return made


def _imputed(step: SimpleImputer, name: str, features: list[Feature]) -> list[Feature]:
    if not pd.isna(step.missing_values):
        raise refusal(step, name, f"missing_values={step.missing_values!r}, where only NaN or None can")
    made = []
    for each, fill in zip(features, step.statistics_.tolist(), strict=True):
        if pd.isna(fill):  # the column was empty in training, so the imputer drops it
            continue
        if each.is_value and each.fill is None:
            unscaled = fill / each.factor + each.center if each.is_scaled else fill
            each = replace(each, fill=unscaled, absent=step.missing_values)
        made.append(each)
    flagged = step.indicator_.features_ if step.add_indicator else ()
    return made + [Feature(features[j].input, is_flag=True) for j in flagged]


def _one_hot(step: OneHotEncoder, name: str, features: list[Feature]) -> list[Feature]:
    if not all(each.is_value and not each.is_scaled for each in features):
        raise refusal(step, name, "it encodes what an earlier step has scaled, flagged or encoded")
    if any(values.dtype.kind in "mM" for values in step.categories_):
        raise refusal(step, name, "its categories are dates")
    made = []
    for j, each in enumerate(features):
        categories, width = _categories(step, j, each)
        made += [Feature(each.input, categories=categories, hot=hot) for hot in range(width)]
    return made


def _categories(step: OneHotEncoder, j: int, feature: Feature) -> tuple[Categories, int]:
    """Input j's block of the encoder's output, and its width. Rare categories share its last column."""
    values = step.categories_[j].tolist()
    infrequent = getattr(step, "infrequent_categories_", None)
    rare = [] if infrequent is None or infrequent[j] is None else infrequent[j].tolist()
    dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
    rare_texts = set(map(repr, rare))  # NaN equals nothing
    groups = [len(values) if repr(value) in rare_texts else k for k, value in enumerate(values)]
    kept = sorted(set(groups) - {None if dropped is None else groups[dropped]})
    columns = {group: column for column, group in enumerate(kept)}
    present = {value: columns.get(g) for value, g in zip(values, groups, strict=True) if not pd.isna(value)}
    absent = [(value, columns.get(g)) for value, g in zip(values, groups, strict=True) if pd.isna(value)]
    if feature.fill is not None:
        absent = [(feature.absent, present[feature.fill])] if feature.fill in present else []
    closed = step.handle_unknown == "error"
    unseen = None if step.handle_unknown == "ignore" else columns.get(len(values))
    marker, missing = absent[-1] if absent else (feature.absent, unseen)
    required = closed and not absent
    categories = Categories(list(present), list(present.values()), missing, unseen, required, closed, marker)
    return categories, len(kept)
