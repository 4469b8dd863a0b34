"""A job that cannot work is refused when it is posted, by a message that names the row, column or field."""

import json

import pytest

from tests.samples import as_csv, customers

A = [[0], [1], [2], [3], [4], [5]]
Y = [0, 0, 0, 1, 1, 1]


def data(X=A, y=Y, **more):
    return {"data": {"X": X, "y": y, **more}}


def refusal(client, job):
    response = client.post("/v1/jobs", data=json.dumps({"model": "m"} | job))
    assert 400 <= response.status_code < 500, response.text
    assert client.get("/v1/jobs").json == {"jobs": []}
    return response.json["error"]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({}, '"dataset"'),
        (data() | {"dataset": "0" * 24}, "either"),
        ({"dataset": "../x"}, "no data set"),
        ({"data": {"y": Y}}, "data.X"),
        ({"data": [1]}, "data"),
        (data(X=[]), "no rows"),
        (data(X=[0, 1, 2, 3, 4, 5]), "row 0"),
        (data(X=[*A[:5], [1, 2]]), "row 5 has 2 values"),
        (data(X=[*A[:5], [[1]]]), "row 5, column 0"),
        (data(X=[*A[:5], ["x"]]), "row 5, column 0: 'x'"),
        (data(X=[*A[:5], [True]]), "row 5, column 0"),
        (data(X=[*A[:5], [None]]), "row 5, column 0"),
        (data(X=[*A[:5], [float("nan")]]), "row 5, column 0"),
        (data(X=[*A[:5], [float("inf")]]), "row 5, column 0"),
        (data(X=[{"indices": [-1], "values": [1]}] * 6), "the index -1"),
        (data(X=[{"indices": [2**31 - 2], "values": [1]}] * 6), "MAX_FEATURES"),
        (data(X=[{"a": 1}] * 5 + [{"b": 1}]), "rows 0 and 5"),
        (data(y=Y[1:]), "data.y has 5 values"),
        (data(y=[*Y[1:], None]), "row 5"),
        (data(y=None), "no labels"),
        (data(y=["a"] * 6), "only 1 class, 'a'"),
        (data(y=list("aabbcc"), sample_weight=[1, 1, 0, 0, 1, 1]), "class 'b'"),
        (data(y=list("aaabbb")) | {"estimator": "SVR"}, "row 0 is 'a'"),
        (data([[k] for k in range(31)], list(range(31))), "estimator"),
        (data(sample_weight=[1, 1, -1, 1, 1, 1]), "row 2"),
        (data(sample_weight=[0] * 6), "sample_weight"),
        (data() | {"model": "../m"}, "cannot name a model"),
        (data() | {"parms": {}}, "did you mean 'params'"),
        (data() | {"params": {"gama": 1}}, "did you mean 'gamma'"),
        (data() | {"params": {"C": 0}}, "params.C"),
        (data() | {"params": {"C": float("inf")}}, '"inf"'),
        (data() | {"params": {"kernel": "rfb"}}, "params.kernel"),
        (data() | {"params": {"warm_start": True}}, "no earlier fit"),
        (data() | {"tune": {"C": [1, 0]}}, "tune.C"),
        (data() | {"params": {"nu": 0.5}}, "SVC has no such parameter"),
        (data() | {"params": {"class_weight": {"2": 1}}}, "'2' is not among the labels"),
        (data() | {"params": {"kernel": "precomputed"}}, "square"),
        (data(y=list("aaaaab")) | {"estimator": "NuSVC", "params": {"nu": 0.8}}, "1/3"),
        (data() | {"params": {"C": 1}, "tune": {"C": [1, 2]}}, "both params and tune"),
        (data() | {"tune": {"C": [1] * 30, "gamma": [1] * 30}}, "MAX_GRID_POINTS"),
        (data() | {"tune": {"metric": "r2"}}, "tune.metric"),
        (data() | {"tune": True}, "too few"),
        (data() | {"gate": {"no_worse_than": "m"}}, "test_dataset"),
        (data() | {"like": "other"}, "no model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_inline_job(client, job, message):
    assert message in refusal(client, job)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({}, "target: name the column"),
        ({"target": "chrun"}, "did you mean 'churn'"),
        ({"target": 7}, "from 0 to 6"),
        ({"target": "age"}, "estimator"),
        ({"target": "churn", "ignore": ["agee"]}, "ignore: the data has no column 'agee'"),
        ({"target": "churn", "types": {"plan": "number"}}, "line 2, column 'plan'"),
        ({"target": "churn", "weight": "age"}, "row 7 is missing"),
        ({"target": "churn", "inputs": ["note"]}, "no column is left"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_job_on_a_data_set(client, job, message):
    dataset = client.post("/v1/datasets", data=as_csv(customers())).json["id"]
    assert message in refusal(client, {"dataset": dataset} | job)


@pytest.mark.parametrize(
    "limit", [{"job_memory_mb": 100}, {"max_classes": 1}, {"max_dataset_rows": 5}], ids=str
)
def test_a_job_past_a_limit(open_client, limit):
    assert "".join(limit).upper() in refusal(open_client(**limit), data())
