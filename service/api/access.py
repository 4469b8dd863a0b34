"""Who may call the service."""

import hashlib
import hmac
import ipaddress
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path

from pydantic import SecretStr

from service.errors import ServiceError
from service.settings import Settings

_FORWARDED = frozenset(
    f"HTTP_{name}"
    for name in (
        *("FORWARDED", "VIA", "X_REAL_IP", "CF_CONNECTING_IP", "TRUE_CLIENT_IP"),
        *(f"X_FORWARDED_{part}" for part in ("FOR", "HOST", "PROTO", "PORT", "PREFIX", "SERVER")),
    )
)


class Role(IntEnum):
    ANYONE = 0
    PREDICT = 1
    ADMIN = 2


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, settings: Settings) -> None:
        admin = _gather(settings.admin_keys, settings.admin_keys_file)
        predict = _gather(settings.predict_keys, settings.predict_keys_file)
        if admin & predict:
            raise ServiceError(400, "invalid_settings", "One key is both an admin key and a predict key.")
        self._keys = [(key, Role.ADMIN) for key in admin] + [(key, Role.PREDICT) for key in predict]
        self._open_to = Role.PREDICT if settings.public_predict else Role.ANYONE
        self._local_hosts: set[str] = set()
        can_be_used = admin or (settings.read_only and (predict or settings.public_predict))
        self._on_loopback = is_loopback(settings.host)
        if not (self._on_loopback or can_be_used):
            raise ServiceError(
                400,
                "invalid_settings",
                f"Listening on {settings.host} needs a key. Set SVMSERVE_ADMIN_KEYS to a long random text, "
                "such as the output of `openssl rand -hex 24`.",
            )

    def check(self, needed: Role, environ: Mapping[str, str]) -> None:
        """Refuse the WSGI request unless its sender has the role `needed`."""
        if needed <= self._open_to:
            return
        if not self._keys and self._on_loopback:
            return self._check_local(environ)
        role = self._role(environ.get("HTTP_AUTHORIZATION", ""))
        if role is Role.ANYONE:
            raise ServiceError(401, "unauthorized", "Send a valid key, as `Authorization: Bearer KEY`.")
        if role < needed:
            raise ServiceError(403, "forbidden", "This needs an admin key; a predict key was sent.")

    def _role(self, authorization: str) -> Role:
        scheme, _, key = authorization.partition(" ")
        sent = _digest(key.strip().encode("latin-1"))
        role = Role.ANYONE
        for known, granted in self._keys:
            if hmac.compare_digest(sent, known):
                role = granted
        return role if scheme.lower() == "bearer" else Role.ANYONE

    def _check_local(self, environ: Mapping[str, str]) -> None:
        """Without keys, only this machine's own programs and the service's own pages may call."""
        host = environ.get("HTTP_HOST", "localhost")
        if host not in self._local_hosts:
            # Another name that resolves to loopback is how a web page reads a local service.
            name, colon, port = host.rpartition(":")
            if not is_loopback(name if colon and port.isdigit() else host):
                raise _keyless("forbidden_host", "a Host other than localhost or a loopback address")
            self._local_hosts = {host}
        if not _FORWARDED.isdisjoint(environ):
            raise _keyless("forwarded_request", "a request that came through a proxy")
        own = f"http://{host}"
        site = environ.get("HTTP_SEC_FETCH_SITE", "none")
        if environ.get("HTTP_ORIGIN", own) != own or site not in ("none", "same-origin"):
            raise _keyless("forbidden_origin", "a request from another site's page")


def _keyless(code: str, what: str) -> ServiceError:
    return ServiceError(403, code, f"A service without keys refuses {what}. Set SVMSERVE_ADMIN_KEYS.")


def _gather(keys: list[SecretStr], file: Path | None) -> set[bytes]:
    texts = [key.get_secret_value() for key in keys]
    if file:
        try:
            filed = file.read_text(encoding="utf-8-sig").replace(",", " ").split()
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise ServiceError(400, "invalid_settings", f"Cannot read keys from {file}: {cause}.") from None
        if not filed:
            raise ServiceError(400, "invalid_settings", f"The key file {file} is empty.")
        texts += filed
    return {_digest(text.encode()) for text in texts}


def _digest(key: bytes) -> bytes:
    """Keys are compared by their digests, so that not even their length shows in the time taken."""
    return hashlib.blake2s(key).digest()
