"""Every estimator and parameter trains through a job, and answers as scikit-learn does."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from service.errors import ServiceError
from tests.samples import as_csv, as_svmlight, sparse_rows

generator = np.random.default_rng(0)
X = generator.normal(size=(90, 6)) * (generator.random((90, 6)) < 0.45)
AMOUNTS = X[:, 0] - X[:, 1] ** 2 + generator.normal(0, 0.2, 90)
CLASSES = np.digitize(AMOUNTS, np.quantile(AMOUNTS, [0.35, 0.7]))
WEIGHTS = generator.uniform(0.5, 2, 90)
PLAIN = {"scale": "none", "evaluate": False}
TIGHT = {"tol": 1e-7}


def values_of(fitted, rows):
    return getattr(fitted, "decision_function", fitted.predict)(rows)


@pytest.mark.parametrize("rows", [X, sparse_rows(X)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("SVC", {}),
        ("SVC", {"C": 7, "gamma": "auto", "class_weight": "balanced", "shrinking": False, "n_jobs": 1}),
        ("SVC", {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": 0.5, "decision_function_shape": "ovo"}),
        ("SVC", {"kernel": "linear", "break_ties": True, "cache_size": 20, "max_iter": 10**7}),
        ("NuSVC", {"nu": 0.4}),
        ("SVR", {"C": 3, "epsilon": 0.3}),
        ("NuSVR", {"nu": 0.3}),
        ("OneClassSVM", {"nu": 0.2, "gamma": 0.3}),
    ],
    ids=str,
)
def test_a_job_gives_scikit_learns_model(workshop, estimator, params, rows):
    y = {"C": CLASSES, "R": AMOUNTS, "M": None}[estimator[-1]]
    params |= TIGHT
    model = workshop.train(data={"X": rows, "y": y}, estimator=estimator, params=params, **PLAIN)
    oracle = getattr(svm, estimator)(**{name: value for name, value in params.items() if name != "n_jobs"})
    oracle.fit(X, y)
    np.testing.assert_allclose(
        model.decision_function(sparse_rows(X + 0.1)), values_of(oracle, X + 0.1), atol=1e-4
    )
    np.testing.assert_allclose(model.predict(X + 0.1), oracle.predict(X + 0.1), atol=1e-4)
    assert model.metadata["params"].items() >= params.items()


def test_weights_of_rows_and_of_classes_have_their_effect(workshop):
    labels = np.array([-1, 5, 20])[CLASSES]
    params = {"class_weight": {"20": 4, "-1": 0.5}, "gamma": 0.4} | TIGHT
    oracle = svm.SVC(class_weight={20: 4, -1: 0.5}, gamma=0.4, **TIGHT).fit(X, labels, WEIGHTS)
    table = as_csv(
        [dict(zip("abcdefyw", row, strict=True)) for row in zip(*X.T, labels, WEIGHTS, strict=True)]
    )
    for model in (
        workshop.train(data={"X": X, "y": labels, "sample_weight": WEIGHTS}, params=params, **PLAIN),
        workshop.train(table, target="y", weight="w", params=params, **PLAIN),
    ):
        np.testing.assert_allclose(model.decision_function(X), oracle.decision_function(X), atol=1e-4)


def test_rows_that_weigh_nothing_change_nothing(workshop):
    params = {"gamma": 0.2} | TIGHT
    data = {"X": np.vstack([X[:1] + 1e6, X]), "y": [0, *CLASSES], "sample_weight": [0] + [1] * 90}
    with_them = workshop.train(data=data, params=params)
    without = workshop.train(data={"X": X, "y": CLASSES}, params=params)
    np.testing.assert_allclose(with_them.decision_function(X), without.decision_function(X), atol=1e-6)
    assert with_them.metadata["report"]["accuracy"] == without.metadata["report"]["accuracy"]


@pytest.mark.parametrize(("scale", "scaler"), [(None, StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))])
def test_the_scaling_of_inputs_and_target_is_part_of_the_model(workshop, scale, scaler):
    rows, amounts = X * [1, 1e3, 1e-3, 1, 1, 1] + 50, AMOUNTS * 1e4 + 1e6
    model = workshop.train(data={"X": rows, "y": amounts}, scale=scale, params=TIGHT, evaluate=False)
    oracle = TransformedTargetRegressor(make_pipeline(scaler, svm.SVR(**TIGHT)), transformer=scaler)
    np.testing.assert_allclose(model.predict(rows), oracle.fit(rows, amounts).predict(rows), atol=1)
    assert (model.metadata["estimator"], model.metadata["scale"]) == ("SVR", scale or "standard")


def test_sparse_and_precomputed_input_is_not_scaled_unasked(workshop):
    for job in (
        {"file": as_svmlight(X, CLASSES)},
        {"data": {"X": sparse_rows(X), "y": CLASSES}},
        {"data": {"X": X @ X.T, "y": CLASSES}, "params": {"kernel": "precomputed"}},
    ):
        assert workshop.accept(**job).spec.scale == "none"


def test_a_precomputed_kernel_is_the_built_in_one(workshop):
    job = {"scale": "none", "tune": {"C": [0.1, 10]}}
    gram = {"X": rbf_kernel(X, gamma=0.3), "y": CLASSES}
    given = workshop.train(data=gram, params={"kernel": "precomputed"} | TIGHT, **job)
    built_in = workshop.train(data={"X": X, "y": CLASSES}, params={"gamma": 0.3} | TIGHT, **job)
    np.testing.assert_allclose(
        given.decision_function(rbf_kernel(X + 1, X, gamma=0.3)), built_in.decision_function(X + 1), atol=1e-5
    )
    assert given.metadata["report"]["confusion_matrix"] == built_in.metadata["report"]["confusion_matrix"]


def test_sparse_rows_are_never_made_dense(workshop):
    rows = [{"indices": [k % 2, 1_999_000 + k], "values": [1, 0.1]} for k in range(1000)]
    model = workshop.train(data={"X": rows, "y": [0, 1] * 500, "n_features": 2_000_000}, evaluate=False)
    assert model.n_inputs == 2_000_000
    assert model.predict(rows).tolist() == [0, 1] * 500


def test_a_hard_margin(workshop):
    data = {"X": [[0], [1], [3], [4]], "y": [0, 0, 1, 1]}
    model = workshop.train(data=data, params={"C": "inf", "kernel": "linear"}, scale="none")
    np.testing.assert_allclose(model.decision_function([[0], [5]]), [-2, 3], atol=1e-3)
    assert model.metadata["params"]["C"] == "inf"


def test_a_model_with_no_support_vectors_is_served(workshop):
    data = {"X": [[0], [1], [2]], "y": [0.1, 0.2, 0.3]}
    assert workshop.train(data=data, params={"epsilon": 0.5}, scale="none").predict([[7]]) == pytest.approx(
        0.2
    )


def test_a_solver_that_stops_short_fails_the_job(workshop):
    with pytest.raises(ServiceError, match="max_iter") as failure:
        workshop.train(data={"X": X, "y": CLASSES}, params={"max_iter": 2})
    assert failure.value.code == "not_converged"


def test_a_version_can_be_trained_again_from_its_manifest(workshop):
    first = workshop.train(as_svmlight(X, CLASSES), params={"probability": True, "C": 3}, seed=5)
    again = workshop.train(**first.metadata["job_spec"])
    assert again.metadata == first.metadata
    assert len(first.metadata["data"]["sha256"]) == 64
    np.testing.assert_array_equal(again.predict_proba(X), first.predict_proba(X))
