"""What is stated on a view: who may call it, how it is called, and what it takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from service.api.access import Role

JSON = "application/json"
CSV = "text/csv"
NPY = "application/x-npy"
BINARY = "application/octet-stream"
FORM = "multipart/form-data"
TEXT = "text/plain"

View = TypeVar("View", bound=Callable[..., Any])


class Access(NamedTuple):
    role: Role
    when_read_only: bool


_ADMIN_ONLY = Access(Role.ADMIN, when_read_only=False)


def access_to(view: Callable[..., object]) -> Access:
    return getattr(view, "access", _ADMIN_ONLY)


def allow(role: Role, *, when_read_only: bool = False) -> Callable[[View], View]:
    """Open a view to `role`. A view without this needs an admin key, and a read-only service refuses it."""

    def mark(view: View) -> View:
        view.access = Access(role, when_read_only or role < Role.ADMIN)  # type: ignore[attr-defined]
        return view

    return mark


def direct(view: View) -> View:
    """Call this POST view without Flask's request context, which takes longer than a row's prediction.

    It must return a `Reply`, and may use `current` but not `flask.request`.
    """
    view.direct = True  # type: ignore[attr-defined]
    return view


@dataclass(frozen=True)
class documented:
    """For the OpenAPI document. `body` and `query` are what the view checks its request with."""

    summary: str
    answer: object = None
    """The type of the JSON answer."""
    status: int = 200
    body: type[BaseModel] | None = None
    body_is_optional: bool = False
    query: type[BaseModel] | None = None
    headers: Sequence[str] = ()
    takes: Sequence[str] = ()
    gives: Sequence[str] = ()
    """Media types other than JSON, of the request and of the answer."""

    def __call__(self, view: View) -> View:
        view.documented = self  # type: ignore[attr-defined]
        return view

    @staticmethod
    def of(view: Callable[..., object]) -> "documented | None":
        return getattr(view, "documented", None)
