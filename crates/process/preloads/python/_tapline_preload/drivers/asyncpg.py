"""asyncpg. Its transactions are plain statements."""

from __future__ import annotations

from .. import patch
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Asyncpg(statements.Driver):
    system = "postgresql"
    packages = ("asyncpg",)

    def is_open(self, connection: Any) -> bool | None:
        return not connection.is_closed() and bool(connection.is_in_transaction())

    def rows(self, call: patch.Call, text: str) -> int | None:
        if type(call.result) is str:
            return _rows_in_status(call.result)
        # A write without RETURNING gives no rows, however many it changed.
        if type(call.result) is list and (call.result or statements.first_word(text) == "SELECT"):
            return len(call.result)
        return None

    def execute(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], call.argument(1, "query"), call.args[2:] or None)

    def fetch(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], call.argument(1, "query"), call.argument(2, "args") or None)

    def executemany(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], call.argument(1, "query"), call.argument(2, "args"), many=True)

    def prepare(self, call: patch.Call) -> patch.Steps:
        """A query that cannot be prepared never runs, so its failure is told here."""
        return self.statement(call, call.args[0], call.argument(1, "query"), None, only_failure=True)


class _Prepared(_Asyncpg):
    def rows(self, call: patch.Call, text: str) -> int | None:
        # A batch leaves the status of whatever ran before it.
        return None if call.result is None else _rows_in_status(call.args[0].get_statusmsg() or "")

    def execute(self, call: patch.Call) -> patch.Steps:
        prepared = call.args[0]
        return self.statement(call, prepared._connection, prepared._query, call.args[1:] or None)

    def executemany(self, call: patch.Call) -> patch.Steps:
        prepared = call.args[0]
        return self.statement(call, prepared._connection, prepared._query, call.argument(1, "args"), many=True)


def _rows_in_status(status: str) -> int | None:
    """A status is such as `UPDATE 3`."""
    count = status.rpartition(" ")[2]
    return int(count) if count.isdigit() else None


def _when_awaited(hook: patch.Hook) -> patch.Hook:
    """For a plain function that returns a coroutine."""

    def calling(call: patch.Call) -> patch.Steps:
        yield
        if call.error is None:
            coroutine = call.result
            call.result = patch.wrap_async(lambda *_, **__: coroutine, hook)(*call.args, **call.kwargs)

    return calling


def install(module: Any) -> None:
    driver, prepared = _Asyncpg(), _Prepared()
    patch.around(module.Connection, "execute", driver.execute)
    # `fetch`, `fetchrow` and `fetchval` call the first, and `executemany` and `fetchmany` the second.
    patch.around(module.Connection, "_execute", driver.fetch)
    patch.around(module.Connection, "_executemany", driver.executemany)
    patch.around(module.Connection, "prepare", driver.prepare)
    # A pool does this to each connection that it gets back.
    patch.around(module.Connection, "reset", statements.untold)
    for name in ("fetch", "fetchrow", "fetchval"):
        patch.around(module.prepared_stmt.PreparedStatement, name, _when_awaited(prepared.execute))
    for name in ("executemany", "fetchmany"):
        patch.around(module.prepared_stmt.PreparedStatement, name, _when_awaited(prepared.executemany))
