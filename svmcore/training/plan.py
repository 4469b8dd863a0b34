"""What the programs of one fit share, and what each gives back."""

from typing import NamedTuple

import numpy as np

from svmcore.formulations import Formulation
from svmcore.kernels.gram import Gram
from svmcore.matrix import Array
from svmcore.solver.certificate import Certificate
from svmcore.training.calibration import Calibration
from svmcore.training.examples import Examples


class Settings(NamedTuple):
    tol: float
    max_iter: int
    """Negative for no limit but `work_bound`."""
    shrinking: bool
    cache_bytes: float
    precision: str
    threads: int


class Plan(NamedTuple):
    examples: Examples
    grams: list[Gram]
    """In float64, and then in float32 if that has a chance."""
    settings: Settings
    formulations: list[Formulation]
    """They differ in C alone, which rises. Each starts from the solution of the one before."""
    calibration: Calibration | None
    guess: Array | None
    """Coefficients to start from, by line and row."""


class Part(NamedTuple):
    """What is kept of a solved program."""

    rows: Array
    coefficients: Array
    bias: float
    unit: float
    """The bound on the coefficient of a row of weight one."""
    certificate: Certificate
    sigmoid: tuple[float, float] | None
    """The slope and the offset of the positive class's log odds."""


def work_bound(variables: int, C: float) -> int:
    """The most iterations of one program. A hard margin may have no optimum, so it gives up sooner."""
    return max(10**7, 200 * variables) if np.isinf(C) else max(10**8, 2000 * variables)
