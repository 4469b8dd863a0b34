"""The tile against plain NumPy: every kernel, layout, precision and register shape."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest

from svmcore.jit import STRIP_BYTES, STRIP_SHAPES
from svmcore.kernels.function import DENSE, DISTANCE, SPARSE, WIDE, Kernel
from svmcore.kernels.gram import Gram
from svmcore.kernels.layout import FLOAT32, FLOAT64, ORIGIN, Layout, Survey
from svmcore.kernels.values import kernel_values
from svmcore.matrix import as_matrix
from tests.oracles import gram

KERNELS = [Kernel("rbf", 0.1), Kernel("linear"), Kernel("sigmoid", 0.3, -0.5)]
KERNELS += [Kernel("poly", 0.1, 1.0, degree) for degree in (0, 1, 2, 5)]
CASES = [
    (kernel, layout, like)
    for kernel in KERNELS
    for layout in (DISTANCE, DENSE, SPARSE, WIDE)
    for like in (FLOAT32, FLOAT64)
    if (layout != DISTANCE or kernel.name == "rbf") and (layout != WIDE or like is FLOAT64)
]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(131, 19)) * (RNG.random((131, 19)) < 0.6)  # ragged against the panel and the block


def expected(kernel, left, right):
    return gram(left, right, kernel.name, *kernel[1:])


def whole(kernel, layout, like):
    survey = Survey(as_matrix(X), kernel)
    return Gram.computed(survey, Layout(survey.kernel.recipe(layout), ORIGIN, like), 1).whole()[:, : len(X)]


def digest():
    return hashlib.sha256(b"".join(whole(*case).tobytes() for case in CASES if case[1] != WIDE)).hexdigest()


@pytest.mark.parametrize(("kernel", "layout", "like"), CASES, ids=lambda x: str(getattr(x, "dtype", x)))
def test_values(kernel, layout, like):
    tolerance = 50 * np.finfo(like.dtype).eps
    np.testing.assert_allclose(
        whole(kernel, layout, like), expected(kernel, X, X), rtol=tolerance, atol=tolerance
    )


@pytest.mark.parametrize("shape", sorted(set(STRIP_SHAPES) - {STRIP_BYTES}))
def test_the_shape_for_any_other_cpu_gives_the_same_bits(shape):
    code = "from tests.svmcore.kernels.test_tile import digest; print(digest())"
    environment = os.environ | {"SVMSERVE_STRIP_BYTES": str(shape)}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == digest()
    )


def test_rows_wider_than_one_pass():
    wide, kernel = np.random.default_rng(1).normal(size=(70, 1100)), Kernel("rbf", 1e-3)
    np.testing.assert_allclose(kernel_values(kernel, wide, wide), expected(kernel, wide, wide), atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_kernel_values_between_two_sets(kernel):
    np.testing.assert_allclose(
        kernel_values(kernel, X[:7], X[50:]), expected(kernel, X[:7], X[50:]), atol=1e-12
    )
