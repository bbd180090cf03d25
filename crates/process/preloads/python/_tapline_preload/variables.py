"""The variables of a frame: first what its line names, then its other locals."""

from __future__ import annotations

from . import static, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import FrameType
    from typing import Any

MAX_VARIABLES = 50
#: The budget of a local that the line does not name.
OTHER_BUDGET = 40


def of_frame(frame: FrameType, line: str, only_named: bool) -> list[list[Any]]:
    scope = _locals(frame)
    found: dict[str, Any] = {}
    for path in _paths(line, frame):
        value = _variable(frame, scope, path[0])
        for length in range(1, len(path) + 1):
            if length > 1:
                value = static.attribute(value, path[length - 1])
            if value is static.MISSING or value is static.GETTER:
                break
            name = ".".join(path[:length])
            # Of `order.customer.name`, the variable and the last part that can be read are told.
            is_last = length == len(path) or _is_unreadable(static.attribute(value, path[length]))
            if (length == 1 or is_last) and name not in found and not static.is_a(value, values.CODE_TYPES):
                found[name] = values.describe(value, OTHER_BUDGET if only_named else values.BUDGET)
    if not only_named:
        is_module = frame.f_code.co_name == "<module>"
        for name, value in scope.items():
            if len(found) >= MAX_VARIABLES:
                break
            is_definition = name.startswith("__") or (is_module and static.is_a(value, values.CODE_TYPES))
            if name not in found and name.isidentifier() and not is_definition:
                found[name] = values.describe(value, OTHER_BUDGET)
    return [[name, value] for name, value in found.items()]


def at_path(frame: FrameType, path: Sequence[Any]) -> Any:
    value = _variable(frame, _locals(frame), path[0])
    for key in path[1:]:
        if _is_unreadable(value):
            break
        value = static.step(value, key)
    return values.describe(value)


def _is_unreadable(value: object) -> bool:
    return value is static.MISSING or value is static.GETTER


def _locals(frame: FrameType) -> dict[str, Any]:
    scope: Any = frame.f_locals
    if static.is_a(scope, dict):
        pairs = list(dict.items(scope))
    else:
        # A class body or `exec` may run in any mapping.
        pairs = list(scope.items()) if static.class_name(type(scope)) == "FrameLocalsProxy" else []
    return {name: value for name, value in pairs if type(name) is str}


def _variable(frame: FrameType, scope: dict[str, Any], name: str) -> Any:
    if name in scope or name in frame.f_code.co_varnames:
        return scope.get(name, static.MISSING)
    return dict.get(frame.f_globals, name, static.MISSING)


def _paths(line: str, frame: FrameType) -> list[list[str]]:
    """The dotted names on the line. A word in a string or a comment counts only if the function uses that name."""
    code = frame.f_code
    used = {*code.co_names, *code.co_varnames, *code.co_cellvars, *code.co_freevars}
    words = "".join(letter if letter.isalnum() or letter in "_." else " " for letter in line).split()
    paths = [word.split(".") for word in words]
    return [path for path in paths if path[0] in used]
