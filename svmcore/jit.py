"""How this package's loops are compiled, and where the machine code is kept."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler

STRIP_SHAPES = (32, 64, 128, 256)


def _strip_bytes() -> int:
    """The tile holds six strips of sums in registers: the widest strip for which they fit on this CPU."""
    if setting := os.environ.get("SVMSERVE_STRIP_BYTES"):
        if setting not in map(str, STRIP_SHAPES):
            raise ValueError(f"SVMSERVE_STRIP_BYTES is {setting!r}; it must be one of {STRIP_SHAPES}.")
        return int(setting)
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 256  # 24 of 32 registers of 64 bytes
    if features.get("sse2") and not features.get("avx"):
        return 32  # 12 of 16 registers of 16 bytes
    return 64  # AVX2: 12 of 16 registers of 32 bytes; NEON: 24 of 32 of 16 bytes


STRIP_BYTES = _strip_bytes()


def _cache_folder() -> Path:
    """Numba misses an edit to a callee in another file, so the folder is named after all compiled sources."""
    digest = hashlib.sha256(str(STRIP_BYTES).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        if b"svmcore.jit" in (source := path.read_bytes()):
            digest.update(source)
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return Path(os.environ.get("SVMSERVE_CACHE_DIR") or user_cache / "svmserve") / digest.hexdigest()[:16]


CACHE_FOLDER = _cache_folder()


@contextmanager
def cache_lock(name: str) -> Iterator[None]:
    """One process at a time, of those that share the cache."""
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only cache
            CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((CACHE_FOLDER / name).open("w")), fcntl.LOCK_EX)
        yield


@contextmanager
def _configured(name: str, value: Any) -> Iterator[None]:
    """A setting of Numba's for our loops alone: users may compile their own."""
    users = getattr(numba.config, name)
    setattr(numba.config, name, value)
    try:
        yield
    finally:
        setattr(numba.config, name, users)


class _SharedCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with cache_lock("saving"):  # or two processes may number two signatures' files alike
            super().save_overload(sig, data)


class _QuickCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        with _configured("OPT", type(numba.config.OPT)(2)):  # level 3 compiles longer, and gains nothing
            return super().compile_extra(func)


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _QuickCompiler}


def compiled(function: Callable[..., Any]) -> Any:
    """A loop that Python calls. It is serial and frees the GIL: safe under threads and across a fork."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    # With no writable folder, every process compiles.
    with _configured("CACHE_DIR", str(CACHE_FOLDER)), suppress(RuntimeError):
        dispatcher._cache = _SharedCache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Any:
    """A loop that compiled code calls. It cannot allocate, so threads never contend for reference counts."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def summing(function: Callable[..., Any]) -> Any:
    """An `inner` loop whose sums may be taken in any order, so that LLVM vectorises them."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc"}, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A few operations on values that must stay in registers."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
