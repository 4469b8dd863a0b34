"""The pages at /ui/."""

from pathlib import Path

from flask import Blueprint, Response, redirect, request, send_from_directory
from flask.typing import ResponseReturnValue

from service.api.access import Role
from service.api.marks import allow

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
