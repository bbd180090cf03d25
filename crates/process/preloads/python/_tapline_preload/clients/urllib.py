"""`urllib.request`, from which requests, httpx and aiohttp also learn of proxies."""

from __future__ import annotations

from .. import patch
from . import failures, routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(request: Any) -> None:
    def opening(call: patch.Call) -> patch.Steps:
        yield
        if failures.is_from_connecting(call.error):
            call.instead = request.URLError(call.error)

    patch.around(request.AbstractHTTPHandler, "do_open", opening)
    # On Linux these are two names for one function.
    patch.around(request, "getproxies_environment", _finding_proxies)
    patch.around(request, "getproxies", _finding_proxies)


def _finding_proxies(call: patch.Call) -> patch.Steps:
    """A client that knew of the proxy would change its requests and its errors. Children still get the variables."""
    yield
    if call.error is None:
        call.result = {scheme: url for scheme, url in call.result.items() if routes.address_of(url) != routes.PROXY}
