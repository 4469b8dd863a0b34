"""/v1/models/{ref}:explain. It shows training rows, so it needs an admin key."""

from typing import Annotated, Any

from flask import Blueprint, Response, request
from pydantic import Field

from service import answers
from service.api.context import current
from service.api.marks import CSV, documented
from service.api.replies import answer
from service.jsonrows import parse_whole
from service.protocols.native import read_csv, signed
from service.scoring import explain_rows, score
from service.validation import Query, StrictObject, parse

blueprint = Blueprint("explanations", __name__)

Top = Annotated[int, Field(ge=0, le=100, description="How many support vectors to list on each side.")]


class ExplainRequest(StrictObject):
    instances: list[Any] = Field(description="Rows, as for :predict.")
    top: Top | None = None


class ExplainOptions(Query):
    """For a CSV body, which has no place for them."""

    top: Top = 5


@blueprint.post("/v1/models/<ref:ref>:explain")
@documented(
    "Explain predictions", answers.Explanations, body=ExplainRequest, query=ExplainOptions, takes=[CSV]
)
def explain(ref: str) -> Response:
    call = current.get()
    body = call.body()
    top = parse(ExplainOptions, request.args.to_dict()).top
    served = call.load(ref)
    rows: Any
    if call.is_csv:
        rows = read_csv(body, served.model, call.settings)
    else:
        asked = parse(ExplainRequest, parse_whole(body))
        rows = asked.instances
        top = top if asked.top is None else asked.top
    # Scoring them first gives the refusals and warnings of :predict.
    scored = score(served.model, "predict", rows, call.settings, threads=call.threads)
    call.rows = len(scored.output)
    explanations = explain_rows(served.model, scored.rows, top, call.settings)
    return answer(signed({"explanations": explanations}, served, scored))
