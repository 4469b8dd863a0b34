"""The pages at /ui/, and the playground's two routes."""

from pathlib import Path
from typing import Any

from flask import Blueprint, Response, redirect, request, send_from_directory
from flask.typing import ResponseReturnValue

from service import answers, playground
from service.access import Role
from service.api.context import allow, answer, current
from service.api.operations import documented
from service.schemas import parse

blueprint = Blueprint("ui", __name__)

_PAGES = Path(__file__).parents[1] / "ui"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


@blueprint.get("/ui")
@allow(Role.ANYONE)
def to_pages() -> ResponseReturnValue:
    """Flask's own redirect would name a scheme and a host, which a proxy may have changed."""
    return redirect(f"{request.script_root}/ui/")


@blueprint.get("/ui/")
@blueprint.get("/ui/<path:file>")
@allow(Role.ANYONE)
def page(file: str = "index.html") -> Response:
    """The files hold no data: the pages ask for a key when the API wants one."""
    response = send_from_directory(_PAGES, file)
    response.headers.update(_HEADERS)
    return response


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
