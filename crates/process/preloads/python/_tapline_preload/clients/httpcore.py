"""httpcore, and so httpx, sync and async."""

from __future__ import annotations

import socket
import sys
from _contextvars import ContextVar

from .. import patch
from . import failures, routes, trust

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


#: The connection and the request that it is handling.
_handling: ContextVar[tuple[Any, Any] | None] = ContextVar("tapline_httpcore", default=None)


def install(httpcore: Any) -> None:
    patch.around(httpcore.HTTPConnection, "handle_request", lambda call: _requesting(call, httpcore, False))
    patch.around(httpcore.AsyncHTTPConnection, "handle_async_request", lambda call: _requesting(call, httpcore, True))
    patch.around(httpcore.SyncBackend, "connect_tcp", lambda call: _connecting(call, httpcore, False))
    automatic = sys.modules[f"{httpcore.__name__}._backends.auto"].AutoBackend
    patch.around(automatic, "connect_tcp", lambda call: _connecting(call, httpcore, True))
    for name in ("HTTP11Connection", "HTTP2Connection", "AsyncHTTP11Connection", "AsyncHTTP2Connection"):
        patch.around(getattr(httpcore, name), "_send_request_headers", _sending)


def _route(connection: Any) -> routes.Route | None:
    return getattr(connection, "_tapline_route", None)


def _requesting(call: patch.Call, httpcore: Any, is_async: bool) -> patch.Steps:
    connection = call.args[0]
    token = _handling.set((connection, call.argument(1, "request")))
    yield
    if type(call.error) is not GeneratorExit:
        _handling.reset(token)
    response = call.result
    if call.error is not None or _route(connection) is None or response.status != failures.STATUS:
        return
    reasons = [value for name, value in response.headers if name.decode("latin-1").lower() == failures.HEADER.lower()]
    if not reasons:
        return
    error = failures.error_for(response.extensions["reason_phrase"].decode(), reasons[0].decode("latin-1"))
    call.instead = _translate(error, httpcore, is_async)
    if is_async:
        call.pending = response.aclose()
    else:
        response.close()


def _translate(error: OSError | None, httpcore: Any, is_async: bool) -> Any:
    if error is None:
        return httpcore.RemoteProtocolError("Server disconnected without sending a response.")
    if not failures.is_from_connecting(error):
        return httpcore.ReadError(error)
    if isinstance(error, TimeoutError):
        return httpcore.ConnectTimeout(error)
    if is_async and not isinstance(error, socket.gaierror) and not failures.is_certificate_error(error):
        return httpcore.ConnectError(OSError("All connection attempts failed"))
    return httpcore.ConnectError(error)


def _connecting(call: patch.Call, httpcore: Any, is_async: bool) -> patch.Steps:
    handling = _handling.get()
    if handling is None:
        return
    connection, request = handling
    tls_context = None
    if connection._origin.scheme in (b"https", b"wss"):
        tls_context = connection._ssl_context = connection._ssl_context or httpcore.default_ssl_context()
    if request.method == b"CONNECT" or request.url.target.startswith((b"http://", b"https://")):
        obstacle: str | None = routes.OWN_PROXY
    else:
        obstacle = trust.OWN_CHECK if request.extensions.get("sni_hostname") else trust.obstacle(tls_context)
    route = connection._tapline_route = routes.choose(call.argument(1, "host"), call.argument(2, "port"), obstacle)
    if route is None:
        return
    first_line = route.first_line(tls_context)
    call.replace(1, "host", routes.PROXY[0])
    call.replace(2, "port", routes.PROXY[1])
    yield
    if call.error is None and is_async:
        call.pending = call.result.write(first_line)
    elif call.error is None:
        call.result.write(first_line)


def _sending(call: patch.Call) -> None:
    handling = _handling.get()
    route = _route(handling[0]) if handling else None
    if route is not None:
        route.tell_call()
