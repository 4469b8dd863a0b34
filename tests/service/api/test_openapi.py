"""The OpenAPI document, held against the service by Schemathesis and by real answers."""

import re
import subprocess
import sys

import jsonschema

from service.api.marks import documented
from tests.browser import chromium
from tests.service.protocols.models import FRAME, models

PAGES = {"openapi.page", "openapi.asset", "ui.page", "ui.to_pages"}


def test_every_route_but_the_pages_is_in_the_document(client):
    views = client.application.view_functions
    assert {name for name, view in views.items() if not documented.of(view)} == PAGES
    paths = client.get("/openapi.json").json["paths"]
    assert {"/v1/models/{name}:predict", "/v2/models/{name}/versions/{version}/infer"} < paths.keys()


def test_the_document_follows_the_root_path(open_client):
    client = open_client(root_path="/svm")
    assert client.get("/svm/openapi.json").json["servers"] == [{"url": "/svm"}]


def test_schemathesis_finds_no_failure_and_no_mismatch(start, registry, tmp_path, request):
    """Whether a row fits depends on the model, which no schema can say, so valid JSON may get a 400."""
    registry.publish("demo", models()["matrix"])
    registry.publish("demo", models()["matrix"])
    server = start(workers=1, no_trainer=True, admin_keys="k", access_log=False)
    size = (
        ["--max-examples=30"]
        if request.config.getoption("--full")
        else ["--max-examples=5", "--phases=fuzzing"]
    )
    options = [
        "--header=Authorization: Bearer k",
        "--exclude-checks=positive_data_acceptance",
        "--seed=0",
        *size,
    ]
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "demo"\n')
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-20_000:]
    assert re.search(r"Tested: [5-9]\d", done.stdout)


def test_answers_that_fuzzing_seldom_reaches_fit_the_document(server):
    document = server.http.get("/openapi.json").json()

    def check(method, template, status=200, values=None, **options):
        response = server.http.request(
            method, template.format(**{"name": "documented"} | (values or {})), **options
        )
        assert response.status_code == status, response.text
        described = document["paths"][template][method]["responses"][str(status)]["content"][
            "application/json"
        ]
        jsonschema.validate(response.json(), described["schema"] | {"components": document["components"]})
        return response.json()

    text = FRAME.assign(label=["a", "b"] * 5).loc[[*range(10)] * 3].to_csv(index=False)
    dataset = check("post", "/v1/datasets", 201, content=text)["id"]
    check("get", "/v1/datasets")
    job = {"model": "documented", "dataset": dataset, "target": "label", "params": {"probability": True}}
    job = check("post", "/v1/jobs", 202, json=job)["id"]
    assert server.finish(job)["state"] == "succeeded"
    check("get", "/v1/jobs/{job}", values={"job": job})
    artifact = server.http.get("/v1/models/documented/artifact").content
    check("post", "/v1/models/{name}/versions", 201, content=artifact)
    row = check("get", "/v1/models/{name}/schema")["example"]["instances"][0] | {"plan": "new"}
    for method in ("predict", "predict_proba", "decision_function", "explain"):
        assert check("post", f"/v1/models/{{name}}:{method}", json={"instances": [row]})["warnings"]
    check(
        "post", "/v1/models/{name}/invocations", json={"inputs": [row], "params": {"method": "predict_proba"}}
    )
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [value]} for name, value in row.items()
    ]
    check("post", "/v2/models/{name}/infer", json={"inputs": inputs, "outputs": [{"name": "predict_proba"}]})
    alias, live = "/v1/models/{name}/aliases/{alias}", {"alias": "live"}
    check("put", alias, values=live, json={"version": 1})
    check("put", alias, values=live, json={"version": 1, "canary": {"version": 2, "weight": 0.5}})
    for path in ("/v1/models", "/v1/models/{name}", "/v1/models/{name}/drift", "/v2/models/{name}/config"):
        check("get", path)
    check("post", f"{alias}:rollback", values=live)
    check("delete", alias, values=live)
    check("delete", "/v1/models/{name}/versions/{version}", values={"version": 2})


def test_the_docs_page_sends_a_request_and_fetches_nothing_from_elsewhere(server):
    fetched, faults = [], []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(f"{server.url}/docs#/health/getReadyz")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        assert '"ready"' in page.locator(".live-responses-table .highlight-code").first.inner_text()
    assert all(url.startswith(server.url) for url in fetched)
    assert faults == []
