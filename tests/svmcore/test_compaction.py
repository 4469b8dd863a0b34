import json

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel

import svmcore
from svmcore.compaction.parent import Parent
from svmcore.errors import InputError
from svmcore.progress import reporting


def moons(rows, seed):
    X, y = make_moons(rows, noise=0.3, random_state=seed)
    return X, np.array(["down", "up"])[y]


@pytest.fixture(scope="module")
def parent():
    return svmcore.SVC(gamma=2, probability=True).fit(*moons(1500, 0))


@pytest.fixture(scope="module")
def child(parent):
    return svmcore.compact(parent, *moons(4000, 1))


def figures(model):
    return model.metadata["report"]["compaction"]


def test_the_agreement_holds_on_rows_that_compaction_never_saw(parent, child):
    fresh, _ = moons(20_000, 2)
    assert child.machine.n_support * 15 < parent.machine_.n_support
    assert np.mean(child.predict(fresh) == parent.predict(fresh)) > 0.993
    assert abs(child.predict_proba(fresh) - parent.predict_proba(fresh)).mean() < 0.02
    assert figures(child)["agreement"] >= 0.995
    assert child.metadata["report"]["warnings"] == []


def test_it_is_an_ordinary_model(child, tmp_path):
    svmcore.save(child, tmp_path / "small")
    loaded, (X, _) = svmcore.load(tmp_path / "small"), moons(50, 3)
    machine = loaded.machine
    by_hand = rbf_kernel(X, machine.vectors, gamma=2) @ machine.coefficients[0] + machine.bias
    np.testing.assert_allclose(loaded.decision_function(X), by_hand, atol=1e-9)
    assert machine.support is None
    assert machine.certificate == {}
    assert loaded.metadata == child.metadata


def test_the_report_is_of_the_test_rows(parent):
    X_test, y_test = moons(900, 4)
    child = svmcore.compact(parent, moons(500, 1)[0], size=3, X_test=X_test, y_test=y_test)
    before, after, found = parent.predict(X_test), child.predict(X_test), figures(child)
    assert (found["prototypes"], child.machine.n_support, found["rows"]) == (3, 3, 900)
    assert found["agreement"] == pytest.approx(np.mean(before == after))
    assert found["agreement"] < 1
    assert found["score"]["change"] == pytest.approx(np.mean(after == y_test) - np.mean(before == y_test))
    assert found["classes"][1] == {
        "label": "up",
        "rows": np.sum(before == "up"),
        "agreement": pytest.approx(np.mean(after[before == "up"] == "up")),
    }


def test_held_out_rows_have_no_part_in_the_fit(parent):
    X, _ = moons(300, 1)
    first = svmcore.compact(parent, X, size=6)
    held = np.random.default_rng(0).permutation(300)[:60]
    X[held] += 0.5
    second = svmcore.compact(parent, X, size=6)
    np.testing.assert_array_equal(first.machine.vectors, second.machine.vectors)
    assert figures(first)["rows"] == 60
    assert figures(first)["classes"] != figures(second)["classes"]


def test_the_report_warns_when_its_rows_prove_little(parent):
    few, trained_on = svmcore.compact(parent, moons(1500, 0)[0][:200]).metadata["report"]["warnings"]
    assert "40 rows are too few" in few
    assert "give a test set" in trained_on


@pytest.mark.parametrize(
    "params",
    [
        {"kernel": "rbf"},
        {"kernel": "poly", "coef0": 1},
        {"kernel": "linear"},
        {"kernel": "sigmoid", "gamma": 0.05},
    ],
)
def test_many_classes_with_every_kernel(params):
    X, y = make_blobs(3000, 3, centers=4, cluster_std=3, random_state=1)
    X = X / X.std()
    parent = svmcore.SVC(**params).fit(X[:800], y[:800])
    child = svmcore.compact(parent, X[800:2000], agreement=0.98)
    assert child.machine.n_support * 5 < parent.machine_.n_support
    assert np.mean(child.predict(X[2000:]) == parent.predict(X[2000:])) > 0.97


@pytest.mark.parametrize(
    "params", [{"gamma": 0.7}, {"kernel": "poly", "coef0": 1}, {"kernel": "sigmoid", "gamma": 0.1}]
)
def test_the_gradient_is_that_of_the_loss(params):
    X, y = moons(200, 0)
    machine = svmcore.SVC(**params).fit(X, y).machine_
    (pair,) = Parent(machine, X).pairs(np.ones(200), np.random.default_rng(0))
    prototypes = X[:3]
    numeric = optimize.approx_fprime(prototypes.ravel(), lambda z: pair.fit(z.reshape(3, 2)).loss, 1e-6)
    analytic = pair.gradient(prototypes, pair.fit(prototypes)).ravel()
    np.testing.assert_allclose(analytic, numeric, atol=2e-3 * abs(numeric).max())


def test_a_regression_keeps_its_share_of_the_variance():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (3000, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.3 * random.normal(size=3000)
    parent = svmcore.SVR(gamma=1).fit(X[:1000], y[:1000])
    child = svmcore.compact(parent, X[1000:2000], X_test=X[2000:], y_test=y[2000:])
    answers = child.predict(X[2000:])
    assert figures(child)["agreement"] == pytest.approx(r2_score(parent.predict(X[2000:]), answers))
    assert figures(child)["agreement"] > 0.995
    assert figures(child)["score"]["after"] == pytest.approx(r2_score(y[2000:], answers))
    assert child.machine.n_support * 10 < parent.machine_.n_support


def test_a_one_class_model_keeps_its_outliers():
    X = moons(6000, 0)[0]
    parent = svmcore.OneClassSVM(nu=0.2, gamma=1).fit(X[:1500])
    child = svmcore.compact(parent, X[1500:4000], agreement=0.99)
    outliers = X[4000:][parent.predict(X[4000:]) < 0]
    assert np.mean(child.predict(outliers) < 0) > 0.95
    assert child.machine.n_support * 5 < parent.machine_.n_support


@pytest.mark.parametrize(("width", "stay_sparse"), [(60, False), (50_000, True)])
def test_sparse_rows(width, stay_sparse):
    X, y = moons(1500, 0)
    X = sparse.hstack([X, sparse.csr_array((1500, width - 2))], format="csr")
    parent = svmcore.SVC(gamma=1).fit(X[:600], y[:600])
    child = svmcore.compact(parent, X[600:], size=30)
    assert np.mean(child.predict(X) == parent.predict(X)) > 0.99
    originals = set(map(tuple, X[:, :2].toarray()))
    prototypes = sparse.csr_array(child.machine.vectors)[:, :2].toarray()
    assert originals.issuperset(map(tuple, prototypes)) == stay_sparse


def test_rows_far_from_the_origin():
    X, y = moons(2000, 0)
    parent = svmcore.SVC(gamma=2).fit(X[:500] + 1.7e9, y[:500])
    child = svmcore.compact(parent, X[500:] + 1.7e9, size=16)
    assert figures(child)["agreement"] > 0.99


def test_progress_rises_to_the_end(parent):
    seen = []
    with reporting(lambda update: seen.append(update.fraction)):
        svmcore.compact(parent, moons(300, 1)[0], size=12)
    assert seen[0] < 0.1 < 0.8 < seen[-1] <= 1


def test_a_model_of_noise_is_refused_with_the_best_that_was_reached():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 6))
    parent = svmcore.SVC(gamma=3, C=100).fit(X, random.integers(2, size=100))
    with pytest.raises(InputError, match=r"does not compact .* 50 prototypes .* reach 0\.\d+"):
        svmcore.compact(parent, X + 0.1 * random.normal(size=X.shape), X_test=X, agreement=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agreement": 99.5}, "such as 0.995"),
        ({"agreement": float("nan")}, "such as 0.995"),
        ({"agreement": 0.9, "size": 5}, "not both"),
        ({"size": 0}, "from 1 to"),
        ({"size": 2.5}, "whole number"),
        ({"size": 100_000}, "from 1 to"),
        ({"X": np.zeros((5, 2))}, "at least 10 rows"),
        ({"X": np.zeros((50, 3))}, r"\(rows, 2\)"),
        ({"X": np.full((50, 2), np.nan)}, "NaN"),
        ({"y": ["up"]}, "50 rows"),
        ({"y_test": ["up"]}, "without the rows"),
        ({"y": [0] * 50}, "None of the rows' labels"),
    ],
)
def test_refusals_name_their_cause(parent, arguments, message):
    with pytest.raises(InputError, match=message):
        svmcore.compact(parent, **{"X": moons(50, 1)[0]} | arguments)


def test_a_precomputed_kernel_is_refused():
    X, y = moons(40, 0)
    with pytest.raises(InputError, match="precomputed"):
        svmcore.compact(svmcore.SVC(kernel="precomputed").fit(X @ X.T, y), X @ X.T)


@pytest.mark.parametrize("seed", range(24))
def test_awkward_problems_give_a_finite_model(seed):
    """Few rows, repeated rows, constant and unscaled columns, classes that are never predicted."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 3)).round(random.integers(2)) * random.choice([0, 1e-4, 1, 1, 30], 3)
    estimator = [svmcore.SVC, svmcore.SVR, svmcore.OneClassSVM][seed % 3]
    kernel = ["rbf", "poly", "sigmoid", "linear"][seed % 4]
    X[:, 0] = random.normal(size=60)
    parent = estimator(kernel=kernel, coef0=random.choice([-1, 0, 1])).fit(X, random.integers(3, size=60))
    rows = X[random.integers(random.choice([1, 60]), size=12)]
    child = svmcore.compact(parent, rows, size=min(8, parent.machine_.n_support - 1))
    assert np.isfinite(child.decision_function(X)).all()
    json.dumps(child.metadata, allow_nan=False)


def test_the_copy_of_a_float64_model_answers_in_float64():
    X, y = np.random.default_rng(0).normal(size=(600, 8)), np.arange(600) % 2
    parent = svmcore.SVC(precision="float64").fit(X, y)
    machine = svmcore.compact(parent, X, size=130).machine
    K = rbf_kernel(X, machine.vectors, gamma=machine.kernel.gamma)
    np.testing.assert_allclose(machine.pairwise(X), K @ machine.coefficients.T + machine.bias, atol=1e-9)


@pytest.mark.parametrize("target", [np.nan, None, "high"])
def test_a_target_that_is_no_number_is_refused(target):
    X, _ = moons(50, 0)
    with pytest.raises(InputError, match="must be finite numbers"):
        svmcore.compact(svmcore.SVR().fit(X, X[:, 0]), X, size=3, X_test=X[:2], y_test=[0.5, target])
