"""Where we depart from how Numba compiles and caches. This alone rests on its internals, so it is pinned.

Numba optimises every function and turns it into machine code, and then does both again inside each caller. A
loop here has up to five callers above it, so that work is left to the outermost.
The decorators that use this are in `svmcore.jit`.
"""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def linked(function: Callable[..., Any], **options: Any) -> Any:
    """A function that exists only as a part of its compiled callers."""
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    return CPUDispatcher(function, targetoptions=options, pipeline_class=_Linking)


class Entry(CPUDispatcher):
    """A function that Python calls, with its machine code kept in `folder`. Compiled callers link it in."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        super().__init__(function, targetoptions=_OPTIONS | {"nogil": True})
        self._linked = linked(function)
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            with suppress(RuntimeError):  # no folder is writable: compile in every process
                self._cache = _SharedCache(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._linked)


@contextmanager
def one_process_at_a_time(lock: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only cache
            lock.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
        yield


class _SharedCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        # Otherwise two processes may give two signatures' files the same number.
        with one_process_at_a_time(Path(self.cache_path) / "lock"):
            super().save_overload(sig, data)


class _Linking(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _ForCallers(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _ForCallers(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        self._shared_module = self._final_module.clone()  # what callers link in
        super()._optimize_final_module()  # nothing here calls those functions, so this only drops them
