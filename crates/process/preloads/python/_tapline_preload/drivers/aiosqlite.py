"""aiosqlite, which runs `sqlite3` on a thread for each connection. Each call takes its request and its line along."""

from __future__ import annotations

from .. import patch, threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(core: Any) -> None:
    patch.around(core.Connection, "_execute", _queueing)


def _queueing(call: patch.Call) -> None:
    call.replace(1, "fn", patch.wrap(call.argument(1, "fn"), threads.job_hook()))
