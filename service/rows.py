"""The body of a scoring request -> rows."""

import io
from typing import Any, Literal

import numpy as np
import simdjson
from pydantic import Field

from service.errors import ServiceError
from service.jsonrecords import read_uniform
from service.jsonrows import envelope, number_matrix, parse_lazily, parse_whole
from service.limits import Limits
from service.schemas import Schema, parse
from service.scoring import check_size
from service.settings import Settings
from service.tables.reading import Inputs, batches
from svmcore.errors import InputError
from svmcore.features.records import Rows
from svmcore.model import Model, Shape

_MANY_RECORDS = 2**13
_COUNT_FIRST = 2**22
"""In a larger body the rows are counted before they become objects, at the price of a second parse."""


class ScoringRequest(Schema):
    instances: list[Any] = Field(
        description='Rows: lists of values, records by column name, or {"indices": [...], "values": [...]}.'
    )
    decision_function_shape: Literal["ovr", "ovo"] | None = None


def read_json(body: bytes, model: Model, settings: Settings) -> tuple[Any, Shape | None]:
    """The rows, for `score`, and the shape that the request asks for."""
    if model.schema and len(body) > _MANY_RECORDS:
        rows = read_uniform(body, model.schema, lambda count: check_size(model, count, settings))
        if rows is not None:
            return rows, None
    numbers = not (model.schema and model.schema.coded) and body.find(b"{", body.find(b"{") + 1) < 0
    if numbers or len(body) > _COUNT_FIRST:
        lazy = parse_lazily(body)
        instances = lazy.get("instances")
        if isinstance(instances, simdjson.Array):
            check_size(model, len(instances), settings, dense=numbers)
            matrix = number_matrix(instances, body) if numbers else None
            if matrix is not None and matrix.shape[1] == model.n_inputs:
                if len(lazy) == 1:
                    return Rows(matrix), None
                rest, _ = envelope(lazy, ScoringRequest, "instances")
                return Rows(matrix), parse(ScoringRequest, rest).decision_function_shape
        del lazy, instances
    document = parse_whole(body)
    if len(document) == 1 and type(document.get("instances")) is list:
        return document["instances"], None
    request = parse(ScoringRequest, document)
    return request.instances, request.decision_function_shape


def read_csv(body: bytes, model: Model, settings: Settings) -> Rows:
    from service.tables.files import open_data  # loads PyArrow

    parts, unseen, start = [], [], 0
    with open_data(io.BytesIO(body), Limits.of_request(settings), model.schema) as data:
        if data.format != "csv":
            raise ServiceError(400, "invalid_input", f"The body is {data.format}, and was announced as CSV.")
        for rows, block, _ in batches(data, Inputs.of(model)):
            parts.append(rows.values)
            unseen += [found._replace(rows=[start + row for row in found.rows]) for found in rows.unseen]
            start += block.n_rows
            check_size(model, start, settings)
    if not parts:
        raise InputError("the CSV has no rows of data")
    return Rows(np.concatenate(parts), unseen)
