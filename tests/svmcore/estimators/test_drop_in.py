"""All that a user of scikit-learn does with an SVM."""

import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmcore
from svmcore import SVC, SVR, progress
from svmcore.errors import ArtifactError
from tests.oracles import ESTIMATORS, gram, sample, values


def expected_failures(estimator):
    """At default settings, each is also one of scikit-learn's own."""
    why = "a weight is not a repeated row to gamma='scale'"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    failures = dict.fromkeys(names, why)
    if isinstance(estimator, svmcore.NuSVC):
        failures["check_class_weight_classifiers"] = "such class weights make nu infeasible"
    elif getattr(estimator, "probability", False):
        failures["check_class_weight_classifiers"] = (
            "the most probable class does not depend on class weights"
        )
    return failures


@parametrize_with_checks(
    [getattr(svmcore, name)() for name in ESTIMATORS] + [SVC(probability=True)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_parameters_and_defaults_are_scikit_learns(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (svmcore, sklearn.svm))
    assert set(ours) - set(theirs) == {"precision", "n_jobs", "warm_start"}
    for parameter in set(theirs) - {"probability"}:
        assert ours[parameter].default == theirs[parameter].default
    fitted = getattr(svmcore, name)(**getattr(sklearn.svm, name)().get_params()).fit(*sample(name))
    assert not hasattr(fitted, "predict_proba")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_precomputed_and_callable_kernels_equal_the_built_in_one(name, tmp_path):
    X, y = sample(name, classes=3)
    Z, weights, estimator = X[:30] + 0.1, np.arange(len(y)) % 4 / 2, getattr(svmcore, name)
    expected = values(estimator(gamma=1.0, tol=1e-9).fit(X, y, weights), Z)
    given = estimator(kernel="precomputed", tol=1e-9).fit(gram(X, X), y, weights)
    called = estimator(kernel=gram, tol=1e-9).fit(X, y, weights)
    svmcore.save(given, tmp_path / "model")
    for found in (values(given, gram(Z, X)), values(pickle.loads(pickle.dumps(called)), Z)):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_array_equal(
        svmcore.load(tmp_path / "model").predict(gram(Z, X)), given.predict(gram(Z, X))
    )
    with pytest.raises(ArtifactError, match="callable kernel cannot be saved"):
        svmcore.save(called, tmp_path / "model")


def test_a_callable_kernel_takes_any_objects():
    def shared_letters(words, others):
        return np.array([[len(set(a) & set(b)) for b in others] for a in words])

    fitted = SVC(kernel=shared_letters).fit(["abc", "abd", "xyz", "xyw"], [0, 0, 1, 1])
    assert fitted.predict(["ab", "yz"]).tolist() == [0, 1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_column_names(frame):
    X, y = sample("SVC", features=3)
    table = frame(dict(zip("abc", X.T, strict=True)))
    fitted = SVC().fit(table, y)
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(fitted.decision_function(table), SVC().fit(X, y).decision_function(X))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(table[["b", "a", "c"]])
    assert not hasattr(fitted.fit(X, y), "feature_names_in_")


def test_any_memory_layout_gives_the_same_model_and_is_left_alone():
    X, y = sample("SVC")
    X = X.astype(np.float32)
    expected, frozen = SVC().fit(X.astype(float), y).decision_function(X), X.astype(float)
    frozen.setflags(write=False)
    for form in (
        X,
        frozen,
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(">f8"),
        X.tolist(),
    ):
        np.testing.assert_array_equal(SVC().fit(form, y).decision_function(form), expected)
    mine = X.astype(float)
    SVC().fit(mine, y).predict(mine)
    assert mine.flags.writeable
    np.testing.assert_array_equal(mine, X)


@pytest.mark.parametrize("layout", [sparse.csc_array, sparse.coo_matrix, sparse.lil_array, sparse.csr_array])
def test_sparse_and_dense_rows_give_the_same_model_and_mix_freely(layout):
    X, y = sample("SVC", features=40, density=0.15, classes=3)
    expected = SVC().fit(X, y).decision_function(X)
    for train, test in ((layout(X), X), (X, layout(X))):
        np.testing.assert_allclose(SVC().fit(train, y).decision_function(test), expected, atol=1e-9)


@pytest.mark.parametrize("index", [-1, 5, 2**31 - 1])
def test_a_sparse_index_out_of_range_is_refused(index):
    X, y = sample("SVC")
    fitted, damaged = SVC().fit(X, y), sparse.csr_array(X)
    damaged.indices[12] = index
    for use in (lambda: SVC().fit(damaged, y), lambda: fitted.predict(damaged)):
        with pytest.raises(ValueError, match=f"Row 2 has the index {index}"):
            use()


def test_a_billion_sparse_columns_cost_only_their_nonzeros():
    X = sparse.csr_array(([1.0, 1, 1, 1], ([0, 1, 2, 3], [0, 7, 10**9 - 1, 10**8])), (4, 10**9))
    for kernel in ("rbf", "linear"):
        assert (
            SVC(kernel=kernel, gamma=1)
            .fit(X, [0, 1, 2, 2])
            .set_params(C=9)
            .fit(X, [0, 1, 2, 2])
            .score(X, [0, 1, 2, 2])
            == 1
        )


def test_it_works_inside_scikit_learns_meta_estimators():
    X, y = sample("SVC", classes=3)
    scores = []
    for estimator in (SVC, sklearn.svm.SVC):
        search = GridSearchCV(
            make_pipeline(StandardScaler(), estimator(tol=1e-6)), {"svc__C": [0.1, 10]}, n_jobs=-1
        )
        calibrated = CalibratedClassifierCV(estimator(tol=1e-6)).fit(X, y).predict_proba(X)
        given = cross_val_score(estimator(kernel="precomputed", tol=1e-6), gram(X, X), y)
        scores.append(
            np.concatenate([search.fit(X, y).cv_results_["mean_test_score"], calibrated.ravel(), given])
        )
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_a_model_from_joblib_is_the_same_even_when_mapped(tmp_path):
    X, y = sample("SVC", 1200, classes=3)
    fitted = SVC(probability=True).fit(X, y)
    joblib.dump(fitted, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_warm_start_takes_fewer_iterations_to_the_same_model(name):
    X, y = sample(name, 400, classes=3)
    warm = getattr(svmcore, name)(gamma=0.2, tol=1e-6, warm_start=True).fit(X[:390], y[:390]).fit(X, y)
    cold = getattr(svmcore, name)(gamma=0.2, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(values(warm, X), values(cold, X), atol=1e-4)
    assert np.sum(warm.fit(X, y).n_iter_) < np.sum(cold.n_iter_) / 10


def test_a_warm_start_survives_other_data():
    fitted = SVC(warm_start=True, tol=1e-8).fit(*sample("SVC", 300, classes=3))
    for X, y in (sample("SVC", 40, features=2, classes=3, seed=1), sample("SVC", 90, seed=2)):
        np.testing.assert_allclose(values(fitted.fit(X, y), X), values(SVC(tol=1e-8).fit(X, y), X), atol=1e-5)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("limit", [0, 7])
def test_max_iter_stops_with_a_warning(name, limit):
    X, y = sample(name)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fitted = getattr(svmcore, name)(max_iter=limit).fit(X, y)
    assert (fitted.fit_status_, np.sum(fitted.n_iter_), fitted.certificate_["stop"]) == (1, limit, "max_iter")
    assert np.isfinite(values(fitted, X)).all()


def test_a_failed_fit_leaves_the_last_model():
    X, y = sample("SVC")
    fitted = SVC().fit(X, y)
    expected = fitted.predict(X)
    with pytest.raises(ValueError, match="only 1 class"):
        fitted.fit(X[:, :2], np.full(len(y), 7))
    np.testing.assert_array_equal(fitted.predict(X), expected)


def test_verbose_draws_a_bar(capsys):
    SVR(verbose=True).fit(*sample("SVR"))
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("classes", "n_jobs"), [(2, 1), (2, 2), (3, 2)])
@pytest.mark.parametrize("delay", [0.003, 0.01, 0.03, 0.1])
@pytest.mark.parametrize("rows", [2000, 30_000])
def test_ctrl_c_ends_a_fit_and_its_threads(classes, n_jobs, delay, rows):
    X, y = sample("SVC", rows, classes=classes, noise=9)
    interrupt = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            progress.reporting(lambda _: interrupt.ident or interrupt.start()),
        ):
            SVC(C=1e7, gamma=0.3, n_jobs=n_jobs).fit(X, y)  # it would take long
    finally:
        signal.signal(signal.SIGINT, handler)
    assert SVC(n_jobs=n_jobs).fit(*sample("SVC", 3000, classes=3)).fit_status_ == 0


def test_loading_a_model_never_imports_scikit_learn(tmp_path):
    svmcore.save(SVC().fit(*sample("SVC")), tmp_path / "model")
    code = "import svmcore,sys; svmcore.load(sys.argv[1]).predict([[0] * 5]); exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "model"]).returncode == 0
