"""What a data file holds, as a pass over all of it finds."""

from typing import Literal

from pydantic import BaseModel, Field

from svmcore.errors import InputError
from svmcore.features.text import quote, quote_some, suggest

Format = Literal["csv", "parquet", "svmlight", "npz", "json"]
Kind = Literal["number", "category", "boolean", "date", "identifier", "text", "empty"]

MOST_DISTINCT = 2000
LABEL = "label"
"""The name of the answers in a file that has no columns' names of its own: svmlight or .npz."""


class ColumnInfo(BaseModel):
    name: str
    type: Kind
    missing: int = 0
    distinct: int | None = Field(default=None, description=f"Null if over {MOST_DISTINCT}, or not counted.")
    whole: bool | None = Field(default=None, description="For numbers: whether none has a fraction.")
    spelling: str | None = Field(
        default=None, description="The decimal mark or the date pattern, unless plain."
    )
    problem: str | None = Field(default=None, description="Why a job cannot use the column as it is.")


class Description(BaseModel):
    format: Format
    rows: int
    columns: list[ColumnInfo]
    header: bool = Field(default=False, description="Whether the file names its columns.")
    features: int | None = Field(default=None, description="The width of a matrix; null for a table.")
    nonzeros: int | None = Field(default=None, description="The stored values of a sparse matrix.")
    first_index: int = Field(
        default=0, description="The index that an svmlight file gives its first feature."
    )
    test_rows: int = Field(default=0, description="The rows of X_test in an .npz file.")

    def column(self, key: str | int, field: str) -> ColumnInfo:
        return self.columns[find_column(key, [column.name for column in self.columns], field)]


def find_column(key: str | int, names: list[str], field: str) -> int:
    """The column that the user's `field` gives by name or by position: 0 is the first, and -1 the last."""
    position = find_name(key, names) if isinstance(key, str) else None
    if position is None and (digits := str(key).removeprefix("-")).isdecimal() and len(digits) < 9:
        position = int(key) % len(names) if -len(names) <= int(key) < len(names) else None
    if position is None:
        raise InputError(
            f"{field}: the data has no column {quote(key)}. Its columns, counted from 0 to "
            f"{len(names) - 1}, are {quote_some(names, 30)}{suggest(str(key), names)}"
        )
    return position


def find_name(name: str, names: list[str]) -> int | None:
    """The position of `name`, or of the one name that differs from it only in letter case."""
    if name in names:
        return names.index(name)
    alike = [j for j, other in enumerate(names) if other.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def position_name(position: int) -> str:
    return f"column{position}"
