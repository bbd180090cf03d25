"""Putting a hook around a function of the program's.

A hook is given the `Call`. It may be a generator: then what comes before its `yield` runs before the function, and the
rest runs afterwards, whether the function returned or raised.

    def timing(call):
        start = time.monotonic()
        yield
        print(time.monotonic() - start, call.result, call.error)

A hook's own exception never reaches the program, and the wrapper's frame is taken out of tracebacks.
"""

from __future__ import annotations

import sys

from . import spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterator
    from types import FrameType
    from typing import Any

    Steps = Iterator[None]
    Hook = Callable[["Call"], Steps | None]

MAX_FAULTS = 10
_COROUTINE_FLAG = 0x80
_IMMUTABLE_TYPE_FLAG = 1 << 8
_faults = 0


class Call:
    """One call of a wrapped function. A hook may change its arguments and its result."""

    result: Any = None
    #: What the function raised.
    error: BaseException | None = None
    #: Set by a hook, to raise this in place of the function's outcome.
    instead: BaseException | None = None
    #: Set by a hook of a coroutine function, to have this awaited before the caller goes on.
    pending: Awaitable[Any] | None = None

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args = args
        self.kwargs = kwargs

    def argument(self, index: int, name: str) -> Any:
        return self.args[index] if index < len(self.args) else self.kwargs.get(name)

    def replace(self, index: int, name: str, value: Any) -> None:
        if index < len(self.args):
            self.args = (*self.args[:index], value, *self.args[index + 1 :])
        else:
            self.kwargs[name] = value


def around(owner: Any, name: str, hook: Hook) -> None:
    """Wraps a function of a module or a method of a class. One that this version lacks is passed over."""
    original: Any = getattr(owner, name, None)
    if original is None:
        return
    is_coroutine = hasattr(original, "__code__") and original.__code__.co_flags & _COROUTINE_FLAG
    substitute(owner, name, wrap_async(original, hook) if is_coroutine else wrap(original, hook))


def substitute(owner: Any, name: str, wrapper: Any) -> None:
    original = getattr(owner, name)
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        if hasattr(original, attribute):
            setattr(wrapper, attribute, getattr(original, attribute))
    wrapper.__dict__.update(getattr(original, "__dict__", {}), __wrapped__=original)
    if isinstance(original, type(len)):
        # A built-in function does not become a method when a class holds it.
        wrapper = staticmethod(wrapper)
    if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE_FLAG:
        _set_on_builtin_class(owner, name, wrapper)
    else:
        setattr(owner, name, wrapper)


def _set_on_builtin_class(owner: type, name: str, value: Any) -> None:
    """A subclass would change the type of the program's objects, and miss calls such as `Cursor.execute(self)`."""
    import gc

    gc.get_referents(owner.__dict__)[0][name] = value
    clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    clear_caches()


def wrap(original: Callable[..., Any], hook: Hook) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            call = Call(args, kwargs)
            steps = _before(hook, call)
            try:
                call.result = original(*call.args, **call.kwargs)
            except BaseException as error:
                _after(steps, call, error)
                if call.instead is None:
                    raise
            else:
                _after(steps, call, None)
            if call.instead is not None:
                raise call.instead
            return call.result
        except BaseException as error:
            hide_frames(error)
            raise

    return wrapper


def wrap_async(original: Callable[..., Awaitable[Any]], hook: Hook) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            call = Call(args, kwargs)
            steps = _before(hook, call)
            try:
                call.result = await original(*call.args, **call.kwargs)
            except BaseException as error:
                _after(steps, call, error)
                if call.instead is None:
                    raise
            else:
                _after(steps, call, None)
            if call.pending is not None:
                await call.pending
            if call.instead is not None:
                raise call.instead
            return call.result
        except BaseException as error:
            hide_frames(error)
            raise

    return wrapper


def _before(hook: Hook, call: Call) -> Steps | None:
    try:
        steps = hook(call)
        if steps is not None:
            next(steps, None)
        return steps
    except Exception as error:
        report_fault(error)
        return None


def _after(steps: Steps | None, call: Call, error: BaseException | None) -> None:
    if steps is None:
        return
    call.error = error
    try:
        next(steps, None)
    except Exception as fault:
        report_fault(fault)
    # The error's frames lead back to the call, and a cycle would keep the app's objects until the next collection.
    call.error = None


def hide_frames(error: BaseException) -> None:
    """A bare `raise` after this adds no frame, so the traceback is the one that the program would have had alone."""
    try:
        traceback = error.__traceback__
        while traceback is not None and is_ours(traceback.tb_frame):
            traceback = traceback.tb_next
        BaseException.with_traceback(error, traceback)
        if sys.version_info < (3, 11) and type(error) is not StopIteration:
            _set_handled(type(error), error, traceback)
    except Exception:
        pass


def is_ours(frame: FrameType) -> bool:
    package = dict.get(frame.f_globals, "__package__")
    return type(package) is str and package.partition(".")[0] == __package__


def _set_handled(*exc_info: object) -> None:
    """Python 3.10 re-raises with the thread's own copy of the traceback, which only the C API can change."""
    import ctypes

    references = [ctypes.py_object(part) for part in exc_info]
    for reference in references:
        # PyErr_SetExcInfo takes over a reference to each.
        ctypes.pythonapi["Py_IncRef"](reference)
    ctypes.pythonapi["PyErr_SetExcInfo"](*references)


def attempt(function: Callable[..., object], *args: Any) -> None:
    """Runs code of ours that no wrapper guards."""
    try:
        function(*args)
    except Exception as error:
        report_fault(error)


def report_fault(error: Exception) -> None:
    global _faults
    try:
        traceback = error.__traceback__
        if traceback is None or _faults >= MAX_FAULTS or isinstance(error, RecursionError):
            return
        _faults += 1
        while traceback.tb_next is not None:
            traceback = traceback.tb_next
        why = f"{type(error).__name__} at {traceback.tb_frame.f_code.co_filename}:{traceback.tb_lineno}"
        spool.write("dropped", {"what": "fault", "count": 1, "why": why})
    except Exception:
        pass
