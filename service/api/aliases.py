"""Aliases: moving, splitting, rolling back and deleting them."""

from flask import Blueprint, Response

from service import answers
from service.api.context import current
from service.api.marks import documented
from service.api.replies import answer
from service.registry import check_name
from service.registry.index import Canary, Index, Target
from service.validation import StrictObject, parse

blueprint = Blueprint("aliases", __name__, url_prefix="/v1/models/<name>/aliases")


class Rollback(StrictObject):
    expected_version: int | None = None
    """Refuse unless the alias is at this version."""


class Move(Rollback):
    version: int
    canary: Canary | None = None
    force: bool = False


@blueprint.get("/<alias>")
@documented("Show an alias and its history", answers.Alias)
def describe(name: str, alias: str) -> Response:
    return _described(current.get().registry.existing(check_name(name)), alias)


@blueprint.put("/<alias>")
@documented("Point an alias at a version", answers.Alias, body=Move)
def move(name: str, alias: str) -> Response:
    call = current.get()
    asked = parse(Move, call.body("max_command_mb"))
    target = Target(version=asked.version, canary=asked.canary)
    index = call.registry.set_alias(name, alias, target, asked.expected_version, asked.force)
    return _described(index, alias)


@blueprint.post("/<alias>:rollback")
@documented("Undo an alias's last move", answers.Alias, body=Rollback, body_is_optional=True)
def roll_back(name: str, alias: str) -> Response:
    call = current.get()
    asked = parse(Rollback, call.body("max_command_mb") or b"{}")
    return _described(call.registry.roll_back(name, alias, asked.expected_version), alias)


@blueprint.delete("/<alias>")
@documented("Remove an alias", answers.DeletedAlias)
def delete(name: str, alias: str) -> Response:
    current.get().registry.delete_alias(name, alias)
    return answer({"model": name, "alias": alias, "deleted": True})


def _described(index: Index, name: str) -> Response:
    alias = index.alias(name)
    return answer(
        {
            "model": index.name,
            "alias": name,
            **alias.target.model_dump(),
            "rollback_to": alias.fallback and alias.fallback.version,
            "history": [move.model_dump() for move in alias.history],
        }
    )
