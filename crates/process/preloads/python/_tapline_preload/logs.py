"""The `logging` module: the level of what it prints, the warnings that it does not print, and logged exceptions."""

from __future__ import annotations

import sys

from . import context, output, patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INFO, _WARNING, _ERROR = 20, 30, 40


def install(logging: Any) -> None:
    patch.around(logging.Logger, "callHandlers", _handling)
    # A handler that looks for the caller, as loguru's does, skips the frames that are in logging's own file.
    wrapper = logging.Logger.callHandlers
    wrapper.__code__ = wrapper.__code__.replace(co_filename=logging.Logger.handle.__code__.co_filename)


def _handling(call: patch.Call) -> patch.Steps:
    record = call.args[1]
    if type(record.levelno) is not int:
        return
    # asyncio reports a lost task's exception when the task is collected, which may be during any request.
    request = None if record.name == "asyncio" else context.current()
    is_problem = record.levelno >= _WARNING
    if is_problem:
        patch.attempt(_tell_exception, record, request)
    entry = output.LogEntry(_level(record.levelno))
    entry_token, request_token = output.log_entry.set(entry), context.variable.set(request)
    yield
    output.log_entry.reset(entry_token)
    context.variable.reset(request_token)
    if is_problem and not entry.printed:
        output.tell(request, _text(record) + "\n", None, entry.level)


def _level(number: int) -> str:
    if number >= _ERROR:
        return "error"
    if number >= _WARNING:
        return "warn"
    return "info" if number >= _INFO else "debug"


def _tell_exception(record: Any, request: context.Request | None) -> None:
    from . import exceptions

    level = _level(record.levelno)
    candidates = [record.msg]
    if type(record.exc_info) is tuple:
        candidates.insert(0, record.exc_info[1])
    if type(record.args) is tuple:
        candidates.extend(record.args)
    for candidate in candidates:
        if issubclass(type(candidate), BaseException) and candidate.__traceback__ is not None:
            exceptions.tell(candidate, "logged", request, level)
            return
    handled = sys.exc_info()[1]
    if handled is not None:
        exceptions.tell_if_printed(handled, _text(record), request, level)


def _text(record: Any) -> str:
    """`record.getMessage()` would call the `__str__` of each argument."""
    from . import messages

    formatted = vars(record).get("message")
    if type(formatted) is str:
        return formatted
    template = messages.text(record.msg)
    if type(record.args) is tuple and record.args:
        arguments: object = tuple(map(messages.printable, record.args))
    elif type(record.args) is dict:
        arguments = {name: messages.printable(value) for name, value in record.args.items()}
    else:
        return template
    try:
        return template % arguments
    except (TypeError, ValueError, KeyError):
        return template
