"""Metrics and drift."""

from collections.abc import Iterator
from contextlib import suppress

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from service import answers
from service.api.access import Role
from service.api.context import Service, current
from service.api.marks import TEXT, allow, documented
from service.api.replies import answer
from service.errors import ServiceError
from service.monitoring.metrics import job_metrics

blueprint = Blueprint("monitoring", __name__)


class Scrape:
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        service = self._service
        yield from service.metrics.collect()
        yield from service.drift.collect()
        if not service.settings.read_only:
            jobs = []
            with suppress(ServiceError):  # an outage is when the other metrics matter most
                jobs = list(job_metrics(service.jobs.unfinished(), service.jobs.durations()))
            yield GaugeMetricFamily("svmserve_queue_up", "Whether the job queue can be read.", bool(jobs))
            yield from jobs


@blueprint.get("/metrics")
@allow(Role.ADMIN, when_read_only=True)
@documented("Prometheus metrics", gives=[TEXT])
def metrics() -> Response:
    return Response(generate_latest(Scrape(current.get().service)), content_type=CONTENT_TYPE_LATEST)


@blueprint.get("/v1/models/<ref:ref>/drift")
@allow(Role.ADMIN, when_read_only=True)
@documented("How far served rows stray from the training data", answers.Drift)
def drift(ref: str) -> Response:
    call = current.get()
    return answer(call.service.drift.report(call.registry.load(ref)))
