"""Making Ctrl-C safe around compiled loops."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interruptible() -> Iterator[None]:
    """Numba runs a little Python to hand back an array or a named tuple, and can crash if that raises.

    In this block, a Ctrl-C that lands there is sent again a moment later. Loops that fill in their
    caller's arrays, as those of prediction do, need no such block.
    """
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(_: int, frame: FrameType | None) -> None:
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module == "numba.core.serialize" or module.startswith("namedtuple_"):
            _thread.start_new_thread(_thread.interrupt_main, ())
            return
        frame = frame.f_back
    raise KeyboardInterrupt
