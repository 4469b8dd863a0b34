"""Checking the small JSON objects that users send, with errors that name the field."""

import difflib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from service.errors import ServiceError


class StrictObject(BaseModel):
    """An object with no unknown field, and no value converted from another type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_field(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                nearest = difflib.get_close_matches(str(name)[:80], cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown field {name!r:.80}; did you mean {nearest[0]!r}?")
        return given


class Query(StrictObject):
    """A URL's parameters, which all arrive as text."""

    model_config = ConfigDict(strict=False)


S = TypeVar("S", bound=BaseModel)


def parse(schema: type[S], document: bytes | dict[str, Any]) -> S:
    """`document`, as JSON text or already parsed, checked against `schema`."""
    try:
        if isinstance(document, bytes):
            return schema.model_validate_json(document)
        return schema.model_validate(document)
    except ValidationError as error:
        code = "invalid_json" if error.errors()[0]["type"] == "json_invalid" else "invalid_request"
        raise ServiceError(400, code, describe(error)) from None


def describe(error: ValidationError) -> str:
    """The first few faults, each with its field and without its value."""
    faults = []
    for fault in error.errors(include_input=False)[:5]:
        field = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
