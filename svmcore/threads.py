"""Threads for the compiled loops, which are serial and free the GIL.

Numba's own pools die across a fork or abort on concurrent calls. These threads start on first use, and a
forked child makes its own. No result depends on how work is split.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import TypeVar

from svmcore import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in multiply-adds, of which a core does some 30,000 in a microsecond.
WORTH_A_THREAD = 4e6
LONGEST_PIECE = 4e9  # between pieces, Python can act on Ctrl-C


@cache
def allowed_cores() -> int:
    import joblib  # slow to import, and it alone knows a container's CPU quota

    return int(joblib.cpu_count())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="svmcore")


os.register_at_fork(after_in_child=_pool.cache_clear)


def split(
    task: Callable[[int, int], object], count: int, work: float, threads: int | None, pieces_each: int = 4
) -> None:
    """Call `task(first, last)` on ranges that cover `count` items. The caller takes part, so calls nest.

    Several `pieces_each` even out the threads' loads; one suits a task with a cost for each call.
    """
    if work < 2 * WORTH_A_THREAD or count == 1:
        task(0, count)
        return
    threads = threads or allowed_cores()
    hands = min(threads, count, int(work / WORTH_A_THREAD))
    rounds = max(
        1 + int(work / hands / LONGEST_PIECE), min(pieces_each, int(work / hands / WORTH_A_THREAD / 4))
    )
    pieces = min(count, hands * rounds)
    # A cancelled helper stays in a busy pool's queue. It holds only this, which lets go of `task` when spent.
    waiting = iter([partial(task, count * k // pieces, count * (k + 1) // pieces) for k in range(pieces)])

    def take_pieces() -> None:
        for piece in waiting:
            piece()

    helpers = [_pool(threads).submit(take_pieces) for _ in range(hands - 1)]
    try:
        take_pieces()
    finally:
        deque(waiting, maxlen=0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def side_by_side(
    task: Callable[[Item], Result], items: Sequence[Item], sizes: Sequence[float], threads: int, at_once: int
) -> list[Result]:
    """`task` of every item, largest first and `at_once` at a time, with their progress reported as one.

    The other threads, and those that run out of items, help with the `split` calls inside the tasks.
    """
    results: dict[int, Result] = {}
    waiting = iter(sorted(range(len(items)), key=lambda index: -sizes[index]))
    hands = min(threads, at_once, len(items))
    whole, done, gap, stopped = sum(sizes), [0.0] * hands, None, False

    def take_items(hand: int, tell: Callable[[], None]) -> None:
        def listen(update: progress.Progress) -> None:
            nonlocal gap
            if stopped:
                raise CancelledError
            done[hand], gap = before + sizes[index] * update.fraction, update.gap or gap
            tell()

        for index in waiting:
            before = done[hand]
            with progress.reporting(listen):
                results[index] = task(items[index])
                progress.report(1.0)

    listener = progress.listener()

    def report() -> None:
        if listener:
            listener(progress.Progress(min(1.0, sum(done) / whole), gap))

    if hands == 1:
        take_items(0, report)
    else:
        running = {_pool(threads).submit(take_items, hand, lambda: None) for hand in range(hands)}
        try:
            while running:
                finished, running = wait(running, 0.05, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                report()
        finally:
            stopped = True
    return [results[index] for index in range(len(items))]
