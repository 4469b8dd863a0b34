"""/v1/models/{ref}:explain. It shows training rows, so it needs an admin key."""

from typing import Any

from flask import Blueprint, Response, request

from service import answers
from service.api.context import answer, current
from service.api.operations import CSV, documented
from service.api.predict import CSV_TYPES
from service.explaining import ExplainOptions, ExplainRequest, explain_rows
from service.jsonrows import parse_whole
from service.rows import read_csv
from service.schemas import parse
from service.scoring import score

blueprint = Blueprint("explanations", __name__)


@blueprint.post("/v1/models/<ref:ref>:explain")
@documented(
    "Explain predictions", answers.Explanations, body=ExplainRequest, query=ExplainOptions, takes=[CSV]
)
def explain(ref: str) -> Response:
    call = current.get()
    body, top = call.body(), parse(ExplainOptions, request.args.to_dict()).top
    served = call.load(ref)
    rows: Any
    if request.mimetype in CSV_TYPES:
        rows = read_csv(body, served.model, call.settings)
    else:
        asked = parse(ExplainRequest, parse_whole(body))
        rows, top = asked.instances, top if asked.top is None else asked.top
    scored = score(
        served.model, "predict", rows, call.settings, threads=call.threads
    )  # refuses as :predict does
    call.rows = len(scored.output)
    explanations = explain_rows(served.model, scored.rows, top, call.settings)
    content = {"explanations": explanations, "model": served.name, "version": served.version}
    return answer(content | ({"warnings": scored.warnings()} if scored.rows.unseen else {}))
