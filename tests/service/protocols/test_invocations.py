import io
import json
import shutil

import numpy as np
import pytest

import svmcore
from service.errors import ServiceError
from service.server.sagemaker import hosted
from service.settings import Settings
from tests.harness import free_port
from tests.service.protocols.models import FRAME, X, models, publish, sources

ROWS = X.tolist()


@pytest.fixture(autouse=True)
def _models(registry):
    publish(registry)


def invoke(client, model, body, **options):
    body = body if isinstance(body, str | bytes) else json.dumps(body)
    return client.post(f"/v1/models/{model}/invocations", data=body, **options)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ({"instances": ROWS}, None),
        ({"inputs": {"any": ROWS}}, None),
        ({"inputs": dict(zip("abcd", X.T.tolist(), strict=True))}, None),
        ({"dataframe_split": {"columns": list("[bcd"), "index": list(range(6)), "data": ROWS}}, None),
        ({"dataframe_split": {"data": ROWS}}, None),
        (ROWS, "application/json"),
        ("\n".join(",".join(map(str, row)) for row in ROWS), "text/csv"),
        (npy(np.asfortranarray(X)), "application/x-npy"),
    ],
)
def test_every_form_of_a_matrix_gives_the_same_labels(client, body, content_type):
    found = invoke(client, "matrix", body, content_type=content_type).json
    assert found["predictions"] == sources()["matrix"].predict(X).tolist()


def test_every_form_of_a_table_gives_the_same_labels(client):
    frame = FRAME.assign(id='a "NaN"').iloc[:, ::-1]
    text = frame.to_csv(index=False)
    for body in (
        {"dataframe_split": frame.to_dict("split")},
        {"dataframe_records": frame.to_dict("records")},
        {"inputs": frame.to_dict("list")},
        text,
    ):
        found = invoke(client, "table", body, content_type="text/csv" if body is text else None).json
        assert found["predictions"] == sources()["table"].predict(frame).tolist()
        assert "warnings" not in found


def test_the_answer_is_of_the_method_and_the_type_asked_for(client):
    body = {"inputs": ROWS, "params": {"method": "predict_proba"}}
    expected = sources()["matrix"].predict_proba(X)
    for accept, read in (
        ("text/html, */*;q=0.1", lambda data: json.loads(data)["predictions"]),
        ("text/csv", lambda data: np.loadtxt(io.BytesIO(data), delimiter=",")),
        ("application/x-npy", lambda data: np.load(io.BytesIO(data))),
    ):
        np.testing.assert_allclose(
            read(invoke(client, "matrix", body, headers={"Accept": accept}).data), expected
        )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "exactly one of"),
        ({"inputs": ROWS, "instances": ROWS}, "exactly one of"),
        ({"input": ROWS}, "did you mean 'inputs'"),
        ({"inputs": {}}, "has 0 columns"),
        ({"inputs": {"a": [1], "b": [1], "c": [1], "d": [1, 2]}}, "'d' has 2 values"),
        ({"dataframe_split": {"columns": ["a"], "data": ROWS}}, "has 1 columns"),
        ({"dataframe_split": {"data": [[1, 2, 3, [4]]]}}, "row 0, column 3"),
        ({"inputs": [[1, 2, 3, float("inf")]]}, "infinite"),
        (npy(X.astype(object)), "never unpickled"),
        (npy(X).replace(b"(6, 4)", b"(9, 4)"), "as long as its header says"),
        (npy(X)[:20], "not a usable .npy"),
    ],
)
def test_a_wrong_body_is_refused_with_its_fault(client, body, message):
    response = invoke(
        client, "matrix", body, content_type="application/x-npy" if isinstance(body, bytes) else None
    )
    assert response.status_code == 400
    assert message in response.json["error"]


def test_the_bare_route_takes_the_default_model_or_else_the_only_one(open_client, home):
    def post(**settings):
        return open_client(**settings).post("/invocations", json={"inputs": ROWS}).json

    assert post(default_model="matrix/versions/1")["model"] == "matrix"
    assert post()["code"] == "no_default_model"
    shutil.rmtree(home / "models" / "table")
    assert post()["model"] == "matrix"
    assert open_client(default_model="matrix").get("/ping").status_code == 200
    assert open_client(default_model="table").get("/ping").status_code == 503


def test_serve_hosts_the_folder_that_sagemaker_mounts(start, tmp_path, monkeypatch):
    (folder := tmp_path / "mounted").mkdir()
    svmcore.save(models()["matrix"], folder / "model.safetensors")
    monkeypatch.setenv("SAGEMAKER_BIND_TO_PORT", str(port := free_port()))
    server = start(sagemaker_dir=folder, port="", workers=1, admin_keys="secret")
    assert server.port == port
    assert server.http.get("/ping").status_code == 200
    found = server.http.post("/invocations", json=ROWS).json()
    assert found["predictions"] == sources()["matrix"].predict(X).tolist()
    assert (
        server.http.post("/v1/jobs", headers={"Authorization": "Bearer secret"}).json()["code"] == "read_only"
    )
    assert server.stop() == 0


def test_only_that_folder_opens_the_service(home, tmp_path):
    elsewhere = Settings(sagemaker_dir=tmp_path / "absent")
    assert hosted(elsewhere) is elsewhere
    settings = hosted(Settings(sagemaker_dir=home))
    assert (settings.home, settings.port, settings.read_only, settings.public_predict) == (
        home,
        8080,
        True,
        True,
    )
    assert not hosted(Settings(sagemaker_dir=home, predict_keys="p")).public_predict
    with pytest.raises(ServiceError, match="holds no model"):
        hosted(Settings(sagemaker_dir=tmp_path))
