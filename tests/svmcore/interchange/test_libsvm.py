"""Both directions, against LIBSVM's own programs."""

import subprocess

import numpy as np
import pytest
from sklearn import svm
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

import svmcore
from svmcore.errors import InputError
from svmcore.interchange.from_libsvm import from_libsvm
from svmcore.interchange.from_sklearn import from_sklearn
from svmcore.interchange.to_libsvm import to_libsvm
from tests.harness import program
from tests.svmcore.interchange.problems import numbers, table


class Libsvm:
    def __init__(self, folder):
        self.folder, self.model, self.ranges = folder, folder / "model", folder / "ranges"

    def run(self, line, output=None):
        name, *arguments = line.split()
        done = subprocess.run(
            [program(name), *arguments], cwd=self.folder, capture_output=True, check=True, timeout=60
        )
        if output:
            (self.folder / output).write_bytes(done.stdout)

    def write(self, X, y=None, serial=False):
        with (self.folder / "rows").open("w") as file:
            for i, row in enumerate(X.tolist()):
                entries = [f"0:{i + 1}"] * serial + [f"{j + 1}:{value!r}" for j, value in enumerate(row)]
                print(0 if y is None else y[i], *entries, file=file)

    def predict(self, X, scaled=False, options="", serial=False):
        """The labels or values; and the probabilities, by label."""
        self.write(X, serial=serial)
        if scaled:
            self.run("svm-scale -r ranges rows", "rows")
        self.run(f"svm-predict {options} rows model out")
        lines = (self.folder / "out").read_text().splitlines()
        labels = list(map(int, lines.pop(0).split()[1:])) if options else []
        answers = np.loadtxt(lines, ndmin=2)
        return answers[:, 0], dict(zip(labels, answers.T[1:], strict=True))

    def export(self, model):
        files = to_libsvm(model)
        self.model.write_text(files.model)
        self.ranges.write_text(files.ranges or "")


@pytest.fixture
def libsvm(tmp_path):
    return Libsvm(tmp_path)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ("-b 1", 2),
        ("-b 1 -t 1 -r 1", 4),
        ("-s 1 -t 0", 5),
        ("-t 3 -g 0.02", 2),
        ("-s 2", 2),
        ("-s 3", 0),
        ("-s 4", 0),
    ],
)
def test_an_import_answers_as_svm_predict(libsvm, options, classes, scaled):
    (X, y), rows = numbers(classes), numbers(classes, seed=1)[0]
    X[:, 2] = 5  # svm-scale leaves a constant feature out, whatever it holds later
    libsvm.write(X, y)
    if scaled:
        libsvm.run("svm-scale -s ranges rows", "rows")
    libsvm.run(f"svm-train {options} rows model")
    ranges = libsvm.ranges if scaled else None
    model = from_libsvm(libsvm.model, ranges, precision="float64")
    np.testing.assert_allclose(model.predict(rows), libsvm.predict(rows, scaled)[0], rtol=1e-5)
    if "-b 1" in options:
        labels, probabilities = libsvm.predict(rows, scaled, "-b 1")
        expected = np.transpose([probabilities[label] for label in model.classes])
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-4)
        assert from_libsvm(libsvm.model, ranges, most_probable=True).predict(rows).tolist() == labels.tolist()


def test_a_scaled_target_comes_back_in_its_own_units(libsvm):
    X, y = numbers(0)
    libsvm.write(X, y)
    libsvm.run("svm-scale -l 0 -y -1 1 -s ranges rows", "rows")
    libsvm.run("svm-train -s 3 rows model")
    expected = y.min() + (libsvm.predict(X, scaled=True)[0] + 1) / 2 * np.ptp(y)
    np.testing.assert_allclose(from_libsvm(libsvm.model, libsvm.ranges).predict(X), expected, rtol=1e-3)


def test_a_precomputed_kernel_goes_both_ways(libsvm):
    X, y = numbers(2, rows=40)
    libsvm.write(X @ X.T, y, serial=True)
    libsvm.run("svm-train -t 4 rows model")
    K = numbers(2, seed=1)[0] @ X.T
    expected = libsvm.predict(K, serial=True)[0].tolist()
    model = from_libsvm(libsvm.model, n_features=40)
    libsvm.export(model)
    assert model.predict(K).tolist() == expected == libsvm.predict(K, serial=True)[0].tolist()


BY_HAND = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0.5\n"
BY_HAND += "label 7 3\nnr_sv 1 1\nSV\n1 1:2 3:1\n-1\n"


def test_decision_values_keep_libsvm_s_sign_however_the_file_was_saved(tmp_path):
    (path := tmp_path / "model").write_bytes(
        b"\xef\xbb\xbf" + BY_HAND.replace("\n", " \r\n").encode() + b"\r\n"
    )
    model = from_libsvm(path, n_features=4)
    assert model.classes == [3, 7]
    assert model.decision_function([[1, 0, 1, 9], [0, 5, 0, 0]]).tolist() == [2.5, -0.5]
    path.write_text(to_libsvm(model).model)
    assert from_libsvm(path).n_inputs == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1\n", "", "1 support vectors, and total_sv is 2"),
        ("rho 0.5\n", "", "'rho' is absent"),
        ("rho 0.5", "rho nan", "finite"),
        ("linear", "chi2", "'chi2' is absent or unknown"),
        ("nr_sv 1 1", "nr_sv 1 2", "nr_sv"),
        ("1:2 3:1", "1:two", "cannot be read"),
        ("1:2", "1:nan", "finite"),
        ("3:1", "2000000000:1", "number of features"),
        ("SV", "prob_density_marks 1\nSV", "prob_density_marks"),
    ],
)
def test_a_damaged_file_is_refused_with_its_fault(tmp_path, old, new, message):
    (path := tmp_path / "model").write_text(BY_HAND.replace(old, new))
    with pytest.raises(InputError, match=message):
        from_libsvm(path)


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler(), MaxAbsScaler()])
@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (svmcore.SVC(probability=True, random_state=0), 2),
        (svmcore.SVC(kernel="poly", coef0=1, probability=True, random_state=0), 4),
        (svmcore.NuSVC(kernel="linear"), 3),
        (svmcore.OneClassSVM(nu=0.3), 2),
        (svmcore.NuSVR(kernel="sigmoid", gamma=0.02), 0),
        (TransformedTargetRegressor(svmcore.SVR(), transformer=StandardScaler()), 0),
    ],
)
def test_svm_predict_answers_as_the_exported_model(libsvm, estimator, classes, scaler):
    model = from_sklearn(make_pipeline(scaler, estimator).fit(*numbers(classes)))
    rows, scaled = numbers(classes, seed=1)[0], scaler != "passthrough"
    libsvm.export(model)
    answers, probabilities = libsvm.predict(rows, scaled, "-b 1" if model.machine.rule == "probable" else "")
    np.testing.assert_allclose(answers, model.predict(rows), rtol=1e-4)
    if model.machine.has_probabilities:
        expected = np.transpose([probabilities[label] for label in model.classes])
        np.testing.assert_allclose(
            model.predict_proba(rows), expected, atol=5e-3
        )  # LIBSVM stops coupling early


def test_what_the_format_cannot_hold_is_refused_by_name():
    (X, y), (frame, words) = numbers(), table()
    encoder = ColumnTransformer([("words", OneHotEncoder(), ["zone"])])
    for source, message in (
        (svm.SVC().fit(X, words[:150]), "labels other than whole numbers, such as 'leave'"),
        (svm.SVC(break_ties=True).fit(X, y), "break_ties"),
        (make_pipeline(encoder, svm.SVC()).fit(frame, frame.zone), "categories or dates of 'zone'"),
        (
            make_pipeline(SimpleImputer(add_indicator=True), svm.SVC()).fit(frame[["age"]], frame.zone),
            "values of 'age'",
        ),
    ):
        with pytest.raises(InputError, match=message):
            to_libsvm(from_sklearn(source))


@pytest.mark.parametrize("second", ["0:0", "0:1.5", "3:2", ""])
def test_a_precomputed_kernel_s_vectors_must_be_row_numbers(tmp_path, second):
    text = BY_HAND.replace("linear", "precomputed").replace("1:2 3:1\n-1", f"0:2\n-1 {second}")
    (path := tmp_path / "model").write_text(text)
    with pytest.raises(InputError, match="row number"):
        from_libsvm(path)
