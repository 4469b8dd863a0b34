"""The step between a kernel machine's output and the answer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from svmcore.errors import InputError
from svmcore.features.transform import Scale, center_and_spread

Label = str | int | float | bool


@dataclass(frozen=True)
class Target:
    name: str | None = None
    labels: tuple[Label, ...] | None = None
    """What the machine's classes 0, 1, ... stand for. They need not be of one type."""
    center: float = 0.0
    spread: float = 1.0
    """A regression machine learns (y - center) / spread."""

    @classmethod
    def fit_numbers(cls, name: str | None, y: np.ndarray, scale: Scale) -> Self:
        if scale == "none":
            return cls(name)
        center, spread = center_and_spread(y[:, None], scale)
        return cls(name, None, float(center[0]), float(spread[0]))

    def encode(self, y: np.ndarray) -> np.ndarray:
        return y if self.labels else (y - self.center) / self.spread

    def decode(self, output: np.ndarray) -> np.ndarray:
        if self.labels:
            return self._labels[output]
        with np.errstate(over="ignore"):
            answer = output * self.spread + self.center
        if not np.isfinite(answer).all():
            raise InputError(f"the answer for row {np.argmin(np.isfinite(answer))} is too large to hold")
        return answer

    @cached_property
    def _labels(self) -> np.ndarray:
        plain = np.array(self.labels)
        keeps_types = repr(tuple(plain.tolist())) == repr(self.labels)
        return plain if keeps_types else np.array(self.labels, object)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        labels = None if saved["labels"] is None else tuple(saved["labels"])
        target = cls(saved["name"], labels, float(saved["center"]), float(saved["spread"]))
        numbers = [target.center, target.spread, *(x for x in labels or () if not isinstance(x, str))]
        if not (isinstance(target.name, str | None) and all(map(math.isfinite, numbers))):
            raise ValueError("the target is malformed")
        return target
