"""psycopg 2."""

from __future__ import annotations

from .. import patch, static
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Psycopg2(statements.Driver):
    system = "postgresql"
    packages = ("psycopg2",)

    def __init__(self, extensions: Any) -> None:
        self.extensions = extensions

    def is_open(self, connection: Any) -> bool | None:
        status = self.extensions.connection.get_transaction_status(connection)
        return status in (self.extensions.TRANSACTION_STATUS_INTRANS, self.extensions.TRANSACTION_STATUS_INERROR)

    def composed_text(self, call: patch.Call) -> bytes | None:
        sent = static.attribute(call.args[0], "query")
        return sent if type(sent) is bytes else None


def install(psycopg2: Any) -> None:
    extensions = psycopg2.extensions
    driver = _Psycopg2(extensions)
    patch.around(extensions.cursor, "execute", driver.execute)
    patch.around(extensions.cursor, "executemany", driver.executemany)
    patch.around(extensions.connection, "commit", driver.commit)
    patch.around(extensions.connection, "rollback", driver.rollback)
