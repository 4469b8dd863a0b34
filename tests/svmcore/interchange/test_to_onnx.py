from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import svmcore
from svmcore.errors import InputError
from svmcore.features.schema import Column, Schema
from svmcore.features.target import Target
from svmcore.interchange.from_sklearn import from_sklearn
from svmcore.interchange.to_onnx import to_onnx
from svmcore.kernels.function import Kernel
from svmcore.machine import Machine
from svmcore.model import Model
from tests.svmcore.interchange.problems import numbers, table

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")
onnxruntime.disable_telemetry_events()


def assert_runs_alike(model, rows, inputs=None):
    content = to_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    assert ("predict_proba" in names) == model.machine.has_probabilities
    for name, theirs in zip(names, session.run(None, inputs or {"X": rows}), strict=True):
        ours = getattr(model, name)(rows)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(theirs, ours, rtol=1e-7, atol=1e-7, strict=True)
        else:
            assert repr(theirs.tolist()) == repr(ours.tolist())


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (svmcore.SVC(probability=True), 2),
        (svmcore.SVC(probability=True, break_ties=True), 4),
        (svm.SVC(probability=True), 2),
        (svm.NuSVC(probability=True, decision_function_shape="ovo"), 5),
        (svmcore.OneClassSVM(), 2),
        (svmcore.SVR(), 0),
    ],
)
def test_onnx_runtime_answers_as_the_model(estimator, classes, kernel):
    estimator.set_params(kernel=kernel, coef0=0.5, gamma=0.1)
    if not classes:
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    source = make_pipeline(StandardScaler(), estimator).fit(*numbers(classes))
    assert_runs_alike(from_sklearn(source, "float64"), numbers(classes, seed=1)[0])


@pytest.mark.parametrize("labels", [("é", "01"), (False, True), (-1.0, 2.0)])
def test_labels_keep_their_type_far_from_the_origin(labels):
    X, y = numbers(2)
    X += 1.7e9
    assert_runs_alike(
        Model.of(svmcore.SVC(gamma=0.3, precision="float64").fit(X, np.array(labels)[1 * (y > 0)])), X
    )


def test_sparse_precomputed_and_empty_machines():
    X, y = numbers()
    wide = sparse.random_array((150, 400), density=0.02, rng=0, format="csr")
    assert_runs_alike(Model.of(svmcore.SVC(precision="float64").fit(wide, y)), wide.toarray())
    assert_runs_alike(Model.of(svmcore.SVC(kernel="precomputed").fit(X @ X.T, y)), X @ X.T)
    assert_runs_alike(Model.of(svmcore.SVR(epsilon=0.5).fit(X[:3], [0.1, 0.2, 0.3])), X)


def test_a_table_has_an_input_for_each_column():
    parts = [
        ("words", OneHotEncoder(handle_unknown="ignore"), ["plan", "zone"]),
        ("numbers", make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["age", "spend"]),
    ]
    model = from_sklearn(make_pipeline(ColumnTransformer(parts), svm.SVC()).fit(*table()), "float64")
    rows = table(seed=1)[0]
    rows.loc[1, "plan"] = "new"
    inputs = {name: rows[[name]].to_numpy() for name in ("age", "spend")}
    inputs |= {name: rows[[name]].fillna("").astype(str).to_numpy() for name in ("plan", "zone")}
    assert_runs_alike(model, rows, inputs)


def test_what_onnx_cannot_hold_is_refused_by_name():
    X, y = numbers(2)
    model = Model.of(svmcore.SVC().fit(X[:, :1], 1 * (y > 0)))
    with pytest.raises(InputError, match="the dates of 'born'"):
        to_onnx(replace(model, schema=Schema((Column("born", "date"),))))
    with pytest.raises(InputError, match="labels of several types"):
        to_onnx(replace(model, target=Target(labels=("1", 1))))


def test_a_pair_whose_value_is_zero_scores_as_in_the_model():
    terms = np.eye(3), np.ones((2, 3)), [0, 1, -1]
    machine = Machine.build("classification", Kernel("linear"), *terms, classes=[4, 5, 6], counts=[1, 1, 1])
    assert_runs_alike(Model(machine), np.zeros((1, 3)))


def test_an_input_with_the_name_of_an_output_is_refused():
    frame, y = table()
    source = make_pipeline(OneHotEncoder(), svm.SVC()).fit(frame.zone.to_frame("predict"), y)
    with pytest.raises(InputError, match="an input named 'predict'"):
        to_onnx(from_sklearn(source))
