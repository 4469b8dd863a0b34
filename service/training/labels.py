"""A file's answers -> the labels that a model gives back, and their codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmcore.features.schema import UNSEEN, Column
from svmcore.features.target import Label


def identity(label: Label) -> tuple[int, Any]:
    """Equal for the same label, and ordered as scikit-learn orders classes. 1 is 1.0, but neither is true."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1, label)


def distinct_labels(answers: np.ndarray) -> tuple[Label, ...]:
    typed = dict.fromkeys(zip(map(type, answers), answers, strict=True))
    first = {identity(label): label for _, label in reversed(typed)}
    return tuple(first[key] for key in sorted(first))


def label_codes(answers: Sequence[Any] | np.ndarray, labels: Sequence[Label]) -> np.ndarray:
    """Each answer's position among `labels`, also if it is spelt another way; -1 if it has none."""
    exact = {identity(label): code for code, label in enumerate(labels)}
    spelt = Column("", "category", tuple(map(str, labels)))
    typed = list(zip(map(type, answers), answers, strict=True))
    codes = {}
    for kind, answer in set(typed):
        code = exact[identity(answer)] if identity(answer) in exact else spelt.code(answer)
        codes[kind, answer] = int(code if code == code else UNSEEN)
    return np.array(list(map(codes.__getitem__, typed)), np.int64)
