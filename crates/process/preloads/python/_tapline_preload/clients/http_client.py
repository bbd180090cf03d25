"""`http.client`, which urllib and urllib3 are built on."""

from __future__ import annotations

import sys

from .. import patch
from . import failures, routes, trust

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Link:
    """What we know of one `HTTPConnection`, which may connect many times."""

    route: routes.Route | None = None
    #: A request has begun, and will open the connection when it is sent.
    is_call_waiting = False
    speaks_to_proxy = False

    def opened(self, route: routes.Route | None) -> None:
        self.route = route
        if route is not None and self.is_call_waiting:
            route.tell_call()
        self.is_call_waiting = False


def link_of(connection: Any) -> Link:
    link: Link = vars(connection).setdefault("_tapline_link", Link())
    return link


def install(client: Any) -> None:
    patch.around(client.HTTPConnection, "connect", _connecting)
    patch.around(client.HTTPConnection, "putrequest", _beginning_request)
    patch.around(client.HTTPConnection, "getresponse", _getting_response)


def _connecting(call: patch.Call) -> patch.Steps:
    connection = call.args[0]
    link, host, port = link_of(connection), connection.host, connection.port
    tls_context = getattr(connection, "_context", None)
    obstacle = routes.OWN_PROXY if connection._tunnel_host or link.speaks_to_proxy else trust.obstacle(tls_context)
    route = link.route = routes.choose(host, port, obstacle)
    if route is None:
        return
    first_line = route.first_line(tls_context)
    connection.host, connection.port = routes.PROXY
    yield
    connection.host, connection.port = host, port
    if call.error is None:
        connection.sock.sendall(first_line)
        link.opened(route)


def _beginning_request(call: patch.Call) -> patch.Steps:
    yield
    if call.error is not None:
        return
    connection, target = call.args[0], call.argument(2, "url")
    link = link_of(connection)
    link.speaks_to_proxy = type(target) is str and target.startswith(("http://", "https://"))
    if connection.sock is None:
        link.is_call_waiting = True
    elif link.route is not None:
        link.route.tell_call()


def _getting_response(call: patch.Call) -> patch.Steps:
    yield
    connection, response = call.args[0], call.result
    if call.error is not None or link_of(connection).route is None or response.status != failures.STATUS:
        return
    reason = response.getheader(failures.HEADER)
    if reason is not None:
        disconnected = sys.modules["http.client"].RemoteDisconnected("Remote end closed connection without response")
        call.instead = failures.error_for(response.reason, reason) or disconnected
        response.close()
        connection.close()
