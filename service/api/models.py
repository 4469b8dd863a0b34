"""Models and their versions: listing, describing, downloading, uploading and deleting."""

from typing import Any

from flask import Blueprint, Response, request, send_file

from service import answers
from service.api.access import Role
from service.api.context import current
from service.api.marks import BINARY, FORM, allow, documented
from service.api.replies import answer
from service.errors import ServiceError
from service.registry import AliasName, Promotion, Ref, check_name
from service.validation import Query, parse

blueprint = Blueprint("models", __name__)


class UploadOptions(Query):
    alias: AliasName | None = None
    force: bool = False


@blueprint.get("/v1/models")
@allow(Role.ADMIN, when_read_only=True)
@documented("List the models", answers.Models)
def overview() -> Response:
    return answer({"models": current.get().registry.overview()})


@blueprint.get("/v1/models/<ref:ref>")
@allow(Role.ADMIN, when_read_only=True)
@documented("Show a version's manifest and report", answers.Manifest)
def describe(ref: str) -> Response:
    registry = current.get().registry
    name, selector = Ref.parse(ref)
    index = registry.existing(name)
    manifest: dict[str, Any]
    try:
        manifest = registry.manifest(name, index.target(selector).version) | {"ready": True}
    except ServiceError as error:
        if selector is not None:
            raise
        manifest = {"ready": False, "reason": error.message}
    return answer(manifest | index.overview())


@blueprint.get("/v1/models/<ref:ref>/artifact")
@documented("Download a version's artifact", gives=[BINARY])
def download(ref: str) -> Response:
    call = current.get()
    served = call.served = call.registry.load(ref)
    return send_file(
        call.registry.artifact_path(served.name, served.version),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=f"{served.name}-{served.version}.safetensors",
        conditional=False,
    )


@blueprint.post("/v1/models/<name>/versions")
@documented(
    "Upload an artifact as a new version", answers.Published, 201, query=UploadOptions, takes=[BINARY, FORM]
)
def upload(name: str) -> Response:
    call = current.get()
    check_name(name)
    options = parse(UploadOptions, request.args.to_dict())
    with call.registry.staging() as draft:
        call.save_upload(draft)
        number = call.registry.adopt(name, draft, Promotion(options.alias, options.force))
    location = f"{request.script_root}/v1/models/{name}/versions/{number}"
    return answer({"model": name, **call.registry.index(name).summary(number)}, 201, {"Location": location})


@blueprint.delete("/v1/models/<name>/versions/<version>")
@documented("Delete a version, named by its number", answers.DeletedVersion)
def delete(name: str, version: str) -> Response:
    number = Ref.parse(f"{name}/versions/{version}").version
    if not isinstance(number, int):
        message = f"Name the version to delete by its number: /v1/models/{name}/versions/NUMBER."
        raise ServiceError(400, "invalid_request", message)
    current.get().registry.delete_version(name, number)
    return answer({"model": name, "version": number, "deleted": True})
