"""The life of the process: its start, its forks, an uncaught exception, its exit and its children's."""

from __future__ import annotations

import _thread
import atexit
import os
import sys

from . import context, limits, loaded, patch, spool, ticker, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_main_thread = _thread.get_ident()
_crash: BaseException | None = None
#: The last call of `sys.exit`: its code, the outermost frame, and the instruction at which that frame stood.
_exit_call: tuple[int, FrameType, int] | None = None


def install() -> None:
    _hello()
    is_default = sys.excepthook is sys.__excepthook__
    patch.around(sys, "excepthook", _uncaught)
    if is_default:
        # Libraries compare the two to learn whether the app has a hook of its own.
        sys.__excepthook__ = sys.excepthook
    patch.around(sys, "exit", _exiting)
    atexit.register(patch.attempt, _ended)
    if hasattr(os, "fork"):
        os.register_at_fork(after_in_child=lambda: patch.attempt(_forked))
        for name in ("wait", "waitpid", "wait3", "wait4"):
            patch.around(os, name, _waiting)


def _hello() -> None:
    version = ".".join(map(str, sys.version_info[:3]))
    spool.write("hello", {"runtime": "python", "version": version, "parent": os.getppid(), "command": sys.orig_argv})


def _forked() -> None:
    global _main_thread, _exit_call
    _main_thread, _exit_call = _thread.get_ident(), None
    spool.restart_after_fork()
    context.restart_after_fork()
    limits.restart_after_fork()
    loaded.restart_after_fork()
    ticker.restart_after_fork()
    tracing.restart_after_fork()
    _hello()


def _uncaught(call: patch.Call) -> None:
    _tell_crash(call.args[1])


def _tell_crash(error: BaseException) -> None:
    global _crash
    if error is not _crash and issubclass(type(error), Exception):
        from . import exceptions

        # The interpreter keeps this one in `sys.last_value` anyway.
        _crash = error if error is getattr(sys, "last_value", None) else None
        exceptions.tell(error, "uncaught", context.current())


def _exiting(call: patch.Call) -> None:
    global _exit_call
    if _thread.get_ident() != _main_thread:
        return
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    status = call.argument(0, "status")
    if status is None:
        code = 0
    elif issubclass(type(status), int):
        code = int.__and__(status, 0xFF)
    else:
        code = 1
    _exit_call = (code, frame, frame.f_lasti)


def _exit_code() -> int | None:
    """Python does not say with which code it is leaving, so this knows only a crash and a call of `sys.exit`."""
    if _exit_call is not None:
        code, frame, instruction = _exit_call
        # If the outermost frame has moved on, the `SystemExit` was caught.
        if frame.f_lasti == instruction:
            return code
    return None if _crash is None else 1


def _ended() -> None:
    global _crash, _exit_call
    ticker.finish()
    # The app may have replaced `sys.excepthook`. A prompt and pytest set `last_value` too, and live on.
    traceback = getattr(sys, "last_traceback", None)
    if traceback is not None and traceback.tb_frame.f_back is None and not hasattr(sys, "ps1"):
        if traceback.tb_frame.f_code.co_name in ("<module>", "_run_module_as_main"):
            _tell_crash(sys.last_value)  # type: ignore[arg-type]
    spool.write("exit", {"code": _exit_code()})
    _crash = _exit_call = None


def _waiting(call: patch.Call) -> patch.Steps:
    yield
    if call.error is not None or call.result[0] <= 0:
        return
    pid, status = call.result[:2]
    if os.WIFEXITED(status):
        spool.write("exit", {"pid": pid, "code": os.WEXITSTATUS(status)})
    elif os.WIFSIGNALED(status):
        spool.write("exit", {"pid": pid, "signal": _signal_name(os.WTERMSIG(status))})


def _signal_name(number: int) -> str:
    constants = vars(sys.modules["_signal"])
    names = [
        name for name, value in constants.items() if name.startswith("SIG") and "_" not in name and value == number
    ]
    return min(names, default=str(number))
