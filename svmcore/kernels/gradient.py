"""The gradient of a kernel expansion."""

from typing import Any

from svmcore.kernels.function import Kernel
from svmcore.kernels.values import kernel_values
from svmcore.matrix import Array


def expansion_gradient(kernel: Kernel, X: Array, Z: Any, weights: Array, K: Array) -> Array:
    """At each row x of X, the gradient of the sum of weight * K(x, z) over the rows of Z.

    Z may be sparse. `K` is K(X, Z). `weights` has a number for each z, or a line of them for each x.
    """
    if kernel.name == "rbf":
        terms = K * weights
        return 2 * kernel.gamma * (terms @ Z - terms.sum(axis=1, keepdims=True) * X)
    if kernel.name == "sigmoid":
        return kernel.gamma * (((1 - K * K) * weights) @ Z)
    if kernel.name == "linear":
        kernel = Kernel("poly", gamma=1.0, degree=1)
    lower = kernel_values(kernel._replace(degree=max(0, kernel.degree - 1)), X, Z)
    return kernel.degree * kernel.gamma * ((lower * weights) @ Z)
