"""Changes to the home that are whole or absent, whichever process dies and when."""

import fcntl
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from svmcore.files import sync


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other threads, processes and machines. The system frees the lock if its holder dies."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder to fill and `commit` somewhere under `parent`. It is removed unless committed."""
    area = parent / ".staging"
    area.mkdir(parents=True, exist_ok=True)
    folder = area / uuid.uuid4().hex
    claim = folder.with_suffix(".claim")
    with ExitStack() as held:
        held.callback(_discard, claim)
        with locked(area / "lock"):
            _sweep(area)
            held.enter_context(locked(claim))
        folder.mkdir()
        yield folder


def commit(folder: Path, target: Path) -> None:
    """Make the staged `folder` appear, whole and durable, as `target`."""
    for path in (*folder.rglob("*"), folder):
        sync(path)
    folder.rename(target)
    sync(target.parent)


def remove(target: Path, parent: Path) -> None:
    """Make the folder `target`, somewhere under `parent`, disappear at once."""
    area = parent / ".staging"
    area.mkdir(exist_ok=True)
    doomed = area / uuid.uuid4().hex
    target.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def _sweep(area: Path) -> None:
    """Remove what dead processes left."""
    for name in {path.stem for path in area.iterdir()} - {"lock"}:
        if not is_locked(claim := area / f"{name}.claim"):
            _discard(claim)


def _discard(claim: Path) -> None:
    shutil.rmtree(claim.with_suffix(""), ignore_errors=True)
    claim.unlink(missing_ok=True)
