"""Werkzeug's development server, which `flask run` starts."""

from __future__ import annotations

from .. import patch
from . import wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(serving: Any) -> None:
    patch.around(serving.BaseWSGIServer, "__init__", _creating)


def _creating(call: patch.Call) -> None:
    call.replace(3, "app", wsgi.wrap(call.argument(3, "app")))
