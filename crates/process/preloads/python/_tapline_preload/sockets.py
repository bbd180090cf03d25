"""Servers that listen, and HTTP or TLS connections that no file in `clients` has routed."""

from __future__ import annotations

from . import loaded, patch, spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TLS_HANDSHAKE = b"\x16\x03"
_SERVER_NAME_EXTENSION = 0
_MAX_SILENT = 1000

#: The connections on which nothing has been sent yet, by the socket's address in memory.
_silent: dict[int, tuple[str, int]] = {}


def install(socket: Any) -> None:
    patch.around(socket.socket, "listen", _listening)
    for name in ("connect", "connect_ex"):
        patch.around(socket.socket, name, _connecting)
    for name in ("send", "sendall"):
        patch.around(socket.socket, name, _sending)
    patch.around(socket.socket, "_real_close", _closing)


def install_tls(ssl: Any) -> None:
    patch.around(ssl.SSLContext, "wrap_socket", _wrapping)


def tell_listening(sock: Any) -> None:
    address = sock.getsockname()
    if type(address) is tuple and type(address[1]) is int:
        spool.write("listening", {"port": address[1]})
        loaded.serving()


def _listening(call: patch.Call) -> patch.Steps:
    yield
    if call.error is None:
        tell_listening(call.args[0])


def _connecting(call: patch.Call) -> None:
    address = call.argument(1, "address")
    if type(address) is tuple and len(address) >= 2 and type(address[0]) is str and type(address[1]) is int:
        if len(_silent) >= _MAX_SILENT:
            _silent.clear()
        _silent[id(call.args[0])] = address[:2]


def _closing(call: patch.Call) -> None:
    _silent.pop(id(call.args[0]), None)


def _sending(call: patch.Call) -> None:
    address = _silent.pop(id(call.args[0]), None)
    if address is None or type(call.argument(1, "data")) not in (bytes, bytearray, memoryview):
        return
    start = bytes(call.args[1][:4096])
    first_line = start.partition(b"\r\n")[0]
    is_http = first_line.endswith((b" HTTP/1.0", b" HTTP/1.1", b" HTTP/2.0")) and first_line[:3].strip(b"* ").isupper()
    if is_http:
        _tell_unrouted(call.args[0], address, _host_header(start))
    elif start.startswith(_TLS_HANDSHAKE):
        _tell_unrouted(call.args[0], address, _server_name(start))


def _host_header(head: bytes) -> str | None:
    value = head.lower().partition(b"\r\nhost:")[2].partition(b"\r\n")[0].strip().decode("latin-1")
    return None if value.startswith("[") else value.partition(":")[0] or None


def _server_name(hello: bytes) -> str | None:
    """The name in a TLS ClientHello. By now the socket knows only an address."""

    def number(start: int, size: int) -> int:
        return int.from_bytes(hello[start : start + size], "big")

    # After the fixed part come the session id, the ciphers and the compression methods, each with its length.
    at = 43
    for size in (1, 2, 1):
        at += size + number(at, size)
    at += 2
    while at + 9 <= len(hello):
        if number(at, 2) == _SERVER_NAME_EXTENSION:
            return hello[at + 9 : at + 9 + number(at + 7, 2)].decode("ascii", "replace")
        at += 4 + number(at + 2, 2)
    return None


def _wrapping(call: patch.Call) -> None:
    # A database's connection has spoken before it turns to TLS, and so is not among these.
    sock = call.argument(1, "sock")
    address = _silent.pop(id(sock), None)
    if address is not None:
        _tell_unrouted(sock, address, call.argument(5, "server_hostname"))


def _tell_unrouted(sock: Any, address: tuple[str, int], name: object) -> None:
    from .clients import routes

    try:
        # A socket that was dropped unclosed leaves its entry to whichever has its address next.
        if sock.getpeername()[1] != address[1]:
            return
    except OSError:
        return
    if routes.is_wanted(*address):
        routes.tell_unrouted(name if type(name) is str else address[0], address[1], "tapline does not know this client")
