"""The standard library's server, which Django's `runserver` is built on."""

from __future__ import annotations

from .. import patch
from . import wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(handlers: Any) -> None:
    patch.around(handlers.BaseHandler, "run", _running)


def _running(call: patch.Call) -> None:
    call.replace(1, "application", wsgi.wrap(call.argument(1, "application")))
