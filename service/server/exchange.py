"""A request that gunicorn has parsed -> a WSGI environ, and the application's answer -> its head.

gunicorn's own versions suit any application, and take as long as the prediction of a row. These rely on ours:
Werkzeug has checked its headers, and it states the length of every body.
"""

import sys
import time
from email.utils import formatdate
from functools import lru_cache
from typing import Any

from gunicorn.util import unquote_to_wsgi_str

Environ = dict[str, Any]


def connection_environ(server: tuple[Any, ...], peer: tuple[Any, ...]) -> Environ:
    """What is the same for all requests of a connection."""
    return {
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        "wsgi.input_terminated": True,
        "SCRIPT_NAME": "",
        "SERVER_NAME": server[0],
        "SERVER_PORT": str(server[1]),
        "REMOTE_ADDR": peer[0],
    }


def request_environ(request: Any, shared: Environ) -> Environ:
    environ = shared | {
        "wsgi.input": request.body,
        "REQUEST_METHOD": request.method,
        "PATH_INFO": unquote_to_wsgi_str(request.path) if "%" in request.path else request.path,
        "QUERY_STRING": request.query,
        "SERVER_PROTOCOL": "HTTP/1.1" if request.version >= (1, 1) else "HTTP/1.0",
    }
    for name, value in request.headers:  # the parser has dropped those with an underscore
        key = name.replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    return environ


def answer_head(status: str, headers: list[tuple[str, str]], keep_alive: bool) -> bytes:
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
    date = _date(int(time.time()))
    connection = "keep-alive" if keep_alive else "close"
    return f"HTTP/1.1 {status}\r\nDate: {date}\r\nConnection: {connection}\r\n{lines}\r\n".encode("latin-1")


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)
