"""Build a long `IntEnum` from its statement, several times as fast as Python would.

Nearly every Vulkan struct needs an enum of a thousand members. Compiling and running its class
statement takes as long as importing structbind. So `enum` makes a class with the first member, and
the others are added here in its image.
"""

import sys
from typing import Any

_FEWEST_LINES = 32
# The tables that are filled here are private to `enum`, and have been compared up to this version.
_LAST_KNOWN_PYTHON = (3, 15)


def long_enum(source: str, namespace: dict[str, Any]) -> Any:
    """The class, or None unless this declares a long IntEnum whose values are plain numbers."""
    head, _, body = source.partition("\n")
    if (
        not head.endswith("(enum.IntEnum):")
        or body.count("\n") < _FEWEST_LINES
        or sys.version_info[:2] > _LAST_KNOWN_PYTHON
    ):
        return None
    body, keyword, width = body.rpartition("    __width__ = ")
    parts = body.split('"""')
    values = _values(" ".join(parts[::2]))
    if not values:
        return None
    doc = "" if parts[0].strip() else f'    """{parts[1]}"""\n'
    first = next(iter(values))
    made: dict[str, Any] = {}
    exec(f"{head}\n{doc}    {first} = {values.pop(first)}\n{keyword}{width}", namespace, made)
    (cls,) = made.values()
    _add_members(cls, values)
    return cls


def _values(assignments: str) -> dict[str, int] | None:
    words = assignments.replace("(", "").replace(")", "").split()
    if len(words) % 3 or set(words[1::3]) != {"="}:
        return None
    values: dict[str, int] = {}
    try:
        for name, value in zip(words[::3], words[2::3], strict=True):
            values[name] = values[value] if value in values else int(value, 0)
    except ValueError:
        return None
    return values


def _add_members(cls: Any, values: dict[str, int]) -> None:
    names, by_name, by_value = cls._member_names_, cls._member_map_, cls._value2member_map_
    hashable = getattr(cls, "_hashable_values_", [])
    for name, value in values.items():
        member = by_value.get(value)
        if member is None:
            member = by_value[value] = int.__new__(cls, value)
            member.__dict__ = {
                "_value_": value,
                "_name_": name,
                "__objclass__": cls,
                "_sort_order_": len(names),
            }
            names.append(name)
            hashable.append(value)
        by_name[name] = member
        type.__setattr__(cls, name, member)
