"""Which training workers are alive. DBOS does not know, so each holds a lease: a file in the home.

The system frees the file's lock the moment that its holder dies. A worker that hangs, or whose machine
is cut off, keeps the lock but stops touching the file.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from service import storage
from service.settings import Settings


class Leases:
    def __init__(self, settings: Settings) -> None:
        self.mine = uuid.uuid4().hex
        self._folder = settings.jobs_dir / ".workers"
        self._patience = settings.lease_seconds
        self._seen: dict[str, tuple[int, float]] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f".{self.mine}"
        with storage.locked(draft):
            draft.rename(self._folder / self.mine)  # so that nobody finds it unlocked
            yield

    def renew(self) -> None:
        (self._folder / self.mine).touch()

    def alive(self) -> set[str]:
        """The workers whose leases hold. The files of dead ones are removed."""
        seen = {}
        for path in self._folder.glob("[!.]*"):
            if not storage.is_locked(path):
                path.unlink(missing_ok=True)
                continue
            with suppress(FileNotFoundError):
                touched = path.stat().st_mtime_ns
                # Silence is timed on our own clock, as the machines' clocks may disagree.
                before, since = self._seen.get(path.name, (None, 0.0))
                seen[path.name] = (touched, since if touched == before else time.monotonic())
        self._seen = seen
        return {name for name, (_, since) in seen.items() if time.monotonic() - since < self._patience}
