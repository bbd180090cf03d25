"""A call of a WSGI app as a request, until its body is closed."""

from __future__ import annotations

from .. import context, patch, static
from . import lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_UNESCAPED = frozenset(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/!$&'()*+,;=:@")


def wrap(app: Any) -> Any:
    """For a server: every call is a new request."""
    return patch.wrap(app, lambda call: _serving(call, 0))


def method_hook(call: patch.Call) -> patch.Steps | None:
    """For a framework's `__call__`: a new request, unless the server's hook has begun it."""
    request = context.current()
    return _serving(call, 1) if request is None or request.ended_at is not None else None


def _serving(call: patch.Call, index: int) -> patch.Steps:
    environ = call.argument(index, "environ")
    if not isinstance(environ, dict):
        return
    fields = {
        "method": environ.get("REQUEST_METHOD"),
        "url": environ.get("RAW_URI") or environ.get("REQUEST_URI") or _url(environ),
        "host": environ.get("HTTP_HOST"),
        "traceparent": environ.get("HTTP_TRACEPARENT"),
        "agent": environ.get("HTTP_USER_AGENT"),
    }
    request = lifecycle.begin(fields)

    def starting_response(start: patch.Call) -> None:
        lifecycle.respond(request, int(start.argument(0, "status")[:3]))

    call.replace(index + 1, "start_response", patch.wrap(call.argument(index + 1, "start_response"), starting_response))
    yield from lifecycle.serving(request, call)
    if call.error is not None or _is_complete(call.result, environ):
        lifecycle.end(request)
    elif static.class_attribute(type(call.result), "__len__") is static.MISSING:
        call.result = _Body(call.result, request)
    else:
        call.result = _SizedBody(call.result, request)


def _url(environ: dict[str, str]) -> str:
    path = (environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1", "replace")
    escaped = "".join(chr(byte) if byte in _UNESCAPED else f"%{byte:02X}" for byte in path)
    query = environ.get("QUERY_STRING")
    return f"{escaped}?{query}" if query else escaped


def _is_complete(body: object, environ: dict[str, Any]) -> bool:
    """Whether sending it runs none of the app's code. A server must also still recognize a file, to send it whole."""
    cls = type(body)
    if cls is list or cls is tuple or cls is environ.get("wsgi.file_wrapper"):
        return True
    is_iterable = static.class_attribute(cls, "__iter__") is not static.MISSING
    return not is_iterable or static.class_attribute(cls, "fileno") is not static.MISSING


class _Body:
    """Makes each chunk, and the closing, part of the request.

    The methods are properties, so that no frame of this class is in the traceback of a body that fails.
    """

    def __init__(self, body: Any, request: context.Request) -> None:
        self._body = body
        self._request = request

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    @property
    def __iter__(self) -> Callable[[], Any]:
        return patch.wrap(self._body.__iter__, self._iterating)  # type: ignore[no-any-return]

    @property
    def close(self) -> Callable[[], Any]:
        return patch.wrap(getattr(self._body, "close", lambda: None), self._closing)  # type: ignore[no-any-return]

    def _iterating(self, call: patch.Call) -> patch.Steps:
        request = self._request
        yield from lifecycle.serving(request, call)
        if call.error is None:
            next_chunk = patch.wrap(call.result.__next__, lambda each: lifecycle.serving(request, each))
            call.result = iter(next_chunk, static.MISSING)

    def _closing(self, call: patch.Call) -> patch.Steps:
        yield from lifecycle.serving(self._request, call)
        lifecycle.end(self._request)


class _SizedBody(_Body):
    """A server sets Content-Length itself for a body of one chunk."""

    def __len__(self) -> int:
        return len(self._body)
