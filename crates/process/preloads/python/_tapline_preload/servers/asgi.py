"""A call of an ASGI app as a request. A WebSocket is one request for as long as it is open."""

from __future__ import annotations

from .. import context, patch
from . import lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADERS = {b"host": "host", b"traceparent": "traceparent", b"user-agent": "agent"}


def wrap(app: Any) -> Any:
    return patch.wrap_async(app, lambda call: _serving(call, 0))


def install_app_class(cls: Any) -> None:
    """For a framework's app. uvicorn calls one with no arguments, and takes it for a factory unless that fails."""
    inner = patch.wrap_async(cls.__call__, method_hook)

    async def wrapper(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        try:
            return await inner(self, scope, receive, send)
        except BaseException as error:
            patch.hide_frames(error)
            raise

    patch.substitute(cls, "__call__", wrapper)


def method_hook(call: patch.Call) -> patch.Steps:
    """For a `__call__` that takes the scope, `receive` and `send`."""
    return _serving(call, 1)


def _serving(call: patch.Call, index: int) -> patch.Steps:
    scope = call.argument(index, "scope")
    if scope["type"] not in ("http", "websocket") or _has_begun(scope):
        return
    request = lifecycle.begin(_fields(scope))
    request.scope = scope

    def sending(send: patch.Call) -> None:
        message = send.argument(0, "message")
        if message["type"] in ("http.response.start", "websocket.http.response.start"):
            lifecycle.respond(request, int(message["status"]))
        elif message["type"] == "websocket.accept":
            lifecycle.respond(request, 101)

    call.replace(index + 2, "send", patch.wrap_async(call.argument(index + 2, "send"), sending))
    yield from lifecycle.serving(request, call)
    lifecycle.end(request)


def _has_begun(scope: dict[str, Any]) -> bool:
    """Having a request is not enough, because a server may start one in the context of another."""
    outer = context.current()
    if outer is None or outer.scope is None or outer.status is not None:
        return False
    is_same_call = all(outer.scope.get(key) == scope.get(key) for key in ("client", "raw_path"))
    return is_same_call or outer.scope["headers"] is scope["headers"]


def _fields(scope: dict[str, Any]) -> dict[str, str]:
    raw_path, query = scope.get("raw_path"), scope.get("query_string")
    url = raw_path.decode("latin-1").partition("?")[0] if raw_path else scope["path"]
    fields = {"method": scope.get("method", "GET"), "url": f"{url}?{query.decode('latin-1')}" if query else url}
    # The list may be any iterable, and one that can be read only once is the app's to read.
    if isinstance(scope["headers"], (list, tuple)):
        for name, value in scope["headers"]:
            if name in _HEADERS:
                fields[_HEADERS[name]] = value.decode("latin-1")
    return fields
