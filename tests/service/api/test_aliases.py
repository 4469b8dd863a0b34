from collections import Counter

import pytest

from service.registry import Promotion
from tests.harness import small_model

ALIAS = "/v1/models/m/aliases/production"


@pytest.fixture(autouse=True)
def _four_versions(registry):
    for seed in range(4):
        registry.publish("m", small_model(seed=seed))


def move(client, *versions, **fields):
    return [client.put(ALIAS, json={"version": version, **fields}) for version in versions][-1]


def roll_back(client, **fields):
    return client.post(f"{ALIAS}:rollback", json=fields or None)


def serving(client):
    return client.post("/v1/models/m:predict", json={"instances": [[0, 0]]}).json["version"]


def test_a_repeated_rollback_goes_back_once(client):
    move(client, 1, 2, 3)
    assert [roll_back(client).json["version"] for _ in range(2)] == [2, 2]
    assert [roll_back(client, expected_version=2).json["version"] for _ in range(2)] == [1, 1]
    assert roll_back(client, expected_version=1).json["code"] == "no_earlier_version"
    assert roll_back(client, expected_version=4).json["code"] == "alias_moved"
    assert serving(client) == 1
    history = [(entry["action"], entry["version"]) for entry in client.get(ALIAS).json["history"]]
    assert history == [("set", 1), ("set", 2), ("set", 3), ("rollback", 2), ("rollback", 1)]


def test_a_move_can_expect_a_version_and_be_repeated(client):
    move(client, 1)
    assert move(client, 3, expected_version=2).status_code == 409
    assert move(client, 3, 3, expected_version=1).json["rollback_to"] == 1
    assert move(client, 9).json["code"] == "version_not_found"
    assert serving(client) == 3


def test_a_canary_gets_its_share_and_each_answer_is_its_versions(client):
    move(client, 1)
    move(client, 1, canary={"version": 2, "weight": 0.25})

    def ask(ref):
        answer = client.post(f"/v1/models/{ref}:decision_function", json={"instances": [[2, 2]]}).json
        return answer["version"], answer["decision_values"][0]

    answers = Counter(ask("m") for _ in range(1000))
    assert set(answers) == {ask("m/versions/1"), ask("m/versions/2")}
    assert 170 < answers[ask("m/versions/2")] < 330  # six standard deviations


@pytest.mark.parametrize("first", [[], [1]])
@pytest.mark.parametrize("finished", [False, True])
def test_a_rollback_leaves_a_canary_whatever_its_stage(client, first, finished):
    for version in first:
        move(client, version)
    for weight in (0.1, 0.5):
        move(client, 1, canary={"version": 2, "weight": weight})
    if finished:
        move(client, 2)
    back = roll_back(client).json
    assert (back["version"], back["canary"]) == (1, None)


@pytest.mark.parametrize(("problem", "part"), [({"width": 3}, "inputs"), ({"labels": (0, 1)}, "classes")])
def test_other_inputs_or_classes_need_force_but_a_rollback_does_not(client, registry, problem, part):
    move(client, 1)
    other = registry.publish("m", small_model(**problem), Promotion("production"))
    assert part in client.get(f"/v1/models/m/versions/{other}").json["reason"]
    for refused in (move(client, other), move(client, 1, canary={"version": other, "weight": 0.5})):
        assert (refused.status_code, refused.json["code"]) == (409, "incompatible_version")
    assert move(client, other, force=True).json["version"] == other
    assert client.get("/v1/models/m").json["candidates"] == {}
    assert roll_back(client).json["version"] == 1


def test_an_alias_does_not_move_to_a_version_that_does_not_load(client, home):
    move(client, 1)
    (home / "models/m/2/model.safetensors").write_bytes(b"\0" * 100)
    assert move(client, 2, force=True).json["code"] == "damaged_model"
    assert serving(client) == 1


def test_a_version_that_an_alias_needs_cannot_be_deleted(client):
    move(client, 1, 2, 3)
    statuses = [client.delete(f"/v1/models/m/versions/{number}").status_code for number in (3, 2, 1)]
    assert statuses == [409, 409, 200]
    assert roll_back(client).json["rollback_to"] is None
    assert client.delete(ALIAS).status_code == 200
    assert client.delete("/v1/models/m/versions/2").status_code == 200
    assert serving(client) == 4


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('{"version": "1"}', "version"),
        ('{"version": true}', "version"),
        ('{"verson": 1}', "did you mean 'version'"),
        ('{"version": 1, "canary": {"version": 2, "weight": 1.5}}', "canary.weight"),
        ('{"version": 1, "canary": {"version": 1, "weight": 0.5}}', "canary.version"),
        ('{"version": ', "JSON"),
        ("[" * 5000, "JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_move_names_its_field(client, body, named):
    response = client.put(ALIAS, data=body)
    assert response.status_code == 400
    assert named in response.json["error"]
    assert client.get(ALIAS).status_code == 404
