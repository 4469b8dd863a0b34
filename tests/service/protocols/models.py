"""The models that the protocols' tests score, and the estimators that say what the answers must be."""

from functools import cache

from sklearn import svm
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import svmcore
from svmcore.interchange.from_sklearn import from_sklearn
from tests.svmcore.interchange.problems import numbers, table

X = numbers(rows=6, seed=1)[0].round(2)
FRAME = table(seed=1)[0].iloc[:10, 1:]


@cache
def sources():
    parts = [
        ("words", OneHotEncoder(handle_unknown="ignore"), ["plan", "zone"]),
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["age", "spend", "member"]),
    ]
    return {
        "matrix": svmcore.SVC(probability=True, random_state=0, precision="float64").fit(*numbers()),
        "table": make_pipeline(ColumnTransformer(parts), svm.SVC()).fit(*table()),
    }


@cache
def models():
    return {name: from_sklearn(source, "float64") for name, source in sources().items()}


def publish(registry, prefix=""):
    for name, model in models().items():
        registry.publish(prefix + name, model)
