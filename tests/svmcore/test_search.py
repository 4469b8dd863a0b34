import numpy as np
import psutil
import pytest
import sklearn.svm
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from svmcore import SVC, SVCCV, SVR, SVRCV, progress
from svmcore.search import on_cluster
from svmcore.training import Trainer
from tests.oracles import gram, sample, values

CS, GAMMAS = [8.0, 0.1, 1.0], [0.003, 0.03, 0.3]


@pytest.mark.parametrize(
    ("name", "shape", "scoring"),
    [
        ("SVC", {"rows": 200}, None),
        ("SVC", {"rows": 200, "classes": 4}, "f1_macro"),
        ("SVC", {"rows": 150, "features": 130}, "roc_auc"),
        ("SVC", {"rows": 150, "features": 200, "density": 0.05}, "balanced_accuracy"),
        ("SVR", {"rows": 200}, None),
        ("SVR", {"rows": 150, "features": 130}, "neg_mean_absolute_error"),
    ],
)
def test_the_scores_are_grid_search_cvs(name, shape, scoring):
    X, y = sample(name, **shape)
    X = sparse.csr_matrix(X) if "density" in shape else X
    gammas = [gamma * 5 / X.shape[1] for gamma in GAMMAS]
    ours = {"SVC": SVCCV, "SVR": SVRCV}[name](Cs=CS, gammas=gammas, cv=3, scoring=scoring, tol=1e-7).fit(X, y)
    theirs = GridSearchCV(
        getattr(sklearn.svm, name)(tol=1e-7), {"C": CS, "gamma": gammas}, cv=3, scoring=scoring
    )
    theirs.fit(X, y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in ("split0_test_score", "mean_test_score", "std_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-3)
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    np.testing.assert_allclose(values(ours, X), values(theirs.best_estimator_, X), atol=1e-4)


@pytest.mark.parametrize("features", [6, 130])
def test_larger_folds_score_as_separate_fits_do(features):
    X, y = sample("SVC", 4400, features)
    gammas, cv = [0.1 / features, 0.3 / features, 1 / features], [(np.arange(2200), np.arange(2200, 4400))]
    ours = SVCCV(Cs=CS, gammas=gammas, cv=cv, scoring="roc_auc").fit(X, y)
    apart = GridSearchCV(SVC(), {"C": CS, "gamma": gammas}, cv=cv, scoring="roc_auc", refit=False).fit(X, y)
    np.testing.assert_allclose(
        ours.cv_results_["mean_test_score"], apart.cv_results_["mean_test_score"], atol=1e-4
    )


@pytest.mark.parametrize(("tuned", "plain"), [(SVCCV, SVC), (SVRCV, SVR)])
def test_with_one_c_the_first_fold_starts_the_others_and_changes_no_score(tuned, plain, monkeypatch):
    X, y = sample(plain.__name__, 3000)
    cv, guesses, solve = KFold(4, shuffle=True, random_state=0), [], Trainer.solve_along
    apart = GridSearchCV(plain(), {"gamma": GAMMAS}, cv=cv, refit=False).fit(X, y)
    monkeypatch.setattr(Trainer, "solve_along", lambda *given: guesses.append(given[-1]) or solve(*given))
    ours = tuned(Cs=[1], gammas=GAMMAS, cv=cv).fit(X, y)
    assert sum(guess is not None and guess.any() for guess in guesses) == 3 * len(GAMMAS)
    np.testing.assert_allclose(
        ours.cv_results_["mean_test_score"], apart.cv_results_["mean_test_score"], atol=7e-4
    )


def test_weights_groups_and_precomputed_kernels():
    X, y = sample("SVC")
    extra = {"sample_weight": 1.0 + np.arange(len(y)) % 3, "groups": np.arange(len(y)) % 7}
    ours = SVCCV(Cs=CS, kernel="precomputed", cv=GroupKFold(3), tol=1e-7).fit(gram(X, X), y, **extra)
    theirs = GridSearchCV(sklearn.svm.SVC(gamma=1, tol=1e-7), {"C": CS}, cv=GroupKFold(3)).fit(X, y, **extra)
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_r2_is_scikit_learns_with_weights_and_on_a_fold_of_one_value():
    X, y = sample("SVR")
    y[:40], weights = 2.0, 1.0 + np.arange(len(y)) % 3
    ours = SVRCV(Cs=CS, gammas=[0.1], cv=3, tol=1e-7).fit(X, y, weights)
    theirs = GridSearchCV(sklearn.svm.SVR(gamma=0.1, tol=1e-7), {"C": CS}, cv=3).fit(
        X, y, sample_weight=weights
    )
    for key in ("split0_test_score", "split1_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-5)


def test_folds_may_be_lists_masks_or_negative_numbers():
    X, y = sample("SVC", 3200)
    folds = list(KFold(3).split(X))
    expected = SVCCV(Cs=[1], gammas=[0.1], cv=folds).fit(X, y).best_score_
    for spelt in (list, lambda rows: np.isin(np.arange(3200), rows), lambda rows: rows - 3200):
        cv = [(spelt(train), spelt(test)) for train, test in folds]
        assert SVCCV(Cs=[1], gammas=[0.1], cv=cv).fit(X, y).best_score_ == expected


def test_the_chosen_grid_grows_past_a_best_edge():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    tuned = SVRCV(cv=KFold(3), epsilon=0.05).fit(X, np.sin(16 * X[:, 0]))
    gammas = np.unique(tuned.cv_results_["param_gamma"])
    assert gammas.size > 4
    assert gammas[0] < tuned.best_params_["gamma"] < gammas[-1]
    assert tuned.best_score_ > 0.95


def test_a_point_that_stops_short_is_marked_and_skipped():
    X, y = sample("SVC", noise=2)
    tuned = SVCCV(Cs=[0.01, 1e6], gammas=[0.1], max_iter=300).fit(X, y)
    assert np.isnan(tuned.cv_results_["mean_test_score"]).tolist() == [False, True]
    assert tuned.cv_results_["rank_test_score"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="No point of the grid converged"):
        SVCCV(Cs=[1e6], gammas=[0.1], max_iter=300).fit(X, y)


@pytest.mark.parametrize("grid", [{"Cs": [1, -1]}, {"gammas": ["wide"]}, {"Cs": []}])
def test_a_bad_grid_is_refused(grid):
    with pytest.raises(ValueError, match=r"'C' parameter|'gamma' parameter|grid is empty"):
        SVCCV(**grid).fit(*sample("SVC"))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_finishes_the_search_after_a_worker_is_killed():
    X, y = sample("SVC", 1500, noise=1)
    tuned = SVCCV(Cs=[1, 30], gammas=np.geomspace(0.01, 1, 8))
    expected = tuned.fit(X, y).cv_results_["mean_test_score"]
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        victim, killed = cluster.workers[0], []

        def kill_one(update):
            if update.fraction > 0.1 and not killed:
                killed.append(client.run(lambda dask_worker: dask_worker.state.executed_count))
                psutil.Process(victim.pid).kill()

        with on_cluster(cluster.scheduler_address), progress.reporting(kill_one):
            tuned.fit(X, y)
    assert 0 < sum(killed[0].values()) < 8 * 5
    np.testing.assert_array_equal(tuned.cv_results_["mean_test_score"], expected)
