"""MLflow's and SageMaker's routes. They name no model, so the setting `default_model` or a prefix does."""

from typing import Any

from flask import Blueprint, Response
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from service import answers
from service.api.access import Role
from service.api.context import Call, current
from service.api.marks import CSV, JSON, NPY, allow, direct, documented
from service.api.replies import Reply, answer, reply
from service.errors import ServiceError
from service.protocols.invocations import (
    USUAL_PARAMS,
    Invocation,
    read_invocation,
    read_npy,
    write_csv,
    write_npy,
)
from service.protocols.native import read_csv, write_scores
from service.scoring import score

blueprint = Blueprint("invocations", __name__)

_WRITERS = {CSV: write_csv, NPY: write_npy}


@blueprint.get("/ping")
@blueprint.get("/health")
@allow(Role.ANYONE)
@documented("Whether /invocations can answer", answers.Status)
def ping() -> Response:
    call = current.get()
    if ref := call.settings.default_model:
        try:
            call.registry.load(ref)
        except ServiceError as error:  # whose text is not for callers with no key
            raise ServiceError(503, "not_ready", "The default model cannot be loaded.") from error
    return answer({"status": "ready"})


@blueprint.post("/invocations")
@blueprint.post("/v1/models/<ref:ref>/invocations")
@allow(Role.PREDICT)
@direct
@documented(
    "Score rows as MLflow and SageMaker do",
    answers.Invoked,
    body=Invocation,
    takes=[CSV, NPY],
    gives=[CSV, NPY],
)
def invoke(ref: str | None = None) -> Reply:
    call = current.get()
    body = call.body()
    served = call.load(ref or call.settings.default_model or _only_model(call))
    rows: Any
    params = USUAL_PARAMS
    if call.is_csv:
        rows = read_csv(body, served.model, call.settings)
    elif call.content_type.startswith(NPY):
        rows = read_npy(body)
    else:
        rows, params = read_invocation(body, served.model, call.settings)
    method, shape = params.method, params.decision_function_shape
    scored = score(served.model, method, rows, call.settings, shape, call.threads)
    call.observe(scored.rows, scored.output if method == "predict" else None)
    accepted = call.environ.get("HTTP_ACCEPT", "*/*")
    if accepted not in ("*/*", JSON):
        wanted = parse_accept_header(accepted, MIMEAccept).best_match([JSON, *_WRITERS])
        if wanted in _WRITERS:
            return _WRITERS[wanted](scored.output), {"Content-Type": wanted}
    return reply(write_scores(served, method, "predictions", scored))


def _only_model(call: Call) -> str:
    names = call.registry.names()
    if len(names) != 1:
        cure = "Start the service with --default-model, or post to /v1/models/NAME/invocations."
        raise ServiceError(404, "no_default_model", f"There is not exactly one model to choose. {cure}")
    return names[0]
