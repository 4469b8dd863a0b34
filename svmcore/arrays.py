"""For callers that take dense and sparse arrays alike."""

from typing import Any

from scipy import sparse


def as_dense(array: Any) -> Any:
    return array.toarray() if sparse.issparse(array) else array
