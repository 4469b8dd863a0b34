"""Scoring: /v1/models/{ref}:predict, :decision_function, :predict_proba, and the input schema."""

from typing import Any

import numpy as np
from flask import Blueprint, Response

from service import answers
from service.access import Role
from service.api.context import Reply, allow, answer, current, direct, reply
from service.api.operations import CSV, documented
from service.registry import Served
from service.rows import ScoringRequest, read_csv, read_json
from service.scoring import Method, Scored, score

blueprint = Blueprint("predict", __name__)

CSV_TYPES = ("text/csv", "text/tab-separated-values", "application/csv")


@blueprint.post("/v1/models/<ref:ref>:predict")
@allow(Role.PREDICT)
@direct
@documented("Predict", answers.Predictions, body=ScoringRequest, takes=[CSV])
def predict(ref: str) -> Reply:
    return _score(ref, "predict", "predictions")


@blueprint.post("/v1/models/<ref:ref>:decision_function")
@allow(Role.PREDICT)
@direct
@documented("Give decision values", answers.DecisionValues, body=ScoringRequest, takes=[CSV])
def decision_function(ref: str) -> Reply:
    return _score(ref, "decision_function", "decision_values")


@blueprint.post("/v1/models/<ref:ref>:predict_proba")
@allow(Role.PREDICT)
@direct
@documented("Give probabilities", answers.Probabilities, body=ScoringRequest, takes=[CSV])
def predict_proba(ref: str) -> Reply:
    return _score(ref, "predict_proba", "probabilities")


@blueprint.get("/v1/models/<ref:ref>/schema")
@allow(Role.PREDICT)
@documented("Describe a model's inputs and outputs", answers.InputSchema)
def schema(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer({"model": served.name, "version": served.version, **served.model.input_schema()})


def _score(ref: str, method: Method, field: str) -> Reply:
    call = current.get()
    body = call.body()
    served = call.load(ref)
    model = served.model
    if call.environ.get("CONTENT_TYPE", "").lower().startswith(CSV_TYPES):
        rows, shape = read_csv(body, model, call.settings), None
    else:
        rows, shape = read_json(body, model, call.settings)
    scored = score(model, method, rows, call.settings, shape, call.threads)
    call.observe(scored.rows, scored.output if method == "predict" else None)
    return answer_scores(served, method, field, scored)


def answer_scores(served: Served, method: Method, field: str, scored: Scored) -> Reply:
    output = scored.output
    content: dict[str, Any] = {
        field: np.ascontiguousarray(output) if output.dtype.kind in "fi" else output.tolist()
    }
    if method != "predict":
        content["classes"] = served.model.classes
    content["model"], content["version"] = served.name, served.version
    if scored.rows.unseen:
        content["warnings"] = scored.warnings()
    return reply(content)
