import csv
import gzip
import io
import json
import tracemalloc

import pytest
from click.testing import CliRunner

from service.cli import main
from service.tables import unpacking
from tests.harness import blobs
from tests.samples import as_csv, as_svmlight, customers

RECORDS = customers()


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "customers.csv").write_bytes(as_csv(RECORDS))

    def run(command, code=0, **options):
        result = CliRunner().invoke(
            main, [*command.split(), "--home", home], catch_exceptions=False, **options
        )
        assert result.exit_code == code, result.output
        return result

    return run


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_training_reports_for_people_and_for_scripts(run):
    command = "train customers.csv --model m --target churn -C 1,10 --param class_weight=balanced --gamma .1"
    outcome = json.loads(run(f"{command} --json").stdout)
    assert (outcome["version"], outcome["report"]["tuning"]["C"]) == (1, [1, 10])
    text = run(command).stdout
    for fact in (
        "m version 2",
        "column 'note'",
        f"{outcome['report']['accuracy']:.4f}",
        "always answering",
        "as stay",
    ):
        assert fact in text


def test_the_exit_code_says_what_happened(run):
    assert "did you mean 'churn'" in run("train customers.csv --model m --target chrun", 1).stderr
    run("train absent.csv --model m", 2)
    run("train customers.csv --model m --param C", 2)
    unused = run("train customers.csv --model m --target churn --test customers.csv --no-evaluate", 1)
    assert "would go unused" in unused.stderr
    assert "no model" in run("predict m customers.csv", 1).stderr
    assert "candidate" in run("train customers.csv --model m --target churn --min-score 0.999", 3).stdout


def test_predictions_are_the_models_with_kept_columns_and_warnings(run, registry):
    run("train - --model m --target churn --probability --no-evaluate", input=as_csv(RECORDS))
    rows = [RECORDS[0] | {"plan": "gold"}, *RECORDS[1:]]
    model, piped = registry.load("m").model, gzip.compress(as_csv(rows))
    result = run("predict m - --keep id --probabilities --decision-values", input=piped)
    found = table(result)
    assert list(found[0]) == ["id", "prediction", "probability_leave", "probability_stay", "decision"]
    assert [(int(row["id"]), row["prediction"]) for row in found] == list(
        enumerate(model.predict(rows), 1000)
    )
    assert [float(row["decision"]) for row in found] == model.decision_function(rows).tolist()
    assert "1 rows have a category in 'plan'" in result.stderr
    lines = run("predict m customers.csv --json").stdout.splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == model.predict(RECORDS).tolist()
    assert "no rows" in run("predict m -", 1, input=as_csv(RECORDS).splitlines()[0]).stderr


def test_a_kept_column_is_copied_as_it_stands(run):
    run("train customers.csv --model m --target churn --no-evaluate")
    ids = ["NA", "null", "007", "", "?"]
    content = as_csv([record | {"id": id} for record, id in zip(RECORDS, ids, strict=False)])
    assert [row["id"] for row in table(run("predict m - --keep id", input=content))] == ids


def test_json_does_not_lose_a_kept_column_to_an_answer_of_its_name(run):
    run("train customers.csv --model m --target churn --no-evaluate")
    content = as_csv([RECORDS[0] | {"prediction": "earlier"}])
    assert "named 'prediction' too" in run("predict m - --keep prediction --json", 1, input=content).stderr
    assert run("predict m - --keep prediction", input=content).stdout.split()[1].startswith("earlier,")


def test_svmlight_files_are_predicted(run):
    X, y = blobs(labels=(-1, 1))
    run("train - --model m --no-evaluate", input=as_svmlight(X, y))
    assert [
        int(row["prediction"]) for row in table(run("predict m -", input=as_svmlight(X, y)))
    ] == y.tolist()


def test_text_cannot_run_as_a_formula_and_negative_numbers_stay_numbers(run):
    labels = ["=1+1", "-2+3", "@SUM(A1)", "-1.5", "+x"]
    content = as_csv([{"=x": -10.5 * k - 1, "y": label} for k, label in enumerate(labels)] * 3)
    run("train - --model m --target y -C 100 --no-evaluate", input=content)
    found = table(run("predict m - --keep =x", input=content))[:5]
    assert [row["prediction"] for row in found] == ["'=1+1", "'-2+3", "'@SUM(A1)", "-1.5", "'+x"]
    assert [row["'=x"] for row in found] == ["-1.0", "-11.5", "-22.0", "-32.5", "-43.0"]


def test_memory_does_not_grow_with_the_file(run, tmp_path, monkeypatch):
    run("train customers.csv --model m --target churn --ignore joined --no-evaluate")
    monkeypatch.setattr(unpacking, "PIECE", 2**16)
    peaks = []
    for copies in (40, 40, 400):
        (tmp_path / "long.csv").write_bytes(as_csv(RECORDS * copies))
        tracemalloc.start()
        written = len(run("predict m long.csv").stdout_bytes)
        peaks.append(tracemalloc.get_traced_memory()[1] - 4 * written)  # the test holds the output
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
