"""Khronos's vk.xml as the tests' source of truth, and C declarations written from it."""

import re
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple
from xml.etree import ElementTree

PRELUDE = """\
#include <stddef.h>
#include <stdint.h>
#ifndef VK_DEFINE_HANDLE
#define VK_DEFINE_HANDLE(name) typedef struct name##_T *name;
#if __SIZEOF_POINTER__ == 8
#define VK_DEFINE_NON_DISPATCHABLE_HANDLE(name) typedef struct name##_T *name;
#else
#define VK_DEFINE_NON_DISPATCHABLE_HANDLE(name) typedef uint64_t name;
#endif
#endif
"""


class Declaration(NamedTuple):
    """A member, a parameter or a command's result."""

    name: str
    type: str
    stars: int
    length: int | None
    value: str | None
    count: str | None
    const: bool


def for_vulkan(elements):
    """Without those that are only for Vulkan SC."""
    return [e for e in elements if "vulkan" in e.get("api", "vulkan").split(",")]


def text_of(element):
    parts = [(child.text if child.tag != "comment" else "", child.tail) for child in element]
    return "".join(filter(None, [element.text, *sum(parts, ())]))


class Registry:
    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        self.types = {
            t.get("name") or t.findtext(".//name"): t for t in for_vulkan(root.find("types"))
        }
        self.commands = {c.findtext("proto/name"): c for c in for_vulkan(root.find("commands"))}
        self.extensions = {
            e.get("name"): e for e in root.find("extensions") if e.get("supported") != "disabled"
        }
        self.constants = {}
        self.members = {}
        for group in root.findall("enums"):
            for entry in group.findall("enum"):
                self._add(entry, group.get("name"))
        for owner in [*root.findall("feature"), *self.extensions.values()]:
            for entry in owner.findall("require/enum"):
                self._add(entry, entry.get("extends"), owner.get("number"))

    def _add(self, entry, group, number=None):
        if entry.get("offset"):
            value = 10**9 + 1000 * (int(entry.get("extnumber", number)) - 1)
            value = (value + int(entry.get("offset"))) * (-1 if entry.get("dir") else 1)
        elif entry.get("bitpos"):
            value = 1 << int(entry.get("bitpos"))
        elif entry.get("alias"):
            value = self.constants.get(entry.get("alias"))
        elif re.fullmatch(r"-?\d+|0x\w+", entry.get("value", "")):
            value = int(entry.get("value"), 0)
        else:
            value = entry.get("value", "").strip('"') or None
        if value is not None:
            self.constants[entry.get("name")] = value
            self.members.setdefault(group, {})[entry.get("name")] = value

    def category(self, name):
        return self.types[name].get("category")

    def required(self, extension, tag):
        return [entry.get("name") for entry in self.extensions[extension].findall(f"require/{tag}")]

    def amd_extensions(self):
        return [name for name in self.extensions if name.startswith("VK_AMD_")]

    def fields(self, struct):
        return [self._declaration(m) for m in for_vulkan(self.types[struct].findall("member"))]

    def signature(self, command):
        """The result, then the parameters."""
        element = self.commands[command]
        parts = [element.find("proto"), *for_vulkan(element.findall("param"))]
        return [self._declaration(part) for part in parts]

    def _declaration(self, element):
        text = text_of(element)
        bound = re.search(r"\[(\w+)\]", text)
        length = int(self.constants.get(bound[1], bound[1])) if bound else None
        name, kind = element.findtext("name"), element.findtext("type")
        count = element.get("len", "").partition(",")[0]
        count = None if count in ("", "null-terminated") else count
        stars, const = text.count("*"), "const" in text.split()
        return Declaration(name, kind, stars, length, element.get("values"), count, const)

    def header(self, names, known=()):
        """C for these types and all that they use, except the types in `known`."""
        lines, done = [PRELUDE], set(known)

        def declare(name):
            if name not in done:
                done.add(name)
                for used in self.types[name].findall(".//type"):
                    declare(used.text)
                lines.append(self._c_of(name))

        for name in names:
            declare(name)
        return "\n".join(filter(None, lines)) + "\n"

    def _c_of(self, name):
        element = self.types[name]
        match self.category(name):
            case "basetype" | "bitmask" | "handle":
                return text_of(element)
            case "enum":
                values = self.members.get(name, {}) | {f"{name}_MAX_ENUM": 0x7FFFFFFF}
                body = ", ".join(f"{member} = {value}" for member, value in values.items())
                return f"typedef enum {name} {{ {body} }} {name};"
            case "struct":
                body = "".join(f"{text_of(m)}; " for m in for_vulkan(element.findall("member")))
                body = re.sub(r"VK_\w+", lambda bound: str(self.constants[bound[0]]), body)
                return f"typedef struct {name} {{ {body}}} {name};"
        return None


@cache
def registry():
    return Registry(distribution("vulkan-object").locate_file("vulkan_object/vk.xml"))
