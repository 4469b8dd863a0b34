"""Scoring: /v1/models/{ref}:predict, :decision_function, :predict_proba, and the input schema."""

from flask import Blueprint, Response

from service import answers
from service.api.access import Role
from service.api.context import current
from service.api.marks import CSV, allow, direct, documented
from service.api.replies import Reply, answer, reply
from service.protocols.native import ScoringRequest, read_csv, read_json, write_scores
from service.scoring import Method, score

blueprint = Blueprint("predict", __name__)


@blueprint.post("/v1/models/<ref:ref>:predict")
@allow(Role.PREDICT)
@direct
@documented("Predict", answers.Predictions, body=ScoringRequest, takes=[CSV])
def predict(ref: str) -> Reply:
    return _score(ref, "predict")


@blueprint.post("/v1/models/<ref:ref>:decision_function")
@allow(Role.PREDICT)
@direct
@documented("Give decision values", answers.DecisionValues, body=ScoringRequest, takes=[CSV])
def decision_function(ref: str) -> Reply:
    return _score(ref, "decision_function")


@blueprint.post("/v1/models/<ref:ref>:predict_proba")
@allow(Role.PREDICT)
@direct
@documented("Give probabilities", answers.Probabilities, body=ScoringRequest, takes=[CSV])
def predict_proba(ref: str) -> Reply:
    return _score(ref, "predict_proba")


@blueprint.get("/v1/models/<ref:ref>/schema")
@allow(Role.PREDICT)
@documented("Describe a model's inputs and outputs", answers.InputSchema)
def schema(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer({"model": served.name, "version": served.version, **served.model.input_schema()})


def _score(ref: str, method: Method) -> Reply:
    call = current.get()
    body = call.body()
    served = call.load(ref)
    if call.is_csv:
        rows = read_csv(body, served.model, call.settings)
        shape = None
    else:
        rows, shape = read_json(body, served.model, call.settings)
    scored = score(served.model, method, rows, call.settings, shape, call.threads)
    call.observe(scored.rows, scored.output if method == "predict" else None)
    return reply(write_scores(served, method, answers.FIELDS[method], scored))
