import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import pairwise_kernels

import svmcore
from svmcore.errors import InputError
from svmcore.features.transform import Features
from svmcore.model import Model

KERNELS = {
    "rbf": {"gamma": 0.4},
    "linear": {},
    "poly": {"gamma": 0.3, "coef0": 1.0, "degree": 3},
    "sigmoid": {"gamma": 0.05, "coef0": -0.2},
}


def problem(classes):
    X, y = make_blobs(150, 3, centers=classes, cluster_std=4, random_state=2)
    return X / 5, np.array(["é", "01", "b", "a"])[y]


def total(found):
    return (
        sum(term["contribution"] for term in found["for"] + found["against"]) + found["rest"] + found["bias"]
    )


def numeric_gradient(function, row, step=1e-5):
    moves = step * np.eye(len(row))
    return (function(row + moves) - function(row - moves)) / (2 * step)


def gradient(found):
    return [effect["gradient"] for effect in found["effects"]]


@pytest.mark.parametrize("kernel", KERNELS)
def test_two_classes_are_taken_apart_exactly(kernel):
    X, y = problem(2)
    fitted = svmcore.SVC(kernel=kernel, **KERNELS[kernel]).fit(X, y)
    rows = X[:8] + 0.1
    similarities = pairwise_kernels(rows, X, kernel, **KERNELS[kernel])
    for row, similarity, found in zip(rows, similarities, svmcore.explain(fitted, rows, top=3), strict=True):
        value = fitted.decision_function([row])[0]
        assert total(found) == pytest.approx(value, abs=1e-9) == found["decision_value"]
        assert (
            found["prediction"] == fitted.predict([row])[0] == found["positive" if value > 0 else "negative"]
        )
        pushes = np.sign(value) * fitted.dual_coef_[0] * similarity[fitted.support_]
        assert [term["row"] for term in found["for"]] == fitted.support_[np.argsort(-pushes)[:3]].tolist()
        assert [term["row"] for term in found["against"]] == fitted.support_[np.argsort(pushes)[:3]].tolist()
        for term in found["for"] + found["against"]:
            assert (term["values"], term["label"]) == (X[term["row"]].tolist(), y[term["row"]])
            assert term["similarity"] == pytest.approx(similarity[term["row"]])
        np.testing.assert_allclose(
            gradient(found), numeric_gradient(fitted.decision_function, row), atol=1e-6
        )


def test_with_many_classes_the_winner_meets_the_runner_up():
    X, y = problem(4)
    fitted = svmcore.SVC().fit(X, y)
    labels, pairs = fitted.classes_.tolist(), list(zip(*np.triu_indices(4, 1), strict=True))
    for row, found in zip(X[:40], svmcore.explain(fitted, X[:40]), strict=True):
        winner = fitted.predict([row])[0]
        rival = next(
            c for c in fitted.classes_[np.argsort(-fitted.decision_function([row])[0])] if c != winner
        )
        assert (found["prediction"], {found["positive"], found["negative"]}) == (winner, {winner, rival})
        pair = pairs.index((labels.index(found["positive"]), labels.index(found["negative"])))
        assert total(found) == pytest.approx(fitted.machine_.pairwise([row])[0, pair])
        assert {(term["label"], y[term["row"]]) for term in found["for"]} == {(winner, winner)}
        assert {(term["label"], y[term["row"]]) for term in found["against"]} == {(rival, rival)}
        numeric = numeric_gradient(lambda rows, pair=pair: fitted.machine_.pairwise(rows)[:, pair], row)
        np.testing.assert_allclose(gradient(found), numeric, atol=1e-6)


def test_a_regression_is_raised_and_lowered():
    X, _ = problem(2)
    y = np.sin(X).sum(axis=1)
    fitted = svmcore.SVR().fit(X, y)
    (found,) = svmcore.explain(fitted, X[:1])
    assert total(found) == pytest.approx(fitted.predict(X[:1])[0]) == found["prediction"]
    assert found["for"][-1]["contribution"] > 0 > found["against"][-1]["contribution"]
    assert all(term["label"] == y[term["row"]] for term in found["for"])


def test_nothing_speaks_for_an_outlier_but_the_bias():
    fitted = svmcore.OneClassSVM().fit(problem(2)[0])
    (found,) = svmcore.explain(fitted, [[3, 3, 3]])
    assert (found["prediction"], found["for"], len(found["against"])) == (-1, [], 5)
    assert total(found) == pytest.approx(fitted.decision_function([[3, 3, 3]])[0])


def test_a_model_with_no_support_vector_is_its_bias():
    fitted = svmcore.SVR(epsilon=0.5).fit([[0], [1], [2]], [0.1, 0.2, 0.3])
    (found,) = svmcore.explain(fitted, [[1]])
    assert (found["for"], found["against"], found["rest"], gradient(found)) == ([], [], 0, [0])
    assert found["bias"] == pytest.approx(0.2)


def test_a_precomputed_kernel_has_rows_but_no_values():
    X, y = problem(2)
    fitted, rows = svmcore.SVC(kernel="precomputed").fit(X @ X.T, y), X[:1] @ X.T
    (found,) = svmcore.explain(fitted, rows)
    assert total(found) == pytest.approx(fitted.decision_function(rows)[0])
    assert (found["for"][0]["values"], found["for"][0]["label"]) == (None, y[found["for"][0]["row"]])
    np.testing.assert_allclose(
        gradient(found), numeric_gradient(fitted.decision_function, rows[0]), atol=1e-6
    )


def test_wide_rows_list_only_what_is_not_zero():
    X = sparse.random_array((60, 30_000), density=0.001, rng=0, format="csr")
    fitted = svmcore.SVC(gamma=0.1).fit(X, np.arange(60) % 2)
    explanations = svmcore.explain(fitted, X)
    np.testing.assert_allclose(list(map(total, explanations)), fitted.decision_function(X), atol=1e-9)
    found, row = explanations[-1], X[[-1]]
    assert [effect["column"] for effect in found["effects"]] == row.indices.tolist()
    assert found["for"][0]["values"] == {"indices": row.indices.tolist(), "values": row.data.tolist()}


@pytest.mark.parametrize("top", [0, 1000])
def test_any_top_adds_up(top):
    X, y = problem(2)
    fitted = svmcore.SVC().fit(X, y)
    (found,) = svmcore.explain(fitted, X[:1], top)
    assert len(found["for"] + found["against"]) == min(top, fitted.support_.size)
    assert total(found) == pytest.approx(fitted.decision_function(X[:1])[0])


def test_terms_that_overflow_name_their_row():
    fitted = svmcore.SVC(kernel="linear").fit([[9.0], [11.0]], [0, 1])
    with pytest.raises(InputError, match="Row 1 is so large"):
        svmcore.explain(fitted, [[1.0], [1e308]])


def test_a_negative_top_is_refused():
    with pytest.raises(InputError, match="top"):
        svmcore.explain(svmcore.SVC().fit(*problem(2)), [[0, 0, 0]], top=-1)


def test_an_input_that_is_scaled_to_nothing_has_no_effect():
    X, y = problem(2)
    features = Features(X.min(axis=0), X.max(axis=0), factor=np.array([1.0, 0.0, 1.0]))
    model = Model(svmcore.SVC().fit(features.apply(X), y).machine_, features=features)
    (found,) = svmcore.explain(model, X[:1])
    assert [effect["effect"] == 0 for effect in found["effects"]] == [False, True, False]
