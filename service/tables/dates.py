"""Which way a column writes its dates."""

import math
import re

from svmcore.features.text import to_days

ISO = ""
ORDERS = ("%d", "%m")
"""How the patterns start that have the day first, and the month first."""

_SHAPE = re.compile(r"\w{1,9}[-/. ]\w{1,9},?[-/. ]\d")
_DAYS = (
    *(
        f"{order}{mark}{year}".replace("_", mark)
        for order in ("%d_%m", "%m_%d")
        for mark in "/-"
        for year in ("%Y", "%y")
    ),
    *("%d.%m.%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_TIMES = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def read_dates(texts: list[str], pattern: str) -> list[float]:
    """Days since 1970, and NaN for a text that does not follow the pattern."""
    return [_days(text, pattern) for text in texts]


def date_patterns(texts: list[str]) -> tuple[list[str], int]:
    """The patterns that read the most of `texts`, and how many that is. Several mean an ambiguity."""
    probes = [text for text in texts[:2] + texts[-1:] if _SHAPE.match(text)]
    if not probes:
        return [], 0
    if not any(map(math.isnan, read_dates(texts, ISO))):
        return [ISO], len(texts)
    times = _TIMES if ":" in probes[0] else ("",)
    readings: dict[str, str] = {}
    counts = {}
    for pattern in (ISO, *(day + time for day in _DAYS for time in times)):
        if not all(map(math.isnan, read_dates(probes, pattern))):
            days = read_dates(texts, pattern)
            counts[readings.setdefault(repr(days), pattern)] = sum(not math.isnan(day) for day in days)
    most = max(counts.values(), default=0)
    return [pattern for pattern, count in counts.items() if count == most], most


def _days(text: str, pattern: str) -> float:
    try:
        return to_days(text, pattern)
    except ValueError:
        return math.nan
