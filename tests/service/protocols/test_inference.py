"""The Open Inference Protocol, with bodies made by hand. Its real clients have their own tests."""

import gzip
import json
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from svmcore.features.target import Target
from tests.harness import small_model
from tests.service.protocols.models import FRAME, X, publish, sources

HEAD = "Inference-Header-Content-Length"


@pytest.fixture(autouse=True)
def _models(registry):
    publish(registry)


def tensor(data=None, shape=X.shape, datatype="FP64", name="x", **parameters):
    given = {} if data is None else {"data": data}
    return {"name": name, "shape": list(shape), "datatype": datatype, "parameters": parameters} | given


def infer(client, inputs, raw=None, model="matrix", **fields):
    head = json.dumps({"inputs": inputs} | fields).encode()
    headers = {} if raw is None else {HEAD: str(len(head))}
    return client.post(f"/v2/models/{model}/infer", data=head + (raw or b""), headers=headers)


def test_flat_nested_and_single_rows_give_every_output(client):
    methods = ["decision_function", "predict", "predict_proba"]
    for data, shape, rows in ((X.ravel(), X.shape, X), (X, X.shape, X), (X[0], [4], X[:1])):
        found = infer(
            client, [tensor(data.tolist(), shape)], id="é", outputs=[{"name": m} for m in methods]
        ).json
        assert (found["id"], found["model_name"], found["model_version"]) == ("é", "matrix", "1")
        for method, output in zip(methods, found["outputs"], strict=True):
            expected = getattr(sources()["matrix"], method)(rows)
            assert (output["name"], output["shape"]) == (method, list(expected.shape))
            assert output["data"] == pytest.approx(expected.ravel())
    assert json.loads(output["parameters"]["classes"]) == [-7, 3, 13]


@pytest.mark.parametrize(
    ("datatype", "dtype"), [("FP16", "<f2"), ("FP32", "<f4"), ("INT8", "i1"), ("BOOL", "?")]
)
def test_binary_tensors_are_read_at_any_alignment(client, datatype, dtype):
    rows = X.astype(dtype)
    for padding in range(4):
        inputs = [tensor(datatype=datatype, name="x" * padding, binary_data_size=rows.nbytes)]
        response = infer(client, inputs, rows.tobytes(), parameters={"binary_data_output": True})
        labels = np.frombuffer(response.data[int(response.headers[HEAD]) :], "<i8")
        assert labels.tolist() == sources()["matrix"].predict(rows.astype(float)).tolist()


def test_columns_are_taken_by_name_with_nan_as_missing(client):
    frame = FRAME.assign(id="any", plan=["new", *FRAME.plan[1:]])
    types = {"plan": "BYTES", "id": "BYTES", "zone": "INT64", "member": "BOOL"}
    inputs = [tensor(frame[n].tolist(), [10, 1], types.get(n, "FP64"), n) for n in reversed(frame.columns)]
    found = infer(client, inputs, model="table").json
    assert found["outputs"][0]["data"] == sources()["table"].predict(frame).tolist()
    assert json.loads(found["parameters"]["warnings"])[0]["values"] == ["new"]
    assert "lacks the column 'member'" in infer(client, inputs[2:], model="table").json["error"]
    assert "'member' is sent twice" in infer(client, inputs + inputs[1:2], model="table").json["error"]


@pytest.mark.parametrize(
    ("labels", "datatype", "data"),
    [
        (("é", "01"), "BYTES", ["é", "01"]),
        ((False, True), "BOOL", [False, True]),
        ((1.0, -1.0), "FP64", [1.0, -1.0]),
        (("1", 1), "BYTES", ['"1"', "1"]),
    ],
)
def test_labels_keep_their_type_as_the_metadata_says(client, registry, labels, datatype, data):
    registry.publish("m", replace(small_model(labels=(0, 1)), target=Target(labels=labels)))
    (output,) = infer(client, [tensor([0, 0, 4, 4], [2, 2])], model="m").json["outputs"]
    assert (output["datatype"], repr(output["data"])) == (datatype, repr(data))
    assert client.get("/v2/models/m").json["outputs"][0]["datatype"] == datatype


@pytest.mark.parametrize(
    ("inputs", "raw", "message"),
    [
        ([tensor([1] * 23)], None, "23 values"),
        ([tensor([[1] * 5, [1] * 3], [2, 4])], None, "not nested as its shape"),
        ([tensor([1, 2, 3, [4, 5]], [1, 4])], None, "row 0, column 3"),
        ([tensor([1, 2, 3, "4"], [1, 4])], None, "row 0, column 3"),
        ([tensor([1, 2, 3], [1, 3])], None, "the model takes [rows, 4]"),
        ([tensor([], [0, 4])], None, "no rows"),
        ([tensor([1] * 4, [-1, 4])], None, "inputs.0.shape.0"),
        ([tensor([1] * 4, [1, 4], "FP8")], None, "inputs.0.datatype"),
        ([tensor()], None, "either data or"),
        ([tensor([1], [1]), tensor([1, 2], [2])], None, "that of a column is [1]"),
        ([tensor(shape=[1, 4], binary_data_size=32)], bytes(31), "31 bytes"),
        ([tensor(shape=[1, 4], binary_data_size=32)], bytes(33), "1 bytes follow"),
        ([tensor(shape=[1, 4], binary_data_size=32)], np.full(4, np.nan).tobytes(), "Row 0, column 0 is NaN"),
        ([tensor(None, [1, 4], "BYTES", binary_data_size=8)], struct.pack("<2I", 2**31, 0), "fewer than 4"),
        ([tensor(None, [1, 4], "BYTES", binary_data_size=5)], b"\1\0\0\0\xff", "not UTF-8"),
        ([7], None, "inputs.0"),
    ],
)
def test_a_wrong_tensor_is_refused_with_its_fault(client, inputs, raw, message):
    response = infer(client, inputs, raw)
    assert (response.status_code, response.content_type) == (400, "application/json")
    assert message in response.json["error"]


@pytest.mark.parametrize("length", ["-1", "3", "999", "x", "²", "9" * 5000])
def test_a_wrong_head_length_is_refused(client, length):
    assert (
        client.post("/v2/models/matrix/infer", data=b'{"inputs":[]}', headers={HEAD: length}).status_code
        == 400
    )


def test_compressed_bodies_and_shapes_are_held_to_the_limits(open_client):
    client = open_client(max_body_mb=1, max_request_rows=6)

    def post(body, encoding):
        return client.post(
            "/v2/models/matrix/infer", data=body, headers={"Content-Encoding": encoding}
        ).status_code

    body = json.dumps({"inputs": [tensor(X.tolist())]}).encode()
    assert post(gzip.compress(body), "gzip") == post(zlib.compress(body), "deflate") == 200
    assert post(gzip.compress(body + b" " * 2**20), "gzip") == 413
    assert post(gzip.compress(body)[:-9], "gzip") == post(body, "gzip") == 400
    assert post(body, "br") == 415
    assert infer(client, [tensor(shape=[2**30, 4], binary_data_size=1)], b"x").status_code == 413


def test_rows_are_counted_once_under_the_model_s_name(client):
    infer(client, [tensor(X.tolist())], outputs=[{"name": "predict"}, {"name": "predict_proba"}])
    assert (
        'svmserve_rows_total{model="matrix",route="v2.infer",version="1"} 6.0' in client.get("/metrics").text
    )


def test_metadata_names_the_tensors(client):
    assert client.get("/v2").json == client.get("/v2/").json
    about = client.get("/v2/models/table/versions/1").json
    assert about["inputs"][:2] == [
        {"name": "plan", "datatype": "BYTES", "shape": [-1]},
        {"name": "age", "datatype": "FP64", "shape": [-1]},
    ]
    assert [(each["name"], each["shape"]) for each in about["outputs"]] == [
        ("predict", [-1]),
        ("decision_function", [-1, 3]),
    ]
    assert client.get("/v2/models/other/ready").status_code == 404
