"""A machine has one support vector for equal rows. scikit-learn's attributes list each, as LIBSVM does."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from svmcore.matrix import Array
from svmcore.pairs import pair_of_line
from svmcore.training import Examples
from svmcore.training.plan import Part
from svmcore.training.trainer import Support


def by_training_row(examples: Examples, support: Support, parts: list[Part]) -> tuple[Array, Array, Array]:
    """`support_`, `dual_coef_` and `n_support_`."""
    labels = np.repeat(np.arange(support.counts.size), support.counts)
    units = np.array([part.unit for part in parts])[pair_of_line(support.counts.size)[:, labels]]
    rows, owners, coefficients = examples.distinct.share_out(support.rows, support.coefficients, units)
    order = np.lexsort((rows, labels[owners]))
    counts = np.bincount(labels[owners], minlength=support.counts.size)
    return rows[order].astype(np.int32), coefficients[:, order], counts.astype(np.int32)


def by_distinct_row(examples: Examples, support: Array, dual_coef: Array) -> Array:
    """The way back, for any examples. A last column takes the rows that they lack."""
    size = examples.targets.size
    owner = np.full(max(examples.source.height, support.max(initial=0) + 1), size)
    owner[examples.distinct.copies] = examples.distinct.owners
    return np.array([np.bincount(owner[support], line, size + 1) for line in dual_coef])


def as_csr(array: Any) -> Any:
    """Of the kind that scikit-learn is set to give."""
    return (sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix)(array)
