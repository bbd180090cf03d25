"""Flask."""

from __future__ import annotations

from .. import caught, patch
from . import wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(module: Any) -> None:
    patch.around(module.Flask, "__call__", wsgi.method_hook)
    # Every exception that Flask handles goes to one of these.
    for name in ("trap_http_exception", "_find_error_handler"):
        patch.around(module.Flask, name, lambda call: caught.handled_by_framework(call.argument(1, "e")))
