"""The Open Inference Protocol, as Triton's, KServe's and MLServer's clients speak it."""

from importlib.metadata import version
from typing import Any

from flask import Blueprint, Response

from service import answers
from service.access import Role
from service.api.context import Reply, allow, answer, current, direct
from service.api.operations import BINARY, documented
from service.protocols import inference
from service.protocols.inference import InferenceRequest
from service.protocols.tensors import HEAD_LENGTH
from service.schemas import Schema, parse
from service.scoring import score

blueprint = Blueprint("v2", __name__, url_prefix="/v2")

_SERVER = {"name": "svmserve", "version": version("svmserve"), "extensions": ["binary_tensor_data"]}


class IndexRequest(Schema):
    ready: bool = False
    """Leave out the models that are damaged."""


@blueprint.get("/", strict_slashes=False)
@allow(Role.ANYONE)
@documented("Describe the server", answers.ServerMetadata)
def server() -> Response:
    return answer(_SERVER)


@blueprint.get("/health/live")
@allow(Role.ANYONE)
@documented("Whether the server is alive", answers.Live)
def live() -> Response:
    return answer({"live": True})


@blueprint.get("/health/ready")
@allow(Role.ANYONE)
@documented("Whether the server is ready", answers.Ready)
def ready() -> Response:
    return answer({"ready": True})


@blueprint.post("/repository/index")
@allow(Role.ADMIN, when_read_only=True)
@documented(
    "List every version of every model", list[answers.IndexEntry], body=IndexRequest, body_is_optional=True
)
def index() -> Response:
    call = current.get()
    asked = parse(IndexRequest, call.body("max_command_mb") or b"{}")
    entries = []
    for model in call.registry.overview():
        entries += [
            {"name": model["name"], "version": str(n), "state": "READY"} for n in model.get("versions", ())
        ]
        if "versions" not in model and not asked.ready:
            entries.append({"name": model["name"], "state": "UNAVAILABLE", "reason": model["reason"]})
    return answer(entries)


@blueprint.get("/models/<ref:ref>")
@allow(Role.PREDICT)
@documented("Describe a model's tensors", answers.ModelMetadata)
def metadata(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer(
        {
            "name": served.name,
            "versions": [str(served.version)],
            "platform": "svmserve",
            "inputs": inference.input_tensors(served.model),
            "outputs": list(inference.output_tensors(served.model)),
        }
    )


@blueprint.get("/models/<ref:ref>/config")
@allow(Role.PREDICT)
@documented("Describe a model's tensors in Triton's terms", answers.ModelConfig)
def config(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer(
        {
            "name": served.name,
            "platform": "svmserve",
            "max_batch_size": 0,  # Triton's way to say that `dims` includes the rows
            "input": list(map(_as_config, inference.input_tensors(served.model))),
            "output": list(map(_as_config, inference.output_tensors(served.model))),
        }
    )


@blueprint.get("/models/<ref:ref>/ready")
@allow(Role.PREDICT)
@documented("Load a model, and say whether it is ready", answers.ModelReady)
def model_ready(ref: str) -> Response:
    return answer({"name": current.get().registry.load(ref).name, "ready": True})


@blueprint.post("/models/<ref:ref>/infer")
@allow(Role.PREDICT)
@direct
@documented(
    "Score tensors",
    answers.Inference,
    body=InferenceRequest,
    headers=[HEAD_LENGTH],
    takes=[BINARY],
    gives=[BINARY],
)
def infer(ref: str) -> Reply:
    call = current.get()
    body = call.body()
    if (encoding := call.environ.get("HTTP_CONTENT_ENCODING", "identity").lower()) != "identity":
        body = inference.decompressed(body, encoding, call.settings)
    served = call.load(ref)
    head_length = call.environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH")
    request, rows = inference.read_request(body, head_length, served.model, call.settings)
    shape = request.parameters.decision_function_shape if request.parameters else None
    results, labels = [], None
    for method, binary in request.wanted().items():
        scored = score(served.model, method, rows, call.settings, shape, call.threads)
        results.append((method, binary, scored))
        rows, labels = scored.rows, scored.output if method == "predict" else labels
    call.observe(rows, labels)
    return inference.write_answer(request, served, results)


def _as_config(tensor: dict[str, Any]) -> dict[str, Any]:
    datatype = tensor["datatype"].replace("BYTES", "STRING")
    return {"name": tensor["name"], "data_type": f"TYPE_{datatype}", "dims": tensor["shape"]}
