"""The beginning, the response and the end of a request, whatever serves it."""

from __future__ import annotations

import sys

from .. import caught, context, exceptions, loaded, output, patch, spool, static, ticker, tracing, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def begin(fields: dict[str, Any]) -> context.Request:
    patch.attempt(tracing.watch_exceptions, caught.reached_app)
    patch.attempt(ticker.request_arrived)
    patch.attempt(loaded.serving)
    return context.Request({name: values.cut(text) for name, text in fields.items() if type(text) is str})


def serving(request: context.Request, call: patch.Call) -> patch.Steps:
    """The steps of a hook around a call that is part of the request."""
    token = context.variable.set(request)
    tracing.enter()
    yield
    tracing.leave()
    if call.error is not None and static.is_a(call.error, Exception) and type(call.error) is not StopIteration:
        patch.attempt(_escaped, request, call.error)
    # A coroutine that is collected unfinished is closed in another context.
    if type(call.error) is not GeneratorExit:
        context.variable.reset(token)


def _escaped(request: context.Request, error: BaseException) -> None:
    exceptions.tell(error, "failed", request)
    if request.status is None:
        request.caught = None
        # This is what every server answers.
        _set_status(request, 500)


def respond(request: context.Request, status: int) -> None:
    """Called before the server has the response, and so before any of it leaves."""
    patch.attempt(caught.settle, request, status >= 500, sys.exc_info()[1])
    _set_status(request, status)


def _set_status(request: context.Request, status: int) -> None:
    _flush(request)
    with spool.lock:
        request.status = status
        if request.is_told:
            spool.write("response", {"request": request.number, "status": status})


def end(request: context.Request) -> None:
    request.ended_at = spool.monotonic()
    request.caught = request.scope = None
    _flush(request)


def _flush(request: context.Request) -> None:
    output.flush(request)
    if request.tally is not None:
        request.tally.flush()
