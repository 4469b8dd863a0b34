"""Seeded, shuffled and stratified splits of a job's rows."""

import warnings

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from service.training.examples import Examples

Split = tuple[np.ndarray, np.ndarray]
"""The rows to train on, and those to score on."""


def split(examples: Examples, folds: int, seed: int) -> list[Split]:
    """Rows that weigh nothing are on neither side."""
    rows = examples.weighty_rows
    if examples.labels is None:
        splits = list(KFold(folds, shuffle=True, random_state=seed).split(rows))
    else:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a class with few rows
            splits = list(
                StratifiedKFold(folds, shuffle=True, random_state=seed).split(rows, examples.y[rows])
            )
    return [(rows[train], rows[test]) for train, test in splits]
