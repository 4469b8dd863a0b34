"""Training jobs."""

from typing import Annotated

from flask import Blueprint, Response, request
from pydantic import Field

from service import answers
from service.api.context import current
from service.api.marks import documented
from service.api.replies import answer
from service.training.spec import JobRequest
from service.validation import Query, parse

blueprint = Blueprint("jobs", __name__, url_prefix="/v1/jobs")


class Page(Query):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0


@blueprint.post("")
@documented("Submit a job", answers.Job, 202, body=JobRequest, headers=["Idempotency-Key"])
def submit() -> Response:
    call = current.get()
    job = call.service.jobs.submit(call.body("max_job_body_mb"), request.headers.get("Idempotency-Key"))
    return answer(job, 202, {"Location": f"{request.script_root}/v1/jobs/{job['id']}"})


@blueprint.get("")
@documented("List the jobs, newest first", answers.Jobs, query=Page)
def newest() -> Response:
    page = parse(Page, request.args.to_dict())
    return answer({"jobs": current.get().service.jobs.newest(page.limit, page.offset)})


@blueprint.get("/<job>")
@documented("Show a job's state, progress and report", answers.Job)
def describe(job: str) -> Response:
    return answer(current.get().service.jobs.get(job))


@blueprint.post("/<job>:cancel")
@documented("Cancel a job", answers.Job)
def cancel(job: str) -> Response:
    return answer(current.get().service.jobs.cancel(job))
