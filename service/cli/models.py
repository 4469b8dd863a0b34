"""`svmserve models` and `svmserve alias`."""

import json
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

from service.cli.options import home_option, settings_from
from service.registry import Registry, check_name
from service.registry.index import Canary, Target
from service.schemas import parse


@click.command()
@home_option
@click.option("--json", "as_json", is_flag=True, envvar="SVMSERVE_JSON", help="Print JSON, for scripts.")
def models(home: Path | None, as_json: bool) -> None:
    """List the models with their versions and aliases."""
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
    registry = Registry(settings_from(home=home))
    if delete:
        return registry.delete_alias(model, name)
    if rollback:
        index = registry.roll_back(model, name, expected_version)
    elif version is not None:
        split = parse(Canary, {"version": canary[0], "weight": canary[1]}) if canary else None
        index = registry.set_alias(
            model, name, Target(version=version, canary=split), expected_version, force
        )
    else:
        index = registry.existing(check_name(model))
    for move in index.alias(name).history[-10:]:
        share = f", {move.canary.weight:.0%} to version {move.canary.version}" if move.canary else ""
        click.echo(f"{move.at}  {move.action:8}  version {move.version}{share}")
