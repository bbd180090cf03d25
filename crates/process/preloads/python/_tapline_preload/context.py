"""The request that the running code serves, and telling a record as part of it."""

from __future__ import annotations

import itertools
import os
from _contextvars import ContextVar

from . import spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .caught import Caught
    from .limits import Tally

#: A thread or task that outlives its request by more than this has become part of the server.
LINGER_SECONDS = 30
_SECRET_NAMES = "KEY SECRET TOKEN PASS _PW AUTH CREDENTIAL PRIVATE DSN SALT SIGN COOKIE SESSION WEBHOOK JWT".split()

_numbers = itertools.count(1)
_environment_size = -1


class Request:
    status: int | None = None
    ended_at: float | None = None
    is_told = False
    tally: Tally | None = None
    caught: Caught | None = None
    #: The ASGI scope, by which an inner app knows that the request has begun already.
    scope: dict[str, Any] | None = None

    def __init__(self, fields: dict[str, Any]) -> None:
        self.number = next(_numbers)
        self.fields = {"at": spool.now(), "request": self.number, **fields}
        #: What has been written since the last newline, by whether it went to stderr.
        self.unfinished_lines: dict[bool, str] = {}


variable: ContextVar[Request | None] = ContextVar("tapline_request", default=None)


def current() -> Request | None:
    request = variable.get()
    if request is not None and request.ended_at is not None and spool.monotonic() - request.ended_at > LINGER_SECONDS:
        return None
    return request


def tell(kind: str, request: Request | None, fields: dict[str, Any]) -> None:
    with spool.lock:
        if request is not None:
            if not request.is_told:
                _introduce(request)
            fields["request"] = request.number
        elif kind in ("exception", "statement", "probe", "output"):
            _tell_environment()
        spool.write(kind, fields)


def _introduce(request: Request) -> None:
    request.is_told = True
    _tell_environment()
    spool.write("request", request.fields)
    if request.status is not None:
        spool.write("response", {"request": request.number, "status": request.status})


def _tell_environment() -> None:
    """Told late, and again when it has grown, because an app loads its `.env` file after we start."""
    global _environment_size
    if len(os.environ) != _environment_size:
        _environment_size = len(os.environ)
        secrets = {name: value for name, value in os.environ.items() if _may_be_secret(name, value)}
        spool.write("environment", {"variables": secrets})


def _may_be_secret(name: str, value: str) -> bool:
    if any(word in name.upper() for word in _SECRET_NAMES):
        return True
    is_url_with_secret = "://" in value and ("@" in value or "?" in value)
    return is_url_with_secret or "password=" in value.lower() or "PRIVATE KEY" in value


def restart_after_fork() -> None:
    global _environment_size
    _environment_size = -1
    # The child may be a pool's worker, which goes on to serve other requests.
    variable.set(None)
