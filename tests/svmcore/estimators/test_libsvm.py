"""Agreement with LIBSVM, through scikit-learn, and with a general QP solver."""

import cvxopt
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import svmcore
from tests.oracles import (
    CLASSIFIERS,
    ESTIMATORS,
    coefficients,
    dense,
    dual_objective,
    gram,
    libsvm,
    sample,
    values,
)

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "coef0": 1.0, "degree": 3},
]


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("params", KERNELS, ids=lambda params: params["kernel"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_objective_and_values_are_libsvms(name, params, layout, weighted):
    X, y = sample(name, density=0.8)
    weights = np.random.default_rng(1).uniform(0.3, 3, len(y)) if weighted else None
    ours = getattr(svmcore, name)(**params, tol=1e-7).fit(layout(X), y, weights)
    theirs = libsvm(name, layout(X), y, weights, **params, tol=1e-6)
    K, weights = gram(X, X, **params), weights if weighted else np.ones(len(y))
    mine, best = (
        dual_objective(name, coefficients(m, len(y)), K, y, weights, params) for m in (ours, theirs)
    )
    assert mine >= best - 1e-5 * max(1, abs(best))
    expected = values(theirs, X)
    np.testing.assert_allclose(values(ours, X), expected, atol=1e-4 * max(1, abs(expected).max()))


@pytest.mark.parametrize(
    ("rows", "features", "density"),
    [(1500, 3, 1), (4500, 10, 1), (2200, 60, 0.1), (1200, 150, 1), (1100, 2500, 0.005), (1100, 600, 1)],
    ids=["one-block", "shrunk", "mostly-zero", "cached", "inverted-index", "whole-matrix"],
)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_larger_problems_at_default_settings(name, rows, features, density):
    X, y = sample(name, rows, features, density=density, noise=0.15)
    X = sparse.csr_matrix(X) if density < 1 else X
    params = {"gamma": 0.5 / (features * density)} | ({"nu": 0.2} if name not in ("SVC", "SVR") else {})
    ours, theirs = getattr(svmcore, name)(**params).fit(X, y), libsvm(name, X, y, **params, tol=1e-4)
    objectives = []
    for fitted in (ours, theirs):
        K, beta = rbf_kernel(fitted.support_vectors_, gamma=params["gamma"]), dense(fitted.dual_coef_)[0]
        objectives.append(dual_objective(name, beta, K, y[fitted.support_], np.ones(rows), params))
    assert objectives[0] >= objectives[1] - 1e-5 * max(1, abs(objectives[1]))
    np.testing.assert_allclose(values(ours, X[:200]), values(theirs, X[:200]), atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
@pytest.mark.parametrize(("features", "density"), [(4, 1), (3000, 0.01)], ids=["dense", "wide"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_many_classes_have_scikit_learns_attributes(name, features, density, shape):
    X, y = sample(name, 200, features, classes=5, density=density)
    X = sparse.csr_matrix(X) if density < 1 else X
    params = {"tol": 1e-8, "decision_function_shape": shape}
    ours, theirs = getattr(svmcore, name)(**params).fit(X, y), libsvm(name, X, y, **params)
    for attribute in ("support_", "n_support_", "classes_", "class_weight_", "shape_fit_", "fit_status_"):
        np.testing.assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute), strict=True)
    for attribute in ("support_vectors_", "dual_coef_", "intercept_"):
        mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert type(mine) is type(expected)
        np.testing.assert_allclose(dense(mine), dense(expected), atol=1e-3, rtol=1e-3)
    assert (ours.n_iter_.shape, ours.n_iter_.dtype) == (theirs.n_iter_.shape, theirs.n_iter_.dtype)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVC", 4), ("SVR", 0), ("OneClassSVM", 0)])
def test_coef_is_scikit_learns(name, classes, layout):
    X, y = sample(name, classes=classes)
    ours = getattr(svmcore, name)(kernel="linear", tol=1e-8).fit(layout(X), y)
    theirs = libsvm(name, layout(X), y, kernel="linear", tol=1e-6)
    assert sparse.issparse(ours.coef_) == sparse.issparse(theirs.coef_)
    np.testing.assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-3)
    assert not hasattr(getattr(svmcore, name)().fit(X, y), "coef_")


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0, 2: 0.5}])
def test_class_weights_are_libsvms(class_weight):
    X, y = sample("SVC", classes=4)
    params = {"class_weight": class_weight, "tol": 1e-7, "decision_function_shape": "ovo"}
    ours, theirs = svmcore.SVC(**params).fit(X, y.clip(max=2)), libsvm("SVC", X, y.clip(max=2), **params)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
def test_named_gammas_are_scikit_learns(gamma, layout):
    X, y = sample("SVC", density=0.5)
    X, y = layout(np.vstack([X, X[:50]]) * 3), np.concatenate([y, y[:50]])
    expected = libsvm("SVC", X, y, gamma=gamma)._gamma
    assert svmcore.SVC(gamma=gamma).fit(X, y).machine_.kernel.gamma == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("params", KERNELS, ids=lambda params: params["kernel"])
@pytest.mark.parametrize("C", [0.5, 10.0])
def test_the_optimum_is_a_general_qp_solvers(params, C):
    X, y = sample("SVC", rows=50)
    signs, eye = 2.0 * y - 1, np.eye(50)
    Q = gram(X, X, **params) * np.outer(signs, signs)
    parts = Q, -np.ones(50), np.vstack([-eye, eye]), np.repeat([0, C], 50), signs[None], np.zeros(1)
    options = {"show_progress": False, "abstol": 1e-10, "reltol": 1e-10}
    best = cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options=options)
    fitted = svmcore.SVC(C=C, tol=1e-9, **params).fit(X, y)
    assert fitted.certificate_["dual_objective"] == pytest.approx(-best["primal objective"], rel=1e-8)
    assert fitted.intercept_[0] == pytest.approx(best["y"][0], abs=1e-4)


def test_an_outliers_score_is_libsvms():
    X, y = sample("OneClassSVM")
    ours, theirs = svmcore.OneClassSVM(tol=1e-7).fit(X), libsvm("OneClassSVM", X, y, tol=1e-7)
    np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-4)
