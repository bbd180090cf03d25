"""The modules that we attach to, and the import hook that tells when one has loaded.

Each entry is a module of the program's, and our function that is given it.
"""

from __future__ import annotations

import sys

from . import loaded, patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROUTED = [
    ("ssl", "clients.trust.install"),
    ("http.client", "clients.http_client.install"),
    ("urllib.request", "clients.urllib.install"),
    ("urllib3", "clients.urllib3.install"),
    ("pip._vendor.urllib3", "clients.urllib3.install"),
    ("httpcore", "clients.httpcore.install"),
    ("aiohttp", "clients.aiohttp.install"),
]

OBSERVED = [
    ("logging", "logs.install"),
    ("socket", "sockets.install"),
    ("ssl", "sockets.install_tls"),
    ("bdb", "tracing.install_debugger"),
    ("threading", "threads.install"),
    ("queue", "threads.install_queue"),
    ("asyncio.queues", "threads.install_async_queue"),
    ("concurrent.futures.thread", "threads.install_pool"),
    ("anyio._backends._asyncio", "threads.install_anyio"),
    ("wsgiref.handlers", "servers.wsgiref.install"),
    ("werkzeug.serving", "servers.werkzeug.install"),
    ("gunicorn.workers.base", "servers.gunicorn.install"),
    ("waitress.server", "servers.waitress.install"),
    ("uvicorn", "servers.uvicorn.install"),
    ("hypercorn.app_wrappers", "servers.hypercorn.install"),
    ("django.core.handlers.wsgi", "servers.django.install_wsgi"),
    ("django.core.handlers.asgi", "servers.django.install_asgi"),
    ("django.core.handlers.exception", "servers.django.install_handler"),
    ("django.http.response", "servers.django.install_response"),
    ("flask.app", "servers.flask.install"),
    ("starlette.applications", "servers.starlette.install"),
    ("sqlite3.dbapi2", "drivers.sqlite.install"),
    ("aiosqlite.core", "drivers.aiosqlite.install"),
    ("psycopg2", "drivers.psycopg2.install"),
    ("psycopg", "drivers.psycopg.install"),
    ("asyncpg.connection", "drivers.asyncpg.install"),
    ("pymysql", "drivers.pymysql.install"),
    ("MySQLdb.connections", "drivers.mysqlclient.install"),
    ("django.db.backends.base.base", "drivers.django.install"),
    ("django.db.backends.sqlite3.operations", "drivers.django.install_sqlite"),
    ("django.db.models.sql.query", "drivers.django.install_query"),
    ("django.db.models.sql.compiler", "drivers.django.install_compiler"),
]

_installers: dict[str, list[str]] = {}
#: The spec of each module that we have attached to. Another import hook may ask us twice about one import.
_attached: dict[str, object] = {}


def watch(entries: list[tuple[str, str]]) -> None:
    if not _installers:
        sys.meta_path.insert(0, _Finder())
    for name, installer in entries:
        _installers.setdefault(name, []).append(installer)
        if name in sys.modules:
            patch.attempt(_install, installer, sys.modules[name])


def _install(installer: str, module: Any) -> None:
    path, _, function = installer.rpartition(".")
    getattr(__import__(f"{__package__}.{path}", fromlist=[function]), function)(module)


class _Finder:
    """Finds nothing itself. The module keeps the spec and the loader that the other finders give it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        loaded.note_import(name)
        if name not in _installers or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                patch.attempt(_follow_loader, spec.loader, name)
                return spec
        return None


def _follow_loader(loader: Any, name: str) -> None:
    def loading(call: patch.Call) -> patch.Steps:
        yield
        module = call.args[0]
        # A loader may serve many modules, as a zip file's does.
        if call.error is None and module.__name__ == name and _attached.get(name) is not module.__spec__:
            _attached[name] = module.__spec__
            for installer in _installers[name]:
                patch.attempt(_install, installer, module)

    if hasattr(loader, "exec_module"):
        loader.exec_module = patch.wrap(loader.exec_module, loading)
