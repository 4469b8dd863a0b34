import pickle

import joblib
import numpy as np
import pytest
import skops.io
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

import svmcore
from svmcore.errors import InputError
from svmcore.interchange.from_sklearn import from_sklearn, load_estimator
from tests.svmcore.interchange.problems import numbers, table

pytestmark = [
    pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning"),
    pytest.mark.filterwarnings("ignore:Found unknown categories"),
]


@pytest.fixture
def imported(tmp_path):
    """Imports in float64, through an artifact."""

    def imported(source):
        svmcore.save(from_sklearn(source, "float64"), tmp_path / "artifact")
        return svmcore.load(tmp_path / "artifact")

    return imported


def assert_same(model, source, rows):
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(source, method):
            ours, theirs = getattr(model, method)(rows), getattr(source, method)(rows)
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)
            else:
                assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (svm.SVC(probability=True), 2),
        (svm.SVC(probability=True, decision_function_shape="ovo"), 4),
        (svm.NuSVC(break_ties=True), 5),
        (svm.SVR(C=10), 0),
        (svm.NuSVR(C=10), 0),
        (svm.OneClassSVM(nu=0.2), 2),
    ],
)
def test_an_svm_answers_as_its_source(imported, estimator, classes, layout, kernel):
    X, y = numbers(classes)
    estimator.set_params(kernel=kernel, coef0=0.5).fit(layout(X), y)
    assert_same(imported(estimator), estimator, layout(numbers(classes, seed=1)[0]))


def test_a_precomputed_kernel_and_a_machine_with_no_support_vectors(imported):
    X, y = numbers()
    given = svm.SVC(kernel="precomputed").fit(X @ X.T, y)
    assert_same(imported(given), given, numbers(seed=1)[0] @ X.T)
    flat = make_pipeline(StandardScaler(), svm.SVR(epsilon=0.5)).fit(X[:3], [0.1, 0.2, 0.3])
    assert imported(flat).predict(X[:2]) == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(
    ("source", "classes"),
    [
        (make_pipeline(StandardScaler(), "passthrough", MinMaxScaler((-1, 3)), svm.SVC(kernel="poly")), 3),
        (make_pipeline(RobustScaler(), SelectKBest(k=1), svm.SVC()), 3),
        (make_pipeline(SelectKBest(k=3), svmcore.SVCCV(Cs=[1], gammas=[0.1], cv=2, precision="float64")), 3),
        (make_pipeline(ColumnTransformer([("last", MaxAbsScaler(), [3, 1])]), svm.SVC()), 3),
        (GridSearchCV(make_pipeline(StandardScaler(), svm.SVC()), {"svc__C": [0.1, 10]}, cv=2), 3),
        (make_pipeline(StandardScaler(with_mean=False), GridSearchCV(svm.SVR(), {"C": [1, 9]}, cv=2)), 0),
        (
            TransformedTargetRegressor(
                make_pipeline(MinMaxScaler(), svm.SVR()), transformer=StandardScaler()
            ),
            0,
        ),
        (CalibratedClassifierCV(make_pipeline(StandardScaler(), svm.SVC()), ensemble=False), 2),
        (make_pipeline(StandardScaler(), svmcore.SVC(probability=True, precision="float64")), 3),
    ],
)
def test_scalers_selectors_and_wrappers_are_carried_over(imported, source, classes):
    source.fit(*numbers(classes))
    assert_same(imported(source), source, numbers(classes, seed=1)[0])


def test_sparse_rows_stay_sparse(imported):
    X = sparse.random_array((80, 3000), density=0.01, rng=0, format="csr")
    source = make_pipeline(MaxAbsScaler(), svm.SVC()).fit(X[:60], np.arange(60) % 3)
    model = imported(source)
    assert sparse.issparse(model.transform(X))
    assert_same(model, source, X)


def test_an_array_with_gaps_is_imputed_before_or_after_scaling(imported):
    X, y = numbers()
    X[::5, 1] = X[::7, 2] = np.nan
    for steps in ((SimpleImputer(add_indicator=True), StandardScaler()), (MinMaxScaler(), SimpleImputer())):
        source = make_pipeline(*steps, svm.SVC()).fit(X, y)
        assert_same(imported(source), source, X[:, ::-1])


def table_pipeline(encoder, *after, impute=()):
    numeric = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    parts = [
        ("words", make_pipeline(*impute, encoder), ["plan", "zone"]),
        ("numbers", numeric, make_column_selector(dtype_include=float)),
        ("kept", "passthrough", ["member"]),
    ]
    return make_pipeline(
        ColumnTransformer(parts, transformer_weights={"words": 0.5}), *after, svm.SVC(probability=True)
    )


@pytest.mark.parametrize(
    "source",
    [
        table_pipeline(OneHotEncoder(handle_unknown="ignore")),
        table_pipeline(OneHotEncoder(handle_unknown="ignore", drop="first"), StandardScaler()),
        table_pipeline(
            OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20), SelectKBest(k=7)
        ),
        table_pipeline(
            OneHotEncoder(handle_unknown="ignore"), impute=[SimpleImputer(strategy="most_frequent")]
        ),
    ],
)
def test_a_table_keeps_its_rules_for_missing_and_unseen_values(imported, source):
    source.fit(*table())
    rows = table(seed=1)[0]
    rows.loc[1:4, "plan"], rows.loc[5, "zone"], rows.loc[6, "spend"] = (
        ["BASIC", "Gold", "NA", "new"],
        9,
        np.nan,
    )
    model = imported(source)
    assert model.schema.names == ("plan", "age", "zone", "spend", "member")
    assert_same(model, source, rows)
    assert model.predict(rows.to_dict("records")).tolist() == source.predict(rows).tolist()


def test_what_the_source_refuses_is_refused(imported):
    frame, y = table()
    frame = frame[["plan", "spend"]].dropna()
    parts = ColumnTransformer([("words", OneHotEncoder(), ["plan"])], remainder=StandardScaler())
    model = imported(make_pipeline(parts, svm.SVC()).fit(frame, y[frame.index]))
    for row, message in (
        (["BASIC", 1], "row 1, column 'plan' is none of ' Gold', '\\?'"),
        ([None, 1], "row 1, column 'plan' is missing"),
        (["basic", None], "row 1, column 'spend' is missing"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict([["basic", 1], row])


class Shifted(StandardScaler):
    def transform(self, X):
        return super().transform(X) + 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (make_pipeline(StandardScaler(), PCA(2), svm.SVC()), r"'pca' \(PCA\)"),
        (make_pipeline(ColumnTransformer([("log", FunctionTransformer(np.tanh), [0])]), svm.SVC()), "'log'"),
        (make_pipeline(Shifted(), svm.SVC()), "Shifted"),
        (make_pipeline(MinMaxScaler(clip=True), svm.SVC()), "clip=True"),
        (make_pipeline(SimpleImputer(missing_values=-1), svm.SVC()), "missing_values=-1"),
        (
            make_pipeline(
                ColumnTransformer([("a", "passthrough", [0]), ("b", MinMaxScaler(), [0])]), svm.SVC()
            ),
            "'column0' feeds two",
        ),
        (make_pipeline(StandardScaler(), LogisticRegression()), "LogisticRegression"),
        (svm.SVC(kernel=lambda X, Z: X @ Z.T), "Python function"),
        (GridSearchCV(svm.SVC(), {"C": [1]}, refit=False), "refit=True"),
        (CalibratedClassifierCV(svm.SVC()), "ensemble=False"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_by_name(source, message):
    with pytest.raises(InputError, match=message):
        from_sklearn(source.fit(*numbers()))


def test_an_estimator_that_is_not_fitted_is_refused():
    for source in (svm.SVC(), make_pipeline(StandardScaler(), svm.SVR())):
        with pytest.raises(InputError, match="not fitted"):
            from_sklearn(source)


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_a_source_that_answers_otherwise_is_caught_by_the_probes(method):
    source = svm.SVC(probability=True).fit(*numbers(2))
    honest = getattr(source, method)
    setattr(source, method, lambda X: honest(X + 0.2))
    with pytest.raises(InputError, match=f"{method} differs from its source's on"):
        from_sklearn(source)


def test_joblib_pickle_and_skops_files_are_read(tmp_path):
    frame, y = table()
    source = GridSearchCV(table_pipeline(OneHotEncoder(handle_unknown="ignore")), {"svc__C": [1]}, cv=2).fit(
        frame, y
    )
    joblib.dump(source, tmp_path / "joblib", compress=3)
    (tmp_path / "pickle").write_bytes(pickle.dumps(source))
    skops.io.dump(source, tmp_path / "skops")
    for path in tmp_path.iterdir():
        assert from_sklearn(load_estimator(path)).predict(frame).tolist() == source.predict(frame).tolist()


def test_a_skops_file_gets_no_trust_for_foreign_types(tmp_path):
    skops.io.dump(Shifted(), tmp_path / "skops")
    with pytest.raises(InputError, match="Shifted', which cannot"):
        load_estimator(tmp_path / "skops")
