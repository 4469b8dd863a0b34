import json

import numpy as np
import pytest
from sklearn.svm import SVC

from service.api.app import App
from service.settings import Settings
from tests.harness import blobs
from tests.samples import INPUTS, Workshop, as_csv, customers, sparse_rows

RECORDS = customers()
ONE = {name: RECORDS[0][name] for name in INPUTS}
X, Y = blobs(rows=80, width=3, labels=list("abcd"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("home"))
    workshop.train(
        as_csv(RECORDS), model="table", target="churn", params={"probability": True}, evaluate=False
    )
    workshop.train(data={"X": X, "y": Y}, model="matrix", scale="none", params={"tol": 1e-7}, evaluate=False)
    return workshop.settings.home


@pytest.fixture(scope="module")
def client(home):
    return App(Settings(home=home, access_log=False)).test_client()


def post(client, route, rows, **fields):
    return client.post(f"/v1/models/{route}", data=json.dumps({"instances": rows, **fields}))


def post_csv(client, route, content):
    return client.post(f"/v1/models/{route}", data=content, content_type="text/csv")


def test_answers_are_scikit_learns_and_name_their_version(client):
    oracle = SVC(tol=1e-7).fit(X, Y)
    assert post(client, "matrix:predict", X.tolist()).json == {
        "predictions": oracle.predict(X).tolist(),
        "model": "matrix",
        "version": 1,
    }
    for shape in ("ovr", "ovo"):
        expected = oracle.set_params(decision_function_shape=shape).decision_function(X)
        for rows in (X.tolist(), sparse_rows(X)):
            answer = post(client, "matrix:decision_function", rows, decision_function_shape=shape).json
            np.testing.assert_allclose(answer["decision_values"], expected, atol=1e-4)
            assert answer["classes"] == list("abcd")


def test_a_row_is_answered_the_same_in_every_form(client):
    route = "table:decision_function"
    expected = post(client, route, [[record[name] for name in INPUTS] for record in RECORDS]).json
    backwards = [dict(reversed(record.items())) for record in RECORDS]
    inputs = [{name: record[name] for name in INPUTS} for record in RECORDS]
    for response in (
        post(client, route, RECORDS),
        post(client, route, backwards),
        post(client, route, inputs),
        post_csv(client, route, as_csv(backwards, ";")),
        post_csv(client, route, as_csv(RECORDS, header=False)),
        post_csv(client, route, as_csv(inputs, header=False)),
    ):
        assert response.json == expected
    for header in (True, False):
        alone = post_csv(client, route, as_csv(inputs[:1], header=header)).json
        assert alone["decision_values"] == expected["decision_values"][:1]


def test_probabilities_agree_with_the_labels(client):
    answer = post(client, "table:predict_proba", RECORDS).json
    probabilities = np.array(answer["probabilities"])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    likeliest = [answer["classes"][k] for k in probabilities.argmax(axis=1)]
    assert likeliest == post(client, "table:predict", RECORDS).json["predictions"]
    assert post(client, "matrix:predict_proba", [[0, 0, 0]]).json["code"] == "no_probabilities"


def test_an_unseen_category_is_answered_and_flagged(client):
    rows = [ONE, ONE | {"plan": "gold"}, ONE | {"plan": " PLUS"}]
    for response in (post(client, "table:predict", rows), post_csv(client, "table:predict", as_csv(rows))):
        (warning,) = response.json["warnings"]
        assert len(response.json["predictions"]) == 3
        assert warning.items() >= {"column": "plan", "rows": [1], "values": ["gold"]}.items()


@pytest.mark.parametrize("name", ["table", "matrix"])
def test_the_schemas_example_is_a_request_that_works(client, name):
    schema = client.get(f"/v1/models/{name}/schema").json
    answer = client.post(f"/v1/models/{name}:predict", json=schema["example"]).json
    assert answer["predictions"][0] in schema["classes"]
    assert "warnings" not in answer


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("matrix", [], "no rows"),
        ("matrix", "x", "instances"),
        ("matrix", [1, 2, 3], "row 0"),
        ("matrix", ["abc"], "row 0"),
        ("matrix", [[1, 2]], "row 0 has 2 values, and 3"),
        ("matrix", [[1, 2, 3, 4], [5, 6]], "row 0 has 4"),
        ("matrix", [[1, 2, 3], [1, 2, [3]]], "row 1, column 2"),
        ("matrix", [[1, [2, 3], []]], "row 0, column 1"),
        ("matrix", [[1, "2", 3]], "row 0, column 1"),
        ("matrix", [[1, None, 3]], "row 0, column 1"),
        ("matrix", [[1, True, 3]], "row 0, column 1"),
        ("matrix", [[1, 2, 3], [1, 2, float("nan")]], "row 1, column 2"),
        ("matrix", [[1, 2, 10**400]], "row 0, column 2"),
        ("matrix", [{"a": 1}], "no names"),
        ("matrix", [{"indices": [3], "values": [1]}], "the index 3"),
        ("matrix", [{"indices": [0.5], "values": [1]}], "the index 0.5"),
        ("matrix", [{"indices": [1, 1], "values": [1, 2]}], "row 0 names an index twice"),
        ("matrix", [{"indices": [1], "values": []}], "1 indices and 0 values"),
        ("matrix", [{"indices": [1], "values": [1]}, [1, 2, 3]], "row 1"),
        ("table", [ONE, {"age": 3}], "row 1 lacks the column 'spend'"),
        ("table", [{"Age" if n == "age" else n: v for n, v in ONE.items()}], "did you mean 'age'"),
        ("table", [ONE | {"colour": 1}], "unknown column 'colour'"),
        ("table", [ONE | {"age": "old"}], "row 0, column 'age'"),
        ("table", [ONE | {"plan": ["plus"]}], "row 0, column 'plan'"),
        ("table", [ONE, ONE | {"joined": "soon"}], "row 1, column 'joined'"),
        ("table", [ONE, 5], "row 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named(client, name, rows, message):
    response = post(client, f"{name}:predict", rows)
    assert response.status_code == 400
    assert message in response.json["error"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "not JSON"),
        (b"a,b\n1,2\n", "Content-Type: text/csv"),
        (b'{"instances": [[1, 2, 3]', "column 25"),
        (b"[[1, 2, 3]]", "JSON object"),
        (b'{"instance": [[1, 2, 3]]}', "did you mean 'instances'"),
        (b'{"instances": ' + b"[" * 5000 + b"]" * 5000 + b"}", "nested too deeply"),
        (b'{"instances": [["\xff"]]}', "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_explained(client, body, message):
    response = client.post("/v1/models/matrix:predict", data=body)
    assert response.status_code == 400
    assert message in response.json["error"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_csv([ONE]).replace(b"spend", b"spent"), "lacks the column 'spend'; is it misspelt as 'spent'"),
        (as_csv([ONE, ONE | {"age": "old"}]), "line 3, column 'age'"),
        (b"age,spend,plan,joined\n", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_csv_is_explained(client, content, message):
    assert message in post_csv(client, "table:predict", content).json["error"]


def test_huge_numbers_give_a_finite_answer_or_an_error(client):
    for name, row in (("matrix", [1e308, -1e308, 0]), ("table", ONE | {"spend": 1.7e308})):
        response = post(client, f"{name}:decision_function", [row])
        assert (
            np.isfinite(response.json["decision_values"]).all()
            if response.status_code == 200
            else ("row 0" in response.json["error"])
        )


@pytest.mark.parametrize(
    "limit", [{"max_request_rows": 79}, {"max_request_values": 239}, {"max_answer_values": 319}]
)
def test_a_request_past_a_limit_is_refused(open_client, limit):
    response = post(open_client(**limit), "matrix:decision_function", X.tolist())
    assert response.status_code == 413
    assert "".join(limit).upper() in response.json["error"]


@pytest.mark.parametrize(
    "labels", [["01", "NA", "é"], [False, True], [1.0, 2.0], [-1, 2**60 + 1], [True, 1, "1"]], ids=str
)
@pytest.mark.parametrize("row", [lambda x: [x], lambda x: {"x": x}], ids=["lists", "records"])
def test_labels_keep_their_value_and_type_on_every_route(client, home, labels, row):
    rows = [row(10 * k) for k in range(len(labels))]
    Workshop(home).train(data={"X": rows * 6, "y": labels * 6}, params={"probability": True}, evaluate=False)
    assert repr(post(client, "m:predict", rows).json["predictions"]) == repr(labels)
    for method in ("decision_function", "predict_proba"):
        assert repr(post(client, f"m:{method}", rows).json["classes"]) == repr(labels)
