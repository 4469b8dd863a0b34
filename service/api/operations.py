"""What a view takes and gives, stated on the view, for the OpenAPI document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from service.api.context import View

JSON, CSV, NPY = "application/json", "text/csv", "application/x-npy"
BINARY, FORM, TEXT = "application/octet-stream", "multipart/form-data", "text/plain"


@dataclass(frozen=True)
class documented:
    """A view's decorator. `body` and `query` are the schemas that the view checks its request with."""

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
