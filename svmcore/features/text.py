"""How a value that people typed is compared, and read as a date."""

import difflib
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

MISSING_WORDS = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"])

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)


def fold(text: str) -> str:
    """The form in which spellings of one word are equal: 'Yes', ' yes' and 'YES.', but not 'Aa' and 'AA'."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = text.removesuffix(".") or text
    return text.casefold() if len(text) > 2 or text.casefold() == "no" else text


def to_days(value: str, pattern: str | None = None) -> float:
    """Days since 1970 of a date in ISO 8601, or in a strptime `pattern`. A time with no zone is UTC."""
    moment = datetime.strptime(value, pattern) if pattern else datetime.fromisoformat(value)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _DAY


def from_days(days: float) -> str:
    return (_EPOCH + days * _DAY).date().isoformat()


def quote(value: Any) -> str:
    """A user's value for a message, cut short."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def quote_some(values: Iterable[Any], most: int = 12) -> str:
    values = list(values)
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + more


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not among `known`."""
    spellings = {other.casefold(): other for other in known}
    near = difflib.get_close_matches(name[:200].casefold(), spellings, n=1)
    return f"; did you mean {quote(spellings[near[0]])}?" if near else ""
