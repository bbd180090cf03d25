"""A thread that looks for new probes and orders four times a second, and tells the counts that nothing else will.

`threading` does not know of it, so it is in no list of the app's and the process does not wait for it.
"""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock, start_new_thread
from os import stat
from time import sleep

from . import limits, loaded, patch, spool, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType

INTERVAL_SECONDS = 0.25
_PROBES = os.path.join(spool.FOLDER, "probes.json")
_COVERAGE = os.path.join(spool.FOLDER, "coverage.json")

_reading = allocate_lock()
_probes_version: tuple[int, int, int] | None = None
_coverage_version: tuple[int, int, int] | None = None
_is_covered = False
#: Releasing the first lock stops the thread, which then releases the second.
_running: tuple[LockType, LockType] | None = None


def install() -> None:
    patch.attempt(read_probes)
    patch.attempt(_start_coverage)
    tracing.follow_thread_if_probed()
    _start()
    if sys.version_info >= (3, 12):
        patch.around(os, "fork", _forking)
        patch.around(os, "forkpty", _forking)


def _version(path: str) -> tuple[int, int, int] | None:
    try:
        status = stat(path)
    except OSError:
        return None
    return (status.st_ino, status.st_mtime_ns, status.st_size)


def read_probes() -> None:
    global _probes_version
    with _reading:
        version = _version(_PROBES)
        if version is not None and version != _probes_version:
            from . import probes

            _probes_version = version
            probes.load(_PROBES)


def request_arrived() -> None:
    read_probes()
    if _is_covered:
        from . import coverage

        coverage.end_start()


def _start_coverage() -> None:
    global _coverage_version, _is_covered
    # An order that is there already was for the processes that ran then.
    _coverage_version = _version(_COVERAGE)
    _is_covered = _coverage_version is not None or os.path.exists(os.environ.get("TAPLINE_COVER_IF", ""))
    if _is_covered:
        from . import coverage

        coverage.start()


def _answer_coverage() -> None:
    global _coverage_version
    version = _version(_COVERAGE)
    is_new, _coverage_version = version is not None and version != _coverage_version, version
    if is_new or _is_covered:
        from . import coverage

        coverage.end_start(only_if_due=True)
        if is_new:
            coverage.answer(spool.read_json(_COVERAGE))


def _tick() -> None:
    limits.flush()
    loaded.tell()
    read_probes()
    _answer_coverage()
    if _probes_version is not None:
        from . import probes

        with _reading:
            probes.refresh()


def _run(stopping: LockType, stopped: LockType) -> None:
    while not stopping.acquire(timeout=INTERVAL_SECONDS):
        patch.attempt(_tick)
    stopped.release()


def _start() -> None:
    global _running
    if _running is not None:
        return
    _running = (allocate_lock(), allocate_lock())
    for lock in _running:
        lock.acquire()
    signals = sys.modules["_signal"]
    if not hasattr(signals, "pthread_sigmask"):
        start_new_thread(_run, _running)
        return
    # The thread inherits the mask. It must not take a signal that the app has blocked in order to wait for it.
    mask = signals.pthread_sigmask(signals.SIG_BLOCK, signals.valid_signals())
    try:
        start_new_thread(_run, _running)
    finally:
        signals.pthread_sigmask(signals.SIG_SETMASK, mask)


def stop() -> None:
    global _running
    running, _running = _running, None
    if running is not None:
        stopping, stopped = running
        stopping.release()
        stopped.acquire(timeout=1)


def finish() -> None:
    """Stops the thread, and tells every count that is still owed."""
    stop()
    limits.flush(everything=True)
    if _probes_version is not None:
        from . import probes

        probes.flush()


def _forking(call: patch.Call) -> patch.Steps:
    """From 3.12, Python prints a warning when a process with a second thread forks."""
    stop()
    # Python asks the system for its count, in which a thread stays for a moment after its last line.
    sleep(0.002)
    yield
    _start()


def restart_after_fork() -> None:
    global _reading, _running
    _reading, _running = allocate_lock(), None
    _start()
