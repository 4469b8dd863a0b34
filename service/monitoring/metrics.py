"""Prometheus metrics. Requests are counted in shared memory, and jobs are read from their queue."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from service.shared_memory import Counters, Seats

LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
JOB_BOUNDS = (1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)
OTHER = "(other)"

# About 500 label sets in each process may name a model; the rest of the room is for those under OTHER.
_ROOM = 256 * 1024
_RESERVE = 0.5
_ROWS, _SECONDS, _BUCKETS = 0, 1, 2
_LENGTH = _BUCKETS + len(LATENCY_BOUNDS) + 1


class Labels(NamedTuple):
    """Only names from the code and the registry, never text that a caller made up."""

    route: str
    model: str
    version: int | str
    status: int
    code: str


class RequestMetrics:
    def __init__(self, seats: Seats) -> None:
        self._counters = Counters(seats, _ROOM)

    def count(self, labels: Labels, rows: int, seconds: float) -> None:
        counters = self._counters
        with counters.lock:
            block = counters.block(labels, _LENGTH, _RESERVE if labels.model else 0)
            if block is None:
                block = counters.block(labels._replace(model=OTHER, version=""), _LENGTH)
            if block is not None:
                block[_ROWS] += rows
                block[_SECONDS] += seconds
                block[_BUCKETS + bisect_left(LATENCY_BOUNDS, seconds)] += 1

    def collect(self) -> Iterator[Metric]:
        where = ["route", "model", "version"]
        requests = CounterMetricFamily("svmserve_requests", "Requests answered.", labels=[*where, "status"])
        errors = CounterMetricFamily("svmserve_errors", "Requests refused.", labels=[*where, "code"])
        rows = CounterMetricFamily("svmserve_rows", "Rows scored.", labels=where)
        latency = HistogramMetricFamily("svmserve_request_seconds", "Time to an answer.", labels=where)
        by_status: Counter[tuple[str, ...]] = Counter()
        by_code: Counter[tuple[str, ...]] = Counter()
        by_place: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(_LENGTH))
        for key, block in self._counters.totals().items():
            *place, status, code = map(str, key)
            by_place[*place] += block
            by_status[*place, status] += block[_BUCKETS:].sum()
            if code:
                by_code[*place, code] += block[_BUCKETS:].sum()
        for family, counts in ((requests, by_status), (errors, by_code)):
            for labels, count in counts.items():
                family.add_metric(labels, count)
        for labels, block in by_place.items():
            latency.add_metric(labels, _cumulative(LATENCY_BOUNDS, block[_BUCKETS:]), block[_SECONDS])
            if block[_ROWS]:
                rows.add_metric(labels, block[_ROWS])
        yield from (requests, errors, rows, latency)


def job_metrics(waiting: dict[str, int], durations: dict[str, list[float]]) -> Iterator[Metric]:
    """`waiting` counts the unfinished jobs by state; `durations` has the finished ones' seconds."""
    yield GaugeMetricFamily("svmserve_queue_depth", "Jobs that wait for a worker.", waiting["queued"])
    yield GaugeMetricFamily("svmserve_jobs_running", "Jobs being trained.", waiting["running"])
    times = HistogramMetricFamily("svmserve_job_seconds", "Time that finished jobs ran.", labels=["state"])
    for state, seconds in durations.items():
        counts = np.bincount(np.searchsorted(JOB_BOUNDS, seconds), minlength=len(JOB_BOUNDS) + 1)
        times.add_metric([state], _cumulative(JOB_BOUNDS, counts), sum(seconds))
    yield times


def _cumulative(bounds: Sequence[float], counts: np.ndarray) -> list[tuple[str, float]]:
    return list(zip(map(floatToGoString, (*bounds, np.inf)), np.cumsum(counts), strict=True))
