"""Compaction on real data: python -m benchmarks.compaction [WORKLOAD…]

Compaction is given the training rows alone. Agreement and accuracy are then measured on the test rows.
"""

import sys
import time
from functools import partial
from typing import Any

import numpy as np

import svmcore
from benchmarks.timing import print_header, print_row, seconds
from benchmarks.workloads import WORKLOADS, Data

AGREEMENT = 0.995
TARGETS = {"a9a": 20, "skin": 20, "ijcnn1": 3}
"""How many times fewer support vectors must still reach that agreement."""


def measure(name: str, parent: Any, data: Data, **goal: Any) -> bool:
    """Print a row, and return whether the agreement was reached."""
    began = time.perf_counter()
    child = svmcore.compact(parent, data.X_train, **goal)
    took, machines = time.perf_counter() - began, (parent.machine_, child.machine)
    before, after = (machine.predict(data.X_test) for machine in machines)
    slow, fast = (seconds(partial(machine.predict, data.X_test[:1000]), 0.3) for machine in machines)
    agreement = np.mean(before == after)
    print_row(
        [
            name,
            ", ".join(f"{key}={value}" for key, value in goal.items()),
            f"{machines[0].n_support:,} → {machines[1].n_support:,}",
            f"{machines[0].n_support / machines[1].n_support:.1f}x",
            f"{child.metadata['report']['compaction']['agreement']:.2%}",
            f"{agreement:.2%}",
            f"{np.mean(before == data.y_test):.2%} → {np.mean(after == data.y_test):.2%}",
            f"{slow / fast:.1f}x",
            took,
        ]
    )
    return bool(agreement >= AGREEMENT)


def main(names: list[str]) -> None:
    sizes, agreements = ["support vectors", "fewer"], ["held-out agreement", "test agreement"]
    print_header(["workload", "asked", *sizes, *agreements, "test accuracy", "predict speed-up", "seconds"])
    missed = []
    for name in names:
        workload = WORKLOADS[name]
        data = workload.load()
        parent = getattr(svmcore, workload.estimator)(**workload.params).fit(data.X_train, data.y_train)
        measure(name, parent, data, agreement=AGREEMENT)
        if name in TARGETS and not measure(
            name, parent, data, size=parent.machine_.n_support // TARGETS[name]
        ):
            missed.append(f"{name} is under {AGREEMENT:.1%} with {TARGETS[name]}x fewer support vectors")
    if missed:
        raise SystemExit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TARGETS))
