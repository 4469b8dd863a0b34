"""How this package's loops are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding

from svmcore.dispatch import Entry, linked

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


def compiled(function: Callable[..., Any]) -> Any:
    """A loop that Python calls. It is serial and frees the GIL: safe under threads and across a fork."""
    return Entry(function, CACHE_FOLDER)


def inner(function: Callable[..., Any]) -> Any:
    """A loop that compiled code calls. It cannot allocate, so threads never contend for reference counts."""
    return linked(function, _nrt=False)


def summing(function: Callable[..., Any]) -> Any:
    """An `inner` loop whose sums may be taken in any order, so that LLVM vectorises them."""
    return linked(function, _nrt=False, fastmath={"reassoc"})


def inlined(function: Callable[..., Any]) -> Any:
    """A few operations on values that must stay in registers."""
    return linked(function, _nrt=False, forceinline=True)
