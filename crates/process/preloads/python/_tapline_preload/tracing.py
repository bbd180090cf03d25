"""Learning from the interpreter that an exception has reached the app's code, or that a line is about to run.

From 3.12, `sys.monitoring` tells both for every thread, at almost no cost. Before that there is only `sys.settrace`,
which slows all the code of its thread. So it is on only between `enter` and `leave`, while the thread serves a request,
and never in place of a debugger's or a coverage tool's.
"""

from __future__ import annotations

import sys
from _thread import _local

from . import patch, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType
    from typing import Any

_monitoring: Any = getattr(sys, "monitoring", None)
#: The ids that Python has not set aside for debuggers, coverage, profilers and optimizers.
_FREE_TOOL_IDS = (4, 3)
#: Instructions of Python 3.11: `POP_JUMP_FORWARD_IF_` false, true, not none and none, and the prefix of a long jump.
_CONDITIONAL_JUMPS = (114, 115, 128, 129)
_EXTENDED_ARG = 144


class _Thread(_local):
    depth = 0


class Lines:
    """The lines to watch. `probes` has the real one."""

    def numbers(self, file: str) -> frozenset[int]:
        return frozenset()

    def reached(self, frame: FrameType, line: int) -> None:
        pass


class Counts:
    """Which lines ran. `coverage` has the real one."""

    #: The process has served no request yet, and all its threads are traced.
    is_starting = False
    is_counting = False

    def wants(self, code: CodeType) -> bool:
        return False

    def reached(self, code: CodeType, line: int) -> None:
        pass


_thread = _Thread()
_counts: Counts | None = None
_tool: int | None = None
_lines: Lines | None = None
_reached_app: Callable[[CodeType, BaseException, TracebackType | None], None] | None = None
#: The files in which `settrace` has nothing to watch.
_ignored: set[str] = set()


def watch_exceptions(callback: Callable[[CodeType, BaseException, TracebackType | None], None]) -> None:
    global _reached_app
    if _reached_app is None:
        _reached_app = callback
        _set_events()


def watch_lines(lines: Lines | None) -> None:
    global _lines
    _lines = lines
    _ignored.clear()
    _set_events()
    if _tool is not None and lines is not None:
        _monitoring.restart_events()


def count_lines(counts: Counts) -> None:
    global _counts
    _counts = counts
    _set_events()
    if _tool is not None:
        _monitoring.restart_events()


def enter() -> None:
    if _monitoring is None:
        _thread.depth += 1
        if sys.gettrace() in (None, _on_call_while_starting):
            sys.settrace(_on_call)


def leave() -> None:
    if _monitoring is None:
        _thread.depth -= 1
        if _thread.depth <= 0 and sys.gettrace() is _on_call:
            sys.settrace(None)


def untraced(function: Callable[..., None], *args: Any) -> None:
    """Runs work of our own at full speed."""
    if sys.gettrace() is not _on_call:
        return function(*args)
    sys.settrace(None)
    try:
        return function(*args)
    finally:
        sys.settrace(_on_call)


def spare(owner: Any, name: str) -> None:
    """Runs a package's method at full speed, for one that makes hundreds of calls and leaves the app out of them."""
    if _monitoring is None:
        patch.around(owner, name, _sparing)


def _sparing(call: patch.Call) -> patch.Steps:
    # A probe's line may be anywhere, and so may one that is to be counted.
    if sys.gettrace() is _on_call and _lines is None and not (_counts and _counts.is_counting):
        sys.settrace(None)
        yield
        if sys.gettrace() is None:
            sys.settrace(_on_call)


def restart_after_fork() -> None:
    _thread.depth = 0
    if sys.gettrace() in (_on_call, _on_call_while_starting):
        sys.settrace(None)
    follow_thread_if_probed()


def follow_thread_if_probed() -> None:
    """A thread can start only its own tracing, so one that serves no request must do so at its start."""
    if _lines is not None:
        enter()
    elif _monitoring is None and _counts and _counts.is_starting and sys.gettrace() is None:
        sys.settrace(_on_call_while_starting)


def _on_call_while_starting(frame: FrameType, event: str, argument: object) -> Any:
    if _counts and _counts.is_starting:
        return None if frame.f_code.co_filename in _ignored else _on_call(frame, event, argument)
    sys.settrace(None)
    return None


def _set_events() -> None:
    global _tool
    if _monitoring is None:
        return
    events = _monitoring.events
    if _tool is None:
        _tool = next(tool for tool in _FREE_TOOL_IDS if _monitoring.get_tool(tool) is None)
        _monitoring.use_tool_id(_tool, "tapline")
        _monitoring.register_callback(_tool, events.RAISE, _on_raise)
        _monitoring.register_callback(_tool, events.LINE, _on_line)
    _monitoring.set_events(_tool, (events.RAISE if _reached_app else 0) | (events.LINE if _lines or _counts else 0))


def _on_raise(code: CodeType, offset: int, error: BaseException) -> None:
    try:
        if _reached_app is not None and places.kind(code.co_filename) == places.APP:
            _reached_app(code, error, error.__traceback__)
    except Exception as fault:
        if type(fault) is not RecursionError:
            patch.report_fault(fault)


def _on_line(code: CodeType, line: int) -> Any:
    try:
        lines = _lines
        if _counts and _counts.wants(code) and places.kind(code.co_filename) == places.APP:
            _counts.reached(code, line)
        if lines is None or line not in lines.numbers(code.co_filename):
            return _monitoring.DISABLE
        lines.reached(sys._getframe(1), line)
    except Exception as fault:
        if type(fault) is not RecursionError:
            patch.report_fault(fault)
    return None


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    # This runs for every call, so the usual case comes first.
    if frame.f_code.co_filename in _ignored:
        return None
    try:
        file, lines = frame.f_code.co_filename, _lines
        is_probed = lines is not None and bool(lines.numbers(file))
        if is_probed or places.kind(file) == places.APP:
            frame.f_trace_lines = is_probed or bool(_counts and _counts.wants(frame.f_code))
            return _on_event
        if len(_ignored) < places.MAX_KNOWN_FILES and lines is _lines:
            _ignored.add(file)
    except Exception:
        pass
    return None


def _on_event(frame: FrameType, event: str, argument: Any) -> Any:
    try:
        code, lines = frame.f_code, _lines
        if event == "line":
            if _counts and _counts.wants(code):
                _count_line(frame, _counts)
            if lines is not None and frame.f_lineno in lines.numbers(code.co_filename):
                lines.reached(frame, frame.f_lineno)
        elif event == "opcode" and _counts:
            _count_line(frame, _counts)
        elif event == "exception" and _reached_app is not None and places.kind(code.co_filename) == places.APP:
            _reached_app(code, argument[1], argument[2])
    except Exception as fault:
        if type(fault) is not RecursionError:
            patch.report_fault(fault)
    return _on_event


def _count_line(frame: FrameType, counts: Counts) -> None:
    """Python 3.11 puts the jump of `a if b else c` on the line of `a`, so there the next instruction decides."""
    instructions, at = frame.f_code.co_code, frame.f_lasti
    while instructions[at] == _EXTENDED_ARG:
        at += 2
    frame.f_trace_opcodes = instructions[at] in _CONDITIONAL_JUMPS
    if not frame.f_trace_opcodes:
        counts.reached(frame.f_code, frame.f_lineno)


def install_debugger(bdb: Any) -> None:
    if _monitoring is None:
        patch.around(bdb.Bdb, "reset", _debugger_starting)


def _debugger_starting(call: patch.Call) -> None:
    """`breakpoint()` stops at the next line event, which we have switched off in the app's frames."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        frame.f_trace_lines = True
        frame = frame.f_back
