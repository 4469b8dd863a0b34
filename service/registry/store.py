"""The registry on disk, which is the only truth: every process reads it, so none can disagree.

models/<name>/index.json                  versions and aliases; replaced whole, under the model's lock
models/<name>/<version>/model.safetensors the artifact, never changed
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from service import storage
from service.errors import ServiceError
from service.registry.index import Index, Target, Version
from service.registry.loaded import LoadedModels, Served
from service.registry.names import Ref, check_alias, check_name, is_name
from service.settings import MB, Settings
from svmcore import artifact, tensorfile
from svmcore.files import replacing, sync
from svmcore.model import Model

ARTIFACT = "model.safetensors"
INDEX = "index.json"


@dataclass(frozen=True)
class Promotion:
    """What is to become of a new version."""

    alias: str | None = None
    force: bool = False
    """Move the alias even if the inputs or classes differ."""
    refusal: str | None = None
    """Keep it as a candidate, for this reason."""
    revision: int | None = None
    """The index's revision when this was asked for. A rollback since then wins."""

    @classmethod
    def for_model(cls, model: Model, alias: str | None, force: bool, revision: int | None = None) -> Self:
        """For a model just trained, whose report holds the verdict of its gate if it had one."""
        report = model.metadata.get("report") or {}
        if "compaction" in report:
            return cls(refusal="It is a compacted copy, which waits for someone to promote it.")
        gate = report.get("gate")
        return cls(alias, force, gate["reason"] if gate and not gate["passed"] else None, revision)


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._root = settings.models_dir
        self._loaded = LoadedModels(settings.model_memory_mb * MB)
        self._indexes: dict[str, tuple[tuple[int, int], Index]] = {}

    def names(self) -> list[str]:
        return sorted(filter(is_name, (path.parent.name for path in self._root.glob(f"*/{INDEX}"))))

    def overview(self) -> list[dict[str, Any]]:
        """Every model, and the version that its bare name stands for. Loads none of them."""
        models = []
        for name in self.names():
            model: dict[str, Any] = {"name": name}
            try:
                index = self.index(name)
                if not index.live:
                    continue
                model |= index.overview()
                model |= {"version": index.target(None).version, "ready": True}
            except ServiceError as error:
                model |= {"ready": False, "reason": error.message}
            models.append(model)
        return models

    def index(self, name: str) -> Index:
        """The model's index as it is on disk now; empty if there is none. Shared: do not change it."""
        try:
            status = os.stat(f"{self._root}/{name}/{INDEX}")  # noqa: PTH116 (on every request; pathlib is slow)
        except FileNotFoundError:
            return Index(name=name)
        stamp = (status.st_ino, status.st_mtime_ns)
        known = self._indexes.get(name)
        if known is None or known[0] != stamp:
            self._indexes[name] = known = (stamp, self._read(name))
        return known[1]

    def existing(self, name: str) -> Index:
        index = self.index(name)
        if all(version.deleted for version in reversed(index.versions.values())):
            raise ServiceError(404, "model_not_found", f"There is no model named {name!r}.")
        return index

    def load(self, ref: str | Ref, *, split: bool = False) -> Served:
        """The version that `ref` stands for now. With `split`, an alias's canary gets its share."""
        name, selector = Ref.parse(ref) if isinstance(ref, str) else ref
        index = self.existing(name)
        target = index.target(selector)
        return self._load(index, target.pick() if split else target.version)

    def manifest(self, name: str, number: int) -> dict[str, Any]:
        """How a version came to be and what it is. It holds no training row."""
        index = self.index(name)
        served = self._load(index, number)
        model, machine = served.model, served.model.machine
        return model.metadata | {
            **index.summary(number),
            "name": name,
            "task": machine.task,
            "classes": model.classes,
            "n_inputs": model.n_inputs,
            "support_vectors": int(np.sum(machine.n_support)),
            "certificate": machine.certificate,
            "bytes": served.size,
            "sha256": tensorfile.checksum(self.artifact_path(name, number)),
        }

    def artifact_path(self, name: str, version: int) -> Path:
        return self._root / name / str(version) / ARTIFACT

    def publish(self, name: str, model: Model, promotion: Promotion | None = None) -> int:
        """Add `model` as the next version of `name`, and return its number."""
        with self.staging() as draft:
            artifact.save(model, draft)
            return self.adopt(name, draft, promotion)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Where to write an artifact for `adopt`."""
        with storage.staging(self._root) as folder:
            yield folder / ARTIFACT

    def adopt(
        self,
        name: str,
        draft: Path,
        promotion: Promotion | None = None,
        job: str | None = None,
        confirm: Callable[[], None] = lambda: None,
    ) -> int:
        """Check the staged artifact whole and make it the next version. A `job` gets only ever one.

        `confirm` runs under the model's lock, and may raise to call the publication off.
        """
        check_name(name)
        promotion = promotion or Promotion()
        if promotion.alias is not None:
            check_alias(promotion.alias)
        model = artifact.load(draft, name="The artifact")
        with self.lock(name), self._changing(name) as index:
            if job and (published := index.published_by(job)):
                return published
            confirm()
            reason = promotion.refusal or self._objection(index, model, promotion)
            number = index.add(Version(job=job, candidate=reason is not None, reason=reason))
            if promotion.alias and not reason:
                index.move(promotion.alias, Target(version=number), "job" if job else "set")
            storage.commit(draft.parent, self.artifact_path(name, number).parent)
            return number

    def set_alias(
        self, name: str, alias: str, target: Target, expected: int | None = None, force: bool = False
    ) -> Index:
        check_alias(alias)
        if target.canary and target.canary.version == target.version:
            raise ServiceError(400, "invalid_request", "canary.version: must differ from version.")
        with self._editing(name) as index:
            if alias in index.aliases and index.aliases[alias].target == target:
                return index
            index.expect(alias, expected)
            models = [self._load(index, number) for number in target.versions]
            before = index.aliases[alias].target.version if alias in index.aliases else target.version
            for served in () if force else models:
                if difference := self._difference(index, before, served.model):
                    raise ServiceError(409, "incompatible_version", difference)
            index.move(alias, target, "set")
            return index

    def roll_back(self, name: str, alias: str, expected: int | None = None) -> Index:
        with self._editing(name) as index:
            index.roll_back(alias, expected)
            for number in index.alias(alias).target.versions:
                self._load(index, number)
            return index

    def delete_alias(self, name: str, alias: str) -> None:
        with self._editing(name) as index:
            index.alias(alias)
            del index.aliases[alias]

    def delete_version(self, name: str, number: int) -> None:
        with self._editing(name) as index:
            index.delete(number)

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Keep the model as it is."""
        locks = self._root / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        return storage.locked(locks / check_name(name))

    @contextmanager
    def _editing(self, name: str) -> Iterator[Index]:
        self.existing(check_name(name))
        with self.lock(name), self._changing(name) as index:
            yield index

    @contextmanager
    def _changing(self, name: str) -> Iterator[Index]:
        """The index, to change under the lock. Writing it is what makes the change happen."""
        folder = self._root / name
        folder.mkdir(exist_ok=True)
        sync(self._root)
        index = self._read(name)
        if not index.revision:
            self._write(index)
        self._tidy(index)
        index.revision += 1
        try:
            yield index
            self._write(index)
        finally:
            self._tidy(self._read(name))

    def _read(self, name: str) -> Index:
        folder = self._root / name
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
        with replacing(self._root / index.name / INDEX) as file:
            file.write(index.model_dump_json(exclude_none=True).encode())
            file.flush()
            # Readers notice a change by this time. The file system's own clock ticks too seldom.
            os.utime(file.fileno(), ns=(time.time_ns(),) * 2)

    def _tidy(self, index: Index) -> None:
        """Remove the files of deleted versions, and what a change that was cut short left."""
        folder = self._root / index.name
        unlisted = {str(number) for number, version in index.versions.items() if version.deleted}
        unlisted.add(str(max(index.versions, default=0) + 1))
        for path in folder.iterdir():
            if path.name in unlisted:
                shutil.rmtree(path, ignore_errors=True)
            elif path.name.startswith(f".{INDEX}."):
                path.unlink()

    def _load(self, index: Index, number: int) -> Served:
        key = (index.name, number, index.version(number).created)
        return self._loaded.find(key) or self._loaded.load(key, self.artifact_path(index.name, number))

    def _objection(self, index: Index, model: Model, promotion: Promotion) -> str | None:
        """Why the alias may not move to `model`."""
        alias = index.aliases.get(promotion.alias or "")
        if alias is None:
            return None
        if promotion.revision is not None and alias.retreated > promotion.revision:
            return f"The alias {promotion.alias!r} was moved back after this job was accepted."
        return None if promotion.force else self._difference(index, alias.target.version, model)

    def _difference(self, index: Index, number: int, model: Model) -> str | None:
        """What callers of version `number` would find changed in `model`."""
        cure = 'To move the alias all the same, send "force": true.'
        try:
            before: dict[str, Any] = self._load(index, number).model.signature()
        except ServiceError as error:
            return f"{error} So the new one cannot be compared with it. {cure}"
        after = model.signature()
        changed = [part for part in before | after if before.get(part) != after.get(part)]
        return f"It differs from version {number} in its {' and '.join(changed)}. {cure}" if changed else None
