"""This process's file of records."""

from __future__ import annotations

import _json
import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.environ.get("TAPLINE_SPOOL", "")
MAX_FILE_BYTES = 4 << 20
_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)

# The program may replace these, as gevent, freezegun and pyfakefs do.
_open, _write, _fstat, _time, _new_lock = os.open, os.write, os.fstat, time.time, _thread.RLock
monotonic = time.monotonic

_make_encoder: Any = _json.make_encoder
_encoder = _make_encoder(None, None, _json.encode_basestring, None, ":", ",", False, False, False)

#: Reentrant, because a signal handler or a finalizer may print while a record is being written.
lock = _new_lock()


def now() -> float:
    return round(_time() * 1000, 3)


def to_json(value: object) -> str:
    return "".join(_encoder(value, 0))


def read_json(path: str) -> Any:
    hooks = {"object_hook": None, "object_pairs_hook": None, "array_hook": None}
    # That type is `SimpleNamespace`, whose module the app may not have imported yet.
    namespace: Any = type(sys.implementation)
    options = namespace(strict=True, parse_float=float, parse_int=int, parse_constant=float, **hooks)
    with open(path, encoding="utf-8") as file:
        return _json.make_scanner(options)(file.read().strip(), 0)[0]


def write(kind: str, fields: dict[str, Any]) -> None:
    """Fields that are `None` are left out."""
    if FOLDER:
        with lock:
            _writer.append(_line(kind, fields))


def _line(kind: str, fields: dict[str, Any]) -> bytes:
    record = {"t": kind, "at": now()}
    for name, value in fields.items():
        if value is not None:
            record[name] = value
    return (to_json(record) + "\n").encode("utf-8", "replace")


def restart_after_fork() -> None:
    global lock, _writer
    lock = _new_lock()
    _writer.close()
    _writer = _Writer()


class _Writer:
    def __init__(self) -> None:
        self.descriptor: int | None = None
        self.identity = (0, 0)
        self.next_number = 0
        self.dropped = 0

    def append(self, line: bytes) -> None:
        try:
            descriptor = self._with_room()
            if descriptor is not None:
                if self.dropped:
                    line = _line("dropped", {"what": "records", "count": self.dropped}) + line
                _write(descriptor, line)
                self.dropped = 0
                return
        except OSError:
            pass
        self.dropped += 1

    def close(self) -> None:
        if self.descriptor is not None and self._status() is not None:
            os.close(self.descriptor)
        self.descriptor = None

    def _status(self) -> os.stat_result | None:
        """A daemon closes every descriptor, and the number may then be that of a file of its own."""
        try:
            status = None if self.descriptor is None else _fstat(self.descriptor)
        except OSError:
            return None
        return status if status and (status.st_dev, status.st_ino) == self.identity else None

    def _with_room(self) -> int | None:
        status = self._status()
        if status is not None and self.descriptor is not None:
            if status.st_size < MAX_FILE_BYTES:
                return self.descriptor
            if status.st_nlink > 0:
                return None
            _write(self.descriptor, b'{"t":"end"}\n')
            self.close()
        return self._create()

    def _create(self) -> int:
        while True:
            path = os.path.join(FOLDER, f"{os.getpid()}-0-{self.next_number}.jsonl")
            try:
                descriptor = _open(path, _FLAGS, 0o600)
                break
            except FileExistsError:
                # The program that this process was before an `execv` made it.
                self.next_number += 1
        self.next_number += 1
        status = _fstat(descriptor)
        self.descriptor, self.identity = descriptor, (status.st_dev, status.st_ino)
        return descriptor


_writer = _Writer()
