"""urllib3 1.26 and 2, and so requests and botocore."""

from __future__ import annotations

import socket
from weakref import WeakKeyDictionary

from .. import patch
from . import failures, http_client, routes, trust

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


#: The sockets whose first line waits for the TLS context, which urllib3 makes after it has connected.
_awaiting_tls: WeakKeyDictionary[Any, routes.Route] = WeakKeyDictionary()


def install(urllib3: Any) -> None:
    connection_class = urllib3.connection.HTTPConnection
    patch.around(connection_class, "_new_conn", lambda call: _connecting(call, urllib3))
    patch.around(connection_class, "getresponse", lambda call: _getting_response(call, urllib3.exceptions))
    patch.around(urllib3.util.ssl_, "_ssl_wrap_socket_impl", _starting_tls)


def _connecting(call: patch.Call, urllib3: Any) -> patch.Steps:
    connection = call.args[0]
    link, host, port = http_client.link_of(connection), connection._dns_host, connection.port
    is_tls = isinstance(connection, urllib3.connection.HTTPSConnection)
    if getattr(connection, "proxy", None) or connection._tunnel_host:
        obstacle: str | None = routes.OWN_PROXY
    else:
        obstacle = _tls_obstacle(connection, urllib3) if is_tls else None
    route = link.route = routes.choose(host, port, obstacle)
    if route is None:
        return
    connection._dns_host, connection.port = routes.PROXY
    yield
    connection._dns_host, connection.port = host, port
    if call.error is not None:
        return
    if is_tls:
        _awaiting_tls[call.result] = route
    else:
        call.result.sendall(route.first_line())
    link.opened(route)


def _tls_obstacle(connection: Any, urllib3: Any) -> str | None:
    if connection.cert_file:
        return trust.CLIENT_CERTIFICATE
    names_another_host = connection.server_hostname not in (None, connection.host)
    if connection.assert_fingerprint or connection.assert_hostname is not None or names_another_host:
        return trust.OWN_CHECK
    if urllib3.util.ssl_.IS_PYOPENSSL:
        return trust.OTHER_LIBRARY
    return trust.obstacle(connection.ssl_context, client_checks_name=True)


def _starting_tls(call: patch.Call) -> None:
    sock = call.argument(0, "sock")
    route = _awaiting_tls.pop(sock, None)
    if route is not None:
        sock.sendall(route.first_line(call.argument(1, "ssl_context")))


def _getting_response(call: patch.Call, exceptions: Any) -> patch.Steps:
    yield
    connection, error = call.args[0], call.error
    if not failures.is_from_connecting(error) or failures.is_certificate_error(error):
        return
    if isinstance(error, socket.gaierror) and hasattr(exceptions, "NameResolutionError"):
        call.instead = exceptions.NameResolutionError(connection.host, connection, error)
    elif isinstance(error, TimeoutError):
        call.instead = exceptions.ConnectTimeoutError(connection, f"Connection to {connection.host} timed out.")
    else:
        call.instead = exceptions.NewConnectionError(connection, f"Failed to establish a new connection: {error}")
    call.instead.__cause__ = error
