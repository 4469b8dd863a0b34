"""`svmserve predict`."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import click
import numpy as np

from service.cli.options import DATA_FILE, connect, home_option, settings_from, url_options
from service.cli.output import Columns, Output
from service.cli.scorers import Local, Remote, Scorer
from service.limits import Limits
from service.progress_bar import progress_bar
from service.registry import Registry
from service.scoring import Method
from service.tables.blocks import Block, Matrices, Table
from service.tables.description import find_column
from service.tables.files import open_data
from service.tables.reading import Batch, batches
from svmcore.errors import InputError
from svmcore.features.records import Rows

_MOST_VALUES = 2_000_000
"""Scored at a time. A block of short lines can make far more, by its one-hot columns or its classes."""


@click.command()
@click.argument("ref", metavar="NAME")
@click.argument("path", metavar="FILE", type=DATA_FILE)
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy a column, such as an id, to the output.")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("--decision-values", is_flag=True, help="Add the decision values.")
@click.option("--json", "as_json", is_flag=True, envvar="SVMSERVE_JSON", help="Print a JSON object a row.")
@home_option
@url_options
def predict(
    ref: str,
    path: Path,
    keep: tuple[str, ...],
    probabilities: bool,
    decision_values: bool,
    as_json: bool,
    home: Path | None,
    url: str | None,
    key: str | None,
) -> None:
    """Predict each row of FILE, of any length, as CSV on standard output. Needs no server.

    NAME is a model, or NAME/versions/3 or NAME/versions/ALIAS. FILE may be - for standard input.

    \b
    Examples:
      svmserve predict penguins new.csv > predictions.csv
      zcat leads.csv.gz | svmserve predict churn - --keep id --probabilities
    """
    model: Scorer
    if url:
        model = Remote(click.get_current_context().with_resource(connect(url, key)), ref)
    else:
        model = Local(Registry(settings_from(home=home)).load(ref).model)
    wanted: dict[Method, bool] = {
        "predict": True,
        "predict_proba": probabilities,
        "decision_function": decision_values,
    }
    methods = [method for method in wanted if wanted[method]]
    output = Output(as_json)
    unseen: Counter[str] = Counter()
    dropped = 0
    size = 0 if str(path) == "-" else path.stat().st_size
    with (
        click.open_file(path, "rb") as file,
        open_data(file, Limits(), model.inputs.schema, test=True) as data,
        progress_bar("Predicting", wanted=not sys.stdout.isatty()) as advance,
    ):
        kept = _positions(data, keep)
        for batch in batches(data, model.inputs):
            for columns in _answers(model, batch, methods, kept):
                output.write(columns)
            unseen.update({found.column: len(found.rows) for found in batch.rows.unseen})
            dropped += batch.dropped
            if size:
                advance(file.tell() / size)
    if not output.begun:
        raise InputError("the file has no rows of data")
    for name, count in unseen.items():
        click.echo(f"Warning: {count} rows have a category in {name!r} that training never saw.", err=True)
    if dropped:
        click.echo(f"Warning: {dropped} values are of features that training never saw.", err=True)


def _answers(model: Scorer, batch: Batch, methods: list[Method], kept: dict[str, int]) -> Iterator[Columns]:
    """The output's columns, for one part of the batch after another."""
    block = batch.block
    copied = {name: block.columns[j].to_pylist() for name, j in kept.items() if isinstance(block, Block)}
    for part in _parts(model, batch.rows, methods):
        columns = [(name, cells[part]) for name, cells in copied.items()]
        for method in methods:
            columns += _named(model, method, model.score(method, batch.rows.values[part]))
        yield columns


def _named(model: Scorer, method: Method, output: np.ndarray) -> Columns:
    name = {"predict": "prediction", "predict_proba": "probability", "decision_function": "decision"}[method]
    if output.ndim == 1:
        return [(name, output.tolist())]
    labels = list(map(str, model.classes or ()))
    if method == "decision_function" and model.shape == "ovo":
        labels = list(map("_vs_".join, combinations(labels, 2)))
    return [(f"{name}_{label}", column) for label, column in zip(labels, output.T.tolist(), strict=True)]


def _positions(data: Table | Matrices, keys: tuple[str, ...]) -> dict[str, int]:
    if not isinstance(data, Table):
        if keys:
            raise InputError(f"--keep: {data.format} files have no columns to copy")
        return {}
    return {data.names[j]: j for j in (find_column(key, data.names, "--keep") for key in keys)}


def _parts(model: Scorer, rows: Rows, methods: list[Method]) -> Iterator[slice]:
    classes = len(model.classes or ())
    outputs = 1 + (len(methods) - 1) * (classes * classes // 2 if model.shape == "ovo" else classes)
    step = _MOST_VALUES // (model.dense_width + 10 * outputs) + 1
    return (slice(start, start + step) for start in range(0, rows.shape[0], step))
