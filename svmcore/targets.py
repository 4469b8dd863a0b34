"""What can be known to be wrong with a classification problem before any kernel work."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from svmcore.errors import InputError
from svmcore.matrix import Array


def check_weights(weights: Array) -> None:
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise InputError(
            f"sample_weight of row {bad[0]} is {weights[bad[0]]}; it must be finite and not negative."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero, which leaves nothing to train on.")


def check_classes(names: Sequence[Any], totals: Array, nu: float | None = None) -> None:
    """`totals` is the weight of each class's rows, class weights included; `nu` is NuSVC's."""
    if len(names) < 2:
        found = f"only 1 class, {names[0]!r}" if len(names) else "no class"
        raise InputError(f"The labels have {found}; a classifier needs at least two.")
    if (empty := np.flatnonzero(~((totals > 0) & np.isfinite(totals)))).size:
        raise InputError(
            f"The rows of class {names[empty[0]]!r} weigh {totals[empty[0]]:g}, so it cannot be learnt: "
            "give that class a positive, finite weight, or leave its rows out."
        )
    small, large = np.argsort(totals, kind="stable")[[0, -1]]
    largest_nu = 2 * totals[small] / (totals[small] + totals[large])
    if nu is not None and nu > largest_nu * (1 + 1e-12):
        exactly = Fraction(largest_nu).limit_denominator(1000)
        spelt = f" = {exactly}" if abs(exactly - largest_nu) < 1e-12 else ""
        raise InputError(
            f"nu={nu:g} is infeasible for the classes {names[small]!r} and {names[large]!r}, which weigh "
            f"{totals[small]:g} and {totals[large]:g}: the largest nu is {largest_nu:.6g}{spelt}."
        )
