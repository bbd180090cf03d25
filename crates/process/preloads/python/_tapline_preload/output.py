"""What is written to stdout and stderr during a request, told a line at a time."""

from __future__ import annotations

import sys
from _contextvars import ContextVar

from . import context, limits, patch

MAX_TEXT = 32_000


class LogEntry:
    """A logger's record, while its handlers run."""

    def __init__(self, level: str) -> None:
        self.level = level
        self.printed = False


log_entry: ContextVar[LogEntry | None] = ContextVar("tapline_log_entry", default=None)


def install() -> None:
    # `print` looks `write` up on the object, so the streams keep their identity and their type.
    if sys.stdout is not None:
        patch.around(sys.stdout, "write", lambda call: _writing(call, False))
    if sys.stderr is not None:
        patch.around(sys.stderr, "write", lambda call: _writing(call, True))


def _writing(call: patch.Call, stderr: bool) -> None:
    entry = log_entry.get()
    if entry is not None:
        entry.printed = True
    request = context.current()
    handled = sys.exc_info()[1]
    if request is None and handled is None:
        return
    if not call.args or not issubclass(type(call.args[0]), str):
        return
    text = str.__str__(call.args[0])
    if handled is not None and (entry is None or entry.level in ("warn", "error")):
        from . import exceptions

        exceptions.tell_if_printed(handled, text, request, entry.level if entry else "error")
    if request is None:
        return
    # `print` writes each argument, and the newline, by itself.
    lines, newline, rest = (request.unfinished_lines.pop(stderr, "") + text).rpartition("\n")
    if rest:
        request.unfinished_lines[stderr] = rest[: MAX_TEXT + 1]
    if newline:
        tell(request, lines + newline, stderr, entry.level if entry else None)


def flush(request: context.Request) -> None:
    while request.unfinished_lines:
        stderr, text = request.unfinished_lines.popitem()
        tell(request, text, stderr, None)


def tell(request: context.Request | None, text: str, stderr: bool | None, level: str | None) -> None:
    """`stderr` is `None` for a logger's record that went to neither stream."""
    if limits.tally(request).admit("output"):
        cut = True if len(text) > MAX_TEXT else None
        context.tell("output", request, {"text": text[:MAX_TEXT], "stderr": stderr, "level": level, "cut": cut})
