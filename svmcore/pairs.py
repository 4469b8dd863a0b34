"""Which classes each of a classifier's pairwise values is about."""

import numpy as np

from svmcore.matrix import Array


def pair_sides(classes: int) -> Array:
    """For each pair, the class that a positive value speaks for, and the other."""
    return np.array([[1, 0]]) if classes == 2 else np.column_stack(np.triu_indices(classes, 1))


def pair_table(classes: int) -> Array:
    """At [i, j] and [j, i], the number of the pair of classes i and j."""
    table, (first, second) = np.zeros((classes, classes), np.int64), pair_sides(classes).T
    table[first, second] = table[second, first] = np.arange(first.size)
    return table


def pair_of_line(groups: int) -> Array:
    """At [line, class], the pair for which that line of coefficients weighs that class's support vectors.

    This is LIBSVM's arrangement: a class's lines are its pairs with the other classes, in their order.
    """
    if groups == 1:
        return np.zeros((1, 1), np.int64)
    return pair_table(groups)[~np.eye(groups, dtype=bool)].reshape(groups, groups - 1).T


def positions(labels: Array, classes: Array) -> Array:
    """Where each label is among `classes`, which need not be sorted."""
    order = np.argsort(classes)
    return order[np.searchsorted(classes, labels, sorter=order)]
