"""Scores -> the answer to an inference request; a model -> the description of its tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from service.protocols import tensors
from service.protocols.inference.messages import InferenceRequest
from service.registry import Served
from service.scoring import Method, Scored, outputs_per_row
from svmcore.model import Model


def write_answer(
    request: InferenceRequest, served: Served, results: list[tuple[Method, bool, Scored]]
) -> tuple[bytes, dict[str, str]]:
    outputs, parts = [], []
    for method, binary, scored in results:
        output, parameters = scored.output, None
        if method != "predict" and served.model.classes:
            parameters = {"classes": _as_text(served.model.classes)}  # a parameter cannot be a list
        elif output.dtype.kind == "U":
            parameters = {"content_type": "str"}
        elif output.dtype == object:  # labels of several types, which no one datatype holds
            output = np.array(list(map(_as_text, output)))
            parameters = {"content_type": "json"}
        tensor, data = tensors.pack(method, output, binary, parameters)
        outputs.append(tensor)
        parts.append(data)
    head: dict[str, Any] = {
        "model_name": served.name,
        "model_version": str(served.version),
        "outputs": outputs,
    }
    if request.id is not None:
        head["id"] = request.id
    if scored.rows.unseen:
        head["parameters"] = {"warnings": _as_text(scored.warnings())}
    return tensors.message(head, parts)


def input_tensors(model: Model) -> list[dict[str, Any]]:
    if model.schema is None:
        return [{"name": "input-0", "datatype": "FP64", "shape": [-1, model.n_inputs]}]
    return [
        {"name": column.name, "datatype": "FP64" if column.type == "number" else "BYTES", "shape": [-1]}
        for column in model.schema.columns
    ]


def output_tensors(model: Model) -> Iterator[dict[str, Any]]:
    labels = model.machine.classes
    if labels is None:
        datatype = "FP64" if model.machine.task == "regression" else "INT64"
    else:
        datatype = tensors.datatype_of(model.target.decode(labels) if model.target else labels)
    yield {"name": "predict", "datatype": datatype, "shape": [-1]}
    if model.machine.has_probabilities:
        yield {"name": "predict_proba", "datatype": "FP64", "shape": [-1, len(model.classes or ())]}
    width = outputs_per_row(model, "decision_function")
    yield {"name": "decision_function", "datatype": "FP64", "shape": [-1, width] if width > 1 else [-1]}


def _as_text(value: Any) -> str:
    return orjson.dumps(value).decode()


def as_config(tensor: dict[str, Any]) -> dict[str, Any]:
    """A tensor's description in Triton's terms."""
    datatype = tensor["datatype"].replace("BYTES", "STRING")
    return {"name": tensor["name"], "data_type": f"TYPE_{datatype}", "dims": tensor["shape"]}
