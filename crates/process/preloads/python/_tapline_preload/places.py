"""Whose code a file holds, and the text of its lines."""

from __future__ import annotations

import os
import sys

APP, LIBRARY, OURS, LOOP = "app", "library", "ours", "loop"
MAX_KNOWN_FILES = 20_000
MAX_CACHED_FILES = 200
MAX_LINE = 500

_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PACKAGE_FOLDERS = {"site-packages", "dist-packages", "__pypackages__"}
#: What lies under one of these on the stack started the server, and has no part in the work at hand.
_LOOPS = {
    os.path.join(_STANDARD_LIBRARY, *name.split("/"))
    for name in ("asyncio/events.py", "asyncio/base_events.py", "asyncio/runners.py", "socketserver.py")
}

_kinds: dict[str, str] = {}
_lines: dict[str, list[bytes]] = {}


def kind(file: str) -> str:
    found = _kinds.get(file)
    if found is None:
        # Generated code can have a new name each time.
        if len(_kinds) > MAX_KNOWN_FILES:
            _kinds.clear()
        found = _kinds[file] = _classify(file)
    return found


def _classify(file: str) -> str:
    if file.startswith(_OWN_FOLDER):
        return OURS
    if file in _LOOPS:
        return LOOP
    if file.startswith(_STANDARD_LIBRARY) or not _PACKAGE_FOLDERS.isdisjoint(file.split(os.sep)):
        return LIBRARY
    # A package's command, such as `gunicorn`, is a script beside the interpreter.
    is_command = os.path.dirname(absolute(file)) == os.path.dirname(sys.executable)
    return APP if os.path.isfile(file) and not is_command else LIBRARY


def absolute(file: str) -> str:
    """Generated code, such as `<string>`, and a compiled extension's source keep their names."""
    return os.path.abspath(file) if os.path.isabs(file) or os.path.isfile(file) else file


def line_text(file: str, number: int | None) -> str | None:
    """`linecache` would run a loader's code, and what it had cached would then show in the app's own tracebacks."""
    lines = _lines.get(file)
    if lines is None:
        if len(_lines) >= MAX_CACHED_FILES:
            _lines.clear()
        try:
            with open(file, "rb") as source:
                lines = source.read().splitlines()
        except (OSError, ValueError):
            lines = []
        _lines[file] = lines
    if number is None or not 0 < number <= len(lines):
        return None
    return lines[number - 1].decode("utf-8", "replace").strip()[:MAX_LINE]
