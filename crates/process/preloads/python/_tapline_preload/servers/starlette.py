"""Starlette, and FastAPI, which is built on it."""

from __future__ import annotations

import sys

from .. import caught, patch
from . import asgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(applications: Any) -> None:
    asgi.install_app_class(applications.Starlette)
    # The look-up of an exception's handler was a method before it had a module of its own.
    owner = sys.modules.get("starlette._exception_handler") or applications.ExceptionMiddleware
    patch.around(owner, "_lookup_exception_handler", lambda call: caught.handled_by_framework(call.argument(1, "exc")))
