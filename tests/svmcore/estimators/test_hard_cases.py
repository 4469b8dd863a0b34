"""Small inputs on which SVM libraries have gone wrong."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

import svmcore
from svmcore import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from tests.oracles import ESTIMATORS, coefficients, dual_objective, gram, libsvm, sample, values

A = np.arange(6.0)[:, None]


@pytest.mark.parametrize(("degree", "size"), [(2, 8e4), (3, 8e4), (2, 1e9), (9, 1e30), (2, 1e200)])
def test_huge_kernel_values_give_the_right_labels_or_say_to_scale(degree, size):
    X = [[3, size], [5, size]]
    try:
        found = SVC(kernel="poly", degree=degree, gamma=0.5).fit(X, [0, 1]).predict(X).tolist()
    except ValueError as error:
        found = "scale" in str(error).lower()
    assert found in ([0, 1], True)


@pytest.mark.parametrize("rows", [400, 1500])
@pytest.mark.parametrize(
    ("estimator", "kernel"),
    [(SVC, "rbf"), (NuSVC, "rbf"), (SVR, "rbf"), (OneClassSVM, "rbf"), (SVC, "linear"), (SVR, "linear")],
)
def test_timestamps_give_the_unshifted_model(estimator, kernel, rows):
    X, y = make_moons(rows, noise=0.1, random_state=0)
    near, far = (estimator(kernel=kernel, gamma=2).fit(X + shift, y) for shift in (0, 1.7e9))
    np.testing.assert_allclose(values(far, X + 1.7e9), values(near, X), atol=1e-2)
    if (estimator, kernel, rows) == (SVC, "rbf", 400):
        assert far.score(X + 1.7e9, y) == 0.995


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("zeros", [0, 40, 3000])
def test_neighbours_beyond_float32_are_told_apart(layout, zeros):
    X = layout(np.pad([[2e8 + 1], [2e8 + 2]], [(0, 0), (0, zeros)]))
    fitted = SVC(gamma=1).fit(X, [0, 1])
    np.testing.assert_allclose(fitted.decision_function(X), np.array([-1, 1]) * (1 - np.exp(-1)), rtol=1e-9)


def test_neighbours_are_told_apart_inside_a_wide_spread():
    rng = np.random.default_rng(0)
    X = np.concatenate([[2e8 + 1, 2e8 + 2], 2e8 + rng.uniform(-5e5, 5e5, 3000)])[:, None]
    y = np.concatenate([[0, 1], rng.integers(2, size=3000)])
    fitted = SVC(gamma=1).fit(X, y)
    expected = gram(X[:50], fitted.support_vectors_) @ fitted.dual_coef_[0] + fitted.intercept_
    np.testing.assert_allclose(fitted.decision_function(X[:50]), expected, atol=5e-4)
    assert fitted.predict(X[:2]).tolist() == [0, 1]


@pytest.mark.parametrize("rows", [300, 1100])
def test_large_c_reaches_libsvms_objective(rows):
    X, y = sample("SVC", rows, features=3, noise=0.8)
    params = {"C": 1e5, "gamma": 0.01}
    fits = SVC(**params).fit(X, y), libsvm("SVC", X, y, **params)
    ours, theirs = (
        dual_objective("SVC", coefficients(m, rows), gram(X, X, **params), y, None, {}) for m in fits
    )
    assert ours >= theirs - 1e-5 * theirs


@pytest.mark.parametrize("estimator", [SVC, SVR, NuSVR])
def test_an_unscaled_linear_problem_needs_no_million_steps(estimator):
    X, y = sample(estimator.__name__, 400, noise=1)
    fitted = estimator(kernel="linear", C=100).fit(X * [1, 10, 100, 300, 3], y)
    certificate = fitted.certificate_
    assert np.sum(fitted.n_iter_) < 10**6
    assert certificate["primal_objective"] == pytest.approx(certificate["dual_objective"], rel=1e-4)


@pytest.mark.parametrize(("value", "rows"), [(0.1, 6), (0.0, 6), (1e9 / 3, 1000), (-7e-5, 33)])
def test_constant_data_has_gamma_one(value, rows):
    assert SVC().fit(np.full((rows, 3), value), np.arange(rows) % 2).machine_.kernel.gamma == 1


@pytest.mark.parametrize("nu", [1e-3, 1e-5, 1e-9])
def test_a_tiny_nu_rejects_few_rows(nu):
    X = np.random.default_rng(0).random((1500, 3))
    assert np.mean(OneClassSVM(nu=nu).fit(X).predict(X) == -1) < 0.02


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("nu", [0.01, 0.5, 1.0])
def test_identical_rows_are_inliers(kernel, nu):
    assert OneClassSVM(kernel=kernel, nu=nu).fit([[4, 7]] * 12).predict([[4, 7]]).tolist() == [1]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_row_of_weight_zero_is_absent_but_keeps_its_number(name):
    y, weights = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, 0, 1])
    fitted = getattr(svmcore, name)().fit(A, y, weights)
    np.testing.assert_array_equal(A[fitted.support_], fitted.support_vectors_)
    np.testing.assert_array_equal(
        values(fitted, A), values(getattr(svmcore, name)().fit(A[weights > 0], y[weights > 0]), A)
    )


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
def test_a_class_weighted_to_zero_is_named(estimator):
    y = [0, 0, 1, 1, 2, 2]
    with pytest.raises(ValueError, match="class 1 weigh 0"):
        estimator().fit(A, y, [1, 1, 0, 0, 1, 1])
    with pytest.raises(ValueError, match="class 1 weigh 0"):
        estimator(class_weight={1: 0}).fit(A, y)


def test_nu_svc_heeds_class_weight():
    X, y = sample("NuSVC", noise=1)
    plain, weighted = (NuSVC(class_weight=weight).fit(X, y) for weight in (None, {1: 2.5}))
    np.testing.assert_array_equal(values(weighted, X), values(NuSVC().fit(X, y, 1 + 1.5 * y), X))
    assert weighted.predict(X).sum() > plain.predict(X).sum()


def test_an_infeasible_nu_names_the_classes_and_the_largest_nu():
    with pytest.raises(ValueError, match=r"classes 1 and 0.*largest nu is 0.333333 = 1/3"):
        NuSVC(nu=0.8).fit(A, [0, 0, 0, 0, 0, 1])
    assert NuSVC(nu=1 / 3).fit(A, [0, 0, 0, 0, 0, 1]).fit_status_ == 0


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_model_with_no_support_vectors(kernel, layout, tmp_path):
    fitted = SVR(kernel=kernel, epsilon=0.5).fit(layout(A[:3]), [0.1, 0.2, 0.3])
    svmcore.save(fitted, tmp_path / "model")
    assert fitted.support_.size == 0
    for model in (fitted, svmcore.load(tmp_path / "model")):
        np.testing.assert_allclose(model.predict(layout(A)), 0.2)


def test_a_hard_margin():
    fitted = SVC(kernel="linear", C=np.inf).fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    np.testing.assert_allclose([fitted.coef_[0, 0], fitted.intercept_[0]], [1, -2])


@pytest.mark.parametrize(
    ("X", "kernel"),
    [([[0], [1], [1], [4]], "linear"), ([[0], [1], [1], [4]], "rbf"), ([[0], [2], [1], [3]], "linear")],
)
def test_a_hard_margin_on_inseparable_data_is_an_error(X, kernel):
    with pytest.raises(ValueError, match="not separable, or its margin is too small"):
        SVC(kernel=kernel, C=np.inf).fit(X, [0, 0, 1, 1])


def test_nu_svr_refuses_an_infinite_c():
    with pytest.raises(ValueError, match="C must be finite"):
        NuSVR(C=np.inf).fit(A, A[:, 0])


def test_the_four_corners_by_hand():
    X, Z = [[1, 1], [-1, -1], [1, -1], [-1, 1]], np.array([[0.5, 3], [-2, 0.25]])
    fitted = SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=1000, tol=1e-9).fit(X, [1, 1, 0, 0])
    np.testing.assert_allclose(abs(fitted.dual_coef_), 1 / 8)
    np.testing.assert_allclose(fitted.intercept_, 0, atol=1e-9)
    np.testing.assert_allclose(fitted.decision_function(Z), Z[:, 0] * Z[:, 1])


def test_tied_votes():
    X, y = [[0, 0], [1, 0.2], [4, 0], [5, 2], [2, 3], [0, 4]], [0, 0, 1, 1, 2, 2]
    grid = np.random.default_rng(0).uniform(-1, 6, (20_000, 2))
    ours, theirs = SVC(kernel="linear", tol=1e-9).fit(X, y), libsvm("SVC", X, y, kernel="linear", tol=1e-9)
    scores = ours.decision_function(grid)
    tied = (scores.round() == 1).all(axis=1)
    assert (ours.predict(grid[tied]) != scores[tied].argmax(axis=1)).any()
    np.testing.assert_array_equal(ours.predict(grid[tied]), theirs.predict(grid[tied]))
    np.testing.assert_array_equal(ours.set_params(break_ties=True).predict(grid), scores.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_first_rows_label_changes_nothing(classes):
    X, y = sample("SVC", classes=classes)
    rising, falling = (
        SVC(probability=True).fit(X[order], y[order]) for order in (np.argsort(y), np.argsort(-y))
    )
    np.testing.assert_allclose(rising.decision_function(X), falling.decision_function(X), atol=1e-12)
    np.testing.assert_allclose(rising.predict_proba(X), falling.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("labels", [["01", "é"], [False, True], [1.0, 2.0], [-1, 1], [-1, 2**53 + 1]])
def test_labels_keep_their_value_and_type(labels, tmp_path):
    fitted = SVC().fit(A, np.repeat(labels, 3))
    svmcore.save(fitted, tmp_path / "model")
    for model in (fitted, svmcore.load(tmp_path / "model")):
        assert repr(model.predict(A[[0, 5]]).tolist()) == repr(labels)


def test_a_tol_finer_than_rounding_still_ends():
    assert SVC(tol=1e-300).fit(*sample("SVC")).certificate_["kkt_gap"] < 1e-12


def test_a_nu_too_small_for_the_overlap_is_reported():
    with pytest.warns(ConvergenceWarning, match="Raise nu"):
        NuSVC(nu=0.05, kernel="linear").fit(*sample("NuSVC", noise=3))


def test_a_row_that_overflows_is_named():
    X, y = sample("SVC")
    with pytest.raises(ValueError, match="Row 1 is so large"):
        SVC(kernel="poly").fit(X, y).predict([X[0], X[1] * 1e200])


def test_repeated_rows_on_a_one_class_boundary_are_inliers():
    X = np.random.default_rng(0).integers(2, size=(500, 3))
    assert np.mean(OneClassSVM(nu=0.01).fit(X).predict(X) == -1) <= 0.01


@pytest.mark.parametrize("C", [1e-6, 0.01])
@pytest.mark.parametrize("warm_start", [False, True])
def test_with_every_row_on_its_bound_the_bias_is_the_middle(C, warm_start):
    rng, fitted = np.random.default_rng(0), SVC(kernel="linear", C=C, warm_start=warm_start)
    for _ in range(20):
        X, y = rng.integers(4, size=(70, 2)) / 4, np.arange(70) % 2
        expected = libsvm("SVC", X, y, kernel="linear", C=C).decision_function(X)
        np.testing.assert_allclose(fitted.fit(X, y).decision_function(X), expected, atol=1e-3)


@pytest.mark.parametrize("scale", [1e-8, 1e7])
@pytest.mark.parametrize(("name", "power"), [("NuSVC", 0), ("OneClassSVM", 2)])
def test_a_program_with_no_linear_term_solves_at_any_scale(name, power, scale):
    X, y = sample(name, noise=0.1)
    plain, scaled = (getattr(svmcore, name)(kernel="linear").fit(X * each, y) for each in (1, scale))
    np.testing.assert_allclose(values(scaled, X * scale) / scale**power, values(plain, X), atol=1e-2)
