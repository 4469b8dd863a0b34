import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import svmcore
from svmcore import SVC
from tests.oracles import CLASSIFIERS, libsvm, sample


@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (2500, 2), (900, 5)])
@pytest.mark.parametrize(
    ("name", "params"), [("SVC", {}), ("SVC", {"C": 100, "gamma": 1}), ("NuSVC", {"nu": 0.4})]
)
def test_the_log_loss_is_scikit_learns_or_better(name, params, rows, classes):
    X, y = sample(name, rows + 2000, classes=classes)
    ours = getattr(svmcore, name)(**params, probability=True).fit(X[:rows], y[:rows])
    theirs = libsvm(name, X[:rows], y[:rows], **params, probability=True, random_state=0)
    found = ours.predict_proba(X[rows:])
    assert log_loss(y[rows:], found) <= 1.02 * log_loss(y[rows:], theirs.predict_proba(X[rows:]))
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(X[rows:])), found)
    np.testing.assert_array_equal(ours.predict(X[rows:]), found.argmax(axis=1))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_they_repeat_and_leave_the_decision_values_alone(name):
    X, y = sample(name, classes=3)
    estimator = getattr(svmcore, name)
    first, second = (estimator(probability=True).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    np.testing.assert_array_equal(first.decision_function(X), estimator().fit(X, y).decision_function(X))
    assert (estimator(probability=True, random_state=5).fit(X, y).probA_ != first.probA_).any()


@pytest.mark.parametrize("rows", [2, 3, 6, 12, 40])
@pytest.mark.parametrize("noise", [0, 100])
def test_a_probability_rises_with_the_decision_value(rows, noise):
    X, y = sample("SVC", rows, features=1, noise=noise) if rows > 2 else ([[-3], [3]], [0, 1])
    fitted, Z = SVC(probability=True).fit(X, y), np.linspace(-3, 3, 20)[:, None]
    order = np.argsort(fitted.decision_function(Z))
    assert (np.diff(fitted.predict_proba(Z[order])[:, 1]) >= 0).all()
    assert rows > 2 or fitted.predict(X).tolist() == y


def test_they_exist_only_when_asked_for():
    X, y = sample("SVC")
    fitted = SVC().fit(X, y)
    assert not hasattr(fitted, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        fitted.set_params(probability=True).predict_proba(X)
