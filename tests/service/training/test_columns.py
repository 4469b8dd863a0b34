"""What a job makes of a table's columns."""

import numpy as np
import pytest

from svmcore.errors import InputError
from tests.samples import INPUTS, as_csv, customers

RECORDS = customers()
TABLE = as_csv(RECORDS)
JOB = {"target": "churn", "evaluate": False}


def test_what_is_left_out_is_reported_and_changes_nothing(workshop):
    unlabelled = RECORDS[0] | {"id": 999, "spend": 1e9, "churn": None}
    model = workshop.train(as_csv([unlabelled, *RECORDS]), **JOB)
    report = model.metadata["report"]
    assert report["columns"] == {"age": "number", "spend": "number", "plan": "category", "joined": "date"}
    assert list(report["columns_left_out"]) == ["id", "note"]
    assert (report["rows"], report["rows_without_target"]) == (120, 1)
    clean = workshop.train(TABLE, **JOB)
    np.testing.assert_array_equal(model.decision_function(RECORDS), clean.decision_function(RECORDS))
    np.testing.assert_array_equal(model.machine.support, clean.machine.support + 1)


def test_inline_records_give_the_model_of_the_file(workshop):
    inline = workshop.train(data={"X": RECORDS}, **JOB)
    np.testing.assert_array_equal(
        inline.decision_function(RECORDS), workshop.train(TABLE, **JOB).decision_function(RECORDS)
    )


def test_types_and_ignore_override_the_guesses(workshop):
    report = workshop.report(TABLE, types={"id": "number", "age": "category"}, ignore=["spend", 4], **JOB)
    assert report["columns"] == {"id": "number", "age": "category", "plan": "category"}


def test_like_repeats_a_versions_choices_on_another_file(workshop):
    choices = {"types": {"age": "category"}, "ignore": ["spend"], "scale": "minmax", "params": {"C": 9}}
    first = workshop.train(TABLE, **JOB, **choices)
    next_month = [dict(reversed(record.items())) | {"extra": 1.5} for record in customers(seed=1)]
    second = workshop.train(as_csv(next_month), like="m", params={"gamma": 0.5})
    assert second.signature() == first.signature()
    assert second.metadata["scale"] == "minmax"
    assert second.metadata["params"].items() >= {"C": 9, "gamma": 0.5}.items()
    with pytest.raises(InputError, match="no column 'plan'"):
        workshop.accept(TABLE.replace(b"plan", b"tier"), like="m")


@pytest.mark.parametrize(
    ("earlier", "params", "searched"),
    [
        ({"C": [1, 4], "gamma": [0.1, 1]}, {}, {"C": [1, 4], "gamma": [0.1, 1]}),
        ({"C": [1, 4], "gamma": [0.1, 1]}, {"C": 2}, {"C": None, "gamma": [0.1, 1]}),
        ({"C": [1, 4], "gamma": [0.1, 1]}, {"kernel": "linear"}, {"C": [1, 4], "gamma": None}),
        ({"C": [1, 4], "gamma": [0.1, 1]}, {"C": 2, "gamma": 0.5}, None),
        ({"C": [1, 4]}, {"C": 2}, None),
    ],
)
def test_like_searches_only_what_the_job_leaves_free(workshop, earlier, params, searched):
    workshop.train(TABLE, **JOB, tune=earlier)
    tune = workshop.accept(TABLE, like="m", params=params).spec.tune
    assert (tune and tune.model_dump(include={"C", "gamma"})) == searched


def test_a_bad_weight_is_named_by_its_row_in_the_file(workshop):
    with pytest.raises(InputError, match="sample_weight of row 3 is -1"):
        workshop.accept(b"x,w,y\n1,1,\n5,1,a\n3,1,b\n9,-1,a\n", target="y", weight="w")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["-1", "+1"], [-1, 1]),
        (["0.0", "1.0"], [0.0, 1.0]),
        (["FALSE", "True"], [False, True]),
        (["01", "02"], ["01", "02"]),
        (["=1+1", "é"], ["=1+1", "é"]),
    ],
)
def test_a_files_labels_keep_their_value_and_type(workshop, cells, labels):
    table = as_csv([{"x": k % 2 + k / 100, "y": cells[k % 2]} for k in range(30)])
    assert repr(workshop.train(table, target="y", evaluate=False).predict([[0], [1]]).tolist()) == repr(
        labels
    )


@pytest.mark.parametrize(
    ("y", "estimator"), [(["a", "b"], "SVC"), ([True, False], "SVC"), (range(30), "SVC"), ([0.5, 1], "SVR")]
)
def test_the_estimator_follows_from_the_target(workshop, y, estimator):
    assert workshop.accept(data={"X": [[k] for k in range(len(y))], "y": list(y)}).spec.estimator == estimator


def test_a_missing_value_is_the_median_and_a_flag(workshop):
    model = workshop.train(TABLE, ignore=["joined"], scale="none", **JOB)
    ages = sorted(record["age"] for record in RECORDS if record["age"])
    features = model.transform([[None, None, "plus"], [30, 5.0, "gold"]])
    assert features[0, [0, 2]].tolist() == [ages[55], 1]
    assert features[:, 3:].tolist() == [[0, 1, 0], [0, 0, 0]]
    assert features[1, :3].tolist() == [30, 5, 0]


def test_a_date_carries_its_day_of_the_week(workshop):
    days = np.datetime64("2022-01-03") + np.arange(400)
    table = as_csv([{"day": day, "open": np.is_busday(day)} for day in days])
    model = workshop.train(table, target="open", evaluate=False)
    assert model.predict([["2023-02-10"], ["2023-02-11T00:00:00Z"]]).tolist() == [True, False]


def test_frames_are_read_by_column_name(workshop):
    import pandas as pd
    import polars as pl

    model = workshop.train(TABLE, **JOB)
    expected = model.decision_function([[record[name] for name in INPUTS] for record in RECORDS])
    for frame in (pd.DataFrame(RECORDS), pd.DataFrame(RECORDS).convert_dtypes(), pl.DataFrame(RECORDS)):
        np.testing.assert_array_equal(model.decision_function(frame[list(frame.columns)[::-1]]), expected)


def test_spellings_of_one_word_are_joined_and_reported(workshop):
    model = workshop.train(TABLE.replace(b"stay", b"Stay", 2).replace(b"plus", b"PLUS", 2), **JOB)
    assert model.classes == ["leave", "stay"]
    categories, labels = model.metadata["report"]["warnings"]
    assert "'PLUS'" in categories
    assert "'Stay'" in labels


def test_labels_that_are_one_number_are_joined_and_reported_unless_they_are_codes(workshop):
    codes = ["1.1", "1.10", "1.2"]
    table = as_csv([{"x": k % 3 + k / 100, "y": codes[k % 3]} for k in range(31)])
    model = workshop.train(table, target="y", estimator="SVC", evaluate=False)
    assert model.classes == [1.1, 1.2]
    assert "'1.10' joined" in model.metadata["report"]["warnings"][0]
    assert workshop.train(table, target="y", types={"y": "category"}, evaluate=False).classes == codes


@pytest.mark.parametrize(("kind", "meant"), [("date:dmy", "2024-02-01"), ("date:mdy", "2024-01-02")])
def test_records_may_write_dates_in_the_order_that_the_job_declared(workshop, kind, meant):
    table = as_csv([{"day": f"{k % 12 + 1:02}/{k % 7 + 1:02}/2024", "y": k % 2} for k in range(30)])
    model = workshop.train(table, target="y", types={"day": kind}, evaluate=False)
    np.testing.assert_array_equal(model.transform([["01/02/2024"]]), model.transform([[meant]]))
    with pytest.raises(InputError, match="'5' is not a date"):
        model.predict([["5"]])
