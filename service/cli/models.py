"""`svmserve models` and `svmserve alias`."""

import json
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table

from service.cli.options import connect, home_option, json_option, settings_from, url_options
from service.registry import Registry, check_name
from service.registry.index import Canary, Target
from service.validation import parse


@click.command()
@home_option
@url_options
@json_option
def models(home: Path | None, url: str | None, key: str | None, as_json: bool) -> None:
    """List the models with their versions and aliases."""
    overview: list[Any]
    if url:
        with connect(url, key) as client:
            overview = client.models()
    else:
        overview = Registry(settings_from(home=home)).overview()
    if as_json:
        return click.echo(json.dumps({"models": overview}, indent=2))
    table = Table("model", "serves", "versions", "candidates", "aliases", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for model in overview:
        table.add_row(
            model["name"],
            str(model.get("version") or model["reason"]),
            " ".join(map(str, model.get("versions", ()))),
            " ".join(model.get("candidates", ())),
            " ".join(f"{name}={version}" for name, version in model.get("aliases", {}).items()),
        )
    Console(markup=False).print(table if overview else "There are no models yet.")


@click.command()
@click.argument("model")
@click.argument("name", metavar="ALIAS")
@click.argument("version", type=int, required=False)
@click.option("--canary", type=(int, float), metavar="VERSION SHARE", help="Send a share elsewhere.")
@click.option("--rollback", is_flag=True, help="Undo the last move.")
@click.option("--delete", is_flag=True, help="Remove the alias.")
@click.option("--expected-version", type=int, help="Refuse unless the alias is at this version.")
@click.option("--force", is_flag=True, help="Move even if the inputs or classes differ.")
@home_option
@url_options
def alias(
    model: str,
    name: str,
    version: int | None,
    canary: tuple[int, float] | None,
    rollback: bool,
    delete: bool,
    expected_version: int | None,
    force: bool,
    home: Path | None,
    url: str | None,
    key: str | None,
) -> None:
    """Show, move or roll back an alias. A running service follows at once.

    \b
    Examples:
      svmserve alias churn production 3
      svmserve alias churn production 3 --canary 4 0.1
      svmserve alias churn production --rollback
    """
    if (version is not None) + rollback + delete > 1 or (canary and version is None):
        raise click.UsageError("Give one of VERSION (with or without --canary), --rollback and --delete.")
    share: Any = {"version": canary[0], "weight": canary[1]} if canary else None
    history: list[Any]
    if url:
        with connect(url, key) as client:
            if delete:
                return client.delete_alias(model, name)
            if rollback:
                client.roll_back(model, name, expected_version=expected_version)
            elif version is not None:
                client.promote(
                    model, version, name, canary=share, expected_version=expected_version, force=force
                )
            history = client.alias(model, name)["history"]
    else:
        registry = Registry(settings_from(home=home))
        if delete:
            return registry.delete_alias(model, name)
        if rollback:
            registry.roll_back(model, name, expected_version)
        elif version is not None:
            target = Target(version=version, canary=share and parse(Canary, share))
            registry.set_alias(model, name, target, expected_version, force)
        history = registry.existing(check_name(model)).alias(name).model_dump()["history"]
    for move in history[-10:]:
        split = ", {weight:.0%} to version {version}".format_map(move["canary"]) if move["canary"] else ""
        click.echo(f"{move['at']}  {move['action']:8}  version {move['version']}{split}")
