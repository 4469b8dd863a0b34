"""The registry on disk, which is the only truth: every process reads it, so none can disagree.

models/<name>/index.json                  versions and aliases; replaced whole, under the model's lock
models/<name>/<version>/model.safetensors the artifact, never changed
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pydantic import ValidationError

from service import storage
from service.errors import ServiceError
from service.registry.index import Index
from service.registry.names import check_name, is_name
from svmcore.files import replacing, sync

ARTIFACT = "model.safetensors"
INDEX = "index.json"


class ModelFolders:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._indexes: dict[str, tuple[tuple[int, int], Index]] = {}

    def names(self) -> list[str]:
        return sorted(filter(is_name, (path.parent.name for path in self.root.glob(f"*/{INDEX}"))))

    def of_version(self, name: str, version: int) -> Path:
        return self.root / name / str(version)

    def index(self, name: str) -> Index:
        """Parsed again only when its file has changed."""
        try:
            status = os.stat(f"{self.root}/{name}/{INDEX}")  # noqa: PTH116 (on every request; pathlib is slow)
        except FileNotFoundError:
            return Index(name=name)
        stamp = (status.st_ino, status.st_mtime_ns)
        known = self._indexes.get(name)
        if known is None or known[0] != stamp:
            self._indexes[name] = known = (stamp, self._read(name))
        return known[1]

    def lock(self, name: str) -> AbstractContextManager[None]:
        locks = self.root / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        return storage.locked(locks / check_name(name))

    @contextmanager
    def changing(self, name: str) -> Iterator[Index]:
        """The index, to change under the model's lock. Writing it is what makes the change happen."""
        with self.lock(name):
            (self.root / name).mkdir(exist_ok=True)
            sync(self.root)
            index = self._read(name)
            if not index.revision:  # versions with no index would look like damage
                self._write(index)
            self._tidy(index)
            index.revision += 1
            try:
                yield index
                self._write(index)
            finally:
                self._tidy(self._read(name))

    def _read(self, name: str) -> Index:
        folder = self.root / name
        try:
            return Index.model_validate_json((folder / INDEX).read_bytes()).model_copy(update={"name": name})
        except FileNotFoundError:
            if not any(folder.glob(f"*/{ARTIFACT}")):
                return Index(name=name)
            fault = "is missing"
        except ValidationError:
            fault = "is damaged, or of a newer format"
        raise ServiceError(409, "damaged_model", f"The {INDEX} of {name!r} {fault}. Restore it.")

    def _write(self, index: Index) -> None:
        with replacing(self.root / index.name / INDEX) as file:
            file.write(index.model_dump_json(exclude_none=True).encode())
            file.flush()
            # Readers notice a change by this time. The file system's own clock ticks too seldom.
            os.utime(file.fileno(), ns=(time.time_ns(),) * 2)

    def _tidy(self, index: Index) -> None:
        """Remove the files of deleted versions, and what a change that was cut short left."""
        unlisted = {str(number) for number, version in index.versions.items() if version.deleted}
        unlisted.add(str(index.next_number))
        for path in (self.root / index.name).iterdir():
            if path.name in unlisted:
                shutil.rmtree(path, ignore_errors=True)
            elif path.name.startswith(f".{INDEX}."):
                path.unlink()
