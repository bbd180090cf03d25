"""The exceptions that were caught during a request, and which of them to tell if it fails.

One that a framework handles is the cause, and is held until the response. One that only passes through the app's own
frames is described at once and let go, because holding it would keep the app's files and connections open.
"""

from __future__ import annotations

from . import context, exceptions, limits, static

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any

    #: An instruction at which an exception arrived: the function's address, and the offset in it.
    Site = tuple[int, int]

MAX_PER_SITE = 3
MAX_DESCRIBED = 50
_MAX_ROUTINE_SITES = 5000
_CONTROL_FLOW = (StopIteration, StopAsyncIteration)
#: Raising one of these is a way to answer with a status.
_ANSWERS = {("werkzeug", "HTTPException"), ("starlette", "HTTPException"), ("rest_framework", "APIException")}

#: Where requests that went well have raised. These are described briefly, and are the last to be blamed.
_routine: set[Site] = set()


class _Candidate:
    def __init__(self, identity: exceptions.Identity, fields: dict[str, Any], is_routine: bool) -> None:
        self.identity = identity
        self.fields = fields
        self.is_routine = is_routine
        #: Whether the last function that it reached has an `except Exception`, which is for what nobody expected.
        self.is_unexpected = False


class Caught:
    def __init__(self) -> None:
        self.handled: BaseException | None = None
        self.candidates: list[_Candidate] = []
        self.sites: dict[Site, int] = {}
        self.left_out = 0


def _of(request: context.Request) -> Caught:
    if request.caught is None:
        request.caught = Caught()
    return request.caught


def handled_by_framework(error: BaseException | None, unless_known: bool = False) -> None:
    request = context.current()
    if request is not None and request.status is None and static.is_a(error, Exception):
        caught = _of(request)
        # Flask wraps an exception that nothing handled in an answer of its own, which it never raises.
        is_wrapper = error is not None and error.__traceback__ is None and _is_answer(error)
        if caught.handled is None or not (unless_known or is_wrapper):
            caught.handled = error


def reached_app(code: CodeType, error: BaseException, traceback: TracebackType | None) -> None:
    """Called for each of the app's frames that an exception reaches, whether or not that frame catches it."""
    request = context.variable.get()
    if request is None or request.status is not None or traceback is None:
        return
    cls = type(error)
    if issubclass(cls, _CONTROL_FLOW) or not issubclass(cls, Exception):
        return
    if code.co_name in ("__getattr__", "__getattribute__") and issubclass(cls, AttributeError):
        return
    caught = _of(request)
    site = (id(code), traceback.tb_lasti)
    count = caught.sites[site] = caught.sites.get(site, 0) + 1
    if count > MAX_PER_SITE:
        caught.left_out += 1
        return
    if _is_answer(error):
        return
    identity = exceptions.identify(error, traceback)
    is_unexpected = "Exception" in code.co_names or "BaseException" in code.co_names
    last = caught.candidates[-1] if caught.candidates else None
    if last is None or last.identity != identity or traceback.tb_next is None:
        if len(caught.candidates) >= MAX_DESCRIBED:
            caught.left_out += 1
            return
        is_routine = site in _routine
        last = _Candidate(identity, exceptions.describe(error, traceback, brief=is_routine or count > 1), is_routine)
        caught.candidates.append(last)
    last.is_unexpected = is_unexpected


def settle(request: context.Request, failed: bool, being_handled: BaseException | None = None) -> None:
    """Tells the cause of a failure, and lets go of the rest."""
    caught, request.caught = request.caught or Caught(), None
    if not failed:
        if caught.handled is None and len(_routine) < _MAX_ROUTINE_SITES:
            _routine.update(caught.sites)
        return
    error = being_handled if caught.handled is None else caught.handled
    while error is not None and _is_answer(error) and error.__context__ is not None:
        error = error.__context__
    # Of equals, `max` takes the first, which here is the latest.
    likeliest = max(caught.candidates[::-1], key=lambda each: (not each.is_routine, each.is_unexpected), default=None)
    if likeliest is not None and (error is None or (_is_answer(error) and likeliest.is_unexpected)):
        exceptions.tell_described(likeliest.identity, likeliest.fields, request)
    elif error is not None:
        exceptions.tell(error, "failed", request)
    if caught.left_out and (error is None or _is_answer(error)):
        limits.tally(request).drop("caught exceptions", caught.left_out)


def _is_answer(error: BaseException) -> bool:
    bases = static.bases(type(error))
    return any((static.module_name(base).partition(".")[0], static.class_name(base)) in _ANSWERS for base in bases)
