"""A finished job, for a person to read."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Column, Table

_METHODS = {
    "test_set": "the test set",
    "cross_validation": "cross-validation",
    "holdout": "a held-out part",
}
_SCORES = ("accuracy", "balanced_accuracy", "auc", "r2", "mae", "rmse", "outlier_share")
_WIDEST_CONFUSION = 10


def print_outcome(outcome: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for part in _parts(outcome):
        console.print(part, soft_wrap=isinstance(part, str))


def printable(value: Any) -> str:
    """A user's text, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _short(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else repr(value)


def _parts(outcome: dict[str, Any]) -> Iterator[RenderableType]:
    report = outcome["report"]
    yield f"Published {outcome['model']} version {outcome['version']}."
    if outcome["candidate"]:
        yield f"It is a candidate, and serves nobody unasked. {printable(outcome['reason'])}"
    yield (
        f"\n{outcome['estimator']} on {report['rows']:,} rows and {report['features']:,} features "
        f"(scale: {outcome['scale']}), with {report['support_vectors']:,} support vectors."
    )
    if report["rows_without_target"]:
        yield f"Left out {report['rows_without_target']:,} rows that have no target."
    for name, reason in report["columns_left_out"].items():
        yield f"Left out the column {name!r}: {reason}."
    if tuning := report["tuning"]:
        best = ", ".join(f"{name}={_short(value)}" for name, value in tuning["best_params"].items())
        yield f"Tuned to {best}, the best of {sum(map(len, tuning['scores']))} points by {tuning['metric']}."
    certificate = report["certificate"]
    yield f"Solved in {certificate['iterations']:,} steps, to a KKT gap of {certificate['kkt_gap']:.2g}."
    if evaluation := report["evaluation"]:
        yield f"\nScored by {_METHODS[evaluation['method']]}, on {evaluation['rows']:,} rows:"
        yield _scores(report)
    if report.get("classes"):
        yield ""
        yield _classes(report)
    for warning in report["warnings"]:
        yield f"\nWarning: {printable(warning)}"


def _scores(report: dict[str, Any]) -> Table:
    table = Table(box=None, show_header=False)
    scores = {report.get("metric"): report["score"]} | {name: report.get(name) for name in _SCORES}
    for name, score in scores.items():
        if score is not None:
            beside = ""
            if name == report.get("metric") and report["baseline"] is not None:
                answer = _short(report["baseline_answer"])
                beside = f"always answering {answer} gives {report['baseline']:z.4f}"
            table.add_row(name, f"{score:.4f}", beside)
    return table


def _classes(report: dict[str, Any]) -> Table:
    labels = [printable(found["label"]) for found in report["classes"]]
    confusion = report["confusion_matrix"] if len(labels) <= _WIDEST_CONFUSION else None
    headers = ["rows", "precision", "recall", *(f"as {label}" for label in labels if confusion)]
    columns = (Column(header, justify="right", overflow="fold") for header in headers)
    table = Table(Column("class", overflow="fold"), *columns, box=None)
    for k, found in enumerate(report["classes"]):
        shares = f"{found['precision']:.3f}", f"{found['recall']:.3f}"
        table.add_row(labels[k], str(found["rows"]), *shares, *map(str, confusion[k] if confusion else ()))
    return table
