"""/openapi.json, made from the application's routes and their schemas, and /docs, which shows it."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, current_app, request, send_from_directory
from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode
from werkzeug.routing import Rule

from service import answers
from service.api.access import Role
from service.api.marks import FORM, JSON, access_to, allow, documented
from service.api.replies import answer
from service.registry.names import ALIAS_PATTERN, NAME_PATTERN, VERSION_PATTERN

blueprint = Blueprint("openapi", __name__)

Schemas = dict[tuple[Any, JsonSchemaMode], Any]

_PARAMETERS: dict[str, dict[str, Any]] = {
    "name": {"description": "The model.", "schema": {"pattern": f"^{NAME_PATTERN}$"}, "example": "demo"},
    "alias": {"schema": {"pattern": f"^{ALIAS_PATTERN}$"}, "example": "production"},
    "version": {
        "description": "A version's number, or an alias.",
        "schema": {"pattern": f"^({VERSION_PATTERN}|{ALIAS_PATTERN})$"},
        "example": "1",
    },
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
_KEYS = {
    Role.ANYONE: "Needs no key.",
    Role.PREDICT: "Needs a predict or admin key.",
    Role.ADMIN: "Needs an admin key.",
}

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>svmserve API</title>
<link rel="icon" href="docs/favicon-32x32.png">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#docs", validatorUrl: null, deepLinking: true});\n'
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


@blueprint.get("/openapi.json")
@allow(Role.ANYONE)
@documented("This document", dict[str, Any])
def specification() -> Response:
    made = current_app.extensions
    if "openapi" not in made:
        made["openapi"] = describe(current_app)
    return answer(made["openapi"] | {"servers": [{"url": request.script_root or "/"}]})


@blueprint.get("/docs")
@allow(Role.ANYONE)
def page() -> Response:
    return Response(_PAGE, headers={"Content-Security-Policy": _POLICY}, mimetype="text/html")


@blueprint.get("/docs/<file>")
@allow(Role.ANYONE)
def asset(file: str) -> Response:
    if file == "start.js":
        return Response(_START, mimetype="text/javascript")
    return send_from_directory(str(files("flask_swagger_ui") / "dist"), file)


def describe(app: Flask) -> dict[str, Any]:
    routes = [
        (rule, described, access_to(view).role)
        for rule in app.url_map.iter_rules()
        if (described := documented.of(view := app.view_functions[rule.endpoint]))
    ]
    types: dict[Any, JsonSchemaMode] = {answers.Error: "serialization"}
    for _, described, _ in routes:
        types |= {described.answer: "serialization", described.body: "validation"}
    schemas, components = TypeAdapter.json_schemas(
        [(type_, mode, TypeAdapter(type_)) for type_, mode in types.items() if type_],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, dict[str, Any]] = {}
    for rule, described, role in routes:
        for method, path in _operations(rule):
            paths.setdefault(path, {})[method] = {
                "operationId": method + "".join(map(str.title, re.findall(r"[a-z0-9]+", path))),
                "summary": described.summary,
                "description": _KEYS[role],
                "tags": [rule.endpoint.partition(".")[0]],
                "security": [{"key": []}, {}] if role else [],  # on loopback, a service may have no keys
                "parameters": list(_parameters(path, described)),
                **_exchange(described, schemas),
            }
    return {
        "openapi": "3.1.0",
        "info": {"title": "svmserve", "version": version("svmserve")},
        "paths": paths,
        "components": {
            "schemas": components["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operations(rule: Rule) -> Iterator[tuple[str, str]]:
    """A rule's methods and paths. OpenAPI's parameters hold no slash, so a ref makes two paths."""
    refs = "<name>", "<name>/versions/<version>"
    for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
        for path in dict.fromkeys(rule.rule.replace("<ref:ref>", ref) for ref in refs):
            yield method.lower(), re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", path)


def _parameters(path: str, described: documented) -> Iterator[dict[str, Any]]:
    for name in re.findall(r"{(\w+)}", path):
        known = _PARAMETERS.get(name, {})
        schema = {"type": "string"} | known.get("schema", {})
        yield {"name": name, "in": "path", "required": True, **known, "schema": schema}
    query = described.query.model_json_schema() if described.query else {"properties": {}}
    for name, schema in query["properties"].items():
        given = schema.get("anyOf", [schema])[0]  # a URL has no null
        yield {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": given}
    for name in described.headers:
        yield {"name": name, "in": "header", "schema": {"type": "string"}}


def _exchange(described: documented, schemas: Schemas) -> dict[str, Any]:
    takes = {kind: {"schema": _FORM if kind == FORM else _FILE} for kind in described.takes}
    gives = {kind: {"schema": _FILE} for kind in described.gives}
    if described.body:
        takes = {JSON: {"schema": schemas[described.body, "validation"]}} | takes
    if described.answer:
        gives = {JSON: {"schema": schemas[described.answer, "serialization"]}} | gives
    error = {JSON: {"schema": schemas[answers.Error, "serialization"]}}
    exchange: dict[str, Any] = {
        "responses": {
            str(described.status): {"description": "Done.", **({"content": gives} if gives else {})},
            "4XX": {"description": "Refused. A 429 may be sent again after Retry-After.", "content": error},
            "5XX": {"description": "The service, its disk or its database failed.", "content": error},
        }
    }
    if takes:
        exchange["requestBody"] = {"required": not described.body_is_optional, "content": takes}
    return exchange
