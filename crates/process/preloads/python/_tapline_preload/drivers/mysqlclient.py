"""mysqlclient, whose module is `MySQLdb`."""

from __future__ import annotations

from .. import patch
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_BEGINNING = ("BEGIN", "START")
_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE")
#: MySQL commits before a statement that changes the schema.
_ENDING = ("COMMIT", "ROLLBACK", "CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "LOCK", "GRANT")


class _MySqlClient(statements.Driver):
    """The driver does not say whether a transaction is open, so that is worked out from the statements."""

    system = "mysql"
    packages = ("MySQLdb",)

    def __init__(self) -> None:
        self.in_transaction: set[int] = set()

    def is_open(self, connection: Any) -> bool | None:
        return statements.number(connection) in self.in_transaction

    def ran(self, connection: Any, text: str) -> None:
        word, second_words = statements.first_word(text), text[:100].upper().split()[1:3]
        if word in _BEGINNING or (word in _WRITES and not connection.get_autocommit()):
            self.in_transaction.add(statements.number(connection))
        elif word in _ENDING and "TO" not in second_words and "TEMPORARY" not in second_words:
            self.in_transaction.discard(statements.number(connection))

    def begin(self, call: patch.Call) -> patch.Steps:
        return self.statement(call, call.args[0], "BEGIN", None)

    def autocommit(self, call: patch.Call) -> patch.Steps | None:
        """Switching it on commits."""
        connection = call.args[0]
        commits = self.is_open(connection) and call.argument(1, "on") is True and not connection.get_autocommit()
        return self.commit(call) if commits else None


def install(connections: Any) -> None:
    driver = _MySqlClient()
    patch.around(connections.cursors.BaseCursor, "execute", driver.execute)
    patch.around(connections.cursors.BaseCursor, "executemany", driver.executemany)
    patch.around(connections.Connection, "begin", driver.begin)
    patch.around(connections.Connection, "commit", driver.commit)
    patch.around(connections.Connection, "rollback", driver.rollback)
    patch.around(connections.Connection, "autocommit", driver.autocommit)
