"""Django's ORM: the statements that it runs for itself are not told, and it builds its queries untraced."""

from __future__ import annotations

from .. import patch, tracing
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


def install_query(query: Any) -> None:
    tracing.spare(query.Query, "add_q")
    tracing.spare(query.Query, "get_aggregation")


def install_compiler(compiler: Any) -> None:
    tracing.spare(compiler.SQLCompiler, "execute_sql")
