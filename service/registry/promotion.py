"""Whether a version may take an alias."""

from dataclasses import dataclass
from typing import Self

from service.registry.loaded import Served
from svmcore.model import Model

FORCE_IT = 'To move the alias all the same, send "force": true.'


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


def difference(before: Served, model: Model) -> str | None:
    """What the callers of `before` would find changed in `model`."""
    old = before.model.signature()
    new = model.signature()
    if changed := [part for part in old | new if old.get(part) != new.get(part)]:
        return f"It differs from version {before.version} in its {' and '.join(changed)}. {FORCE_IT}"
    return None
