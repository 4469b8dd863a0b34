import io
import pickle

import numpy as np
import pytest

from service.registry import Promotion
from svmcore import artifact, tensorfile
from tests.harness import small_model

ROWS = {"instances": [[0, 0], [4, 4]]}


@pytest.fixture
def file(tmp_path):
    artifact.save(small_model(), tmp_path / "model")
    return tmp_path / "model"


def test_an_uploaded_artifact_serves_and_downloads_unchanged(client, file):
    raw = client.post("/v1/models/m/versions", data=file.read_bytes())
    form = client.post(
        "/v1/models/m/versions?alias=live", data={"file": (io.BytesIO(file.read_bytes()), "f")}
    )
    assert (raw.status_code, raw.json["version"], form.json["version"]) == (201, 1, 2)
    assert raw.headers["Location"] == "/v1/models/m/versions/1"
    answer = client.post("/v1/models/m/versions/live:predict", json=ROWS).json
    assert answer == {"predictions": ["no", "yes"], "model": "m", "version": 2}
    with client.get("/v1/models/m/versions/1/artifact") as download:
        assert download.data == file.read_bytes()


def test_an_upload_is_checked_beyond_its_checksum(client, file, home):
    header, arrays = tensorfile.read(file)
    bodies = [b"", pickle.dumps(ROWS) * 9, file.read_bytes()[:-1]]
    for name, array in arrays.items():
        if array.size and array.dtype.kind == "f":
            tensorfile.write(file, header, arrays | {name: np.full_like(array, np.nan)})
            bodies.append(file.read_bytes())
    assert len(bodies) > 4
    for body in bodies:
        response = client.post("/v1/models/m/versions", data=body)
        assert (response.status_code, response.json["code"]) == (400, "invalid_artifact")
    assert client.get("/v1/models").json == {"models": []}
    assert not list(home.rglob("*.safetensors"))


def test_a_bare_name_is_production_or_else_the_newest_that_is_no_candidate(client, registry):
    for promotion in (None, None, Promotion(refusal="It failed its gate.")):
        registry.publish("m", small_model(), promotion)
    described = client.get("/v1/models/m").json
    assert (described["version"], described["versions"], described["ready"]) == (2, [1, 2, 3], True)
    assert described["candidates"] == {"3": "It failed its gate."}
    assert client.post("/v1/models/m/versions/3:predict", json=ROWS).json["version"] == 3
    client.put("/v1/models/m/aliases/production", json={"version": 1})
    assert client.post("/v1/models/m:predict", json=ROWS).json["version"] == 1
    assert client.get("/v1/models").json["models"][0]["aliases"] == {"production": 1}


def test_a_model_with_only_candidates_serves_nobody_unasked(client, registry):
    registry.publish("m", small_model(), Promotion(refusal="It failed its gate."))
    assert client.post("/v1/models/m:predict", json=ROWS).json["code"] == "no_served_version"
    assert client.get("/v1/models/m").json["ready"] is False


def test_a_deleted_version_stops_serving_and_its_number_is_not_reused(client, registry):
    for _ in range(2):
        registry.publish("m", small_model())
    assert client.post("/v1/models/m/versions/2:predict", json=ROWS).status_code == 200
    assert client.delete("/v1/models/m/versions/2").status_code == 200
    assert "was deleted" in client.post("/v1/models/m/versions/2:predict", json=ROWS).json["error"]
    assert client.post("/v1/models/m:predict", json=ROWS).json["version"] == 1
    assert client.delete("/v1/models/m").status_code == 405
    assert registry.publish("m", small_model()) == 3


@pytest.mark.parametrize(
    ("file", "named"), [("1/model.safetensors", "Version 1 of 'bad'"), ("index.json", "'bad'")]
)
def test_a_damaged_model_is_refused_by_name_and_the_others_serve(client, registry, home, file, named):
    for name in ("bad", "good"):
        registry.publish(name, small_model())
    path = home / "models/bad" / file
    path.write_bytes(path.read_bytes()[:-9])
    refused = client.post("/v1/models/bad:predict", json=ROWS)
    assert (refused.status_code, refused.json["code"]) == (409, "damaged_model")
    assert named in refused.json["error"]
    assert client.post("/v1/models/good:predict", json=ROWS).status_code == 200
    assert [model["name"] for model in client.get("/v1/models").json["models"]] == ["bad", "good"]


@pytest.mark.parametrize("name", ["..", ".staging", "a b", "README.md", "é", "a%00", "x" * 65, "a%0A", "%ff"])
def test_a_bad_name_is_refused_on_every_route_and_writes_nothing(client, file, home, name):
    for response in (
        client.get(f"/v1/models/{name}"),
        client.post(f"/v1/models/{name}:predict", json=ROWS),
        client.post(f"/v1/models/{name}/versions", data=file.read_bytes()),
        client.put(f"/v1/models/{name}/aliases/a", json={"version": 1}),
        client.delete(f"/v1/models/{name}/versions/1"),
    ):
        assert (response.status_code, response.json["code"]) == (400, "invalid_name")
    assert not home.exists()


def test_unknown_routes_and_methods_answer_in_json(client):
    assert client.get("/v1/nothing").json["code"] == "not_found"
    assert client.get("/v1/models/m").json["code"] == "model_not_found"
    wrong = client.put("/v1/jobs")
    assert (wrong.json["code"], wrong.headers["Allow"]) == ("method_not_allowed", "GET, HEAD, OPTIONS, POST")
