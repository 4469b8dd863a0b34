"""What holds of every fit, recomputed here in float64."""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmcore
from svmcore import SVC, SVR
from tests.oracles import ESTIMATORS, coefficients, gram, sample, values

quick = settings(max_examples=25, deadline=None, derandomize=True)
names, seeds, sizes = st.sampled_from(ESTIMATORS), st.integers(0, 10**6), st.sampled_from([20, 70, 300, 1100])
kernels = st.fixed_dictionaries(
    {
        "kernel": st.sampled_from(["rbf", "linear", "poly"]),
        "gamma": st.floats(0.02, 0.4),
        "coef0": st.floats(0, 1),
    }
)
Cs = st.sampled_from([0.01, 1.0, 8.0])


@quick
@given(seeds, sizes, kernels | st.just({"kernel": "sigmoid", "gamma": 0.3, "coef0": -0.5}), Cs)
def test_the_kkt_conditions_hold(seed, rows, kernel, C):
    X, y = sample("SVC", rows, seed=seed)
    fitted, signs = SVC(C=C, **kernel).fit(X, y), 2 * y - 1
    beta = coefficients(fitted, rows)
    alpha, margins = signs * beta, signs * (gram(X, X, **kernel) @ beta + fitted.intercept_)
    assert alpha.min() >= 0
    assert alpha.max() <= C
    assert abs(beta.sum()) < 1e-9 * C
    assert (margins[alpha < C] > 1 - 1.5e-3).all()
    assert (margins[alpha > 0] < 1 + 1.5e-3).all()


@quick
@given(seeds, sizes, kernels, Cs)
def test_the_kkt_conditions_hold_in_regression(seed, rows, kernel, C):
    X, y = sample("SVR", rows, seed=seed)
    fitted = SVR(C=C, **kernel).fit(X, y)
    beta = coefficients(fitted, rows)
    residuals = y - gram(X, X, **kernel) @ beta - fitted.intercept_
    assert (abs(residuals[abs(beta) < C]) < 0.1 + 1.5e-3).all()
    assert ((np.sign(beta) * residuals)[beta != 0] > 0.1 - 1.5e-3).all()


@quick
@given(seeds, sizes, kernels, Cs)
def test_the_certificate_is_true_and_shows_weak_duality(seed, rows, kernel, C):
    X, y = sample("SVC", rows, seed=seed)
    fitted, K = SVC(C=C, **kernel).fit(X, y), gram(X, X, **kernel)
    beta, certificate = coefficients(fitted, rows), fitted.certificate_
    margins, norm = (2 * y - 1) * (K @ beta + fitted.intercept_), beta @ K @ beta
    hinge = np.maximum(0, 1 - margins).sum()
    primal, dual = norm / 2 + C * hinge, abs(beta).sum() - norm / 2
    expected = {
        "rkhs_norm_squared": norm,
        "hinge_loss": hinge,
        "primal_objective": primal,
        "dual_objective": dual,
    }
    assert {name: certificate[name] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert dual - 1e-9 <= primal <= dual + 1e-3 * C * rows
    assert certificate["misclassified"] == np.count_nonzero(margins < 0)
    assert certificate["on_margin"] == np.count_nonzero((beta != 0) & (abs(beta) < C))
    assert certificate["kkt_gap"] < 1e-3


@quick
@given(names, seeds, sizes)
def test_the_order_of_rows_and_a_shift_change_nothing(name, seed, rows):
    X, y = sample(name, rows, classes=3, seed=seed)
    order, shift = np.random.default_rng(seed).permutation(rows), np.arange(5) * 1e3
    estimator = getattr(svmcore, name)(
        gamma=0.3, **{"decision_function_shape": "ovo"} if "SVC" in name else {}
    )
    expected = values(estimator.fit(X, y), X)
    np.testing.assert_allclose(values(estimator.fit(X[order], y[order]), X), expected, atol=1e-3)
    np.testing.assert_allclose(values(estimator.fit(X + shift, y), X + shift), expected, atol=1e-2)


@quick
@given(names, seeds, sizes)
def test_a_whole_weight_is_a_repeated_row(name, seed, rows):
    X, y = sample(name, rows, seed=seed)
    times, estimator = np.random.default_rng(seed).integers(1, 4, rows), getattr(svmcore, name)
    weighted = estimator(gamma=0.3).fit(X, y, times)
    repeated = estimator(gamma=0.3).fit(X.repeat(times, axis=0), y.repeat(times))
    np.testing.assert_array_equal(values(weighted, X), values(repeated, X))
    # The merged rows' coefficient is shared out again, within each copy's own bound.
    by_attributes = (
        gram(X, repeated.support_vectors_, gamma=0.3) @ repeated.dual_coef_[0] + repeated.intercept_
    )
    np.testing.assert_allclose(by_attributes, values(repeated, X), atol=5e-4, rtol=5e-4)
    assert name == "NuSVC" or abs(repeated.dual_coef_).max() <= 1


@quick
@given(seeds, sizes, Cs)
def test_the_polynomial_of_degree_one_is_the_linear_model(seed, rows, C):
    X, y = sample("SVC", rows, seed=seed)
    polynomial = SVC(kernel="poly", degree=1, gamma=1, coef0=1, C=C, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(
        values(polynomial, X), values(SVC(kernel="linear", C=C, tol=1e-6).fit(X, y), X), atol=1e-3
    )


@quick
@given(names, seeds, sizes, kernels, st.sampled_from([(5, 1.0), (50, 0.1), (900, 0.005)]))
def test_neither_its_batch_nor_a_file_changes_a_rows_answer(
    tmp_path_factory, name, seed, rows, kernel, shape
):
    X, y = sample(name, rows, shape[0], classes=3, density=shape[1], seed=seed)
    with warnings.catch_warnings(action="ignore"):  # a model that stopped short is as good for this
        fitted = getattr(svmcore, name)(**kernel, max_iter=20_000).fit(X, y)
    whole, path = values(fitted, X), tmp_path_factory.mktemp("model") / "file"
    for part in (slice(0, 1), slice(3, 16), slice(None, None, -3)):
        np.testing.assert_array_equal(values(fitted, X[part]), whole[part])
    svmcore.save(fitted, path)
    np.testing.assert_array_equal(svmcore.load(path).decision_function(X), whole)


@pytest.mark.parametrize(
    ("name", "rows", "features", "classes"),
    [
        ("SVC", 9000, 12, 2),
        ("SVC", 2500, 150, 2),
        ("SVC", 6000, 8, 12),
        ("NuSVC", 4000, 8, 4),
        ("SVR", 3000, 8, 0),
    ],
)
def test_the_number_of_threads_changes_no_bit(name, rows, features, classes):
    X, y = sample(name, rows, features, classes)
    one, *others = (getattr(svmcore, name)(n_jobs=threads).fit(X, y) for threads in (1, 3, 64))
    for other in others:
        np.testing.assert_array_equal(other.dual_coef_, one.dual_coef_)
        np.testing.assert_array_equal(values(other, X[:2000]), values(one, X[:2000]))


def fit_and_answer(classes):
    X, y = sample("SVC", 3000, 10, classes)
    return SVC(n_jobs=2).fit(X, y).decision_function(X)


def test_fits_run_at_once_on_threads_and_after_a_fork():
    expected = [fit_and_answer(classes) for classes in (2, 3)]
    with ThreadPoolExecutor(6) as pool:
        for found, wanted in zip(pool.map(fit_and_answer, [2, 3] * 3), expected * 3, strict=True):
            np.testing.assert_array_equal(found, wanted)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(fit_and_answer(3), expected[1])
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of forking with threads
        child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "options", [{"cache_size": 0.01}, {"cache_size": 1}, {"shrinking": False}, {"precision": "float64"}]
)
def test_the_solvers_settings_leave_the_optimum(options):
    X, y = sample("SVC", 1500, 120)
    expected = SVC().fit(X, y).certificate_["dual_objective"]
    assert SVC(**options).fit(X, y).certificate_["dual_objective"] == pytest.approx(expected, rel=1e-5)
