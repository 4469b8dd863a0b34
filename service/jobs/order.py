"""What an accepted job was asked to do. It lies in the job's folder, beside its data, until the job ends."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

_FILE = "order.json"


class Order(BaseModel):
    format_version: Literal[1] = 1
    spec: dict[str, Any]
    revision: int
    """That of the model's index when the job was accepted."""
    fingerprint: str
    """The request's digest, which tells a repeat from another request with the same Idempotency-Key."""

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Order":
        return cls.model_validate_json((folder / _FILE).read_bytes())
