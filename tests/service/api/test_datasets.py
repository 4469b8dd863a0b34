import gzip
import hashlib
import io

from tests.samples import as_csv, customers

TABLE = as_csv(customers())


def test_a_data_set_is_uploaded_raw_or_in_a_form_listed_and_deleted(client):
    raw = client.post("/v1/datasets", data=TABLE, content_type="application/x-www-form-urlencoded")
    assert raw.status_code == 201
    assert raw.json.items() >= {"rows": 120, "sha256": hashlib.sha256(TABLE).hexdigest()}.items()
    assert client.get(raw.headers["Location"]).json == raw.json
    assert client.post("/v1/datasets", data=TABLE).json == raw.json
    form = client.post(
        "/v1/datasets", data={"file": (io.BytesIO(gzip.compress(TABLE)), "../may.csv.gz")}
    ).json
    assert (form["columns"], form["name"]) == (raw.json["columns"], "../may.csv.gz")
    assert [found["id"] for found in client.get("/v1/datasets").json["datasets"]] == [
        form["id"],
        raw.json["id"],
    ]
    assert client.delete(raw.headers["Location"]).status_code == 204
    for call in (client.get, client.delete):
        assert call(raw.headers["Location"]).json["code"] == "dataset_not_found"


def test_one_upload_and_one_job_give_a_served_model_even_if_the_file_is_deleted_meanwhile(server):
    train, test = (
        server.http.post("/v1/datasets", content=as_csv(customers(300, seed))).json()["id"] for seed in (2, 3)
    )
    job = server.submit(
        {"model": "churn", "dataset": train, "test_dataset": test, "target": "churn", "tune": True}
    )
    for dataset in (train, test):
        server.http.delete(f"/v1/datasets/{dataset}")
    report = server.finish(job)["report"]
    records = customers(300, 3)
    predictions = server.predict("churn", records)["predictions"]
    right = sum(record["churn"] == label for record, label in zip(records, predictions, strict=True))
    assert report["accuracy"] == right / 300 > 0.85
