"""Lists what users can rely on, one fact to a line. Run it to print the list for a module."""

import enum
import importlib
import inspect
import re
import sys

import structbind as sb
from structbind._habits import Absent

MODULES = [
    "structbind",
    "structbind.memory",
    "structbind.testing",
    "structbind_bullet_opencl",
    "structbind_jocl_sizeof",
    "structbind_onnxruntime",
    "structbind_vulkan_amd",
    "structbind_vulkan_amd.api",
]
# Only structbind makes these, so their constructors are no promise.
RESULTS = {"Description", "Field", "Layout", "PluginInfo", "TypeInfo"}
PROTOCOLS = {"__contains__", "__enter__", "__getitem__", "__iter__", "__len__", "__setitem__"}


def exported(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in sorted(module.__all__)}


def facts_of(module_name):
    return [
        fact for name, value in exported(module_name).items() for fact in facts(name, value, True)
    ]


def members_of(cls, in_core):
    """A class's public members. Those that it gets from the core are listed with the core."""
    members = {}
    for base in reversed(cls.__mro__):
        package = base.__module__.partition(".")[0]
        if package.startswith("structbind") and (in_core or package != "structbind"):
            names = [name for name in vars(base) if name[0] != "_" or name in PROTOCOLS]
            # A name that only raises a hint, such as a pointer's `contents`, is no member.
            names = [name for name in names if not isinstance(vars(base)[name], Absent)]
            members |= {name: inspect.getattr_static(cls, name) for name in names}
    return dict(sorted(members.items()))


def facts(name, value, top):
    if not inspect.isclass(value):
        yield name + parameters(value)
    elif issubclass(value, enum.Enum):
        yield from (f"{name}.{key} = {item.value}" for key, item in value.__members__.items())
    elif issubclass(value, BaseException):
        bases = [base.__name__ for base in value.__mro__[1:-3] if base.__name__[0] != "_"]
        yield f"{name} is {', '.join(bases) or 'Exception'}"
    else:
        in_core = top and name in sb.__all__ and name not in ("Ref", "VoidPtr")
        members = members_of(value, in_core)
        own = vars(value).get("__init__") or vars(value).get("__new__")
        yield name + ("" if name in RESULTS else parameters(getattr(own, "__func__", own)))
        plain = []
        for key, member in members.items():
            member = getattr(member, "__func__", member)
            if key in PROTOCOLS or not (inspect.isclass(member) or parameters(member)):
                plain.append(key)
            else:
                yield from facts(f"{name}.{key}", member, False)
        if plain:
            yield f"{name} has {' '.join(plain)}"


def parameters(value):
    if not inspect.isroutine(value) and not isinstance(value, sb.Function):
        return ""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return ""
    receivers = ("self", "cls", "_cls", *["type"] * inspect.ismethoddescriptor(value))
    bare = [each.replace(annotation=each.empty) for each in found if each.name not in receivers]
    text = re.sub(r"<class '[\w.]*?(\w+)'>", r"\1", str(inspect.Signature(bare)))
    return re.sub(r"<object object at \w+>", "...", text)


if __name__ == "__main__":
    print("\n".join(facts_of(sys.argv[1])))
