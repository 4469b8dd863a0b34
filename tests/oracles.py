"""Small problems, and float64 answers to them that owe nothing to svmcore."""

import warnings

import numpy as np
import sklearn.svm
from scipy import sparse
from scipy.spatial.distance import cdist

CLASSIFIERS = ["SVC", "NuSVC"]
REGRESSORS = ["SVR", "NuSVR"]
ESTIMATORS = [*CLASSIFIERS, *REGRESSORS, "OneClassSVM"]


def sample(name, rows=120, features=5, classes=2, density=1.0, seed=0, noise=0.4):
    """Rows, and targets that suit the estimator `name`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) * (rng.random((rows, features)) < density)
    signal = X @ rng.normal(size=features)
    signal = signal / signal.std() + 0.3 * np.sin(3 * X[:, 0]) + noise * rng.normal(size=rows)
    if name in CLASSIFIERS:
        return X, np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    return (X, signal) if name in REGRESSORS else (abs(X), np.ones(rows))


def dense(array):
    return array.toarray() if sparse.issparse(array) else np.asarray(array)


def gram(X, Z, kernel="rbf", gamma=1.0, coef0=0.0, degree=3, **_):
    X, Z = dense(X), dense(Z)
    if kernel == "rbf":
        return np.exp(-gamma * cdist(X, Z, "sqeuclidean"))
    if kernel == "linear":
        return X @ Z.T
    return (gamma * X @ Z.T + coef0) ** degree if kernel == "poly" else np.tanh(gamma * X @ Z.T + coef0)


def libsvm(name, X, y, sample_weight=None, **params):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # scikit-learn is removing `probability`
        return getattr(sklearn.svm, name)(**{"max_iter": 10**7} | params).fit(X, y, sample_weight)


def values(fitted, Z):
    return getattr(fitted, "decision_function", fitted.predict)(Z)


def coefficients(fitted, rows):
    """A one-output machine's coefficient for every training row."""
    beta = np.zeros(rows)
    beta[fitted.support_] = dense(fitted.dual_coef_)[0]
    return beta


def dual_objective(name, beta, K, y, weights, params):
    """What a solver of `name` maximises, from the public coefficients."""
    if name == "NuSVC":  # they are published divided by rho
        beta = beta * params.get("nu", 0.5) * weights.sum() / abs(beta).sum()
    linear = {
        "SVC": abs(beta).sum(),
        "SVR": y @ beta - params.get("epsilon", 0.1) * abs(beta).sum(),
        "NuSVR": y @ beta,
    }
    return linear.get(name, 0.0) - beta @ K @ beta / 2
