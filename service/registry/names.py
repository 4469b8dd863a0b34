"""What models and aliases may be called, and how a version is referred to."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from service.errors import ServiceError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_NUMBER = re.compile(r"[0-9]{1,18}")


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
    if not (is_name(alias) and alias[0].isalpha()):
        raise ServiceError(
            400,
            "invalid_name",
            f"{alias!r:.80} cannot name an alias: use up to 64 letters, digits, '-' and '_', "
            "starting with a letter.",
        )
    return alias


ModelName = Annotated[str, AfterValidator(check_name)]
AliasName = Annotated[str, AfterValidator(check_alias)]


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
