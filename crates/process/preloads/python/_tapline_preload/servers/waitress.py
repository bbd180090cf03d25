"""waitress."""

from __future__ import annotations

from .. import patch
from . import wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(server: Any) -> None:
    patch.around(server, "create_server", _creating)


def _creating(call: patch.Call) -> None:
    app = call.argument(0, "application")
    if app is not None:
        call.replace(0, "application", wsgi.wrap(app))
