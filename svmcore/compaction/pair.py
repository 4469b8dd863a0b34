"""One of the parent's decision functions, f, and the least-squares fit of prototypes to it.

The loss of a fit g is

    sum over the rows of weight * (g(x) - f(x))²  +  trust * ||g - f||²

The first term spends the prototypes where answers could flip. The second, the distance in the kernel's own
space, is the classic reduced-set objective (Burges, 1996): it bounds |g - f| everywhere, so the copy stays
faithful on rows unlike those that it was shown.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from svmcore.kernels.function import Kernel
from svmcore.kernels.gradient import expansion_gradient
from svmcore.kernels.values import kernel_values
from svmcore.matrix import Array

_RIDGE = 1e-9  # relative to the diagonal; prototypes may come to coincide


class Fit(NamedTuple):
    coefficients: Array
    bias: float
    loss: float
    """Less a constant."""
    errors: Array
    """g - f on the rows."""
    to_anchors: Array
    to_prototypes: Array
    """The prototypes' kernel values."""


@dataclass(frozen=True)
class Pair:
    kernel: Kernel
    rows: Any
    values: Array
    weights: Array
    vectors: Any
    coefficients: Array
    bias: float
    trust: float
    bias_trust: float

    @cached_property
    def _anchors(self) -> Any:
        """The rows, then the parent's support vectors."""
        parts = [self.rows, self.vectors]
        if sparse.issparse(self.rows):
            return sparse.vstack(list(map(sparse.csr_array, parts)))
        return np.vstack(parts)

    def fit(self, prototypes: Any) -> Fit:
        """The best coefficients and bias for these prototypes."""
        to_anchors = kernel_values(self.kernel, self._anchors, prototypes)
        to_prototypes = kernel_values(self.kernel, prototypes, prototypes)
        to_rows, to_vectors = np.split(to_anchors, [len(self.values)])
        roots = np.sqrt(self.weights)
        design = np.ones((len(to_rows), len(to_prototypes) + 1))
        design[:, :-1] = to_rows
        design *= roots[:, None]
        normal = design.T @ design
        normal[:-1, :-1] += self.trust * to_prototypes
        normal[-1, -1] += self.bias_trust
        normal[np.diag_indices_from(normal)] = normal.diagonal() * (1 + _RIDGE) + np.finfo(float).tiny
        right = (roots * self.values) @ design
        right += np.append(self.trust * (self.coefficients @ to_vectors), self.bias_trust * self.bias)
        solution = linalg.cho_solve(linalg.cho_factor(normal, overwrite_a=True), right)
        coefficients, bias = solution[:-1], float(solution[-1])
        loss = self.weights @ self.values**2 - right @ solution
        errors = to_rows @ coefficients + bias - self.values
        return Fit(coefficients, bias, loss, errors, to_anchors, to_prototypes)

    def gradient(self, prototypes: Array, fit: Fit) -> Array:
        """Of the loss, by the prototypes. The coefficients are optimal, so their change adds nothing."""
        pulls = np.concatenate([self.weights * fit.errors, -self.trust * self.coefficients])
        slopes = expansion_gradient(self.kernel, prototypes, self._anchors, pulls, fit.to_anchors.T)
        slopes += expansion_gradient(
            self.kernel, prototypes, prototypes, self.trust * fit.coefficients, fit.to_prototypes
        )
        return 2 * fit.coefficients[:, None] * slopes

    def stiffness(self, fit: Fit) -> Array:
        """Roughly the loss's curvature along each prototype's moves."""
        sizes = abs(fit.coefficients)
        to_rows = fit.to_anchors[: len(self.values)]
        reach = self.weights @ to_rows**2 + self.trust * fit.to_prototypes.diagonal()
        return (sizes + np.median(sizes) / 2) ** 2 * reach

    def on_vectors(self, fit: Fit) -> Array:
        """g on the parent's support vectors."""
        return fit.to_anchors[len(self.values) :] @ fit.coefficients + fit.bias
