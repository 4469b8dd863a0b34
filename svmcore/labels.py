"""Class labels as JSON holds them. They come back with their value and their type."""

from typing import Any

import numpy as np

from svmcore.errors import ArtifactError
from svmcore.matrix import Array, read_only

_TYPES = {np.dtype(code).name: np.dtype(code) for code in "?bhiqBHIQefdO"} | {"str": np.dtype(str)}


def labels_to_json(classes: Array) -> dict[str, Any]:
    name = "str" if classes.dtype.kind == "U" else classes.dtype.name
    values = [value.item() if isinstance(value, np.generic) else value for value in classes.tolist()]
    if name not in _TYPES or not _are_plain(values):
        raise ArtifactError(f"Labels like {classes[0]!r} cannot be saved: use text, numbers or booleans.")
    return {"type": name, "values": values}


def labels_from_json(labels: dict[str, Any]) -> Array:
    values = labels["values"]
    if not isinstance(values, list) or not _are_plain(values) or not 2 <= len(values) == len(set(values)):
        raise ValueError("its classes are not two or more different labels")
    return read_only(np.array(values, _TYPES[labels["type"]]))


def _are_plain(values: list[Any]) -> bool:
    return all(isinstance(value, str | int | float) for value in values)
