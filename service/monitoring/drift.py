"""How far served rows stray from the training data, and the mix of predicted classes.

Every request is examined while traffic is light. Under load only as many are as fit in TIME_SHARE of the
time, and each then stands for the rows skipped before it.
"""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric

from service.registry import Served
from service.shared_memory import Counters, Seats
from svmcore.features.records import Matrix

TIME_SHARE = 0.004
_BURST_SECONDS = 0.05
_ROOM = 32 * 2**20
_MOST_SERIES = 500


class Drift:
    def __init__(self, seats: Seats) -> None:
        self._counters = Counters(seats, _ROOM)
        self._paid_off = 0.0
        """When the time spent so far will have become TIME_SHARE of the time passed."""

    def observe(self, served: Served, values: Matrix, predictions: np.ndarray | None) -> None:
        """`values` has a column for each of the model's inputs, as read and before any scaling."""
        rows = values.shape[0]
        served.unsampled_rows += rows
        now = time.monotonic()
        if self._paid_off - now > _BURST_SECONDS / TIME_SHARE or not rows:
            return
        began = time.thread_time()
        weight = served.unsampled_rows / rows
        served.unsampled_rows = 0
        self._add(served, "rows", np.array([weight * rows, rows]))
        if features := served.model.features:
            self._add(served, "outside", weight * np.append(features.count_outside(values), rows))
        if predictions is not None and (classes := _classes(served)):
            seen = Counter(predictions.tolist())
            self._add(served, "classes", weight * np.array([seen[label] for label in classes]))
        self._paid_off = max(self._paid_off, now) + (time.thread_time() - began) / TIME_SHARE

    def report(self, served: Served) -> dict[str, Any]:
        """The shares since the service started, over all its processes."""
        totals = {
            kind: block
            for (*key, kind), block in self._counters.totals().items()
            if key == [served.name, served.version]
        }
        rows, sampled = totals.get("rows", (0, 0))
        features, classes = [], []
        if (outside := totals.get("outside")) is not None:
            names = served.model.schema.names if served.model.schema else range(served.model.n_inputs)
            shares = (outside[:-1] / outside[-1]).tolist()
            features = [{"name": name, "outside": share} for name, share in zip(names, shares, strict=True)]
        if (counts := totals.get("classes")) is not None:
            shares = (counts / counts.sum()).tolist()
            classes = [
                {"class": label, "share": share}
                for label, share in zip(_classes(served), shares, strict=True)
            ]
        return {
            "model": served.name,
            "version": served.version,
            "rows": round(rows),
            "sampled_rows": round(sampled),
            "features": features,
            "predictions": classes,
        }

    def collect(self) -> Iterator[Metric]:
        """For alerts: one series a version, as a series a feature would have no bound."""
        worst = GaugeMetricFamily(
            "svmserve_drift_worst_share",
            "The largest share, among the inputs, of values outside the training data.",
            labels=["model", "version"],
        )
        blocks = [(key, block) for key, block in self._counters.totals().items() if key[-1] == "outside"]
        for (name, version, _), block in blocks[:_MOST_SERIES]:
            worst.add_metric([str(name), str(version)], block[:-1].max() / block[-1])
        yield worst

    def _add(self, served: Served, kind: str, counts: np.ndarray) -> None:
        with self._counters.lock:
            block = self._counters.block((served.name, served.version, kind), len(counts))
            if block is not None:
                np.asarray(block)[:] += counts


def _classes(served: Served) -> list[Any]:
    return [-1, 1] if served.model.machine.task == "outlier" else served.model.classes or []
