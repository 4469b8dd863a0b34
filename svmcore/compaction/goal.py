"""What a compaction may be asked for."""

from numbers import Integral

from svmcore.errors import InputError
from svmcore.machine import Machine

DEFAULT_AGREEMENT = 0.995
MOST_PROTOTYPES = 4000


def fewest_prototypes(machine: Machine) -> int:
    """One for each class of three or more; otherwise one."""
    return int(machine.expansion.counts.size)


def check_goal(machine: Machine, agreement: float | None, size: int | None) -> None:
    """Refuse, before any work, what no rows could make possible."""
    if machine.kernel.is_given:
        raise InputError(f"A model with a {machine.kernel.name} kernel has no vectors to compact.")
    if agreement is not None and size is not None:
        raise InputError("Give either an agreement or a size, not both.")
    if agreement is not None and not 0 < agreement <= 1:
        raise InputError(f"The agreement is a share above 0 and up to 1, such as 0.995; {agreement} is not.")
    fewest, most = fewest_prototypes(machine), min(MOST_PROTOTYPES, machine.n_support - 1)
    if most < fewest:
        raise InputError(f"The model has {machine.n_support} support vectors, and cannot do with fewer.")
    if size is not None and not (isinstance(size, Integral) and fewest <= size <= most):
        raise InputError(f"For this model the size is a whole number from {fewest} to {most}; {size} is not.")
