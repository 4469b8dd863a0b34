"""How times are written in answers and records."""

from datetime import UTC, datetime


def timestamp(seconds: float | None = None) -> str:
    """The Unix time `seconds`, or the present, in RFC 3339."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
