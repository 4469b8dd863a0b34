"""How a fit tells its caller how far it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Progress(NamedTuple):
    fraction: float
    """An estimate of the share of the work that is done, from 0 to 1. It never falls during a fit."""
    gap: float | None = None
    """The KKT gap of the problem being solved; the solver stops when it is under `tol`."""


Listener = Callable[[Progress], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Call `listener`, on this thread, during the fits in this block. An exception from it ends the fit."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Count the work in this block as the part of the whole from `start` to `end`."""
    outer = _listener.get()
    if outer is None:
        yield
        return
    with reporting(lambda inner: outer(Progress(start + (end - start) * inner.fraction, inner.gap))):
        yield


def report(fraction: float, gap: float | None = None) -> None:
    if listener := _listener.get():
        listener(Progress(fraction, gap))
