"""Probes. The port opens only once everything is compiled, so a service that answers is ready."""

from flask import Blueprint, Response

from service.access import Role
from service.api.context import allow, answer

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@allow(Role.ANYONE)
def live() -> Response:
    return answer({"status": "alive"})


@blueprint.get("/readyz")
@allow(Role.ANYONE)
def ready() -> Response:
    return answer({"status": "ready"})
