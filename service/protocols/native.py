"""Our own format, which is also KServe V1's: {"instances": [...]} or CSV in, and JSON out."""

import io
from typing import Any

import numpy as np
import simdjson
from pydantic import Field

from service.errors import ServiceError
from service.jsonrecords import read_uniform
from service.jsonrows import envelope, number_matrix, parse_lazily, parse_whole
from service.limits import Limits
from service.registry import Served
from service.scoring import Method, Scored, check_size
from service.settings import Settings
from service.tables.reading import Inputs, batches
from service.validation import StrictObject, parse
from svmcore.errors import InputError
from svmcore.features.records import Rows
from svmcore.model import Model, Shape

_MANY_RECORDS = 2**13
"""Bytes from which the quick way through records pays for its set-up."""
_COUNT_FIRST = 2**22
"""In a larger body the rows are counted before they become objects, at the price of a second parse."""


class ScoringRequest(StrictObject):
    instances: list[Any] = Field(
        description='Rows: lists of values, records by column name, or {"indices": [...], "values": [...]}.'
    )
    decision_function_shape: Shape | None = None


def read_json(body: bytes, model: Model, settings: Settings) -> tuple[Any, Shape | None]:
    """The rows, for `score`, and the shape that the request asks for."""
    if model.schema and len(body) > _MANY_RECORDS:
        rows = read_uniform(body, model.schema, lambda count: check_size(model, count, settings))
        if rows is not None:
            return rows, None
    may_be_matrix = not (model.schema and model.schema.coded) and not _has_inner_object(body)
    if may_be_matrix or len(body) > _COUNT_FIRST:
        lazy = parse_lazily(body)
        instances = lazy.get("instances")
        if isinstance(instances, simdjson.Array):
            check_size(model, len(instances), settings, dense=may_be_matrix)
            matrix = number_matrix(instances, body) if may_be_matrix else None
            if matrix is not None and matrix.shape[1] == model.n_inputs:
                return Rows(matrix), _shape(lazy)
        del lazy, instances  # their memory, before the second parse takes its own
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


def write_scores(served: Served, method: Method, field: str, scored: Scored) -> dict[str, Any]:
    """The answer's JSON, with the output under `field`. Numbers stay an array, which orjson writes."""
    output = scored.output
    content: dict[str, Any] = {}
    content[field] = np.ascontiguousarray(output) if output.dtype.kind in "fi" else output.tolist()
    if method != "predict":
        content["classes"] = served.model.classes
    return signed(content, served, scored)


def signed(content: dict[str, Any], served: Served, scored: Scored) -> dict[str, Any]:
    """`content` with the version that gave it, and any warnings about the rows."""
    content["model"], content["version"] = served.name, served.version
    if scored.rows.unseen:
        content["warnings"] = scored.warnings()
    return content


def _has_inner_object(body: bytes) -> bool:
    return body.find(b"{", body.find(b"{") + 1) >= 0


def _shape(request: simdjson.Object) -> Shape | None:
    if len(request) == 1:
        return None
    return parse(ScoringRequest, envelope(request, ScoringRequest, "instances")[0]).decision_function_shape
