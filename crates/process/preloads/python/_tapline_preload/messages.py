"""An exception's name and message, and any value as text, with no call of the app's `__str__` or `__repr__`."""

from __future__ import annotations

import sys

from . import places, spool, static, values
from .static import is_a

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SCALARS = (str, int, float, bool, bytes, type(None))
_MESSAGE_FIELDS = ("message", "msg", "detail", "description")
_arguments = vars(BaseException)["args"].__get__


def name(error: BaseException) -> str:
    """As a traceback prints it."""
    module, qualified = static.module_name(type(error)), static.qualified_name(type(error))
    return str(qualified) if module in ("builtins", "__main__", "") else f"{module}.{qualified}"


def message(error: BaseException, depth: int = 0) -> str:
    try:
        return values.cut(str(error) if _is_safe_to_print(error) else _from_parts(error, depth))
    except Exception:
        return ""


def text(value: Any, depth: int = 0) -> str:
    if is_a(value, str):
        return values.cut(value)
    if is_a(value, BaseException) and depth < 3:
        return message(value, depth + 1)
    if _is_plain(value):
        return values.cut(str(value))
    described = values.describe(value, 30)
    if type(described) is dict and "$" in described:
        return str(described["$"])
    return values.cut(spool.to_json(described))


def printable(value: object) -> object:
    """The value itself if formatting it runs none of the app's code, or else its text."""
    if _is_plain(value):
        return value
    return values.describe(value) if is_a(value, (int, float)) else text(value)


def _is_plain(value: Any, depth: int = 0) -> bool:
    cls = type(value)
    if any(cls is scalar for scalar in _SCALARS):
        return True
    if not (cls is list or cls is tuple or cls is dict) or depth >= 3 or len(value) > values.MAX_ITEMS:
        return False
    parts = [*value, *value.values()] if cls is dict else value
    return all(_is_plain(part, depth + 1) for part in parts)


def _is_safe_to_print(error: Any) -> bool:
    """Whether `str` would run only code of the runtime's or a package's, and only on plain data."""
    cls = type(error)
    if not _is_plain(_arguments(error)):
        return False
    printer = next(base for base in static.bases(cls) if "__str__" in static.namespace(base))
    if static.module_name(printer) in ("builtins", "ssl"):
        return not is_a(error, OSError) or _is_plain(static.attribute(error, "filename"))
    # An extension's `__str__` prints fields that cannot be seen from here.
    if not hasattr(static.namespace(printer)["__str__"], "__code__"):
        return False
    return not any(map(_is_apps, static.bases(cls))) and _is_plain(static.fields(error))


def _is_apps(cls: type) -> bool:
    module = sys.modules.get(static.module_name(cls))
    file = static.attribute(module, "__file__")
    if type(file) is str:
        return places.kind(file) == places.APP
    return module is None or static.module_name(cls) == "__main__"


def _from_parts(error: Any, depth: int) -> str:
    if name(error) == "pydantic_core._pydantic_core.ValidationError":
        return _problems(error.errors(include_url=False, include_context=False, include_input=False))
    if static.module_name(type(error)) == "fastapi.exceptions" and type(static.attribute(error, "_errors")) is list:
        return _problems(static.attribute(error, "_errors"))
    arguments = _arguments(error)
    if len(arguments) == 1:
        return text(arguments[0], depth)
    for field in _MESSAGE_FIELDS:
        value = static.attribute(error, field)
        if is_a(value, str):
            return text(value)
    if arguments:
        return ", ".join(text(argument, depth) for argument in arguments[: values.MAX_ITEMS])
    fields = static.fields(error)
    return text(fields) if fields else ""


def _problems(problems: list[Any]) -> str:
    """Pydantic's, each as the path of a field and what is wrong with it."""
    shown = problems[: values.MAX_ITEMS]
    return "; ".join(".".join(map(text, each["loc"])) + ": " + text(each["msg"]) for each in shown)
