"""/v1/datasets"""

from flask import Blueprint, Response, url_for

from service import answers
from service.api.context import current
from service.api.marks import BINARY, CSV, FORM, documented
from service.api.replies import answer
from service.datasets import DatasetInfo, Datasets

blueprint = Blueprint("datasets", __name__, url_prefix="/v1/datasets")


@blueprint.post("")
@documented("Upload a CSV, Parquet, svmlight or .npz file", DatasetInfo, 201, takes=[CSV, BINARY, FORM])
def upload() -> Response:
    call = current.get()
    info = Datasets(call.settings).add(call.save_upload).info
    return answer(info.model_dump(), 201, {"Location": url_for(".show", id=info.id)})


@blueprint.get("")
@documented("List the data sets", answers.Datasets)
def index() -> Response:
    found = Datasets(current.get().settings).all()
    return answer({"datasets": [info.model_dump(exclude={"columns"}) for info in found]})


@blueprint.get("/<id>")
@documented("Describe a data set", DatasetInfo)
def show(id: str) -> Response:
    return answer(Datasets(current.get().settings).get(id).info.model_dump())


@blueprint.delete("/<id>")
@documented("Delete a data set", status=204)
def delete(id: str) -> Response:
    Datasets(current.get().settings).delete(id)
    return Response(status=204)
