"""A connection that goes to the proxy in place of its server."""

from __future__ import annotations

import itertools
import os
import sys

from .. import context, frames, limits, spool
from . import trust

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OWN_PROXY = "the client uses a proxy of its own"
_MAX_UNROUTED = 200
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CLIENT_PACKAGES = tuple("http urllib urllib3 requests httpcore httpx aiohttp socket ssl asyncio contextlib".split())


def address_of(url: str) -> tuple[str, int]:
    host, _, port = url.rpartition("://")[2].partition("/")[0].rpartition("@")[2].rpartition(":")
    return (host.strip("[]"), int(port)) if port.isdigit() else ("", 0)


PROXY = address_of(os.environ.get("TAPLINE_PROXIED_BY", ""))
_RECEIVER = address_of(os.environ.get("TAPLINE_OTLP", ""))
_EXEC_PID = os.environ.get("TAPLINE_EXEC_PID", "")
#: After an `execv` the process has the same id, and counts its connections from 1 again.
_STARTED_AT = int(spool.now())

_numbers = itertools.count(1)
_unrouted: set[str] = set()


class Route:
    def __init__(self, host: str, port: int) -> None:
        self.to = _authority(host, port)
        self.name = f"{os.getpid()}-{_STARTED_AT}-{next(_numbers)}"
        self.requests = 0

    def first_line(self, tls_context: Any = None) -> bytes:
        """For a TLS connection, this also makes the context trust the proxy."""
        program = os.path.basename(sys.executable or "python")
        fields = {"program": program, "pid": os.getpid(), "connection": self.name, "to": self.to, "marks": True}
        if tls_context is not None:
            fields.update(trust.share(tls_context))
        return f"TAPLINE {spool.to_json(fields)}\n".encode()

    def tell_call(self) -> None:
        self.requests += 1
        request = context.current()
        if spool.FOLDER and limits.tally(request).admit("calls"):
            place = frames.of_caller(_CLIENT_PACKAGES)
            context.tell("call", request, {"connection": self.name, "nth": self.requests, "frames": place})


def choose(host: str, port: int, obstacle: str | None) -> Route | None:
    """The route for a new connection, or `None` if it is to go direct. `obstacle` is a reason why it must."""
    if not is_wanted(host, port):
        return None
    if obstacle is not None:
        tell_unrouted(host, port, obstacle)
        return None
    return Route(host, port)


def is_wanted(host: str, port: int) -> bool:
    if not PROXY[1] or not host or _is_same((host, port), PROXY) or _is_same((host, port), _RECEIVER):
        return False
    return _exec_lives()


def _is_same(one: tuple[str, int], other: tuple[str, int]) -> bool:
    return one == other or (one[1] == other[1] and one[0] in _LOOPBACK and other[0] in _LOOPBACK)


def _exec_lives() -> bool:
    if not _EXEC_PID.isdigit():
        return True
    if os.name == "nt":
        # There, signal 0 is Ctrl-C.
        return os.path.isdir(spool.FOLDER)
    try:
        os.kill(int(_EXEC_PID), 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def tell_unrouted(host: str, port: int, why: str) -> None:
    to = _authority(host, port)
    if to not in _unrouted and len(_unrouted) < _MAX_UNROUTED:
        _unrouted.add(to)
        context.tell(
            "unrouted", context.current(), {"to": to, "why": why, "frames": frames.of_caller(_CLIENT_PACKAGES)}
        )


def _authority(host: str, port: int) -> str:
    host = host.strip("[]")
    if not host.isascii():
        host = host.encode("idna").decode()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
