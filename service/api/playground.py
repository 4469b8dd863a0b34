"""/v1/playground:fit and :publish"""

from typing import Any

from flask import Blueprint, Response, request

from service import answers, playground
from service.api.context import current
from service.api.marks import documented
from service.api.replies import answer
from service.validation import parse

blueprint = Blueprint("playground", __name__)


@blueprint.post("/v1/playground:fit")
@documented("Fit the playground's points, and give what it draws", dict[str, Any], body=playground.Plot)
def fit() -> Response:
    plot = parse(playground.Plot, current.get().body("max_command_mb"))
    return answer(playground.picture(playground.fit(plot)))


@blueprint.post("/v1/playground:publish")
@documented("Publish the playground's model", answers.OfVersion, 201, body=playground.Plot)
def publish() -> Response:
    call = current.get()
    version = playground.publish(parse(playground.Plot, call.body("max_command_mb")), call.registry)
    location = f"{request.script_root}/v1/models/{playground.MODEL}/versions/{version}"
    return answer({"model": playground.MODEL, "version": version}, 201, {"Location": location})
