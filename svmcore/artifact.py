"""Model <-> file. The file holds data only: loading one runs none of its content."""

from os import PathLike
from pathlib import Path
from typing import Any

from svmcore import tensorfile
from svmcore.errors import ArtifactError
from svmcore.model import Model


def save(fitted: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator or a `Model` to `path`, which appears whole or not at all."""
    tensorfile.write(Path(path), *Model.of(fitted).to_parts())


def load(path: str | PathLike[str], *, name: str | None = None) -> Model:
    """The model in `path`, checked whole. Its arrays are mapped, so processes that load it share them.

    An error calls the file `name`, or else by its path.
    """
    try:
        return Model.from_parts(*tensorfile.read(Path(path)))
    except ArtifactError as error:
        reason = str(error).rstrip(".")
        raise ArtifactError(f"{name or path} cannot be loaded: {reason}.") from error
