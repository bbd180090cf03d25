"""The statements that Django's ORM runs for itself, which would blur the count of the app's."""

from __future__ import annotations

from .. import patch
from . import statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(base: Any) -> None:
    # It sets up a new connection for each request.
    patch.around(base.BaseDatabaseWrapper, "connect", statements.untold)


def install_sqlite(operations: Any) -> None:
    # With DEBUG on, each query is followed by a `SELECT QUOTE(?)` that formats it for the log.
    patch.around(operations.DatabaseOperations, "last_executed_query", statements.untold)
