"""Explanations, within the service's limits."""

from typing import Annotated, Any

from pydantic import Field
from scipy import sparse

from service.limits import over_limit
from service.schemas import Query, Schema
from service.settings import Settings
from svmcore.explanation import explain
from svmcore.explanation.inputs import is_wide
from svmcore.features.records import Rows
from svmcore.model import Model

Top = Annotated[int, Field(ge=0, le=100, description="How many support vectors to list on each side.")]


class ExplainRequest(Schema):
    instances: list[Any] = Field(description="Rows, as for :predict.")
    top: Top | None = None


class ExplainOptions(Query):
    """For a CSV body, which has no place for them."""

    top: Top = 5


def explain_rows(model: Model, rows: Rows, top: int, settings: Settings) -> list[dict[str, Any]]:
    def listed(matrix: Any) -> float:
        """The values that a row of `matrix` has in the answer, on average."""
        return (
            2 * matrix.nnz / max(1, matrix.shape[0])
            if is_wide(model) and sparse.issparse(matrix)
            else model.n_inputs
        )

    machine = model.machine
    a_vector = 4 + (0 if machine.kernel.is_given else listed(machine.vectors))
    values = round(rows.shape[0] * (3 * listed(rows.values) + min(2 * top, machine.n_support) * a_vector))
    if values > settings.max_answer_values:
        raise over_limit(f"the answer would hold {values} values", settings, "max_answer_values")
    return explain(model, rows, top)
