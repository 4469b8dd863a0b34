"""How large data may be."""

import math
from dataclasses import dataclass
from typing import Self

from service.errors import ServiceError
from service.settings import MB, Settings


def over_limit(what: str, settings: Settings, limit: str) -> ServiceError:
    most = getattr(settings, limit)
    return ServiceError(413, "too_large", f"{what}; the limit, SVMSERVE_{limit.upper()}, is {most}")


@dataclass(frozen=True)
class Limits:
    """With no settings, nothing is limited. `size` and `rows` name the settings that apply."""

    settings: Settings | None = None
    size: str = "max_upload_mb"
    rows: str = "max_dataset_rows"

    @classmethod
    def of_request(cls, settings: Settings) -> Self:
        return cls(settings, "max_body_mb", "max_request_rows")

    def check_bytes(self, size: int) -> None:
        self._check(math.ceil(size / MB), self.size, "MB once decompressed")

    def check_rows(self, rows: int) -> None:
        self._check(rows, self.rows, "rows")

    def check_columns(self, columns: int) -> None:
        self._check(columns, "max_dataset_columns", "columns")

    def check_features(self, features: int) -> None:
        self._check(features, "max_features", "features")

    def _check(self, amount: int, limit: str, unit: str) -> None:
        if self.settings and amount > getattr(self.settings, limit):
            raise over_limit(f"the data has at least {amount} {unit}", self.settings, limit)
