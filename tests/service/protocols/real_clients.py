"""Run by test_real_clients.py in the clients' own environment: prints what the named client was told."""

import asyncio
import json
import sys

import numpy as np
import pandas as pd

client_name, address, key, rows_text, frame_text = sys.argv[1:]
X, FRAME = np.array(json.loads(rows_text)), pd.DataFrame(json.loads(frame_text))
METHODS = ("predict", "predict_proba", "decision_function")


def headers():
    """New for each call, as the clients add to them."""
    return {"Authorization": f"Bearer {key}"}


def texts(array):
    return [each.decode() if isinstance(each, bytes) else each for each in array.tolist()]


def column_arrays():
    """Texts have no NaN, so a missing one is empty."""
    return {name: FRAME[name].fillna("" if name == "plan" else np.nan).to_numpy() for name in FRAME}


def triton():
    from tritonclient import http
    from tritonclient.utils import InferenceServerException, np_to_triton_dtype

    def tensor(name, array, binary):
        made = http.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        return made.set_data_from_numpy(array, binary_data=binary)

    client = http.InferenceServerClient(address)
    seen = {
        "healthy": [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready("matrix", headers=headers()),
        ],
        "unknown_is_ready": client.is_model_ready("unknown", headers=headers()),
        "server": client.get_server_metadata()["name"],
        "inputs": client.get_model_metadata("matrix", "production", headers())["inputs"],
        "config": client.get_model_config("matrix", headers=headers())["input"],
        "index": client.get_model_repository_index(headers()),
        "matrix": [],
        "table": [],
    }
    for binary, compression in ((True, None), (False, None), (True, "gzip"), (True, "deflate")):
        outputs = [http.InferRequestedOutput(name, binary_data=binary) for name in METHODS]
        options = {
            "request_compression_algorithm": compression,
            "response_compression_algorithm": compression,
        }
        result = client.infer(
            "matrix", [tensor("input-0", X, binary)], "1", outputs, headers=headers(), **options
        )
        seen["matrix"].append({name: result.as_numpy(name).tolist() for name in METHODS})
        inputs = [tensor(name, array, binary) for name, array in column_arrays().items()]
        seen["table"].append(texts(client.infer("table", inputs, headers=headers()).as_numpy("predict")))
    try:
        client.infer("matrix", [tensor("input-0", X[:, :3], True)], headers=headers())
    except InferenceServerException as error:
        seen["error"] = error.message()
    return seen


async def kserve():
    import httpx
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
    from kserve.protocol.infer_type import RequestedOutput
    from kserve.utils.numpy_codec import from_np_dtype

    def tensor(name, array, binary):
        made = InferInput(name, list(array.shape), from_np_dtype(array.dtype))
        made.set_data_from_numpy(array, binary_data=binary)
        return made

    url, v1, v2 = f"http://{address}", InferenceRESTClient(), InferenceRESTClient(RESTConfig(protocol="v2"))
    healthy = [await v2.is_server_ready(url)]
    for client in (v1, v2):
        healthy += [
            await client.is_server_live(url),
            await client.is_model_ready(url, "matrix", headers()),
        ]
    seen = {"healthy": healthy, "ids": [], "matrix": [], "table": []}
    seen["matrix"].append(
        {"predict": (await v1.infer(url, {"instances": X.tolist()}, "matrix", headers()))["predictions"]}
    )
    seen["table"].append(
        (await v1.infer(url, {"instances": FRAME.to_dict("records")}, "table", headers()))["predictions"]
    )
    for binary in (True, False):
        outputs = [RequestedOutput(name, {"binary_data": binary}) for name in METHODS]
        request = InferRequest("matrix", [tensor("input-0", X, binary)], "mine", request_outputs=outputs)
        response = await v2.infer(url, request, "matrix", headers())
        seen["ids"].append(response.id)
        seen["matrix"].append({output.name: output.as_numpy().tolist() for output in response.outputs})
        inputs = [tensor(name, array, binary) for name, array in column_arrays().items()]
        request = InferRequest("table", inputs, parameters={"content_type": "pd"})
        seen["table"].append(texts((await v2.infer(url, request, "table", headers())).outputs[0].as_numpy()))
    try:
        await v2.infer(url, InferRequest("matrix", [tensor("input-0", X[:, :3], False)]), "matrix", headers())
    except httpx.HTTPStatusError as error:
        seen["error"] = str(error)
    return seen


def mlflow():
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    client = ScoringServerClient(*address.split(":"))
    client.ping()
    seen = {"matrix": [], "table": []}
    for rows in (X, X.tolist(), pd.DataFrame(X), {"any": X}):
        seen["matrix"].append({"predict": client.invoke(rows)["predictions"]})
    seen["matrix"].append({name: client.invoke(X, {"method": name})["predictions"] for name in METHODS})
    try:
        client.invoke(X[:, :3])
    except Exception as error:
        seen["error"] = str(error)
    client.url_prefix += "/v1/models/table"
    for rows in (FRAME, FRAME.to_dict("records"), {name: FRAME[name].to_numpy() for name in FRAME}):
        seen["table"].append(client.invoke(rows)["predictions"])
    return seen


print(
    json.dumps({"triton": triton, "kserve": lambda: asyncio.run(kserve()), "mlflow": mlflow}[client_name]())
)
