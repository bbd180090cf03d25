"""Hypercorn's ASGI apps."""

from __future__ import annotations

from .. import patch
from . import asgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(wrappers: Any) -> None:
    patch.around(wrappers.ASGIWrapper, "__call__", asgi.method_hook)
