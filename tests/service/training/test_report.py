"""The report and the search, against scikit-learn's own pipelines on the same folds."""

import numpy as np
import pytest
from distributed import LocalCluster
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import svmcore
from service.registry import Registry
from service.training import evaluation
from svmcore.errors import InputError
from svmcore.model import Model
from svmcore.progress import reporting
from tests.samples import Workshop, as_csv, as_npz, as_svmlight, customers

generator = np.random.default_rng(1)
X = generator.standard_t(3, size=(150, 3)) * [1, 100, 0.01]
AMOUNTS = 50 * (X[:, 0] + np.sin(X[:, 1] / 100) + generator.normal(0, 0.5, 150))
TWO, THREE = (AMOUNTS > 20).astype(int), np.digitize(AMOUNTS, [-30, 40])
TIGHT = {"tol": 1e-7}
STRATIFIED, SHUFFLED = (kind(5, shuffle=True, random_state=0) for kind in (StratifiedKFold, KFold))
CLASSIFIER = make_pipeline(StandardScaler(), SVC(**TIGHT))
REGRESSOR = TransformedTargetRegressor(
    make_pipeline(StandardScaler(), SVR(**TIGHT)), transformer=StandardScaler()
)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_classes_are_scored_by_cross_validation_with_scaling_inside_each_fold(workshop, y):
    report = workshop.report(data={"X": X, "y": y}, params=TIGHT)
    predicted = cross_val_predict(CLASSIFIER, X, y, cv=STRATIFIED)
    values = cross_val_predict(CLASSIFIER, X, y, cv=STRATIFIED, method="decision_function")
    assert report["evaluation"] == {"method": "cross_validation", "rows": 150}
    assert report["confusion_matrix"] == metrics.confusion_matrix(y, predicted).tolist()
    assert report["score"] == report["accuracy"] == pytest.approx(metrics.accuracy_score(y, predicted))
    assert report["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    truth = y if values.ndim == 1 else np.eye(3)[y]
    assert report["auc"] == pytest.approx(metrics.roc_auc_score(truth, values), abs=1e-3)
    found = [[row[name] for row in report["classes"]] for name in ("precision", "recall", "f1", "rows")]
    np.testing.assert_allclose(found, metrics.precision_recall_fscore_support(y, predicted))
    assert report["baseline"] == pytest.approx(np.bincount(y).max() / 150)
    assert (report["rows"], report["warnings"]) == (150, [])
    assert report["certificate"]["kkt_gap"] < 1e-6


def test_amounts_are_scored_in_their_own_unit(workshop):
    report = workshop.report(data={"X": X, "y": AMOUNTS}, params=TIGHT)
    predicted = cross_val_predict(REGRESSOR, X, AMOUNTS, cv=SHUFFLED)
    assert report["r2"] == pytest.approx(metrics.r2_score(AMOUNTS, predicted), abs=1e-5)
    assert report["mae"] == pytest.approx(metrics.mean_absolute_error(AMOUNTS, predicted), abs=1e-3)


def test_an_outlier_model_reports_the_share_of_unseen_rows_that_it_rejects(workshop):
    rows = np.random.default_rng(0).normal(size=(600, 2))
    report = workshop.report(data={"X": rows}, estimator="OneClassSVM", params={"nu": 0.2})
    assert report["outlier_share"] == pytest.approx(0.2, abs=0.03)


def test_a_model_that_only_remembers_is_found_out(workshop, monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_CROSS_VALIDATED", 100)
    model = workshop.train(data={"X": X, "y": TWO}, params={"gamma": 1e6, "C": 100})
    report = model.metadata["report"]
    assert model.predict(X).tolist() == TWO.tolist()
    assert report["evaluation"] == {"method": "holdout", "rows": 30}
    assert "does not beat always answering 0" in report["warnings"][0]


def test_too_few_rows_to_score_still_give_a_model(workshop):
    report = workshop.report(data={"X": [[0], [1]], "y": ["a", "b"]})
    assert report["evaluation"] is None
    assert "too few rows" in report["warnings"][0]


def test_a_class_with_one_row_is_scored_as_missed(workshop):
    report = workshop.report(data={"X": X, "y": [-7, *TWO[1:]]})
    assert report["classes"][0] == {"label": -7, "rows": 1, "precision": 0, "recall": 0, "f1": 0}
    assert report["accuracy"] > 0.7
    assert "Only one row has the label -7" in report["warnings"][0]


def test_a_test_set_is_scored_in_any_format(workshop):
    right = CLASSIFIER.fit(X[:100], THREE[:100]).score(X[90:], THREE[90:])
    for train, test in (
        (as_npz(X_train=X[:100], y_train=THREE[:100], X_test=X[90:], y_test=THREE[90:]), None),
        (as_npz(X=X[:100], y=THREE[:100]), as_npz(X=X[90:], y=THREE[90:].astype(float))),
        (as_svmlight(X[:100], THREE[:100]), as_svmlight(X[90:], THREE[90:])),
    ):
        report = workshop.report(train, test, scale="standard", params=TIGHT)
        assert report["evaluation"] == {"method": "test_set", "rows": 60, "rows_seen_in_training": 10}
        assert report["accuracy"] == pytest.approx(right)


def test_test_labels_spelt_another_way_are_matched_or_named(workshop):
    table, others = as_csv(customers()), as_csv(customers(seed=1))
    right = workshop.report(table, others, target="churn")["accuracy"]
    dotted = workshop.report(
        table, others.replace(b"stay", b"stay.").replace(b"leave", b"leave."), target="churn"
    )
    assert dotted["accuracy"] == right > 0.7
    assert "'leave.', 'stay.' were read as 'leave', 'stay'" in dotted["warnings"][0]
    with pytest.raises(InputError, match=r"test set: the labels 'gone' are not among .* 'leave', 'stay'"):
        workshop.accept(table, others.replace(b"leave", b"gone"), target="churn")


@pytest.mark.parametrize(
    ("y", "oracle", "step", "folds", "metric"),
    [
        (THREE, CLASSIFIER, "svc", STRATIFIED, "accuracy"),
        (TWO, CLASSIFIER, "svc", STRATIFIED, "roc_auc"),
        (AMOUNTS, REGRESSOR, "regressor__svr", SHUFFLED, "neg_mean_absolute_error"),
    ],
    ids=["accuracy", "auc", "mae"],
)
def test_the_tuning_surface_is_that_of_grid_search(workshop, y, oracle, step, folds, metric):
    grid = {"C": [0.3, 3, 30], "gamma": [0.02, 0.7]}
    model = workshop.train(
        data={"X": X, "y": y}, tune=grid | {"metric": metric}, params=TIGHT, evaluate=False
    )
    search = GridSearchCV(
        oracle, {f"{step}__{name}": axis for name, axis in grid.items()}, cv=folds, scoring=metric
    )
    search.fit(X, y)
    tuning = model.metadata["report"]["tuning"]
    np.testing.assert_allclose(np.ravel(tuning["scores"]), search.cv_results_["mean_test_score"], rtol=1e-4)
    assert list(tuning["best_params"].values()) == list(search.best_params_.values())
    assert model.metadata["params"].items() >= tuning["best_params"].items()
    np.testing.assert_allclose(model.predict(X), search.predict(X), atol=0.01)


def test_a_tuned_score_comes_from_rows_that_the_search_did_not_see(workshop, monkeypatch):
    grid, done = {"C": [0.1, 1, 100], "gamma": [0.01, 10]}, []
    search = GridSearchCV(CLASSIFIER, {f"svc__{name}": axis for name, axis in grid.items()}, cv=STRATIFIED)
    with reporting(lambda progress: done.append(progress.fraction)):
        nested = workshop.report(data={"X": X, "y": TWO}, tune=grid, params=TIGHT)
    assert nested["accuracy"] == pytest.approx(
        np.mean(cross_val_predict(search, X, TWO, cv=STRATIFIED) == TWO)
    )
    assert done[0] < 0.2 < 0.95 < done[-1] <= 1
    monkeypatch.setattr(evaluation, "_MOST_CROSS_VALIDATED_WITH_SEARCH", 100)
    held_out = workshop.report(data={"X": X, "y": TWO}, tune=grid, params=TIGHT)
    assert (held_out["tuning"]["rows"], held_out["evaluation"]["rows"], held_out["rows"]) == (120, 30, 150)


@pytest.mark.parametrize(
    ("job", "searched"),
    [
        ({"tune": True, "params": {"probability": True}}, ["C", "gamma"]),
        ({"tune": True, "params": {"kernel": "linear"}}, ["C"]),
        ({"tune": True, "params": {"C": 2}}, ["gamma"]),
        ({"tune": True, "estimator": "NuSVC"}, ["gamma"]),
        ({"tune": {"C": [1, 10]}}, ["C"]),
    ],
    ids=str,
)
def test_only_free_parameters_are_searched(workshop, job, searched):
    tuning = workshop.report(data={"X": X, "y": TWO}, evaluate=False, **job)["tuning"]
    assert list(tuning["best_params"]) == searched
    assert tuning["best_score"] > 0.75


def test_a_gate_compares_versions_on_the_test_set(workshop):
    table, others = as_csv(customers()), as_csv(customers(seed=1) + customers()[:3])
    job = {"target": "churn", "alias": "production"}
    first = workshop.report(table, others, **job)
    worse = workshop.report(table, others, params={"gamma": 1e4}, gate={"no_worse_than": "m"}, **job)["gate"]
    assert worse["compared_with"] == {
        "model": "m",
        "version": 1,
        "score": first["score"],
        "rows_seen_in_training": 3,
    }
    assert "below that of version 1" in worse["reason"]
    assert Registry(workshop.settings).load("m").version == 1
    assert workshop.report(table, others, gate={"no_worse_than": "m", "min_score": 0.7}, **job)["gate"][
        "passed"
    ]
    assert Registry(workshop.settings).load("m").version == 3


def test_the_search_runs_on_the_cluster_that_the_setting_names(workshop, home):
    job = {"data": {"X": X, "y": TWO}, "tune": {"C": [1, 10], "gamma": [0.1, 1]}, "evaluate": False}
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        spread = Workshop(home, dask_address=cluster.scheduler_address).report(**job)
        assert cluster.workers[0].state.executed_count >= 10
    assert spread["tuning"] == workshop.report(**job)["tuning"]


def test_a_gate_compares_with_a_model_that_no_job_trained(workshop):
    y = np.array(["low", "mid", "high"])[THREE]
    uploaded = svmcore.SVC(gamma=1e-3).fit(X[:100], y[:100])
    Registry(workshop.settings).publish("m", Model.of(uploaded))
    file = as_npz(X_train=X[:100], y_train=y[:100], X_test=X[100:], y_test=y[100:])
    gate = workshop.report(file, gate={"no_worse_than": "m"})["gate"]
    assert gate["compared_with"]["score"] == pytest.approx(uploaded.score(X[100:], y[100:]))


@pytest.mark.parametrize("estimator", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_a_manifests_params_train_the_same_model_again(workshop, estimator):
    rows = [[0.0], [1.0], [3.0], [4.0]]
    job = {"data": {"X": rows, "y": [0, 0, 1, 1]}, "estimator": estimator, "evaluate": False}
    first = workshop.train(**job)
    second = workshop.train(**job, params=first.metadata["params"])
    np.testing.assert_array_equal(second.decision_function(rows), first.decision_function(rows))


@pytest.mark.parametrize(("twin", "skipped"), [(0, 0), (1, 2)], ids=["separable", "not separable"])
def test_a_grid_takes_every_value_that_params_takes(workshop, twin, skipped):
    data = {"X": [[0]] * 12 + [[1]] * 8, "y": [twin] * 4 + [0] * 8 + [1] * 8}
    grid = {"C": ["inf", 1], "gamma": ["scale", 0.5]}
    tuning = workshop.report(data=data, tune=grid | {"cv": 2}, evaluate=False)["tuning"]
    assert tuning.items() >= grid.items()
    assert tuning["scores"][0].count(None) == skipped
    assert tuning["best_params"] == {"C": 1 if skipped else "inf", "gamma": "scale"}
