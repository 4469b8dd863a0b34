"""What every benchmark shares: the clock, the machine's name and the table."""

import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from llvmlite import binding

from svmcore.threads import allowed_cores


def seconds(action: Callable[[], Any], budget: float = 1.0, most: int = 1000) -> float:
    """The median time of `action`, repeated until `budget` seconds are spent."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times)


def cpu() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2] for line in lines if "model name" in line]
    features = binding.get_host_cpu_features()
    vectors = "AVX-512" if features.get("avx512f") else "AVX2" if features.get("avx2") else platform.machine()
    name = names[0].strip() if names else platform.processor()
    return f"{name} ({binding.get_host_cpu_name()}, {vectors}), {allowed_cores()} cores"


def print_row(cells: Iterable[Any]) -> None:
    """A line of a Markdown table, printed at once so that a long run shows its progress."""
    print(
        "| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def print_header(names: Sequence[str]) -> None:
    print(f"{cpu()}\n")
    print_row(names)
    print_row(["---"] * len(names))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
