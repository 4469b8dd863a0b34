"""/v1/datasets"""

from flask import Blueprint, Response, url_for

from service.api.context import answer, current
from service.datasets import Datasets

blueprint = Blueprint("datasets", __name__, url_prefix="/v1/datasets")


@blueprint.post("")
def upload() -> Response:
    call = current.get()
    info = Datasets(call.settings).add(call.save_upload).info
    return answer(info.model_dump(), 201, {"Location": url_for(".show", id=info.id)})


@blueprint.get("")
def index() -> Response:
    found = Datasets(current.get().settings).all()
    return answer({"datasets": [info.model_dump(exclude={"columns"}) for info in found]})


@blueprint.get("/<id>")
def show(id: str) -> Response:
    return answer(Datasets(current.get().settings).get(id).info.model_dump())


@blueprint.delete("/<id>")
def delete(id: str) -> Response:
    Datasets(current.get().settings).delete(id)
    return Response(status=204)
