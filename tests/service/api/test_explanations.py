from datetime import date, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from service.cli import main
from tests.harness import small_model


def records():
    random = np.random.default_rng(0)
    for i in range(120):
        age = round(random.uniform(18, 80), 2)
        town = ["Köln", "Oslo", "Rome"][i % 3]
        day = random.integers(900)
        spend = round(1000 + 9 * age + 80 * (town == "Oslo") + 50 * np.sin(day) + random.normal(0, 20), 2)
        day = str(date(2021, 1, 1) + timedelta(int(day)))
        yield {"age": None if i % 9 == 4 else age, "town": None if i % 11 == 5 else town, "day": day}, spend


RECORDS, SPENDS = map(list, zip(*records(), strict=True))
SPENDS[2] = None
ROW = {"age": 41.5, "town": "Oslo", "day": "2022-03-04T06:00:00"}


@pytest.fixture
def post(home, tmp_path, client):
    lines = ([*record.values(), spend] for record, spend in zip(RECORDS, SPENDS, strict=True))
    text = "\n".join(",".join("" if cell is None else str(cell) for cell in line) for line in lines)
    (tmp_path / "shop.csv").write_text(f"age,town,day,spend\n{text}", "utf-8")
    arguments = ["train", str(tmp_path / "shop.csv"), "--model", "shop", "--target", "spend", "--no-evaluate"]
    assert CliRunner().invoke(main, [*arguments, "--home", str(home)]).exit_code == 0
    return lambda method, rows, **more: (
        client.post(f"/v1/models/shop:{method}", json={"instances": rows, **more}).json
    )


def test_support_vectors_are_the_rows_of_the_file(post):
    (found,) = post("explain", [ROW], top=100)["explanations"]
    terms = found["for"] + found["against"]
    assert len(terms) > 60
    assert [(term["values"], term["label"]) for term in terms] == [
        (RECORDS[t["row"]], SPENDS[t["row"]]) for t in terms
    ]
    total = sum(term["contribution"] for term in terms) + found["rest"] + found["bias"]
    assert [total, found["decision_value"], found["prediction"]] == pytest.approx(
        post("predict", [ROW])["predictions"] * 3
    )


def test_effects_are_slopes_in_each_column_s_own_unit(post):
    age, town, day = post("explain", [ROW])["explanations"][0]["effects"]
    moves = [{"age": 41.51}, {"age": 41.49}, {"day": "2022-03-04T06:01:00"}, {"day": "2022-03-04T05:59:00"}]
    older, younger, later, earlier = post("predict", [ROW | move for move in moves])["predictions"]
    assert (age["column"], age["gradient"]) == ("age", pytest.approx((older - younger) / 0.02, rel=1e-4))
    assert day["gradient"] == pytest.approx((later - earlier) * 720, rel=1e-4)
    assert age["effect"] / age["gradient"] == pytest.approx(17, abs=1.5)  # a standard deviation
    assert town["effect"] > 0


def test_a_category_s_effect_is_the_slope_from_the_others_to_it(post, registry):
    model = registry.load("shop").model
    (here,) = model.transform([ROW])
    others = model.transform([ROW | {"town": town} for town in ("Köln", "Rome", None)]).mean(axis=0)
    after, before = model.target.decode(
        model.machine.predict([here + s * (here - others) for s in (1e-4, -1e-4)])
    )
    assert post("explain", [ROW])["explanations"][0]["effects"][1]["effect"] == pytest.approx(
        (after - before) / 2e-4
    )


def test_csv_and_an_unseen_category(post, client):
    text = "day,age,town\n2022-03-04,,Lima\n"
    answer = client.post("/v1/models/shop:explain?top=2", data=text, content_type="text/csv").json
    assert answer == post("explain", [{"age": None, "town": "Lima", "day": "2022-03-04"}], top=2)
    assert (len(answer["explanations"][0]["for"]), answer["warnings"][0]["values"]) == (2, ["Lima"])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"instances": []}, 400, "no rows"),
        ({"instances": [[1]]}, 400, "row 0"),
        ({"instances": [[1, 2]], "top": 101}, 400, "top"),
        ({"instances": [[1, 2]], "tops": 1}, 400, "did you mean 'top'"),
        ({"instances": [[1, 2]] * 20}, 413, "SVMSERVE_MAX_ANSWER_VALUES"),
    ],
)
def test_refusals(registry, open_client, body, status, cause):
    registry.publish("m", small_model())
    response = open_client(max_answer_values=1000).post("/v1/models/m:explain", json=body)
    assert response.status_code == status
    assert cause in response.json["error"]


def test_a_predict_key_may_not_see_training_rows(registry, open_client):
    registry.publish("m", small_model())
    client = open_client(admin_keys="a", predict_keys="p", public_predict=True)
    statuses = [
        client.post(
            "/v1/models/m:explain", json={"instances": [[0, 0]]}, headers={"Authorization": f"Bearer {key}"}
        ).status_code
        for key in ("", "p", "a")
    ]
    assert statuses == [401, 403, 200]
