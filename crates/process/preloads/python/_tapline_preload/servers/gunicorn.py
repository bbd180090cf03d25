"""gunicorn's WSGI workers."""

from __future__ import annotations

from .. import patch
from . import wsgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(base: Any) -> None:
    patch.around(base.Worker, "load_wsgi", _loading)


def _loading(call: patch.Call) -> patch.Steps:
    yield
    worker = call.args[0]
    # The workers for ASGI and aiohttp keep their app under the same name, and have no such method.
    if call.error is None and hasattr(worker, "handle_request"):
        worker.wsgi = wsgi.wrap(worker.wsgi)
