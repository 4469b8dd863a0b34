"""What can be done with the models in a home: find, load, publish, promote and delete them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from service import storage
from service.errors import ServiceError
from service.registry.folders import ARTIFACT, ModelFolders
from service.registry.index import Index, Target, Version
from service.registry.loaded import LoadedModels, Served
from service.registry.names import Ref, check_alias, check_name
from service.registry.promotion import FORCE_IT, Promotion, difference
from service.settings import MB, Settings
from svmcore import artifact, tensorfile
from svmcore.model import Model


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._folders = ModelFolders(settings.models_dir)
        self._loaded = LoadedModels(settings.model_memory_mb * MB)

    def names(self) -> list[str]:
        return self._folders.names()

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
        return self._folders.index(name)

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
            "support_vectors": machine.n_support,
            "certificate": machine.certificate,
            "bytes": served.size,
            "sha256": tensorfile.checksum(self.artifact_path(name, number)),
        }

    def artifact_path(self, name: str, version: int) -> Path:
        return self._folders.of_version(name, version) / ARTIFACT

    def publish(self, name: str, model: Model, promotion: Promotion | None = None) -> int:
        """Add `model` as the next version of `name`, and return its number."""
        with self.staging() as draft:
            artifact.save(model, draft)
            return self.adopt(name, draft, promotion)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Where to write an artifact for `adopt`."""
        with storage.staging(self._folders.root) as folder:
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
        with self._folders.changing(name) as index:
            if job and (published := index.published_by(job)):
                return published
            confirm()
            reason = promotion.refusal or self._objection(index, model, promotion)
            number = index.add(Version(job=job, candidate=reason is not None, reason=reason))
            if promotion.alias and not reason:
                index.move(promotion.alias, Target(version=number), "job" if job else "set")
            storage.commit(draft.parent, self._folders.of_version(name, number))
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
                if change := self._difference(index, before, served.model):
                    raise ServiceError(409, "incompatible_version", change)
            index.move(alias, target, "set")
            return index

    def roll_back(self, name: str, alias: str, expected: int | None = None) -> Index:
        with self._editing(name) as index:
            index.roll_back(alias, expected)
            for number in index.alias(alias).target.versions:
                self._load(index, number)  # a damaged one calls the rollback off
            return index

    def delete_alias(self, name: str, alias: str) -> None:
        with self._editing(name) as index:
            index.delete_alias(alias)

    def delete_version(self, name: str, number: int) -> None:
        with self._editing(name) as index:
            index.delete_version(number)

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Keep the model as it is."""
        return self._folders.lock(name)

    def _editing(self, name: str) -> AbstractContextManager[Index]:
        self.existing(check_name(name))
        return self._folders.changing(name)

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
        try:
            return difference(self._load(index, number), model)
        except ServiceError as error:
            return f"{error} So the new one cannot be compared with it. {FORCE_IT}"
