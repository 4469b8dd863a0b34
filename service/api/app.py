"""The Flask application: its routes, and what happens around every request."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from flask import Flask, Response
from flask.ctx import RequestContext
from flask.globals import request_ctx
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import BaseConverter
from werkzeug.wsgi import ClosingIterator

from service.api import (
    aliases,
    datasets,
    explanations,
    health,
    invocations,
    jobs,
    models,
    monitoring,
    openapi,
    playground,
    predict,
    ui,
    v2,
)
from service.api.context import Call, Service, current
from service.api.marks import access_to
from service.api.replies import Reply, answer
from service.errors import ServiceError, explain
from service.monitoring import logs
from service.settings import Settings

BLUEPRINTS = (
    aliases.blueprint,
    datasets.blueprint,
    explanations.blueprint,
    health.blueprint,
    invocations.blueprint,
    jobs.blueprint,
    models.blueprint,
    monitoring.blueprint,
    openapi.blueprint,
    playground.blueprint,
    predict.blueprint,
    ui.blueprint,
    v2.blueprint,
)


class SegmentConverter(BaseConverter):
    """`<name>` stops at a colon, which begins an action such as `:cancel`."""

    regex = r"[^/:]+"
    part_isolating = True


class RefConverter(BaseConverter):
    """`<ref:ref>` matches `name` and `name/versions/selector`."""

    regex = r"[^/:]+(?:/versions/[^/:]+)?"
    part_isolating = False


class App(Flask):
    def __init__(self, settings: Settings) -> None:
        super().__init__(__name__, static_folder=None)
        self.service = Service(settings)
        self.url_map.converters.update(default=SegmentConverter, ref=RefConverter)
        self.url_map.merge_slashes = False
        self.register_error_handler(Exception, _refuse)
        for blueprint in BLUEPRINTS:
            self.register_blueprint(blueprint)
        self._direct_route = lru_cache(maxsize=1024)(self._find_direct_route)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        call = Call(self.service, environ)
        if root := call.settings.root_path:  # whether or not the proxy took it off the path
            path = environ["PATH_INFO"]
            environ["PATH_INFO"] = path[len(root) :] if path.startswith(root + "/") else path
            environ["SCRIPT_NAME"] = root

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            call.status = int(status[:3])
            return start_response(status, [*headers, ("X-Request-Id", call.id)], exc_info)

        token = current.set(call)
        try:
            route = environ["REQUEST_METHOD"] == "POST" and self._direct_route(environ["PATH_INFO"])
            return self._call_directly(call, start, *route) if route else self.wsgi_app(environ, start)
        finally:
            current.reset(token)
            call.finish()

    def dispatch_request(self) -> ResponseReturnValue:
        context: RequestContext = request_ctx._get_current_object()  # type: ignore[attr-defined]
        if rule := context.request.url_rule:
            self._admit(current.get(), rule.endpoint)
        return super().dispatch_request()

    def _admit(self, call: Call, endpoint: str) -> None:
        call.route = endpoint
        call.role, when_read_only = access_to(self.view_functions[endpoint])
        if call.settings.read_only and not when_read_only:
            raise ServiceError(403, "read_only", "This service is read-only: it only predicts.")
        self.service.guard.check(call.role, call.environ)

    def _find_direct_route(self, path: str) -> tuple[str, Mapping[str, Any]] | None:
        with suppress(HTTPException):  # Flask will say what is wrong
            endpoint, arguments = self.url_map.bind("").match(path, "POST")
            if path.isascii() and hasattr(self.view_functions[endpoint], "direct"):
                return endpoint, arguments
        return None

    def _call_directly(
        self, call: Call, start: Any, endpoint: str, arguments: Mapping[str, Any]
    ) -> Iterable[bytes]:
        try:
            self._admit(call, endpoint)
            body, headers = cast(Reply, self.view_functions[endpoint](**arguments))
        except Exception as exception:
            return _refuse(exception)(call.environ, start)
        start("200 OK", [*headers.items(), ("Content-Length", str(len(body)))])
        return ClosingIterator([body])


def _refuse(exception: Exception) -> Response:
    """The one place where an exception becomes a status and a body."""
    headers = {}
    if isinstance(exception, HTTPException):
        code = exception.name.lower().replace(" ", "_")
        error = ServiceError(exception.code or 500, code, exception.description or exception.name)
        if isinstance(exception, MethodNotAllowed):
            headers["Allow"] = ", ".join(sorted(exception.valid_methods or ()))
    elif known := explain(exception):
        error = known
    else:
        logs.fault("request failed", exception, request_id=current.get().id)
        error = ServiceError(500, "internal_error", "The service failed. Its log has the cause.")
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    current.get().code = error.code
    message = error.message.encode(errors="replace").decode()  # it may quote half a surrogate pair
    return answer({"error": message, "code": error.code}, error.status, headers)
