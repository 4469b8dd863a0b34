"""Whether a new version is good enough for its alias."""

from typing import Any

from service.registry import Registry
from service.settings import Settings
from service.tables.reading import Inputs
from service.training.examples import Notes
from service.training.loading import read_test_set
from service.training.overlap import rows_seen
from service.training.scores import Answers, scores
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.errors import InputError
from svmcore.model import Model


def judge(
    spec: JobSpec, score: float | None, test: Source | None, settings: Settings, notes: Notes
) -> dict[str, Any]:
    assert spec.gate
    verdict: dict[str, Any] = {"metric": spec.metric, "score": score, "min_score": spec.gate.min_score}
    bars = {} if spec.gate.min_score is None else {"the gate's min_score": spec.gate.min_score}
    reasons = [] if score is not None else [f"Its {spec.metric} could not be measured."]
    if spec.gate.no_worse_than and test:
        other = Registry(settings).load(spec.gate.no_worse_than)
        title = f"version {other.version} of {other.name!r}"
        try:
            its_score, seen = _score_of(other.model, spec, test)
        except InputError as error:
            reasons.append(f"It cannot be compared with {title}: {error}.")
        else:
            bars[f"that of {title}"] = its_score
            facts = {"score": its_score, "rows_seen_in_training": seen}
            verdict["compared_with"] = {"model": other.name, "version": other.version, **facts}
            if seen:
                notes.warnings.append(f"{seen} test rows are among the training rows of {title}.")
    reasons += [
        f"Its {spec.metric}, {score:.6g}, is below {what}, {bar:.6g}."
        for what, bar in bars.items()
        if score is not None and score < bar
    ]
    return verdict | {"passed": not reasons, "reason": " ".join(reasons) or None}


def _score_of(model: Model, spec: JobSpec, test: Source) -> tuple[float, int | None]:
    if model.machine.task != spec.task:
        raise InputError(f"its task is {model.machine.task}")
    labels = tuple(model.classes) if model.classes else None
    examples = read_test_set(spec, test, Inputs.of(model), labels, Notes())
    score = scores(Answers.of(model, examples))[spec.metric]
    if score is None:
        raise InputError(f"the test set does not define {spec.metric}")
    return score, rows_seen(model, examples.values)
