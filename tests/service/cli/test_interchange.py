"""Import and export, and every command through --url, which must do what it does in a home."""

import json

import joblib
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from service.cli import main
from tests.service.protocols.models import sources
from tests.svmcore.interchange.problems import numbers, table


@pytest.fixture(params=["home", "url"])
def svmserve(request, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    where = ["--home", home] if request.param == "home" else ["--url", request.getfixturevalue("server").url]

    def svmserve(line, status=0):
        result = CliRunner().invoke(main, [*line.split(), *map(str, where)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return svmserve


def test_a_model_goes_in_out_and_in_again(svmserve, tmp_path):
    X, y = numbers()
    joblib.dump(source := make_pipeline(StandardScaler(), svm.SVC()).fit(X, y), "svm.joblib")
    pd.DataFrame(X).to_csv("rows.csv", index=False, header=False)
    assert "agrees with scikit-learn" in svmserve("import svm.joblib --model round --alias production").output
    for file in ("svm.model", "svm.onnx", "svm.safetensors"):
        svmserve(f"export round {file}")
    assert "agrees with LIBSVM" in svmserve("import svm.model --range svm.model.range --model round").output
    svmserve("import svm.safetensors --model round")
    for version in (1, 2, 3):
        lines = svmserve(f"predict round/versions/{version} rows.csv").stdout.split()
        assert lines == ["prediction", *map(str, source.predict(X))]
    assert "10% to version 3" in svmserve("alias round production 2 --canary 3 0.1").output
    assert svmserve("alias round production --rollback").output.endswith("rollback  version 1\n")
    listed = {model["name"]: model for model in json.loads(svmserve("models --json").output)["models"]}
    assert listed["round"]["aliases"] == {"production": 1}
    joblib.dump(svm.SVR().fit(X, y), "other.joblib")
    assert "is a candidate" in svmserve("import other.joblib --model round --alias production", 3).output


def test_an_imported_table_is_scored_from_a_file_as_its_source_would(svmserve):
    frame = table(seed=1)[0]
    frame.loc[1:2, "plan"] = ["BASIC", "Gold"]
    frame.to_csv("rows.csv", index=False)
    joblib.dump(sources()["table"], "table.joblib")
    svmserve("import table.joblib --model imported-table --precision float64")
    result = svmserve("predict imported-table rows.csv --keep id --decision-values --json")
    found = pd.DataFrame(map(json.loads, result.stdout.splitlines()))
    assert found.id.tolist() == frame.id.tolist()
    assert found.iloc[:, 2:].to_numpy() == pytest.approx(sources()["table"].decision_function(frame))
    assert "2 rows have a category in 'plan'" in result.stderr


def test_a_file_with_dates_is_trained_on_and_scored(svmserve):
    days = pd.date_range("2024-01-01", periods=120, freq="31h")
    frame = pd.DataFrame({"day": days.strftime("%d/%m/%Y %H:%M"), "half": ["early"] * 60 + ["late"] * 60})
    frame.to_csv("days.csv", index=False)
    assert (
        json.loads(svmserve("train days.csv --model days --target half -C 1000 --json").stdout)["version"]
        == 1
    )
    assert svmserve("predict days days.csv").stdout.split()[1:] == frame.half.tolist()


def test_a_refusal_publishes_and_writes_nothing(svmserve, tmp_path):
    X, y = numbers()
    joblib.dump(make_pipeline(PCA(2), svm.SVC()).fit(X, y), "pca.joblib")
    assert "'pca' (PCA)" in svmserve("import pca.joblib --model refused", 1).output
    (tmp_path / "notes.txt").write_text("hello")
    assert "cannot be loaded" in svmserve("import notes.txt --model refused", 1).output
    (tmp_path / "nothing.joblib").touch()
    assert "it is empty" in svmserve("import nothing.joblib --model refused", 1).output
    assert "no model named 'refused'" in svmserve("export refused out.onnx", 1).output
    joblib.dump(sources()["table"], "table.joblib")
    svmserve("import table.joblib --model words")
    assert "cannot hold the categories" in svmserve("export words out.model", 1).output
    assert not list(tmp_path.glob("*out*"))


def test_a_typed_home_wins_over_a_url_in_the_environment(home):
    line = ["models", "--home", str(home)]
    assert "no models" in CliRunner().invoke(main, line, env={"SVMSERVE_URL": "unusable"}).output
    assert "not both" in CliRunner().invoke(main, [*line, "--url", "unusable"]).output
