import re

import pytest

from service.errors import ServiceError
from tests.harness import small_model

ROWS = {"instances": [[0, 0]]}


@pytest.fixture(autouse=True)
def _model(registry):
    registry.publish("m", small_model())


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def reachable(client, headers=None):
    """The paths that do not refuse this caller, of all that the application has."""
    paths = set()
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            path = re.sub(r"<.*?>", "m", rule.rule)
            with client.open(path, method=method, headers=headers) as response:
                if response.status_code not in (401, 403):
                    paths.add(path)
    return paths


OPEN = {"/", "/healthz", "/readyz", "/ping", "/health", "/v2/", "/v2/health/live", "/v2/health/ready"}
OPEN |= {"/openapi.json", "/docs", "/docs/m", "/ui", "/ui/", "/ui/m"}
PREDICTING = OPEN | {
    f"/v1/models/m{end}" for end in (":predict", ":decision_function", ":predict_proba", "/schema")
}
PREDICTING |= {"/invocations", "/v1/models/m/invocations"}
PREDICTING |= {f"/v2/models/m{end}" for end in ("", "/config", "/ready", "/infer")}


def test_each_key_reaches_its_routes_and_no_others(open_client, tmp_path):
    (tmp_path / "keys").write_text("p3\r\np4\n")
    client = open_client(admin_keys="a1, a2", predict_keys="p1,p2", predict_keys_file=tmp_path / "keys")
    for headers in (None, bearer("a"), bearer("a1x"), bearer(""), bearer("é"), {"Authorization": "Basic a1"}):
        assert reachable(client, headers) == OPEN
    for key in ("p1", "p2", "p3", "p4"):
        assert reachable(client, bearer(key)) == PREDICTING
    assert reachable(client, bearer("a2")) > PREDICTING | {"/v1/models/m/artifact", "/v1/jobs", "/metrics"}
    assert client.get("/v1/models").headers["WWW-Authenticate"] == "Bearer"


def test_public_predict_opens_prediction_alone(open_client):
    assert reachable(open_client(admin_keys="a", public_predict=True)) == PREDICTING
    exposed = open_client(host="0.0.0.0", read_only=True, public_predict=True)
    assert reachable(exposed) == PREDICTING


def test_a_read_only_service_has_no_admin_route_and_writes_nothing(open_client, home):
    before = sorted(home.rglob("*"))
    watching = {"/metrics", "/v1/models", "/v1/models/m", "/v1/models/m/drift", "/v2/repository/index"}
    assert reachable(open_client(read_only=True, admin_keys="a"), bearer("a")) == PREDICTING | watching
    assert sorted(home.rglob("*")) == before


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "::", "admin_keys": " , "},
        {"host": "svm.example", "predict_keys": "p"},
        {"host": "0.0.0.0", "public_predict": True},
        {"admin_keys": "same", "predict_keys": "same"},
        {"admin_keys_file": "/dev/null"},
        {"admin_keys_file": "missing"},
    ],
)
def test_unsafe_settings_do_not_start(open_client, settings):
    with pytest.raises(ServiceError, match="key"):
        open_client(**settings)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example:8000"},
        {"Host": "localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"X-Forwarded-For": "203.0.113.7"},
        {"Forwarded": "for=203.0.113.7"},
        {"X-Real-IP": "203.0.113.7"},
    ],
)
def test_a_keyless_service_refuses_other_sites_and_proxies(open_client, headers):
    assert reachable(open_client(), headers) == OPEN
    keyed = open_client(admin_keys="a").post("/v1/models/m:predict", json=ROWS, headers=headers | bearer("a"))
    assert keyed.status_code == 200
    assert "Access-Control-Allow-Origin" not in keyed.headers


@pytest.mark.parametrize("host", ["localhost", "localhost:8000", "127.0.0.1:8000", "[::1]:8000", "[::1]"])
def test_a_keyless_service_answers_its_own_pages(client, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert client.post("/v1/models/m:predict", json=ROWS, headers=headers).status_code == 200


@pytest.mark.parametrize("prefix", ["/svm", ""])
def test_a_root_path_works_whether_or_not_the_proxy_strips_it(open_client, registry, prefix):
    body = registry.artifact_path("m", 1).read_bytes()
    response = open_client(root_path="svm/").post(f"{prefix}/v1/models/m/versions", data=body)
    assert response.headers["Location"] == "/svm/v1/models/m/versions/2"
