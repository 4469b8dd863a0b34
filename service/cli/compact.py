"""`svmserve compact`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from service.cli.options import DATA_FILE, home_option, json_option, url_options
from service.cli.report import printable
from service.cli.running import run_job
from service.registry import Ref


@click.command()
@click.argument("ref", metavar="MODEL")
@click.argument("file", type=DATA_FILE)
@click.option("--agreement", type=float, help="The share of answers to keep.  [default: 0.995]")
@click.option("--size", type=int, help="The number of prototypes, in place of an agreement.")
@click.option(
    "--test", type=DATA_FILE, help="Rows to measure agreement on.  [default: a held-out fifth of FILE]"
)
@click.option("--target", metavar="COLUMN", help="The column of true answers.  [default: the model's]")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the random choices.")
@json_option
@home_option
@url_options
def compact(
    ref: str,
    file: Path,
    test: Path | None,
    target: str | None,
    seed: int,
    as_json: bool,
    home: Path | None,
    url: str | None,
    key: str | None,
    **goal: Any,
) -> None:
    """Publish a faster copy of MODEL, with far fewer support vectors, as a candidate. Needs no server.

    FILE holds rows like those that the model serves. They need no labels.

    \b
    Examples:
      svmserve compact churn june.csv
      svmserve compact a9a/versions/3 a9a --test a9a.t --size 100
    """
    name, version = Ref.parse(ref)
    job = {"model": name, "compact": goal | {"version": version}, "target": target, "seed": seed}
    outcome = run_job(job, file, test, home, url, key)
    click.echo(json.dumps(outcome, indent=2) if as_json else "\n".join(_lines(outcome)))


def _lines(outcome: dict[str, Any]) -> Iterator[str]:
    name, version, found = outcome["model"], outcome["version"], outcome["report"]["compaction"]
    yield f"Published {name} version {version}, a compact copy of version {found['parent_version']}.\n"
    yield f"  prototypes  {found['prototypes']:,}, for {found['parent_support_vectors']:,} support vectors"
    yield f"  speed-up    {found['speed_up']:.1f}x"
    yield f"  agreement   {found['agreement']:.4f}, on {found['rows']:,} rows that it was not fitted on"
    if worst := min(found["classes"] or (), key=lambda one: one["agreement"], default=None):
        yield f"  at worst    {worst['agreement']:.4f}, where its parent answers {printable(worst['label'])}"
    if score := found["score"]:
        yield f"  {score['metric']:11} {score['after']:.4f}, from {score['before']:.4f}"
    for warning in outcome["report"]["warnings"]:
        yield f"\nWarning: {printable(warning)}"
    yield f"\nIt is a candidate. To serve it: svmserve alias {name} production {version}"
