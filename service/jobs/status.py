"""DBOS's record of a workflow -> the job as the API shows it."""

from typing import Any

from dbos import WorkflowStatus

from service.clock import timestamp

UNFINISHED = {"ENQUEUED": "queued", "PENDING": "running"}


def state_of(status: WorkflowStatus) -> str:
    if status.status == "SUCCESS" and not (status.attributes or {}).get("error"):
        return "succeeded"
    return "cancelled" if status.status == "CANCELLED" else UNFINISHED.get(status.status, "failed")


def describe(status: WorkflowStatus) -> dict[str, Any]:
    facts = status.attributes or {}
    state = state_of(status)
    outcome = facts if status.status == "SUCCESS" else {}
    if status.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
        error = "Its worker was killed each time it ran, most likely for lack of memory."
        outcome = {"error": error, "code": "killed"}
    elif status.status == "ERROR":
        outcome = {"error": "The worker failed. Its log has the cause.", "code": "internal_error"}
    return {
        "id": status.workflow_id,
        "state": state,
        "progress": 1.0 if state == "succeeded" else facts.get("progress", 0.0),
        "gap": facts.get("gap") if state == "running" else None,
        **{name: facts[name] for name in ("model", "estimator", "scale")},
        **{name: outcome.get(name) for name in ("version", "candidate", "reason", "error", "code")},
        "report": status.output,
        **dict.fromkeys(("created", "started", "finished")),
        **{name: timestamp(seconds) for name, seconds in times_of(status).items()},
    }


def times_of(status: WorkflowStatus) -> dict[str, float]:
    """We note our own, as the queue's are whole seconds on SQLite before 3.42."""
    facts = status.attributes or {}
    times: dict[str, float] = {name: facts[name] for name in ("created", "started") if name in facts}
    if status.status not in UNFINISHED:
        times["finished"] = facts.get("finished") or max((status.completed_at or 0) / 1000, *times.values())
    return times
