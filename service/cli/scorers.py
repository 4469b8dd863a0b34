"""What `svmserve predict` scores with: a model in the home, or one behind --url."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from service.scoring import Method, score
from service.tables.reading import Inputs
from svmcore.features.records import Matrix, Rows
from svmcore.features.schema import UNSEEN, Column, Schema
from svmcore.model import Model

if TYPE_CHECKING:
    from service.client import Client

_MICROSECONDS_A_DAY = 86_400e6


class Local:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.inputs = Inputs.of(model)
        self.classes = model.classes
        self.shape = model.shape
        is_dense = model.features and model.features.needs_dense_rows
        self.dense_width = model.machine.n_features if is_dense else 0

    def score(self, method: Method, values: Matrix) -> np.ndarray:
        return score(self._model, method, Rows(values)).output


class Remote:
    """The file is read here, by the model's input schema, so it is read as it would be there."""

    def __init__(self, client: "Client", ref: str) -> None:
        about = client.schema(ref)
        self._client = client
        self._ref = f"{about['model']}/versions/{about['version']}"
        schema = None
        if columns := [{"categories": (), **column} for column in about["columns"] or ()]:
            schema = Schema.from_json({"columns": columns, "file_columns": about["file_columns"]})
        self.inputs = Inputs(schema, about["n_inputs"], about["first_index"], about["target"])
        self.classes = about["classes"]
        self.shape = about["decision_function_shape"]
        self.dense_width = 0

    def score(self, method: Method, values: Matrix) -> np.ndarray:
        schema, rows = self.inputs.schema, values
        if schema and schema.coded:
            rows = {column.name: _uncoded(values[:, j], column) for j, column in enumerate(schema.columns)}
        with warnings.catch_warnings(action="ignore"):  # the reader has counted the unseen categories
            return getattr(self._client, method)(self._ref, rows)


Scorer = Local | Remote


def _uncoded(codes: np.ndarray, column: Column) -> np.ndarray:
    if column.type == "number":
        return codes
    if column.type == "date":
        return np.round(codes * _MICROSECONDS_A_DAY).astype("datetime64[us]")
    unseen = max(column.categories, key=len, default="") + " (unseen)"
    texts = np.array([*column.categories, "", unseen], object)
    return texts[np.nan_to_num(codes, nan=UNSEEN - 1).astype(np.int64)]
