"""The Open Inference Protocol, as Triton's, KServe's and MLServer's clients speak it."""

from importlib.metadata import version

from flask import Blueprint, Response

from service.api.access import Role
from service.api.context import current
from service.api.marks import BINARY, allow, direct, documented
from service.api.replies import Reply, answer
from service.protocols.inference import messages, reading, writing
from service.protocols.tensors import HEAD_LENGTH
from service.scoring import score
from service.validation import parse

blueprint = Blueprint("v2", __name__, url_prefix="/v2")

_SERVER = {"name": "svmserve", "version": version("svmserve"), "extensions": ["binary_tensor_data"]}


@blueprint.get("/", strict_slashes=False)
@allow(Role.ANYONE)
@documented("Describe the server", messages.ServerMetadata)
def server() -> Response:
    return answer(_SERVER)


@blueprint.get("/health/live")
@allow(Role.ANYONE)
@documented("Whether the server is alive", messages.Live)
def live() -> Response:
    return answer({"live": True})


@blueprint.get("/health/ready")
@allow(Role.ANYONE)
@documented("Whether the server is ready", messages.Ready)
def ready() -> Response:
    return answer({"ready": True})


@blueprint.post("/repository/index")
@allow(Role.ADMIN, when_read_only=True)
@documented(
    "List every version of every model",
    list[messages.IndexEntry],
    body=messages.IndexRequest,
    body_is_optional=True,
)
def index() -> Response:
    call = current.get()
    asked = parse(messages.IndexRequest, call.body("max_command_mb") or b"{}")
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
@documented("Describe a model's tensors", messages.ModelMetadata)
def metadata(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer(
        {
            "name": served.name,
            "versions": [str(served.version)],
            "platform": "svmserve",
            "inputs": writing.input_tensors(served.model),
            "outputs": list(writing.output_tensors(served.model)),
        }
    )


@blueprint.get("/models/<ref:ref>/config")
@allow(Role.PREDICT)
@documented("Describe a model's tensors in Triton's terms", messages.ModelConfig)
def config(ref: str) -> Response:
    served = current.get().registry.load(ref)
    return answer(
        {
            "name": served.name,
            "platform": "svmserve",
            "max_batch_size": 0,  # Triton's way to say that `dims` includes the rows
            "input": list(map(writing.as_config, writing.input_tensors(served.model))),
            "output": list(map(writing.as_config, writing.output_tensors(served.model))),
        }
    )


@blueprint.get("/models/<ref:ref>/ready")
@allow(Role.PREDICT)
@documented("Load a model, and say whether it is ready", messages.ModelReady)
def model_ready(ref: str) -> Response:
    return answer({"name": current.get().registry.load(ref).name, "ready": True})


@blueprint.post("/models/<ref:ref>/infer")
@allow(Role.PREDICT)
@direct
@documented(
    "Score tensors",
    messages.Inference,
    body=messages.InferenceRequest,
    headers=[HEAD_LENGTH],
    takes=[BINARY],
    gives=[BINARY],
)
def infer(ref: str) -> Reply:
    call = current.get()
    body = call.body()
    if (encoding := call.environ.get("HTTP_CONTENT_ENCODING", "identity").lower()) != "identity":
        body = reading.decompressed(body, encoding, call.settings)
    served = call.load(ref)
    head_length = call.environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH")
    request, rows = reading.read_request(body, head_length, served.model, call.settings)
    shape = request.parameters.decision_function_shape if request.parameters else None
    results, labels = [], None
    for method, binary in request.wanted().items():
        scored = score(served.model, method, rows, call.settings, shape, call.threads)
        results.append((method, binary, scored))
        rows = scored.rows  # read once for all outputs
        if method == "predict":
            labels = scored.output
    call.observe(rows, labels)
    return writing.write_answer(request, served, results)
