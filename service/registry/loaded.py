"""The models that a process keeps loaded."""

import itertools
import threading
from dataclasses import dataclass
from pathlib import Path

from service.errors import ServiceError
from svmcore import artifact
from svmcore.errors import ArtifactError
from svmcore.model import Model

# A mapped file holds a descriptor, and a process has only so many.
MAX_LOADED = 256


@dataclass(slots=True, eq=False)
class Served:
    name: str
    version: int
    model: Model
    size: int
    last_used: int = 0
    unsampled_rows: int = 0
    """Rows served since drift last looked at any."""


Key = tuple[str, int, str]
"""A version's model, number and time of creation; the last tells apart the versions of a restored home."""


class LoadedModels:
    """Drops the least recently used models past `budget` bytes. Finding a loaded one takes no lock."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._models: dict[Key, Served] = {}
        self._clock = itertools.count(1)
        self._loading = threading.Lock()

    def find(self, key: Key) -> Served | None:
        served = self._models.get(key)
        if served:
            served.last_used = next(self._clock)
        return served

    def load(self, key: Key, path: Path) -> Served:
        with self._loading:
            if served := self.find(key):
                return served
            name, version, _ = key
            title = f"Version {version} of {name!r}"
            try:
                size = path.stat().st_size
                self._make_room(size)
                model = artifact.load(path, name=title)
            except ArtifactError as error:
                raise ServiceError(409, "damaged_model", str(error)) from error
            except FileNotFoundError as error:
                raise ServiceError(404, "version_not_found", f"{title} has no file.") from error
            self._models[key] = served = Served(name, version, model, size, next(self._clock))
            return served

    def _make_room(self, size: int) -> None:
        total = size + sum(served.size for served in self._models.values())
        for key in sorted(self._models, key=lambda key: self._models[key].last_used):
            if total <= self._budget and len(self._models) < MAX_LOADED:
                break
            total -= self._models.pop(key).size
