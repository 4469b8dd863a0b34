"""What models and aliases may be called, and how a version is referred to."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from service.errors import ServiceError

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
ALIAS_PATTERN = "[A-Za-z][A-Za-z0-9_-]{0,63}"
VERSION_PATTERN = "[0-9]{1,18}"
_NAME, _ALIAS, _NUMBER = map(re.compile, (NAME_PATTERN, ALIAS_PATTERN, VERSION_PATTERN))


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(name: str) -> str:
    if not is_name(name):
        raise ServiceError(
            400,
            "invalid_name",
            f"{name!r:.80} cannot name a model: use up to 64 letters, digits, '-' and '_', "
            "starting with a letter or digit.",
        )
    return name


def check_alias(alias: str) -> str:
    if not _ALIAS.fullmatch(alias):
        raise ServiceError(
            400,
            "invalid_name",
            f"{alias!r:.80} cannot name an alias: use up to 64 letters, digits, '-' and '_', "
            "starting with a letter.",
        )
    return alias


ModelName = Annotated[
    str, AfterValidator(check_name), Field(json_schema_extra={"pattern": f"^{NAME_PATTERN}$"})
]
AliasName = Annotated[
    str, AfterValidator(check_alias), Field(json_schema_extra={"pattern": f"^{ALIAS_PATTERN}$"})
]


class Ref(NamedTuple):
    """`name`, `name/versions/3` or `name/versions/production`."""

    name: str
    version: int | str | None = None

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(text: str) -> "Ref":
        name, versioned, version = text.partition("/versions/")
        check_name(name)
        if not versioned:
            return Ref(name)
        return Ref(name, int(version) if _NUMBER.fullmatch(version) else check_alias(version))
