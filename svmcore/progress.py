"""How a fit tells its caller how far it is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Progress(NamedTuple):
    fraction: float
    """An estimate of the share of the work that is done, from 0 to 1. It never falls."""
    gap: float | None = None
    """The KKT gap of the problem being solved; the solver stops when it is under `tol`."""


Listener = Callable[[Progress], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener | None:
    return _listener.get()


@contextmanager
def reporting(listen: Listener | None) -> Iterator[None]:
    """Call `listen`, on this thread, during the fits in this block. An exception from it ends the fit."""
    reached = 0.0

    def never_falling(update: Progress) -> None:
        nonlocal reached
        reached = max(reached, update.fraction)
        if listen:
            listen(Progress(reached, update.gap))

    token = _listener.set(listen and never_falling)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(start: float, end: float) -> AbstractContextManager[None]:
    """Count the work in this block as the part of the whole from `start` to `end`."""
    outer = listener()
    return reporting(
        outer and (lambda inner: outer(Progress(start + (end - start) * inner.fraction, inner.gap)))
    )


def report(fraction: float, gap: float | None = None) -> None:
    if listen := listener():
        listen(Progress(fraction, gap))


@contextmanager
def bar(title: str, shown: bool) -> Iterator[None]:
    """Draw the progress of the fits in this block on standard error."""
    if not shown:
        yield
        return
    from rich import console, progress  # slow to import

    columns: tuple[Any, ...] = (
        *progress.Progress.get_default_columns()[:3],
        progress.TimeElapsedColumn(),
        "{task.fields[gap]}",
    )
    with progress.Progress(*columns, console=console.Console(stderr=True)) as display:
        task, outer = display.add_task(title, total=1.0, gap=""), listener()

        def draw(update: Progress) -> None:
            display.update(task, completed=update.fraction, gap=f"gap {update.gap:.1e}" if update.gap else "")
            if outer:
                outer(update)

        with reporting(draw):
            yield
        display.update(task, completed=1.0, gap="")
