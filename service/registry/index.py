"""One model's versions and aliases, and the rules for changing them. No I/O.

The index is a single file, so a version and the alias that it takes appear in one atomic step.
"""

import random
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from service.clock import timestamp
from service.errors import ServiceError
from service.validation import StrictObject

DEFAULT_ALIAS = "production"
HISTORY_LENGTH = 100


class Version(BaseModel):
    created: str = Field(default_factory=timestamp)
    job: str | None = None
    candidate: bool = False
    """A candidate answers only to its number."""
    reason: str | None = None
    """Why it was not promoted."""
    deleted: bool = False
    """The entry stays, so that the number is never reused and its job never publishes again."""


class Canary(StrictObject):
    version: int
    weight: Annotated[float, Field(gt=0, lt=1)]
    """Its share of the requests."""


class Target(BaseModel):
    version: int
    canary: Canary | None = None

    @property
    def versions(self) -> list[int]:
        return [self.version, self.canary.version] if self.canary else [self.version]

    def pick(self) -> int:
        return self.canary.version if self.canary and random.random() < self.canary.weight else self.version


class Move(Target):
    action: Literal["set", "job", "rollback"]
    at: str = Field(default_factory=timestamp)


class Alias(BaseModel):
    stack: list[Target] = []
    """The last is where it points; a rollback returns to the one before."""
    history: list[Move] = []
    retreated: int = 0
    """The revision at which someone last moved it back. Jobs accepted before then leave it alone."""

    @property
    def target(self) -> Target:
        return self.stack[-1]

    @property
    def fallback(self) -> Target | None:
        return self.stack[-2] if len(self.stack) > 1 else None

    def record(self, action: Literal["set", "job", "rollback"]) -> None:
        self.history.append(Move(action=action, version=self.target.version, canary=self.target.canary))
        del self.history[:-HISTORY_LENGTH], self.stack[:-HISTORY_LENGTH]


class Index(BaseModel):
    format_version: Literal[1] = 1
    name: str
    revision: int = 0
    """Counts the changes."""
    versions: dict[int, Version] = {}
    aliases: dict[str, Alias] = {}

    @property
    def live(self) -> dict[int, Version]:
        return {number: version for number, version in self.versions.items() if not version.deleted}

    @property
    def next_number(self) -> int:
        return max(self.versions, default=0) + 1

    def target(self, selector: int | str | None) -> Target:
        """What a version's number, an alias or (None) the model's bare name stands for."""
        if isinstance(selector, int):
            self.version(selector)
            return Target(version=selector)
        if selector is not None or DEFAULT_ALIAS in self.aliases:
            return self.alias(selector or DEFAULT_ALIAS).target
        for number, version in reversed(self.versions.items()):
            if not (version.deleted or version.candidate):
                return Target(version=number)
        raise ServiceError(
            404,
            "no_served_version",
            f"Every version of {self.name!r} is a candidate. Name one by its number, or give it an alias.",
        )

    def version(self, number: int) -> Version:
        version = self.versions.get(number)
        if version is None or version.deleted:
            state = "was deleted" if version else "does not exist"
            raise ServiceError(404, "version_not_found", f"Version {number} of {self.name!r} {state}.")
        return version

    def alias(self, name: str) -> Alias:
        if name not in self.aliases:
            raise ServiceError(404, "alias_not_found", f"{self.name!r} has no alias {name!r}.")
        return self.aliases[name]

    def summary(self, number: int) -> dict[str, Any]:
        return {"version": number, **self.version(number).model_dump(exclude={"deleted"})}

    def overview(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "versions": list(self.live),
            "candidates": {str(n): version.reason for n, version in self.live.items() if version.candidate},
            "aliases": {name: alias.target.version for name, alias in self.aliases.items()},
            "canaries": {
                name: alias.target.canary.model_dump()
                for name, alias in self.aliases.items()
                if alias.target.canary
            },
        }

    def published_by(self, job: str) -> int | None:
        return next((number for number, version in self.versions.items() if version.job == job), None)

    def add(self, version: Version) -> int:
        number = self.next_number
        self.versions[number] = version
        return number

    def move(self, name: str, target: Target, action: Literal["set", "job"]) -> None:
        alias = self.aliases.setdefault(name, Alias())
        if alias.stack and alias.target == target:
            return
        if alias.stack and max(target.versions) < max(alias.target.versions):
            alias.retreated = self.revision
        # A canary's stages are one release: a rollback from any of them leaves the canary altogether.
        if not alias.stack:
            alias.stack.append(Target(version=target.version))
        elif alias.target.canary:
            alias.stack[-1] = Target(version=alias.target.version)
            if alias.fallback == alias.target:
                alias.stack.pop()
        if alias.target != target:
            alias.stack.append(target)
        alias.record(action)
        promoted = self.versions[target.version]
        promoted.candidate, promoted.reason = False, None

    def roll_back(self, name: str, expected: int | None) -> None:
        """Undo the last move. Sent again it changes nothing; to go further back, name the version."""
        alias = self.alias(name)
        if alias.history[-1].action == "rollback":
            undone = alias.history[-2]
            if expected in (None, undone.version):
                return
        self.expect(name, expected)
        if alias.fallback is None:
            raise ServiceError(409, "no_earlier_version", f"{name!r} has no earlier version to return to.")
        alias.stack.pop()
        alias.retreated = self.revision
        alias.record("rollback")

    def expect(self, name: str, expected: int | None) -> None:
        actual = self.aliases[name].target.version if name in self.aliases else None
        if expected is not None and expected != actual:
            place = "does not exist" if actual is None else f"is at version {actual}"
            raise ServiceError(409, "alias_moved", f"{name!r} {place}; you expected version {expected}.")

    def delete_alias(self, name: str) -> None:
        self.alias(name)
        del self.aliases[name]

    def delete_version(self, number: int) -> None:
        version = self.version(number)
        for name, alias in self.aliases.items():
            for target, use in ((alias.target, "points at"), (alias.fallback, "would roll back to")):
                if target and number in target.versions:
                    raise ServiceError(
                        409,
                        "version_in_use",
                        f"The alias {name!r} {use} version {number}. Move or delete the alias first.",
                    )
        for alias in self.aliases.values():
            alias.stack = [target for target in alias.stack if number not in target.versions]
        version.deleted = True
