"""Uploaded files. Each is kept as it came, so that a job may read a column as another type.

datasets/<id>/data           the file's bytes
datasets/<id>/dataset.json   its hash and description
"""

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from service import storage
from service.errors import ServiceError
from service.limits import Limits
from service.settings import Settings
from service.tables.blocks import Matrices, Table
from service.tables.description import Description
from service.tables.reading import describe
from svmcore.features.text import quote

_DATA, _RECORD = "data", "dataset.json"
_ID = re.compile(r"[0-9a-f]{24}")


class DatasetInfo(Description):
    format_version: Literal[1] = 1
    id: str
    """The start of the hash, so the same bytes are stored once and an upload is safe to repeat."""
    sha256: str
    bytes: int
    name: str | None = None
    created: datetime


@dataclass(frozen=True)
class Dataset:
    path: Path
    info: DatasetInfo

    @classmethod
    def of_file(cls, path: Path, settings: Settings, name: str | None = None) -> Self:
        """Read the file through, and refuse it if it is no data set or is past a limit."""
        from service.tables.unpacking import check_expansion  # loads PyArrow

        with path.open("rb") as file:
            check_expansion(file, Limits(settings))
        with _opened(path, Limits(settings)) as data:
            description = describe(data)
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        info = DatasetInfo(
            **dict(description),
            id=sha256[:24],
            sha256=sha256,
            bytes=path.stat().st_size,
            name=name,
            created=datetime.now(UTC),
        )
        return cls(path, info)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        try:
            return cls(folder / _DATA, DatasetInfo.model_validate_json((folder / _RECORD).read_bytes()))
        except ValidationError:
            message = f"The record of the data set {folder.name!r} is damaged, or of a newer format."
            raise ServiceError(409, "damaged_dataset", message) from None

    def open(self, test: bool = False) -> AbstractContextManager[Table | Matrices]:
        return _opened(self.path, Limits(), test)

    def keep_in(self, folder: Path) -> None:
        """Give the new `folder` this data set, so that it outlives its deletion."""
        folder.mkdir()
        try:
            os.link(self.path, folder / _DATA)
        except FileNotFoundError:
            raise _not_found(self.info.id) from None
        except OSError:  # a file system with no hard links
            shutil.copyfile(self.path, folder / _DATA)
        (folder / _RECORD).write_text(self.info.model_dump_json(), "utf-8")


class Datasets:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.datasets_dir

    def add(self, save: Callable[[Path], str | None]) -> Dataset:
        """`save` writes the file to the path that it is given, and returns its name if it has one."""
        with storage.staging(self._root) as folder:
            name = save(folder / _DATA)
            info = Dataset.of_file(folder / _DATA, self._settings, name and name[:255]).info
            (folder / _RECORD).write_text(info.model_dump_json(), "utf-8")
            try:
                storage.commit(folder, self._root / info.id)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # or these bytes are here already
                    raise
        return self.get(info.id)

    def get(self, id: str) -> Dataset:
        try:
            return Dataset.in_folder(self._folder(id))
        except FileNotFoundError:
            raise _not_found(id) from None

    def all(self) -> list[DatasetInfo]:
        """Newest first. One that is damaged, or deleted meanwhile, is left out."""
        found = []
        for record in self._root.glob(f"*/{_RECORD}"):
            with suppress(ServiceError):
                found.append(self.get(record.parent.name).info)
        return sorted(found, key=lambda info: info.created, reverse=True)

    def delete(self, id: str) -> None:
        try:
            storage.remove(self._folder(id), self._root)
        except FileNotFoundError:
            raise _not_found(id) from None

    def _folder(self, id: str) -> Path:
        if not _ID.fullmatch(id):
            raise _not_found(id)
        return self._root / id


@contextmanager
def _opened(path: Path, limits: Limits, test: bool = False) -> Iterator[Table | Matrices]:
    from service.tables.files import open_data  # loads PyArrow

    with path.open("rb") as file, open_data(file, limits, test=test) as data:
        yield data


def _not_found(id: str) -> ServiceError:
    return ServiceError(
        404, "dataset_not_found", f"There is no data set {quote(id)}. Upload it to /v1/datasets."
    )
