"""A value of the app's as JSON, cut to size."""

from __future__ import annotations

import sys
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType

from . import static
from .static import is_a

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_DEPTH = 4
MAX_ITEMS = 30
MAX_TEXT = 2000
#: Items and fields in one value, over all its levels. Depth and width alone would allow 810,000.
BUDGET = 300

CODE_TYPES = (FunctionType, BuiltinFunctionType, MethodType, ModuleType, type)
_COLLECTIONS: tuple[Any, ...] = (list, tuple, set, frozenset)
#: Classes of the standard library whose `str` says more than their fields.
_PRINTED = {
    "builtins": ("complex", "range"),
    "datetime": ("date", "datetime", "time", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "ipaddress": ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network"),
    "pathlib": ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"),
    "uuid": ("UUID",),
    "zoneinfo": ("ZoneInfo",),
}


def describe(value: object, budget: int = BUDGET) -> Any:
    try:
        return _Walk().describe(value, budget)
    except Exception:
        # Another thread may change a collection while it is read.
        return {"$": "[unreadable]"}


def cut(text: str, length: int = MAX_TEXT) -> str:
    text = str.__str__(text)
    return text if len(text) <= length else text[: length - 1] + "…"


class _Walk:
    def __init__(self) -> None:
        self.parents: list[int] = []
        self.spent = 0

    def describe(self, value: Any, budget: int) -> Any:
        simple = _simple(value)
        if simple is not static.MISSING:
            return simple
        if id(value) in self.parents:
            return {"$": "[circular]"}
        if len(self.parents) >= MAX_DEPTH or budget <= 0:
            return {"$": "{…}"}
        self.parents.append(id(value))
        described = self._compound(value, budget)
        self.parents.pop()
        return described

    def _compound(self, value: Any, budget: int) -> Any:
        if is_a(value, dict):
            pairs = [(_key(key), item) for key, item in list(islice(dict.items(value), MAX_ITEMS))]
            return self._object(type(value), pairs, dict.__len__(value), budget)
        deque = getattr(sys.modules.get("_collections"), "deque", list)
        for collection in (*_COLLECTIONS, deque):
            if is_a(value, collection):
                items = self._children(list(islice(collection.__iter__(value), MAX_ITEMS)), budget)
                more = collection.__len__(value) - len(items)
                return [*items, {"$more": more}] if more > 0 else items
        fields = static.fields(value)
        if is_a(value, BaseException):
            fields["args"] = vars(BaseException)["args"].__get__(value)
        public_first = sorted(fields.items(), key=lambda field: field[0].startswith("_"))
        return self._object(type(value), public_first[:MAX_ITEMS], len(fields), budget)

    def _object(self, cls: type, pairs: list[tuple[str, Any]], size: int, budget: int) -> dict[str, Any]:
        described: dict[str, Any] = {} if cls is dict else {"$class": static.class_name(cls)}
        children = self._children([item for _, item in pairs], budget)
        described.update(zip([name for name, _ in pairs], children, strict=True))
        if size > len(pairs):
            described["$more"] = size - len(pairs)
        return described

    def _children(self, items: list[Any], budget: int) -> list[Any]:
        end = self.spent + budget
        self.spent += len(items)
        described = []
        for left, item in zip(range(len(items), 0, -1), items, strict=True):
            # A large child leaves half of what remains to those after it.
            remaining = end - self.spent
            described.append(self.describe(item, remaining if left == 1 else remaining // 2))
        return described


def _simple(value: Any) -> Any:
    """A value that has no parts, or `MISSING`."""
    cls = type(value)
    if cls is str:
        return value if len(value) <= MAX_TEXT else cut(value)
    if value is None or cls is bool:
        return value
    if cls is dict or cls is list or cls is tuple:
        return static.MISSING
    if issubclass(cls, str):
        return cut(value)
    if issubclass(cls, int):
        bits = int.bit_length(value)
        if bits <= 53:
            return int.__int__(value)
        return {"$": int.__repr__(value) if bits <= 2000 else f"[int of {bits} bits]"}
    if issubclass(cls, float):
        number = float.__float__(value)
        return number if number - number == 0 else {"$": repr(number)}
    printed = _printed(value)
    return static.MISSING if printed is None else {"$": cut(printed)}


def _printed(value: Any) -> str | None:
    cls = type(value)
    if value is static.GETTER:
        return "[getter]"
    if value is static.MISSING:
        return "[not found]"
    if cls is bytes or cls is bytearray:
        return repr(value[:MAX_TEXT])
    if issubclass(cls, CODE_TYPES):
        return _code(value)
    name, package = static.class_name(cls), static.module_name(cls).partition(".")[0]
    if name in _PRINTED.get(package, ()):
        zone = value.tzinfo if name in ("datetime", "time") else None
        # Printing asks the time zone for its offset, and the zone may be the app's own class.
        if zone is not None and static.module_name(type(zone)).partition(".")[0] not in (
            "datetime",
            "zoneinfo",
            "pytz",
        ):
            value = value.replace(tzinfo=None)
        return str(value)
    if type(cls) is not type and "_member_map_" in static.namespace(cls):
        member = static.attribute(value, "_name_")
        return f"{name}.{member}" if type(member) is str else None
    return None


def _code(value: Any) -> str:
    if is_a(value, type):
        return f"[class {static.class_name(value)}]"
    if is_a(value, ModuleType):
        return f"[module {_key(static.attribute(value, '__name__'))}]"
    function = value.__func__ if is_a(value, MethodType) else value
    return f"[function {function.__name__}]" if is_a(function, (FunctionType, BuiltinFunctionType)) else "[function]"


def _key(key: object) -> str:
    if type(key) is tuple:
        return cut("(" + ", ".join(map(_key, key[:MAX_ITEMS])) + ")", 200)
    simple = _simple(key)
    if simple is static.MISSING:
        return f"[{static.class_name(type(key))} {id(key):#x}]"
    return cut(simple["$"] if type(simple) is dict else str(simple), 200)
