"""uvicorn, alone or as a worker of gunicorn's."""

from __future__ import annotations

from .. import patch, sockets
from . import asgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(uvicorn: Any) -> None:
    patch.around(uvicorn.Config, "load", _loading)
    patch.around(uvicorn.Server, "startup", _starting)


def _loading(call: patch.Call) -> patch.Steps:
    yield
    if call.error is None:
        config = call.args[0]
        config.loaded_app = asgi.wrap(config.loaded_app)


def _starting(call: patch.Call) -> patch.Steps:
    """uvloop listens without the `socket` module."""
    yield
    for server in getattr(call.args[0], "servers", ()):
        if type(server).__module__.startswith("uvloop"):
            for sock in server.sockets:
                sockets.tell_listening(sock)
