"""The standard library's `sqlite3`."""

from __future__ import annotations

from .. import patch
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Sqlite(statements.Driver):
    system = "sqlite"
    packages = ("sqlite3", "aiosqlite", "threading")

    def __init__(self, sqlite3: Any) -> None:
        self.sqlite3 = sqlite3

    def is_open(self, connection: Any) -> bool | None:
        try:
            return bool(self.sqlite3.Connection.in_transaction.__get__(connection))
        except (self.sqlite3.Error, TypeError):
            return False

    def rows(self, call: patch.Call, text: str) -> int | None:
        # A statement that returns rows has not finished until they are fetched.
        cursor = self.sqlite3.Cursor
        if cursor.description.__get__(call.result) is not None:
            return None
        return int(cursor.rowcount.__get__(call.result))

    def shortcut(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], call.argument(1, "sql"), call.argument(2, "parameters"))

    def shortcut_many(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], call.argument(1, "sql"), call.argument(2, "parameters"), many=True)

    def leaving_with(self, call: patch.Call) -> patch.Steps:
        return self.commit(call) if call.args[1] is None else self.rollback(call)


def install(sqlite3: Any) -> None:
    driver = _Sqlite(sqlite3)
    patch.around(sqlite3.Cursor, "execute", driver.execute)
    patch.around(sqlite3.Cursor, "executescript", driver.execute)
    patch.around(sqlite3.Cursor, "executemany", driver.executemany)
    patch.around(sqlite3.Connection, "execute", driver.shortcut)
    patch.around(sqlite3.Connection, "executescript", driver.shortcut)
    patch.around(sqlite3.Connection, "executemany", driver.shortcut_many)
    patch.around(sqlite3.Connection, "commit", driver.commit)
    patch.around(sqlite3.Connection, "rollback", driver.rollback)
    patch.around(sqlite3.Connection, "__exit__", driver.leaving_with)
    patch.around(sqlite3, "connect", _connecting)


def _connecting(call: patch.Call) -> patch.Steps:
    """These connections take no weak reference, which would otherwise show that one is new."""
    yield
    if call.error is None:
        statements.renumber(call.result)
