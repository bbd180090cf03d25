"""psycopg 3, sync and async."""

from __future__ import annotations

from .. import patch, static
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Psycopg(statements.Driver):
    system = "postgresql"
    packages = ("psycopg", "contextlib")

    def is_open(self, connection: Any) -> bool | None:
        # libpq's states: idle, running a command, in a transaction, in a failed one, and unknown.
        return {0: False, 2: True, 3: True}.get(connection.pgconn.transaction_status)

    def connection(self, cursor: Any) -> Any:
        return cursor._conn

    def rows(self, call: patch.Call, text: str) -> int | None:
        return int(call.args[0]._rowcount)

    def composed_text(self, call: patch.Call) -> bytes | None:
        sent = static.attribute(call.args[0]._query, "query")
        return sent if type(sent) is bytes else None

    def leaving_block(self, call: patch.Call) -> patch.Steps | None:
        """`with connection.transaction()` ends its transaction without `commit` or `rollback`."""
        block = call.args[0]
        if not block._outer_transaction:
            return None
        commits = call.args[1] is None and not block.force_rollback
        return self.ending(call, block._conn, "COMMIT" if commits else "ROLLBACK")


def install(psycopg: Any) -> None:
    driver = _Psycopg()
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        patch.around(cursor, "execute", driver.execute)
        patch.around(cursor, "executemany", driver.executemany)
    for cursor in (psycopg.ServerCursor, psycopg.AsyncServerCursor):
        patch.around(cursor, "execute", driver.execute)
    for connection in (psycopg.Connection, psycopg.AsyncConnection):
        patch.around(connection, "commit", driver.commit)
        patch.around(connection, "rollback", driver.rollback)
    patch.around(psycopg.Transaction, "__exit__", driver.leaving_block)
    patch.around(psycopg.AsyncTransaction, "__aexit__", driver.leaving_block)
