"""Timing a driver's call, and telling it as a statement."""

from __future__ import annotations

import itertools
from _contextvars import ContextVar
from _weakref import ref

from .. import context, frames, limits, messages, patch, spool, static, tracing, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_TEXT = 20_000
_MAX_CONNECTIONS = 5000
_BOUNDS = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT")
_NAMES_OF_VALUES = ("params", "params_seq", "vars", "vars_list", "args")

#: Whether a driver's call is under way. One that it makes itself, as `executemany` calls `execute`, is not told.
_inside = ContextVar("tapline_in_driver", default=False)
_numbers = itertools.count(1)
_connections: dict[int, tuple[int, Callable[[], object] | None]] = {}


class Driver:
    """What differs between drivers. The defaults are those of the DB-API."""

    system = ""
    #: A statement's place is outside these.
    packages: tuple[str, ...] = ()

    def is_open(self, connection: Any) -> bool | None:
        """Whether a transaction is open. It must not fail on a closed connection."""
        return None

    def connection(self, cursor: Any) -> Any:
        return static.attribute(cursor, "connection")

    def rows(self, call: patch.Call, text: str) -> int | None:
        count = static.attribute(call.args[0], "rowcount")
        return count if type(count) is int else None

    def composed_text(self, call: patch.Call) -> bytes | None:
        """What was sent for a query that is an object, and no string."""
        return None

    def ran(self, connection: Any, text: str) -> None:
        """Called for each statement that succeeded, before `is_open`."""

    def execute(self, call: patch.Call) -> patch.Steps:
        """The hook for a cursor's `execute`."""
        return self.statement(call, self.connection(call.args[0]), *_query_and_values(call))

    def executemany(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, self.connection(call.args[0]), *_query_and_values(call), many=True)

    def commit(self, call: patch.Call) -> patch.Steps:
        """The hook for a connection's `commit`."""
        return self.ending(call, call.args[0], "COMMIT")

    def rollback(self, call: patch.Call) -> patch.Steps:
        return self.ending(call, call.args[0], "ROLLBACK")

    def ending(self, call: patch.Call, connection: Any, text: str) -> patch.Steps:
        if self.is_open(connection) is not False:
            yield from self.statement(call, connection, text, None)

    def statement(
        self,
        call: patch.Call,
        connection: Any,
        query: object,
        parameters: Any,
        many: bool = False,
        only_failure: bool = False,
    ) -> patch.Steps:
        if _inside.get():
            return
        started_at = spool.monotonic()
        yield from untold(call)
        ms = round((spool.monotonic() - started_at) * 1000, 3)
        if call.error is not None or not only_failure:
            tracing.untraced(self._tell, call, connection, query, parameters, many, ms)

    def _tell(self, call: patch.Call, connection: Any, query: object, parameters: Any, many: bool, ms: float) -> None:
        text = _text(query)
        if text is None:
            text, parameters = _text(self.composed_text(call)) or "", None
        if call.error is None:
            self.ran(connection, text)
        fields: dict[str, Any] = {"system": self.system, "connection": number(connection), "text": text, "ms": ms}

        request = context.current()
        tally = limits.tally(request)
        if not tally.has_room("statements"):
            is_important = call.error is not None or first_word(text) in _BOUNDS
            if not (is_important and tally.has_room("failures and transactions")):
                tally.last_statement = fields
                tally.drop("statements")
                return

        if many:
            # The driver has used up any other iterable.
            is_listed = type(parameters) in (list, tuple)
            fields["batch"] = len(parameters) if is_listed else None
            parameters = parameters[0] if is_listed and parameters else None
        if parameters is not None:
            described = values.describe(parameters)
            fields["values"] = described if static.is_a(parameters, (list, tuple, dict)) else [described]
        if call.error is not None:
            fields["error"] = messages.message(call.error).strip() or messages.name(call.error)
        elif first_word(text) not in _BOUNDS:
            rows = self.rows(call, text)
            fields["rows"] = rows if rows is not None and 0 <= rows < 1 << 63 else None
        fields["open"] = self.is_open(connection)
        fields["frames"] = frames.of_caller(self.packages)
        context.tell("statement", request, fields)


def untold(call: patch.Call) -> patch.Steps:
    """The hook for a call whose statements are the driver's own business."""
    token = _inside.set(True)
    yield
    if type(call.error) is not GeneratorExit:
        _inside.reset(token)


def _query_and_values(call: patch.Call) -> tuple[object, object]:
    """Each driver has its own names for these two."""
    named = call.kwargs
    query = call.args[1] if len(call.args) > 1 else named.get("query")
    if len(call.args) > 2:
        return query, call.args[2]
    return query, next((named[name] for name in _NAMES_OF_VALUES if name in named), None)


def _text(query: Any) -> str | None:
    if type(query) in (bytes, bytearray):
        query = query[: MAX_TEXT + 1].decode("utf-8", "replace")
    return values.cut(query, MAX_TEXT) if static.is_a(query, str) else None


def first_word(text: str) -> str:
    words = text[:100].split(None, 1)
    return words[0].rstrip(";").upper() if words else ""


def number(connection: object) -> int:
    known = _connections.get(id(connection))
    if known is not None and (known[1] is None or known[1]() is connection):
        return known[0]
    return renumber(connection)


def renumber(connection: object) -> int:
    """A new connection often has the address of an old one, and must not seem to go on with its transaction."""
    try:
        reference = ref(connection)
    except TypeError:
        reference = None
    with spool.lock:
        _connections.pop(id(connection), None)
        if len(_connections) >= _MAX_CONNECTIONS:
            del _connections[next(iter(_connections))]
        entry = _connections[id(connection)] = (next(_numbers), reference)
    return entry[0]
