"""Rows on which an imported model is compared with its source, and the comparison.

They lie among the support vectors: far from them a Gaussian kernel answers with its bias, whatever is wrong.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.features.records import Matrix
from svmcore.features.schema import UNSEEN, Schema
from svmcore.model import Model

ROWS = 256
TOLERANCE = 1e-3
"""Twice what precision="auto" promises."""
_TIE = 1e-9
_MOST_DENSE_VALUES = 2**24


def probe_rows(model: Model) -> Matrix:
    """Rows as the model reads them: a number or a category's code for each input."""
    generator, machine, features = np.random.default_rng(0), model.machine, model.features
    dense = features is not None and features.needs_dense_rows
    made_up = machine.kernel.is_given or not machine.n_support
    count = min(ROWS, _MOST_DENSE_VALUES // machine.n_features + 8) if dense or made_up else ROWS
    rows: Any
    if made_up:
        rows = generator.uniform(size=(count, machine.n_features))
    else:
        one, other = (machine.vectors[generator.integers(machine.n_support, size=count)] for _ in range(2))
        rows = one + sparse.diags_array(generator.uniform(0, 0.3, count)) @ (other - one)
    if features is None:
        return rows
    if features.factor is not None:
        rows = rows @ sparse.diags_array(1 / np.where(features.factor == 0, 1, features.factor))
    if not dense:
        return rows
    rows = as_dense(rows)
    rows += 0 if features.center is None else features.center
    if not (model.schema and features.encoding):
        return rows
    encoding, values = features.encoding, np.empty((len(rows), model.n_inputs))
    values[:, encoding.numeric] = rows[:, encoding.parts.numbers]
    # A category with no feature has the slot -1: this last column wins where no other is set.
    hot = np.column_stack([rows[:, encoding.parts.hot], np.full(len(rows), 0.5)])
    for j, slots in zip(encoding.categorical, encoding.slots, strict=True):
        known = len(model.schema.columns[j].categories)
        values[:, j] = hot[:, slots[:known]].argmax(axis=1) if known else np.nan
    return np.vstack([values, _special_cases(values, model.schema, generator)])


def compare(model: Model, rows: Any, expected: Mapping[str, np.ndarray]) -> Model:
    """`model`, with a record of the comparison, if each method named in `expected` gives those answers."""
    # Where a pair's value is zero but for rounding, its vote may go either way.
    pairwise = np.abs(model.machine.pairwise(model.transform(rows)))
    clear = (pairwise.min(axis=1) > _TIE * max(1, pairwise.max())) | (model.machine.task == "regression")
    unit = abs(model.target.spread) if model.target else 1.0
    errors = {}
    for method, theirs in expected.items():
        ours = getattr(model, method)(rows)[clear]
        theirs = np.asarray(theirs)[clear]
        if ours.size != theirs.size:
            raise InputError(
                f"the import's {method} has another shape than its source's; nothing was imported"
            )
        theirs = theirs.reshape(ours.shape)
        if method == "predict" and model.machine.task != "regression":
            error = (ours.astype(object) != theirs.astype(object)).astype(float)
        else:
            error = np.abs(ours - theirs) / np.maximum(unit, np.abs(theirs))
        if wrong := len({*np.nonzero(~(error <= TOLERANCE))[0]}):
            raise InputError(
                f"the import's {method} differs from its source's on {wrong} of {len(ours)} probe rows; "
                "nothing was imported"
            )
        errors[method] = float(error.max(initial=0))
    record = model.metadata["imported"] | {"probe_rows": int(clear.sum()), "largest_differences": errors}
    return replace(model, metadata=model.metadata | {"imported": record})


def _special_cases(values: np.ndarray, schema: Schema, generator: np.random.Generator) -> np.ndarray:
    """Probes with one cell changed: to each category, to an unseen one, and to missing, where allowed."""
    cases: list[tuple[int, float]] = []
    for j, column in enumerate(schema.columns):
        cases += [] if column.required else [(j, np.nan)]
        cases += [(j, UNSEEN)] if column.type == "category" and not column.closed else []
        cases += [(j, code) for code in range(len(column.categories))]
    cases = [cases[k] for k in generator.permutation(len(cases))[: 8 * len(values)]]
    changed = values[np.arange(len(cases)) % len(values)]
    for row, (j, value) in zip(changed, cases, strict=True):
        row[j] = value
    return changed
