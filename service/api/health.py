"""Probes. The port opens only once everything is compiled, so a service that answers is ready."""

from flask import Blueprint, Response, redirect, request
from werkzeug import Response as BaseResponse

from service import answers
from service.api.access import Role
from service.api.marks import allow, documented
from service.api.replies import answer

blueprint = Blueprint("health", __name__)


@blueprint.get("/")
@allow(Role.ANYONE)
@documented("Whether the service is alive, as KServe asks", answers.Status)
def root() -> BaseResponse:
    is_browser = "text/html" in request.headers.get("Accept", "")
    return redirect(f"{request.script_root}/ui/") if is_browser else live()


@blueprint.get("/healthz")
@allow(Role.ANYONE)
@documented("Whether the service is alive", answers.Status)
def live() -> Response:
    return answer({"status": "alive"})


@blueprint.get("/readyz")
@allow(Role.ANYONE)
@documented("Whether the service is ready", answers.Status)
def ready() -> Response:
    return answer({"status": "ready"})
