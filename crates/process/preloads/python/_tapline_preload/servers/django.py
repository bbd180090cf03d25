"""Django."""

from __future__ import annotations

import sys

from .. import caught, patch, static
from . import asgi, wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install_wsgi(module: Any) -> None:
    patch.around(module.WSGIHandler, "__call__", wsgi.method_hook)


def install_asgi(module: Any) -> None:
    asgi.install_app_class(module.ASGIHandler)


def install_handler(module: Any) -> None:
    patch.around(module, "response_for_exception", lambda call: caught.handled_by_framework(call.argument(1, "exc")))


def install_response(module: Any) -> None:
    patch.around(module.HttpResponseBase, "__init__", _creating_response)


def _creating_response(call: patch.Call) -> patch.Steps:
    """A package such as REST framework catches an exception itself, and makes the response while it handles it."""
    yield
    status = static.attribute(call.args[0], "status_code")
    if call.error is None and static.is_a(status, int) and status >= 500:
        # Django's own error page is made while it handles the lack of a `500.html`.
        caught.handled_by_framework(sys.exc_info()[1], unless_known=True)
