"""The one scoring function. Every protocol, and the command line, is an adapter onto it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from service.errors import ServiceError
from service.limits import over_limit
from service.settings import Settings
from svmcore.errors import InputError
from svmcore.explanation import explain
from svmcore.explanation.inputs import is_wide
from svmcore.features.records import Rows, is_sparse_row
from svmcore.features.text import quote_some
from svmcore.model import Model, Shape

Method = Literal["predict", "decision_function", "predict_proba"]


class Scored(NamedTuple):
    rows: Rows
    output: np.ndarray

    def warnings(self) -> list[dict[str, Any]]:
        """What the caller should know about the rows, which were answered all the same."""
        return [
            {
                "code": "unseen_category",
                "column": column,
                "rows": rows,
                "values": values,
                "message": f"Training never saw {quote_some(dict.fromkeys(values), 5)} in the column "
                f"{column!r}, which is left out of the answer for these rows.",
            }
            for column, rows, values in self.rows.unseen
        ]


def score(
    model: Model,
    method: Method,
    rows: Any,
    settings: Settings | None = None,
    shape: Shape | None = None,
    threads: int | None = None,
) -> Scored:
    """`rows` is anything that `Model` takes. The limits of `settings` are checked before memory is taken."""
    if method == "predict_proba" and not model.machine.has_probabilities:
        cure = 'Train a classifier with "params": {"probability": true}, or use its decision values.'
        raise ServiceError(400, "no_probabilities", f"This model gives no probabilities. {cure}")
    count = len(rows) if isinstance(rows, list) else rows.shape[0]
    if not count:
        raise InputError("there are no rows: send at least one")
    if settings:
        check_size(model, count, settings, dense=not _is_sparse(rows))
        _check_answer_size(count * outputs_per_row(model, method, shape), settings)
    rows = model.read(rows)
    if method == "decision_function":
        return Scored(rows, model.decision_function(rows, shape, threads))
    return Scored(rows, getattr(model, method)(rows, threads))


def explain_rows(model: Model, rows: Rows, top: int, settings: Settings) -> list[dict[str, Any]]:
    """`top` is how many support vectors are listed on each side of a row's answer."""

    def listed(matrix: Any) -> float:
        """The values that a row of `matrix` has in the answer, on average."""
        if is_wide(model) and sparse.issparse(matrix):
            return 2 * matrix.nnz / max(1, matrix.shape[0])
        return model.n_inputs

    machine = model.machine
    per_vector = 4 + (0 if machine.kernel.is_given else listed(machine.vectors))
    per_row = 3 * listed(rows.values) + min(2 * top, machine.n_support) * per_vector
    _check_answer_size(round(rows.shape[0] * per_row), settings)
    return explain(model, rows, top)


def check_size(model: Model, count: int, settings: Settings, dense: bool = True) -> None:
    if count > settings.max_request_rows:
        raise over_limit(f"the request has {count} rows", settings, "max_request_rows")
    if dense or model.schema or (model.features and model.features.needs_dense_rows):
        values = count * max(model.n_inputs, model.machine.n_features)
        if values > settings.max_request_values:
            raise over_limit(f"the rows make {values} feature values", settings, "max_request_values")


def outputs_per_row(model: Model, method: Method, shape: Shape | None = None) -> int:
    classes = len(model.classes or ())
    if method == "predict" or (method == "decision_function" and classes <= 2):
        return 1
    pairwise = method == "decision_function" and (shape or model.shape) == "ovo"
    return classes * (classes - 1) // 2 if pairwise else classes


def _check_answer_size(values: int, settings: Settings) -> None:
    if values > settings.max_answer_values:
        raise over_limit(f"the answer would hold {values} values", settings, "max_answer_values")


def _is_sparse(rows: Any) -> bool:
    if isinstance(rows, list):
        return is_sparse_row(rows[0])
    return not isinstance(rows.values if isinstance(rows, Rows) else rows, np.ndarray)
