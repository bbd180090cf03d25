"""TLS on a routed connection: the client must trust the proxy, and the proxy must trust what the client does.

A context does not give back all that was loaded into it, so that is noted as it is loaded.
"""

from __future__ import annotations

import os
from weakref import WeakKeyDictionary

from .. import patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLIENT_CERTIFICATE = "the client has a certificate of its own"
OWN_CHECK = "the client checks the server's certificate in its own way"
OTHER_LIBRARY = "the client does not use Python's ssl module"
_BEGIN, _END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
_PROXY_CA = os.environ.get("TAPLINE_CA", "")
_BUNDLE = os.environ.get("SSL_CERT_FILE", "")


class _Loaded:
    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.data: set[str | bytes] = set()
        self.has_client_certificate = False
        self.trusts_proxy = False


_ssl: Any = None
_contexts: WeakKeyDictionary[Any, _Loaded] = WeakKeyDictionary()
_files: dict[str, tuple[int, frozenset[str]]] = {}


def install(ssl: Any) -> None:
    global _ssl
    _ssl = ssl
    patch.around(ssl.SSLContext, "load_verify_locations", _loading_roots)
    patch.around(ssl.SSLContext, "set_default_verify_paths", _loading_default_roots)
    patch.around(ssl.SSLContext, "load_cert_chain", _loading_certificate)


def _loaded(context: Any) -> _Loaded:
    return _contexts.setdefault(context, _Loaded())


def _loading_roots(call: patch.Call) -> patch.Steps:
    yield
    if call.error is not None:
        return
    loaded = _loaded(call.args[0])
    for path in (call.argument(1, "cafile"), call.argument(2, "capath")):
        if path is not None:
            loaded.paths.add(os.path.abspath(os.fsdecode(path)))
    data = call.argument(3, "cadata")
    if data is not None:
        loaded.data.add(data if isinstance(data, str) else bytes(data))


def _loading_default_roots(call: patch.Call) -> None:
    if os.environ.get("SSL_CERT_FILE"):
        _loaded(call.args[0]).paths.add(os.environ["SSL_CERT_FILE"])


def _loading_certificate(call: patch.Call) -> None:
    _loaded(call.args[0]).has_client_certificate = True


def obstacle(context: Any, client_checks_name: bool = False) -> str | None:
    """Why the proxy cannot stand in for the server before a client with this context."""
    if context is None:
        return None
    if not hasattr(context, "get_ca_certs"):
        return OTHER_LIBRARY
    if _loaded(context).has_client_certificate:
        return CLIENT_CERTIFICATE
    if context.verify_mode != _ssl.CERT_NONE and not context.check_hostname and not client_checks_name:
        return OWN_CHECK
    return None


def share(context: Any) -> dict[str, Any]:
    """Makes the context trust the proxy, and gives the fields of the first line that say what else it trusts."""
    if context.verify_mode == _ssl.CERT_NONE:
        return {"insecure": True}
    loaded = _loaded(context)
    if _PROXY_CA and not loaded.trusts_proxy:
        patch.attempt(context.load_verify_locations, _PROXY_CA)
        loaded.trusts_proxy = True
    roots: set[str] = set()
    for path in list(loaded.paths):
        roots |= _in_path(path)
    for data in list(loaded.data):
        roots |= _in_text(data if isinstance(data, str) else _ssl.DER_cert_to_PEM_cert(data))
    # The bundle that `exec` made holds what the proxy trusts anyway, and is some 200 KB.
    own, bundle = _in_path(_PROXY_CA), _in_path(_BUNDLE)
    roots -= bundle if own and own <= bundle else own
    return {"ca": "".join(map(_pem, sorted(roots)))} if roots else {}


def _in_path(path: str) -> frozenset[str]:
    try:
        changed_at = os.stat(path).st_mtime_ns
        if path not in _files or _files[path][0] != changed_at:
            if len(_files) > 100:
                _files.clear()
            files = [os.path.join(path, name) for name in os.listdir(path)] if os.path.isdir(path) else [path]
            _files[path] = (changed_at, _in_text("".join(_read(file) for file in files if os.path.isfile(file))))
        return _files[path][1]
    except OSError:
        return frozenset()


def _read(path: str) -> str:
    with open(path, encoding="latin-1") as file:
        return file.read()


def _in_text(text: str) -> frozenset[str]:
    """The Base64 of each certificate, and so never a private key that the same file holds."""
    return frozenset("".join(block.partition(_END)[0].split()) for block in text.split(_BEGIN)[1:])


def _pem(encoded: str) -> str:
    lines = [encoded[start : start + 64] for start in range(0, len(encoded), 64)]
    return "\n".join([_BEGIN, *lines, _END, ""])
