"""`svmserve train`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import click

from service.cli.options import (
    DATA_FILE,
    NOT_PROMOTED,
    home_option,
    json_option,
    url_options,
)
from service.cli.report import print_outcome
from service.cli.running import run_job
from service.training.spec import EstimatorName, KernelName, Metric
from svmcore.features.transform import Scale


@click.command()
@click.argument("file", type=DATA_FILE)
@click.option("--model", required=True, metavar="NAME", help="The model that gets the new version.")
@click.option("--target", metavar="COLUMN", help="The column to predict, by name or by position from 0.")
@click.option(
    "--test", type=DATA_FILE, help="Rows to score on.  [default: cross-validation or a held-out part]"
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out.")
@click.option(
    "--type", multiple=True, metavar="COLUMN=TYPE", help="Override a guess: number, category, date."
)
@click.option("--weight", metavar="COLUMN", help="The column of the rows' weights.")
@click.option("--like", metavar="REF", help="Repeat this version's columns and settings.")
@click.option("--estimator", type=click.Choice(get_args(EstimatorName)), help="[default: by the target]")
@click.option("--kernel", type=click.Choice(get_args(KernelName)), help="[default: rbf]")
@click.option("-C", "--C", "C", metavar="NUMBER", help="The cost of an error; a list, 1,10,100, is searched.")
@click.option("--gamma", metavar="NUMBER", help="The kernel's scale; a list is searched.")
@click.option("--probability", is_flag=True, default=None, help="Also learn probabilities.")
@click.option("--param", multiple=True, metavar="NAME=VALUE", help="Any other parameter, such as nu=0.1.")
@click.option("--scale", type=click.Choice(get_args(Scale)), help="[default: standard; none if sparse]")
@click.option(
    "--tune", is_flag=True, default=None, help="Search C and gamma, on a grid picked from the data."
)
@click.option("--cv", type=int, help="The folds of the search.  [default: 5]")
@click.option(
    "--metric", type=click.Choice(get_args(Metric)), metavar="NAME", help="What to tune and gate by."
)
@click.option("--evaluate/--no-evaluate", default=None, help="Score the model.  [default: evaluate]")
@click.option("--seed", type=int, help="Of the folds.  [default: 0]")
@click.option("--alias", help="Point this alias at the new version.")
@click.option(
    "--force", is_flag=True, default=None, help="Move the alias even if the inputs or classes differ."
)
@click.option("--min-score", type=float, help="Keep the version as a candidate unless it scores this.")
@click.option("--no-worse-than", metavar="REF", help="Likewise, unless it matches this version on --test.")
@json_option
@home_option
@url_options
def train(
    file: Path,
    test: Path | None,
    as_json: bool,
    home: Path | None,
    url: str | None,
    key: str | None,
    **options: Any,
) -> None:
    """Train on FILE (CSV, Parquet, svmlight or .npz), publish a version and report on it. Needs no server.

    Exits with 1 if nothing was published, and with 3 if the version is only a candidate.

    \b
    Examples:
      svmserve train penguins.csv --model penguins --target species --tune
      svmserve train a9a --test a9a.t --model a9a -C 1 --gamma 0.05
      svmserve train may.csv --model churn --like churn --alias production --min-score 0.9
    """
    outcome = run_job(_job_from(options), file, test, home, url, key)
    if as_json:
        click.echo(json.dumps(outcome, indent=2))
    else:
        print_outcome(outcome)
    if outcome["candidate"]:
        raise SystemExit(NOT_PROMOTED)


def _job_from(options: dict[str, Any]) -> dict[str, Any]:
    """The body of POST /v1/jobs that the options stand for, but for the data."""
    job = {name: value for name, value in options.items() if value not in (None, ())}

    def take(*names: str) -> dict[str, Any]:
        return {name: job.pop(name) for name in names if name in job}

    params = {name: _value(text) for name, text in _pairs(job.pop("param", ()), "--param").items()}
    params |= take("kernel", "probability")
    tune = take("cv")
    gate = take("min_score", "no_worse_than")
    for name, text in take("C", "gamma").items():
        if "," in text:
            tune[name] = list(map(_value, text.strip(",").split(",")))
        else:
            params[name] = _value(text)
    metric = take("metric")
    tuning = job.pop("tune", False) or "C" in tune or "gamma" in tune
    if (tune and not tuning) or (metric and not (tuning or gate)):
        raise click.UsageError("--cv goes with --tune, and --metric with --tune or a gate.")
    job["params"] = params
    job["types"] = _pairs(job.pop("type", ()), "--type")
    job["ignore"] = list(job.get("ignore", ()))
    if tuning:
        job["tune"] = tune | metric
    if gate:
        job["gate"] = gate | metric
    return job


def _pairs(given: tuple[str, ...], option: str) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.UsageError(f"{option} takes NAME=VALUE.")
    return {name: value for name, _, value in (text.rpartition("=") for text in given)}


def _value(text: str) -> Any:
    """As JSON or Python would write it; anything else, such as "scale" or "inf", is text."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        return text if text == "inf" else float(text)
    return text
