"""Telling an exception, once."""

from __future__ import annotations

from . import context, frames, limits, messages, places, spool, static

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

    Identity = tuple[int, int, int, str]

MAX_CAUSES = 5
#: A server logs an exception just after its request has ended.
_REPEAT_SECONDS = 2
_MAX_REMEMBERED = 500

#: For each exception that was told lately: when, and the number of its request.
_told: dict[Identity, tuple[float, int | None]] = {}


def tell(error: BaseException, fate: str, request: context.Request | None, level: str = "error") -> None:
    error = _only_member(error)
    address, code, instruction, message = identify(error, error.__traceback__)
    # One that is logged as a warning may yet fail its request, and is then told again.
    if _admit((address, code, instruction if level == "error" else -1, message), request):
        context.tell("exception", request, {**describe(error, error.__traceback__), "fate": fate, "level": level})


def tell_described(identity: Identity, fields: dict[str, Any], request: context.Request) -> None:
    if _admit(identity, request):
        context.tell("exception", request, {**fields, "fate": "failed"})


def tell_if_printed(handled: BaseException, text: str, request: context.Request | None, level: str) -> None:
    """`traceback.print_exc()` and `print(error)` log an exception too."""
    if not static.is_a(handled, Exception):
        return
    if "Traceback (most recent call last)" in text:
        tell(handled, "logged", request, level)
    elif request is not None:
        message = messages.message(handled)
        if len(message) >= 3 and message in text:
            tell(handled, "logged", request, level)


def identify(error: BaseException, traceback: TracebackType | None) -> Identity:
    """Exceptions take no weak references, a mark on one would show, and an address alone is soon used again."""
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    code, instruction = (id(traceback.tb_frame.f_code), traceback.tb_lasti) if traceback else (0, 0)
    return (id(error), code, instruction, messages.message(error))


def _admit(identity: Identity, request: context.Request | None) -> bool:
    number, now = request.number if request else None, spool.monotonic()
    with spool.lock:
        if identity in _told:
            told_at, told_in = _told[identity]
            is_repeat = now - told_at < _REPEAT_SECONDS if request is None else told_in == number
            if is_repeat:
                return False
            del _told[identity]
        _told[identity] = (now, number)
        if len(_told) > _MAX_REMEMBERED:
            del _told[next(iter(_told))]
    return limits.tally(request).admit("exceptions")


def describe(error: BaseException, traceback: TracebackType | None, brief: bool = False) -> dict[str, Any]:
    causes: list[BaseException] = []
    cause = cause_of(error)
    while cause is not None and len(causes) < MAX_CAUSES and not any(cause is seen for seen in (error, *causes)):
        causes.append(cause)
        cause = cause_of(cause)
    fields = _describe_one(error, traceback, brief)
    if causes:
        # The nearest cause is often the real fault, in a wrapper of a framework's.
        fields["causes"] = [_describe_one(each, each.__traceback__, brief or each is not causes[0]) for each in causes]
    return fields


def _describe_one(error: BaseException, traceback: TracebackType | None, brief: bool) -> dict[str, Any]:
    stack = frames.of_traceback(traceback, brief)
    if static.is_a(error, SyntaxError):
        stack = _unparsed_line(error) + stack[: frames.MAX_FRAMES - 1]
    return {"name": messages.name(error), "message": messages.message(error), "frames": stack}


def _unparsed_line(error: BaseException) -> list[frames.Frame]:
    """The file with a syntax error never ran, so no frame is in it."""
    file, line, text = (static.attribute(error, name) for name in ("filename", "lineno", "text"))
    if type(file) is not str or type(line) is not int or type(text) is not str:
        return []
    is_library = places.kind(file) != places.APP
    return [
        {"file": places.absolute(file), "line": line, "library": is_library, "code": text.strip()[: places.MAX_LINE]}
    ]


def cause_of(error: BaseException) -> BaseException | None:
    members = _members(error)
    if members:
        return members[0]
    if error.__cause__ is not None or error.__suppress_context__:
        return error.__cause__
    return error.__context__


def _members(error: BaseException) -> tuple[BaseException, ...]:
    if not any(static.class_name(base) == "BaseExceptionGroup" for base in static.bases(type(error))):
        return ()
    # Before 3.11 the class comes from a package, which has the members behind a property.
    for name in ("exceptions", "_exceptions"):
        members = static.attribute(error, name)
        if type(members) in (tuple, list):
            return tuple(members)
    return ()


def _only_member(error: BaseException) -> BaseException:
    """A task group wraps even a single exception."""
    while len(members := _members(error)) == 1:
        error = members[0]
    return error
