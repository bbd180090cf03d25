"""aiohttp's client, from 3.10."""

from __future__ import annotations

import asyncio
import socket
import sys
from _contextvars import ContextVar

from .. import patch
from . import failures, routes, trust

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


#: The first line of the routed connection that this task is opening.
_first_line: ContextVar[bytes | None] = ContextVar("tapline_aiohttp", default=None)


def install(aiohttp: Any) -> None:
    # Older versions connect and begin TLS in one step, which leaves no moment for the first line.
    if "aiohappyeyeballs" not in sys.modules:
        return
    patch.around(aiohttp.TCPConnector, "_create_direct_connection", _connecting)
    patch.around(aiohttp.TCPConnector, "_resolve_host", _resolving)
    patch.around(sys.modules["aiohappyeyeballs"], "start_connection", _opening_socket)
    patch.around(aiohttp.ClientRequest, "send", _sending)
    patch.around(aiohttp.ClientResponse, "start", lambda call: _receiving(call, aiohttp))


def _connecting(call: patch.Call) -> patch.Steps:
    connector, request = call.args[0], call.argument(1, "req")
    tls_context = connector._get_ssl_context(request)
    if "client_error" in call.kwargs:
        obstacle: str | None = routes.OWN_PROXY
    elif not type(connector._resolver).__module__.startswith("aiohttp."):
        obstacle = "the client has a resolver of its own"
    elif connector._get_fingerprint(request) or request.server_hostname:
        obstacle = trust.OWN_CHECK
    else:
        obstacle = trust.obstacle(tls_context)
    route = routes.choose(request.url.raw_host, request.url.port, obstacle)
    if route is None:
        return
    token = _first_line.set(route.first_line(tls_context))
    yield
    if type(call.error) is not GeneratorExit:
        _first_line.reset(token)
    if call.error is None:
        protocol = call.result[1]
        protocol._tapline_route, protocol._tapline_key = route, request.connection_key


def _resolving(call: patch.Call) -> patch.Steps:
    if _first_line.get() is None:
        return
    host = call.argument(1, "host")
    call.replace(1, "host", routes.PROXY[0])
    call.replace(2, "port", routes.PROXY[1])
    yield
    if call.error is None:
        # The certificate is checked against `hostname`.
        call.result = [{**address, "hostname": host} for address in call.result]


def _opening_socket(call: patch.Call) -> patch.Steps:
    yield
    first_line = _first_line.get()
    if first_line is not None and call.error is None:
        call.pending = asyncio.get_running_loop().sock_sendall(call.result, first_line)


def _sending(call: patch.Call) -> None:
    route = getattr(call.argument(1, "conn").protocol, "_tapline_route", None)
    if route is not None:
        route.tell_call()


def _receiving(call: patch.Call, aiohttp: Any) -> patch.Steps:
    response = call.args[0]
    key = getattr(call.argument(1, "connection").protocol, "_tapline_key", None)
    yield
    if call.error is not None or key is None or response.status != failures.STATUS:
        return
    if failures.HEADER not in response.headers:
        return
    error = failures.error_for(response.reason, response.headers[failures.HEADER])
    if error is None:
        call.instead = aiohttp.ServerDisconnectedError()
    elif failures.is_certificate_error(error):
        call.instead = aiohttp.ClientConnectorCertificateError(key, error)
    elif isinstance(error, socket.gaierror):
        call.instead = getattr(aiohttp, "ClientConnectorDNSError", aiohttp.ClientConnectorError)(key, error)
    elif failures.is_from_connecting(error):
        call.instead = aiohttp.ClientConnectorError(key, error)
    else:
        call.instead = aiohttp.ClientOSError(*error.args)
