"""The app's modules that a serving process has imported, and so runs until it restarts."""

from __future__ import annotations

import sys

from . import places, spool, static

_STARTED_AT = spool.now()

_imported_at: dict[str, float] = {}
_told: dict[str, float] = {}
_has_news = True
_is_serving = False


def note_import(name: str) -> None:
    global _has_news
    _imported_at[name] = spool.now()
    _has_news = True


def serving() -> None:
    global _is_serving
    _is_serving = True
    tell()


def tell() -> None:
    global _has_news
    if not (_is_serving and _has_news):
        return
    _has_news = False
    files = []
    for name, module in sys.modules.copy().items():
        at = _imported_at.get(name, _STARTED_AT)
        if _told.get(name) != at:
            _told[name] = at
            file = static.attribute(module, "__file__")
            if type(file) is str and places.kind(file) == places.APP:
                files.append([places.absolute(file), at])
    if files:
        spool.write("loaded", {"files": files})


def restart_after_fork() -> None:
    global _has_news, _is_serving
    _told.clear()
    _has_news, _is_serving = True, False
