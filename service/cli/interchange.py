"""`svmserve import` and `svmserve export`."""

import tempfile
from pathlib import Path
from typing import Any

import click

from service.cli.options import NOT_PROMOTED, connect, home_option, settings_from, url_options
from service.registry import Promotion, Registry, check_name
from svmcore import artifact
from svmcore.files import replacing
from svmcore.model import Model

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SUFFIXES = {".onnx": "onnx", ".safetensors": "artifact", ".model": "libsvm", ".libsvm": "libsvm"}


@click.command("import")
@click.argument("file", type=_FILE)
@click.option("--model", required=True, metavar="NAME", help="The model that gets the new version.")
@click.option(
    "--range", "ranges", type=_FILE, envvar="SVMSERVE_RANGE", help="LIBSVM: the file from svm-scale -s."
)
@click.option(
    "--features", type=click.IntRange(1), help="LIBSVM: how many.  [default: the highest index in use]"
)
@click.option("--most-probable", is_flag=True, help="LIBSVM: label as svm-predict -b 1 does, not by votes.")
@click.option("--precision", type=click.Choice(["auto", "float64"]), default="auto", show_default=True)
@click.option("--alias", help="Point this alias at the new version.")
@click.option("--force", is_flag=True, help="Move the alias even if the inputs or classes differ.")
@home_option
@url_options
def import_(
    file: Path,
    model: str,
    alias: str | None,
    force: bool,
    home: Path | None,
    url: str | None,
    key: str | None,
    **options: Any,
) -> None:
    """Publish a model from scikit-learn (joblib, pickle or skops), from LIBSVM, or from `svmcore.save`.

    The model is compared with its source on probe rows, and is published only if they agree.

    Loading a joblib or pickle file runs any code that its author put in it, so import only files that you
    trust. That is why only this command unpickles, and on your own machine: what it publishes or sends
    to --url is data alone.

    \b
    Examples:
      svmserve import pipeline.joblib --model churn --alias production
      svmserve import heart.model --range heart.range --model heart
    """
    check_name(model)
    imported = _read(file, **options)
    if url:
        with tempfile.TemporaryDirectory() as folder, connect(url, key) as client:
            artifact.save(imported, draft := Path(folder, "artifact"))
            published: Any = client.publish(model, draft, alias, force)
    else:
        registry = Registry(settings_from(home=home))
        number = registry.publish(model, imported, Promotion(alias, force))
        published = registry.index(model).summary(number)
    facts = f"{imported.n_inputs} inputs, {imported.machine.n_support} support vectors"
    click.echo(f"Published version {published['version']} of {model}: {facts}.")
    if record := imported.metadata.get("imported"):
        agreed = ", ".join(f"{name} to {error:.1g}" for name, error in record["largest_differences"].items())
        click.echo(f"It agrees with {record['from']} on {record['probe_rows']} probe rows: {agreed}.")
    if published["candidate"]:
        click.echo(f"It is a candidate, and did not get the alias. {published['reason']}", err=True)
        raise SystemExit(NOT_PROMOTED)


@click.command()
@click.argument("ref", metavar="NAME")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--format", type=click.Choice(["libsvm", "onnx", "artifact"]), help="[default: by FILE's ending]"
)
@home_option
@url_options
def export(
    ref: str, file: Path, format: str | None, home: Path | None, url: str | None, key: str | None
) -> None:
    """Write a version as LIBSVM's model file (.model), as ONNX (.onnx) or as our artifact (.safetensors).

    NAME is a model, or NAME/versions/3 or NAME/versions/ALIAS. For LIBSVM, a model that scales its inputs
    also gets FILE.range, for svm-scale -r.

    \b
    Examples:
      svmserve export churn churn.onnx
      svmserve export heart/versions/2 heart.model
    """
    format = format or _SUFFIXES.get(file.suffix.lower())
    if format is None:
        raise click.UsageError(f"Give --format, or end FILE in one of {', '.join(_SUFFIXES)}.")
    if not file.parent.is_dir():
        raise click.UsageError(f"There is no folder {file.parent}.")
    if url:
        with tempfile.TemporaryDirectory() as folder, connect(url, key) as client:
            client.download(ref, copy := Path(folder, "artifact"))
            _write(artifact.load(copy, name="The download"), format, file)
    else:
        _write(Registry(settings_from(home=home)).load(ref).model, format, file)


def _read(
    file: Path, ranges: Path | None, features: int | None, most_probable: bool, precision: str
) -> Model:
    with file.open("rb") as opened:
        start = opened.read(64)
    if b"svm_type" in start:
        from svmcore.interchange.from_libsvm import from_libsvm  # each of these is slow to import

        model = from_libsvm(
            file, ranges, n_features=features, most_probable=most_probable, precision=precision
        )
        if not features:
            note = f"The file mentions {model.n_inputs} features. If rows have more, give --features."
            click.echo(note, err=True)
        return model
    if ranges or features or most_probable:
        raise click.UsageError("--range, --features and --most-probable go with a LIBSVM model file.")
    if start[4:9] == b"\0\0\0\0{":  # safetensors: the length of the JSON that follows
        return artifact.load(file)
    from svmcore.interchange.from_sklearn import from_sklearn, load_estimator

    return from_sklearn(load_estimator(file), precision)


def _write(model: Model, format: str, file: Path) -> None:
    if format == "artifact":
        artifact.save(model, file)
    elif format == "onnx":
        from svmcore.interchange.to_onnx import to_onnx

        _save(file, to_onnx(model))
    else:
        from svmcore.interchange.to_libsvm import to_libsvm

        files = to_libsvm(model)
        if files.ranges:
            _save(ranges := Path(f"{file}.range"), files.ranges.encode())
            click.echo(f"Wrote {ranges}. Scale rows with `svm-scale -r {ranges}` before svm-predict.")
        if model.machine.rule == "probable":
            click.echo("This model's labels are the most probable classes, as with `svm-predict -b 1`.")
        _save(file, files.model.encode())
    click.echo(f"Wrote {file}.")


def _save(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
