"""How many records of a kind are told for one request, or in one second outside any, and the count of the rest."""

from __future__ import annotations

from . import context, spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIMITS = {
    "output": 1000,
    "exceptions": 20,
    "calls": 1000,
    "statements": 1000,
    # Those that are still told once the limit on statements is reached.
    "failures and transactions": 1000,
}


class Tally:
    def __init__(self, request: context.Request | None) -> None:
        self.request = request
        self.started_at = spool.monotonic()
        self.told: dict[str, int] = {}
        self.dropped: dict[str, int] = {}
        #: The last statement that was left out. It is told in the end, with the count of the others.
        self.last_statement: dict[str, Any] = {}

    def has_room(self, what: str) -> bool:
        """Takes a place if there is one."""
        with spool.lock:
            count = self.told.get(what, 0)
            self.told[what] = count + 1
        return count < LIMITS[what]

    def drop(self, what: str, count: int = 1) -> None:
        with spool.lock:
            self.dropped[what] = self.dropped.get(what, 0) + count
            _with_drops.add(self)

    def admit(self, what: str) -> bool:
        if self.has_room(what):
            return True
        self.drop(what)
        return False

    def flush(self) -> None:
        with spool.lock:
            dropped, self.dropped = self.dropped, {}
            _with_drops.discard(self)
        for what, count in dropped.items():
            if what == "statements":
                context.tell("statement", self.request, {**self.last_statement, "more": count - 1})
            else:
                context.tell("dropped", self.request, {"what": what, "count": count})

    def is_over(self) -> bool:
        if self.request is None:
            return spool.monotonic() - self.started_at >= 1
        return self.request.ended_at is not None


_with_drops: set[Tally] = set()
_outside = Tally(None)


def tally(request: context.Request | None) -> Tally:
    global _outside
    if request is None:
        if _outside.is_over():
            _outside = Tally(None)
        return _outside
    if request.tally is None:
        request.tally = Tally(request)
    return request.tally


def flush(everything: bool = False) -> None:
    for each in list(_with_drops):
        if everything or each.is_over():
            each.flush()


def restart_after_fork() -> None:
    global _outside
    _with_drops.clear()
    _outside = Tally(None)
