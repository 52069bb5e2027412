"""What `vk.xml` says about handles, structs and commands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# The key of a note, and its options.
Note = tuple[str, dict[str, object]]


@dataclass(frozen=True)
class Slot:
    """A parameter or a member. `length` is a formula as notes spell it, or empty."""

    name: str
    type: str
    stars: int
    is_const: bool
    length: str
    value: str
    stride: str
    is_optional: bool
    has_own_rules: bool

    @property
    def is_writable(self) -> bool:
        return self.stars > 0 and not self.is_const


@dataclass(frozen=True)
class Struct:
    """`extends` are the structs in whose `pNext` chain it may stand."""

    members: tuple[Slot, ...]
    extends: tuple[str, ...]


@dataclass(frozen=True)
class Command:
    """An alias is a command too, and `original` is then another name than its own."""

    name: str
    original: str
    parameters: tuple[Slot, ...]
    success_codes: tuple[str, ...]


@dataclass(frozen=True)
class Registry:
    """`parents` has every handle. `foreign` are the types of other headers, such as `Display`."""

    parents: dict[str, str]
    structs: dict[str, Struct]
    commands: dict[str, Command]
    foreign: frozenset[str]

    def members(self, type_: str) -> tuple[Slot, ...]:
        return self.structs[type_].members if type_ in self.structs else ()

    def is_handle(self, slot: Slot) -> bool:
        """Whether it is one handle, and no pointer to one."""
        return slot.type in self.parents and not slot.stars


def read(path: Path) -> Registry | None:
    """None for another kind of file, such as the registry of OpenGL or OpenXR."""
    if path.suffix.lower() != ".xml":
        return None
    root = ElementTree.parse(path).getroot()
    types = {_name(each): each for each in _for_vulkan(root.iterfind("types/type"))}
    aliases = {name: alias for name, each in types.items() if (alias := each.get("alias"))}
    kinds = {name: each.get("category") for name, each in types.items() if name not in aliases}
    if kinds.get("VkInstance") != "handle":
        return None
    return Registry(
        parents={n: types[n].get("parent", "") for n, kind in kinds.items() if kind == "handle"},
        structs={
            name: Struct(
                _slots(types[name].iterfind("member"), aliases),
                tuple(aliases.get(n, n) for n in _listed(types[name], "structextends")),
            )
            for name, kind in kinds.items()
            if kind in ("struct", "union")
        },
        commands=_commands(_for_vulkan(root.iterfind("commands/command")), aliases),
        foreign=frozenset(
            name
            for name, kind in kinds.items()
            if kind is None and types[name].get("requires", "vk_platform") != "vk_platform"
        ),
    )


def _commands(elements: list[Element], type_aliases: dict[str, str]) -> dict[str, Command]:
    commands = {}
    for each in elements:
        if name := each.findtext("proto/name"):
            parameters = _slots(each.iterfind("param"), type_aliases)
            commands[name] = Command(name, name, parameters, _listed(each, "successcodes"))
    for each in elements:
        if original := commands.get(each.get("alias", "")):
            commands[_name(each)] = replace(original, name=_name(each))
    return commands


def _slots(elements: Iterable[Element], type_aliases: dict[str, str]) -> tuple[Slot, ...]:
    return tuple(_slot(each, type_aliases) for each in _for_vulkan(elements))


def _slot(element: Element, type_aliases: dict[str, str]) -> Slot:
    # The type, the name and a comment are children, so this is C's own punctuation.
    around = "".join(text or "" for text in (element.text, *(child.tail for child in element)))
    type_ = element.findtext("type", "")
    # The first length is that of the outer pointer, and `altlen` spells a LaTeX formula in C.
    length = element.get("altlen", element.get("len", "")).partition(",")[0]
    return Slot(
        name=element.findtext("name", ""),
        type=type_aliases.get(type_, type_),
        stars=around.count("*"),
        is_const="const" in around,
        length=re.sub("->|::", ".", length) if length != "null-terminated" else "",
        value=element.get("values", ""),
        stride=element.get("stride", ""),
        is_optional=_listed(element, "optional")[:1] == ("true",),
        has_own_rules=element.get("noautovalidity") == "true",
    )


def _for_vulkan(elements: Iterable[Element]) -> list[Element]:
    """Without those that only Vulkan SC has."""
    return [each for each in elements if "vulkan" in each.get("api", "vulkan").split(",")]


def _name(element: Element) -> str:
    return element.get("name") or element.findtext(".//name", "")


def _listed(element: Element, attribute: str) -> tuple[str, ...]:
    return tuple(filter(None, element.get(attribute, "").split(",")))
