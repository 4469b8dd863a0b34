"""Requests with timeouts, sent again only where that cannot do a thing twice."""

import os
from pathlib import Path
from typing import Any

import orjson
import urllib3
from urllib3 import BaseHTTPResponse, Retry

from service.errors import ServiceError

_CONNECT_SECONDS = 10
_BLOCK = 2**20


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        try:
            parts = urllib3.util.parse_url(url)
        except urllib3.exceptions.LocationParseError:
            parts = urllib3.util.Url()
        if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
            raise ServiceError(
                400, "invalid_url", "The URL must look like http://127.0.0.1:8000, with no password."
            )
        if key and not (key.strip().isascii() and key.strip().isprintable()):
            raise ServiceError(400, "invalid_key", "The key holds characters that a header cannot.")
        self._url = url
        self._prefix = (parts.path or "").rstrip("/")
        self._headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        waits = urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout)
        self._pool = urllib3.connection_from_url(url, timeout=waits, maxsize=16, blocksize=_BLOCK)
        retry = Retry(retries, other=0, allowed_methods=None, backoff_factor=0.25, raise_on_status=False)
        self._harmless = retry.new(status_forcelist=(429, 502, 503, 504))
        # With no connection, or after a 429, the service has done nothing. Otherwise it may have.
        self._once = retry.new(read=0, status_forcelist=(429,), respect_retry_after_header=False)

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        headers: dict[str, str] | None = None,
        *,
        harmless: bool,
        stream: bool = False,
    ) -> BaseHTTPResponse:
        """`harmless` says that doing it twice is the same as doing it once."""
        try:
            response = self._pool.urlopen(
                method,
                self._prefix + path,
                body,
                self._headers | (headers or {}),
                self._harmless if harmless else self._once,
                redirect=False,
                preload_content=not stream,
            )
        except urllib3.exceptions.HTTPError as error:
            raise self._no_answer(error) from error
        if response.status >= 300:
            raise _refusal(response)
        return response

    def json(
        self,
        method: str,
        path: str,
        content: Any = None,
        headers: dict[str, str] | None = None,
        *,
        harmless: bool,
    ) -> Any:
        body = None if content is None else orjson.dumps(content, _plain, orjson.OPT_SERIALIZE_NUMPY)
        headers = {"Content-Type": "application/json"} | (headers or {})
        return self._parsed(self.send(method, path, body, headers, harmless=harmless))

    def upload(self, path: str, file: Path, *, harmless: bool) -> Any:
        with file.open("rb") as body:
            size = os.fstat(body.fileno()).st_size
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
            return self._parsed(self.send("POST", path, body, headers, harmless=harmless))

    def download(self, path: str, file: Any) -> None:
        try:
            file.writelines(self.send("GET", path, harmless=True, stream=True).stream(_BLOCK))
        except urllib3.exceptions.HTTPError as error:
            raise self._no_answer(error) from error

    def close(self) -> None:
        self._pool.close()

    def _parsed(self, response: BaseHTTPResponse) -> Any:
        try:
            return orjson.loads(response.data)
        except orjson.JSONDecodeError:
            raise ServiceError(
                502, "not_svmserve", f"{self._url} did not answer in JSON. Check the URL."
            ) from None

    def _no_answer(self, error: Exception) -> ServiceError:
        return ServiceError(
            503, "no_answer", f"{self._url} gave no answer: {getattr(error, 'reason', error)}"
        )


def _refusal(response: BaseHTTPResponse) -> ServiceError:
    try:
        content = orjson.loads(response.data)
        return ServiceError(response.status, content["code"], content["error"])
    except (ValueError, LookupError, TypeError):  # a proxy's page
        return ServiceError(
            response.status, "http_error", f"The answer was {response.status} {response.reason}."
        )


def _plain(value: Any) -> Any:
    """The NumPy arrays that orjson does not take: of text or objects, or not contiguous."""
    return value.tolist()
