"""A request's body as it arrives: never past its limit, and never taken for whole when it was cut short."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from service.errors import ServiceError
from service.settings import MB, Settings

PIECE = 256 * 1024


class Body:
    """`limit` names the setting that applies."""

    def __init__(self, environ: dict[str, Any], settings: Settings, limit: str) -> None:
        self._environ = environ
        self._limit = limit
        self._most = getattr(settings, limit) * MB
        self._received = 0
        self.length: int | None = int(environ.get("CONTENT_LENGTH") or 0)
        """As announced; None if it comes in chunks."""
        if self.length > self._most:
            raise self._too_large()
        if not environ.get("CONTENT_LENGTH") and environ.get("wsgi.input_terminated"):
            self.length = None

    def read(self, size: int = PIECE) -> bytes:
        if self.length is not None:
            size = min(size, self.length - self._received)
        try:
            piece = self._environ["wsgi.input"].read(size)
        except Exception as error:  # a silent client, a broken connection or a malformed chunk
            raise _cut_short() from error
        if self.length is not None and len(piece) < size:
            raise _cut_short()
        self._received += len(piece)
        if self._received > self._most:
            raise self._too_large()
        return piece

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def save(self, file: BinaryIO) -> str | None:
        """Write the body to `file` or, if it is a form, its one file, whose name this returns."""
        kind, options = parse_options_header(self._environ.get("CONTENT_TYPE"))
        if kind.lower() != "multipart/form-data":
            file.writelines(self)
            return None
        parser = FormDataParser(lambda **_: file, max_form_memory_size=PIECE, max_form_parts=20)  # type: ignore[arg-type]
        files = parser.parse(self, kind.lower(), self.length, options)[2]  # type: ignore[arg-type]
        names = [part.filename for _, part in files.items(multi=True)]
        if len(names) != 1:
            raise ServiceError(400, "invalid_request", f"Send one file; the form has {len(names)}.")
        return names[0]

    def _too_large(self) -> ServiceError:
        cure = f"Send less, or raise SVMSERVE_{self._limit.upper()}."
        return ServiceError(413, "body_too_large", f"The body is over {self._most // MB} MB. {cure}")


def _cut_short() -> ServiceError:
    return ServiceError(400, "incomplete_body", "The body did not arrive whole. Send it again.")
