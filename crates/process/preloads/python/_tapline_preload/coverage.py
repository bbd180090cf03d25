"""Counting which lines of the app's run.

What runs as the process starts, or as a module loads, runs only once. So in a project that has flows to prove it with,
those lines are counted from the start. The others are counted only between two orders.
"""

from __future__ import annotations

import os
import sys

from . import places, spool, static, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

#: A program that never serves is not slowed for longer than this.
START_SECONDS = 15
_CO_OPTIMIZED = 1
#: The names of the functions that Python makes of expressions.
_EXPRESSIONS = ("<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>")


class _Ran:
    """What ran of one file."""

    def __init__(self) -> None:
        self.lines: set[int] = set()
        self.functions: dict[int, CodeType] = {}

    def inline_calls(self) -> set[int]:
        """The lines of its lambdas and of its functions of one line, which count as run when they are only defined."""
        found: set[int] = set()
        for code in list(self.functions.values()):
            lines = {line for _, _, line in code.co_lines() if line}
            is_short_def = not code.co_name.startswith("<") and len(lines - {code.co_firstlineno}) <= 1
            if code.co_flags & _CO_OPTIMIZED and (code.co_name == "<lambda>" or is_short_def):
                found |= lines
        return found

    def compiled_lines(self) -> set[int]:
        """The lines of its functions that have instructions, and so are told of when they run."""
        found: set[int] = set()
        waiting = list(self.functions.values())
        while waiting:
            code = waiting.pop()
            found.update(line for _, _, line in code.co_lines() if line)
            for inner in code.co_consts:
                if type(inner) is type(code) and inner.co_name in _EXPRESSIONS:
                    waiting.append(inner)
        return found


class _Counts(tracing.Counts):
    def __init__(self, is_from_start: bool) -> None:
        self.is_from_start = is_from_start
        self.is_starting = is_from_start
        self.is_counting = is_from_start
        self.began = spool.monotonic()
        self.at_start: dict[str, _Ran] = {}
        self.since: dict[str, _Ran] = {}

    def wants(self, code: CodeType) -> bool:
        return self.is_counting or not code.co_flags & _CO_OPTIMIZED

    def reached(self, code: CodeType, line: int) -> None:
        is_once = self.is_starting or not code.co_flags & _CO_OPTIMIZED
        files = self.at_start if is_once else self.since
        ran = files.get(code.co_filename) or files.setdefault(code.co_filename, _Ran())
        ran.lines.add(line)
        ran.functions[id(code)] = code


_counts: _Counts | None = None


def start() -> None:
    global _counts
    _counts = _Counts(is_from_start=True)
    tracing.count_lines(_counts)


def end_start(only_if_due: bool = False) -> None:
    if _counts and _counts.is_starting and not (only_if_due and spool.monotonic() - _counts.began < START_SECONDS):
        _counts.is_starting = _counts.is_counting = False


def answer(order: dict[str, Any]) -> None:
    global _counts
    counts = _counts = _counts or _Counts(is_from_start=False)
    since, counts.since = counts.since, {}
    counts.is_starting, counts.is_counting = False, order["goes_on"]
    tracing.count_lines(counts)

    wanted = set(order["files"])
    modules = []
    for file in {*counts.at_start, *since}:
        path = os.path.realpath(file)
        first = counts.at_start.get(file, _Ran()) if path in wanted else _Ran()
        later = since.get(file, _Ran())
        if first.lines or later.lines:
            modules.append(
                {
                    "path": path,
                    "at_start": list(first.lines),
                    "since": list(later.lines),
                    "inline_calls": list(first.inline_calls() | later.inline_calls()),
                    "compiled": list(first.compiled_lines() | later.compiled_lines()),
                }
            )
    late = [] if counts.is_from_start else [path for path in _loaded() if path in wanted]
    spool.write("coverage", {"number": order["number"], "modules": modules, "late": late})


def _loaded() -> list[str]:
    files = [static.attribute(module, "__file__") for module in list(sys.modules.values())]
    return [os.path.realpath(file) for file in files if type(file) is str and places.kind(file) == places.APP]
