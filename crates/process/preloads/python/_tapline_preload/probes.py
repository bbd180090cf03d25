"""Probes: values to tell whenever a line is about to run."""

from __future__ import annotations

import os
import sys
from types import CodeType

from . import context, places, spool, static, tracing, variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

MAX_PER_SECOND = 20
_COMPILED_AS = "<tapline probe>"


class _Probe:
    def __init__(self, definition: dict[str, Any]) -> None:
        self.definition = definition
        self.id = definition["id"]
        self.file = os.path.realpath(definition["file"])
        self.line: int = definition["line"]
        self.state: str | None = None
        self.second_began = 0.0
        self.hits_this_second = 0
        self.more = 0

    def set_state(self, state: str) -> None:
        if state != self.state:
            self.state = state
            spool.write("probe_state", {"id": self.id, "state": state})

    def hit(self, frame: FrameType) -> None:
        self.set_state("set")
        self.end_second()
        self.hits_this_second += 1
        if self.hits_this_second > MAX_PER_SECOND:
            self.more += 1
            return
        found = [[value["text"], variables.at_path(frame, value["path"])] for value in self.definition["values"]]
        context.tell("probe", context.current(), {"id": self.id, "variables": found})

    def end_second(self) -> None:
        if spool.monotonic() - self.second_began >= 1:
            self.second_began, self.hits_this_second = spool.monotonic(), 0
            self.tell_more()

    def tell_more(self) -> None:
        more, self.more = self.more, 0
        if more:
            spool.write("probe", {"id": self.id, "more": more})


class _Lines(tracing.Lines):
    def __init__(self, probes: list[_Probe]) -> None:
        self.probes = probes
        self.by_file: dict[str, frozenset[int]] = {}

    def numbers(self, file: str) -> frozenset[int]:
        found = self.by_file.get(file)
        if found is None:
            found = frozenset(probe.line for probe in self.probes if probe.file == _real_path(file))
            if len(self.by_file) < places.MAX_KNOWN_FILES:
                self.by_file[file] = found
        return found

    def reached(self, frame: FrameType, line: int) -> None:
        if _is_start_of_line(frame, line):
            for probe in self.probes:
                if probe.line == line and probe.file == _real_path(frame.f_code.co_filename):
                    probe.hit(frame)


_probes: list[_Probe] = []
_real_paths: dict[str, str] = {}
_modules_seen = 0


def load(path: str) -> None:
    global _probes, _modules_seen
    definitions = spool.read_json(path)
    flush()
    kept = {probe.id: probe for probe in _probes if probe.definition in definitions}
    _probes = [kept.get(definition["id"]) or _Probe(definition) for definition in definitions]
    tracing.watch_lines(_Lines(_probes) if _probes else None)
    _modules_seen = 0
    refresh()


def flush() -> None:
    for probe in _probes:
        probe.tell_more()


def refresh() -> None:
    """Tells the counts that are due, and the state of each probe whose file has loaded."""
    global _modules_seen
    for probe in _probes:
        probe.end_second()
    waiting = [probe for probe in _probes if probe.state in (None, "not_loaded")]
    files = [static.attribute(module, "__file__") for module in list(sys.modules.values())] if waiting else []
    files = [file for file in files if type(file) is str]
    if len(files) == _modules_seen:
        return
    _modules_seen = len(files)
    loaded = set(map(_real_path, files))
    for probe in waiting:
        if probe.file not in loaded:
            probe.set_state(probe.state or "not_loaded")
        else:
            probe.set_state("set" if probe.line in _lines_with_code(probe.file) else "no_code")


def _real_path(file: str) -> str:
    found = _real_paths.get(file)
    if found is None:
        found = file if file.startswith("<") else os.path.realpath(file)
        if len(_real_paths) < places.MAX_KNOWN_FILES:
            _real_paths[file] = found
    return found


def _is_start_of_line(frame: FrameType, line: int) -> bool:
    """Python also reports a line when it comes back to it, to finish a call that spans lines or to leave a `with`."""
    code = frame.f_code
    if line == code.co_firstlineno:
        return code.co_name == "<module>" or not code.co_name.startswith("<")
    first = next((start for start, _, number in code.co_lines() if number == line), frame.f_lasti)
    # The compiler copies some lines, such as those of a `finally`, and each copy begins with the same instruction.
    return code.co_code[frame.f_lasti] == code.co_code[first]


def _lines_with_code(path: str) -> set[int | None]:
    # Compiling the file again must not print its warnings again.
    filters = (sys.modules.get("warnings") or sys.modules["_warnings"]).filters
    silence = ("ignore", None, Warning, _COMPILED_AS, 0)
    filters.insert(0, silence)
    try:
        with open(path, "rb") as file:
            pending = [compile(file.read(), _COMPILED_AS, "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError):
        return set()
    finally:
        filters.remove(silence)
    lines: set[int | None] = set()
    while pending:
        code = pending.pop()
        lines.update(line for _, _, line in code.co_lines())
        pending.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return lines
