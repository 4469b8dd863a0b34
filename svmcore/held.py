"""Handing compiled code a tuple of many arrays once, in place of at every call.

Numba takes longer to work out the types of a model's arrays, and to unwrap them, than to answer a row.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba.experimental import structref

from svmcore.interrupts import interruptible
from svmcore.jit import compiled


@structref.register
class _HeldType(numba.types.StructRef):
    pass


class Held(structref.StructRefProxy):
    """Compiled code reads its `value`."""

    value: Any


structref.define_proxy(Held, _HeldType, ["value"])


@interruptible()
def hold(value: Any) -> Held:
    held: Held = _hold(value)
    return held


@compiled
def _hold(value: Any) -> Held:
    return Held(value)


def bind(loop: Any, held: Held, *others: numba.types.Type) -> Callable[..., Any]:
    """A `compiled` loop with `held` as its first argument. It takes the types of the others on trust."""
    return partial(_specialised(loop, numba.typeof(held), *others), held)


@cache
def _specialised(loop: Any, *types: numba.types.Type) -> Any:
    return loop.compile(types)
