"""A Machine as a header and arrays, which is how an artifact holds it."""

from typing import Any, get_args

import numpy as np

from svmcore.errors import ArtifactError
from svmcore.expansion.forms import Arrays, stored, stored_indices
from svmcore.expansion.whole import Expansion
from svmcore.kernels.function import COMPUTED, Kernel
from svmcore.labels import labels_from_json, labels_to_json
from svmcore.machine import Machine, Rule, Task, group_sizes
from svmcore.multiclass import Platt


def machine_to_parts(machine: Machine) -> tuple[dict[str, Any], Arrays]:
    if machine.kernel.name == "callable":
        raise ArtifactError(
            "A model with a callable kernel cannot be saved, because an artifact holds data and no code. "
            'Use a built-in kernel, or kernel="precomputed".'
        )
    forms, arrays = machine.expansion.to_parts()
    header = {
        "task": machine.task,
        "kernel": machine.kernel._asdict(),
        "n_features": machine.n_features,
        "n_support": machine.n_support,
        "classes": None if machine.classes is None else labels_to_json(machine.classes),
        "coupling_tol": machine.coupling_tol,
        "rule": machine.rule,
        "certificate": machine.certificate,
        "forms": forms,
    }
    optional = {"counts": machine.counts, "support": machine.support, "targets": machine.targets}
    optional |= machine.platt._asdict() if machine.platt else {}
    return header, arrays | {name: array for name, array in optional.items() if array is not None}


def machine_from_parts(header: dict[str, Any], arrays: Arrays) -> Machine:
    """Checks all that compiled code relies on. A fault is a ValueError, LookupError or TypeError."""
    task, rule, kernel = header["task"], header["rule"], Kernel(**header["kernel"]).in_use()
    width, total = int(header["n_features"]), int(header["n_support"])
    classes = header["classes"] and labels_from_json(header["classes"])
    known_kernel = kernel.name in (*COMPUTED, "precomputed")
    if task not in get_args(Task) or rule not in get_args(Rule) or not known_kernel:
        raise ValueError("its task, rule or kernel is unknown")
    if not all(0 <= number < 2**31 for number in (width - 1, total, kernel.degree)) or kernel.gamma < 0:
        raise ValueError("its sizes or its kernel's parameters are out of range")
    if not (isinstance(classes, np.ndarray) if task == "classification" else classes is None):
        raise ValueError("its classes do not suit its task")
    counts = support = platt = None
    if "counts" in arrays:
        counts = stored_indices(arrays, "counts", np.int64, len(classes), total + 1)
    if "support" in arrays:
        support = stored_indices(arrays, "support", np.int64, total, 2**62)
    groups = group_sizes(counts, total, classes)
    expansion = Expansion.from_parts(header["forms"], arrays, kernel, width, groups, support)
    if "A" in arrays or rule == "probable":
        pairs = len(classes) * (len(classes) - 1) // 2
        platt = Platt(*(stored(arrays, name, np.float64, pairs) for name in Platt._fields))
    tol, certificate = float(header["coupling_tol"]), dict(header["certificate"])
    targets = stored(arrays, "targets", np.float64, total) if "targets" in arrays else None
    return Machine(task, kernel, expansion, classes, counts, support, platt, tol, rule, certificate, targets)
