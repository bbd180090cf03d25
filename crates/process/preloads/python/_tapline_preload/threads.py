"""Carrying the request into threads and thread pools. A task of asyncio's inherits it unaided.

A worker that one request happens to start goes on to serve others, so a pool's thread inherits nothing, and each of its
jobs brings its own request.
"""

from __future__ import annotations

from _thread import _local

from . import context, frames, patch, static, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POOL_PACKAGES = ("concurrent", "multiprocessing", "anyio", "aiosqlite")


class _Thread(_local):
    has_inherited = False


_thread = _Thread()
#: The requests of the threads that are starting, by the address of the `Thread`.
_starting: dict[int, context.Request] = {}


def install(threading: Any) -> None:
    patch.around(threading.Thread, "start", _start)
    patch.around(threading.Thread, "_bootstrap_inner", _bootstrap)
    is_default = threading.excepthook is threading.__excepthook__
    patch.around(threading, "excepthook", _uncaught)
    if is_default:
        threading.__excepthook__ = threading.excepthook


def _start(call: patch.Call) -> patch.Steps:
    thread, request = call.args[0], context.current()
    if request is None or _is_pool_worker(thread):
        return
    _starting[id(thread)] = request
    yield
    if call.error is not None:
        _starting.pop(id(thread), None)


def _is_pool_worker(thread: object) -> bool:
    target = static.attribute(thread, "_target")
    modules = (static.module_name(type(thread)), static.attribute(target, "__module__"))
    return any(type(module) is str and module.partition(".")[0] in _POOL_PACKAGES for module in modules)


def _bootstrap(call: patch.Call) -> None:
    thread = call.args[0]
    request = _starting.pop(id(thread), None)
    tracing.follow_thread_if_probed()
    if request is None:
        return
    _thread.has_inherited = True
    context.variable.set(request)
    # From 3.14 a thread runs in a context that was made for it.
    own_context = static.attribute(thread, "_context")
    if static.class_name(type(own_context)) == "Context" and static.module_name(type(own_context)) == "_contextvars":
        own_context.run(context.variable.set, request)
    tracing.enter()


def _uncaught(call: patch.Call) -> None:
    from . import exceptions

    if static.is_a(call.args[0].exc_value, Exception):
        exceptions.tell(call.args[0].exc_value, "uncaught", context.current())


def install_queue(queue: Any) -> None:
    patch.around(getattr(queue, "Queue", None), "get", _taking)


def _taking(call: patch.Call) -> None:
    """A thread that waits on a queue works for whoever fills it, and no longer for the request that started it."""
    if _thread.has_inherited and call.argument(1, "block") is not False:
        _thread.has_inherited = False
        context.variable.set(None)
        tracing.leave()


def install_async_queue(queues: Any) -> None:
    patch.around(queues.Queue, "get_nowait", _taking_in_task)


def _taking_in_task(call: patch.Call) -> None:
    """Likewise for a task, but only once its request has ended: connection pools are queues too."""
    request = context.variable.get()
    if request is not None and request.ended_at is not None:
        context.variable.set(None)


def job_hook() -> patch.Hook:
    """A hook that lets a function run on another thread as part of what this one is doing now."""
    request, origin = context.current(), frames.in_app()

    def running(call: patch.Call) -> patch.Steps:
        token = context.variable.set(request)
        outer_origin, frames.job.origin = frames.job.origin, origin
        if request is not None:
            tracing.enter()
        yield
        if request is not None:
            tracing.leave()
        frames.job.origin = outer_origin
        context.variable.reset(token)

    return running


def install_pool(module: Any) -> None:
    patch.around(module._WorkItem, "__init__", _submitting)
    patch.around(module._WorkItem, "run", lambda call: call.args[0]._tapline_hook(call))


def _submitting(call: patch.Call) -> None:
    call.args[0]._tapline_hook = job_hook()


def install_anyio(backend: Any) -> None:
    """Its workers run each job in the caller's context, so they lack only the tracing."""
    patch.around(backend.WorkerThread, "run", lambda call: tracing.enter())
