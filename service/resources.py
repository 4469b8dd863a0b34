"""What this process may use of the machine. A container's limits count."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    return joblib.cpu_count()


def memory() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)
