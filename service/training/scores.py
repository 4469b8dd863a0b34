"""How good a model's answers are. Scores go by scikit-learn's names, and higher is better."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import metrics

from service.training.examples import Examples
from service.training.labels import label_codes
from svmcore.features.records import Rows
from svmcore.features.target import Label
from svmcore.model import Model

_MOST_PLOTTED = 200
"""The points of a curve or a scatter plot, and the classes of a confusion matrix."""

Scores = dict[str, float | None]


class Answers(NamedTuple):
    """For some rows: what is true, and what a model said. Classes are positions among the labels."""

    truth: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    confidence: np.ndarray
    """A column for each class, in which a higher value speaks for it."""

    @classmethod
    def of(cls, model: Model, examples: Examples) -> Self:
        machine = model.machine
        n = len(examples)
        weights = np.ones(n) if examples.weights is None else examples.weights
        rows = model.transform(Rows(examples.values))
        predicted = machine.predict(rows)
        confidence = np.zeros((n, len(examples.labels or ())))
        if machine.classes is not None:
            values = machine.decision_function(rows, "ovr")
            codes = label_codes(model.classes or (), examples.labels or ())
            order = np.argsort(machine.classes)
            predicted = codes[order[np.searchsorted(machine.classes[order], predicted)]]
            confidence[:] = -np.abs(values).max() - 1  # for a class that this model never saw
            confidence[:, codes] = np.column_stack([-values, values]) if values.ndim == 1 else values
        elif model.target:
            predicted = model.target.decode(predicted)
        return cls(examples.y, predicted, weights, confidence)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def guessing(self, answer: float) -> Self:
        return self._replace(predicted=np.full_like(self.predicted, answer), confidence=0 * self.confidence)


def scores(answers: Answers) -> Scores:
    """Every metric that a job may name. One that these rows do not define is None."""
    found = _class_scores(answers) if answers.confidence.shape[1] else _number_scores(answers)
    return {name: float(value) if np.isfinite(value) else None for name, value in found.items()}


def describe_classes(answers: Answers, found: Scores, labels: Sequence[Label]) -> dict[str, Any]:
    k = len(labels)
    counts = np.bincount(answers.truth * k + answers.predicted, minlength=k * k).reshape(k, k)
    precision, recall, f1, _ = _by_class(answers)
    return {
        **{name: found[name] for name in ("accuracy", "balanced_accuracy", "f1_macro")},
        "auc": found["roc_auc"],
        "classes": [
            {"label": label, "rows": int(rows), "precision": float(p), "recall": float(r), "f1": float(f)}
            for label, rows, p, r, f in zip(labels, counts.sum(axis=1), precision, recall, f1, strict=True)
        ],
        "confusion_matrix": counts.tolist() if len(labels) <= _MOST_PLOTTED else None,
        "roc": _roc(answers) if len(labels) == 2 and found["roc_auc"] is not None else None,
    }


def describe_numbers(answers: Answers, found: Scores) -> dict[str, Any]:
    shown = _spread_out(len(answers.truth))
    mae, rmse = (found[f"neg_{name}_error"] for name in ("mean_absolute", "root_mean_squared"))
    return {
        "r2": found["r2"],
        "mae": mae and -mae,
        "rmse": rmse and -rmse,
        "residuals": {
            "actual": answers.truth[shown].tolist(),
            "predicted": answers.predicted[shown].tolist(),
        },
    }


def _by_class(answers: Answers) -> tuple[np.ndarray, ...]:
    """Precision, recall, F1 and the weight of the true rows."""
    classes = np.arange(answers.confidence.shape[1])
    return metrics.precision_recall_fscore_support(
        answers.truth, answers.predicted, labels=classes, sample_weight=answers.weights, zero_division=0
    )


def _class_scores(answers: Answers) -> dict[str, float]:
    truth, predicted, weights, confidence = answers
    precision, recall, f1, support = _by_class(answers)
    present = np.flatnonzero(support)
    present_or_predicted = np.union1d(present, predicted[weights > 0])

    def ranking(metric: Any, k: int) -> float:
        defined = len(present) > 1 and k in present
        return metric(truth == k, confidence[:, k], sample_weight=weights) if defined else np.nan

    against_the_rest = present if len(present) > 2 else present[-1:]
    return {
        "accuracy": np.average(truth == predicted, weights=weights),
        "balanced_accuracy": recall[present].mean(),
        "f1_macro": f1[present_or_predicted].mean(),
        "f1_weighted": np.average(f1, weights=support),
        "f1": f1[1],
        "precision": precision[1],
        "recall": recall[1],
        "roc_auc": float(np.mean([ranking(metrics.roc_auc_score, k) for k in against_the_rest])),
        "average_precision": ranking(metrics.average_precision_score, 1),
    }


def _number_scores(answers: Answers) -> dict[str, float]:
    truth, predicted, weights, _ = answers
    with np.errstate(all="ignore"):
        squared = np.average((truth - predicted) ** 2, weights=weights)
        variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
        return {
            "r2": 1 - squared / variance if np.ptp(truth) else np.nan,
            "neg_mean_absolute_error": -np.average(np.abs(truth - predicted), weights=weights),
            "neg_mean_squared_error": -squared,
            "neg_root_mean_squared_error": -np.sqrt(squared),
        }


def _roc(answers: Answers) -> dict[str, list[float]]:
    false, true, _ = metrics.roc_curve(answers.truth, answers.confidence[:, 1], sample_weight=answers.weights)
    shown = _spread_out(len(false))
    return {"fpr": false[shown].round(5).tolist(), "tpr": true[shown].round(5).tolist()}


def _spread_out(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_PLOTTED)).round().astype(int)
