"""PyMySQL."""

from __future__ import annotations

from .. import patch, static
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_IN_TRANSACTION = 1


class _PyMySql(statements.Driver):
    system = "mysql"
    packages = ("pymysql",)

    def is_open(self, connection: Any) -> bool | None:
        status = static.attribute(connection, "server_status")
        return bool(status & _IN_TRANSACTION) if type(status) is int else None

    def begin(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], "BEGIN", None)


def install(pymysql: Any) -> None:
    driver = _PyMySql()
    patch.around(pymysql.cursors.Cursor, "execute", driver.execute)
    patch.around(pymysql.cursors.Cursor, "executemany", driver.executemany)
    patch.around(pymysql.connections.Connection, "begin", driver.begin)
    patch.around(pymysql.connections.Connection, "commit", driver.commit)
    patch.around(pymysql.connections.Connection, "rollback", driver.rollback)
