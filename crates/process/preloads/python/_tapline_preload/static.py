"""Reading an object without running any code of its own.

`getattr`, `vars` and even `isinstance` can run a property, a `__getattr__` or a metaclass, and a lazy object then
queries its database. So these go to the descriptors that the interpreter made.
"""

from __future__ import annotations

from types import GetSetDescriptorType, MemberDescriptorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MISSING = object()
#: Stands for an attribute that only a call could give.
GETTER = object()

bases = vars(type)["__mro__"].__get__
namespace = vars(type)["__dict__"].__get__
class_name = vars(type)["__name__"].__get__
qualified_name = vars(type)["__qualname__"].__get__
_module = vars(type)["__module__"].__get__


def is_a(value: object, classes: type | tuple[type, ...]) -> bool:
    return issubclass(type(value), classes)


def module_name(cls: type) -> str:
    try:
        name = _module(cls)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def class_attribute(cls: type, name: str) -> Any:
    for base in bases(cls):
        found = namespace(base).get(name, MISSING)
        if found is not MISSING:
            return found
    return MISSING


def instance_dict(value: object) -> dict[Any, Any]:
    for base in bases(type(value)):
        descriptor = namespace(base).get("__dict__")
        if is_a(descriptor, (GetSetDescriptorType, MemberDescriptorType)):
            found = descriptor.__get__(value)
            return found if is_a(found, dict) else {}
    return {}


def fields(value: object) -> dict[str, Any]:
    """An instance's own attributes, from its dictionary and its slots."""
    found = {name: field for name, field in list(dict.items(instance_dict(value))) if type(name) is str}
    for base in bases(type(value)):
        members = namespace(base)
        if "__slots__" in members:
            for name, member in list(members.items()):
                if type(member) is MemberDescriptorType and (field := _slot(member, value)) is not MISSING:
                    found[name] = field
    return found


def _slot(member: MemberDescriptorType, value: object) -> Any:
    try:
        return member.__get__(value)
    except (AttributeError, TypeError):
        return MISSING


def attribute(value: Any, name: str) -> Any:
    """The attribute, `GETTER` or `MISSING`."""
    if is_a(value, type):
        return class_attribute(value, name)
    found = dict.get(instance_dict(value), name, MISSING)
    if found is not MISSING:
        return found
    found = class_attribute(type(value), name)
    if found is MISSING:
        return MISSING if class_attribute(type(value), "__getattr__") is MISSING else GETTER
    if type(found) is MemberDescriptorType:
        return _slot(found, value)
    if is_a(value, tuple) and class_name(type(found)) == "_tuplegetter":
        return found.__get__(value)
    return found if class_attribute(type(found), "__get__") is MISSING else GETTER


def step(value: Any, key: str | int) -> Any:
    """One step of a path: an item of a dictionary, list or tuple, or else an attribute."""
    if is_a(value, dict):
        found = dict.get(value, key, MISSING)
        if found is not MISSING:
            return found
    if isinstance(key, str):
        return attribute(value, key)
    sequences: tuple[Any, ...] = (list, tuple, str)
    for sequence in sequences:
        if is_a(value, sequence):
            length = sequence.__len__(value)
            return sequence.__getitem__(value, key) if -length <= key < length else MISSING
    return MISSING if is_a(value, dict) or class_attribute(type(value), "__getitem__") is MISSING else GETTER
