"""Seeded, shuffled and stratified splits of a job's rows."""

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from service.training.examples import Examples

Split = tuple[np.ndarray, np.ndarray]
"""The rows to train on, and those to score on."""


def split(examples: Examples, folds: int, seed: int) -> list[Split]:
    """Rows that weigh nothing are on neither side."""
    rows = examples.weighty_rows
    splitter = (StratifiedKFold if examples.labels else KFold)(folds, shuffle=True, random_state=seed)
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, examples.y[rows])]
