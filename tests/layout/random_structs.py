"""A seeded generator of random structs, each written both in C and as a structbind class."""

import random
import sys
import types
from dataclasses import dataclass, field

C_PRELUDE = """\
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __FLT16_MAX__
typedef _Float16 half;
#else
typedef __fp16 half;
#endif
"""
PYTHON_PRELUDE = """\
import enum
from typing import Annotated
import structbind as sb
"""


@dataclass
class Kind:
    """A type in both languages, and a value to store somewhere inside it.

    `path` and `c_path` lead from a field of this type to that place. A `value` of None means that
    the type has no such place.
    """

    c: str
    python: str
    value: object = None
    c_value: str = ""
    path: str = ""
    c_path: str = ""
    bounds: str = ""
    markers: tuple[str, ...] = ()
    weight: int = 1
    fits_arrays: bool = True

    @property
    def annotation(self):
        return annotated(self.python, self.markers)


@dataclass
class Member:
    name: str
    c_name: str
    kind: Kind
    bits: int | None = None
    flexible: bool = False
    order: str = "little"


@dataclass
class Case:
    """One struct or union. `members` are the named ones, with anonymous records' listed flat."""

    name: str
    c: str = ""
    members: list[Member] = field(default_factory=list)


# C type, structbind scalar, the bits it has on every target, signed (None: it depends).
INTEGERS = [
    *[(f"int{n}_t", f"int{n}", n, True) for n in (8, 16, 32, 64)],
    *[(f"uint{n}_t", f"uint{n}", n, False) for n in (8, 16, 32, 64)],
    ("char", "c_char", 8, None),
    ("signed char", "c_schar", 8, True),
    ("unsigned short", "c_ushort", 16, False),
    ("int", "c_int", 32, True),
    ("long", "c_long", 32, True),
    ("unsigned long", "c_ulong", 32, False),
    ("long long", "c_longlong", 64, True),
    ("size_t", "size_t", 32, False),
    ("ptrdiff_t", "ptrdiff_t", 32, True),
    ("wchar_t", "wchar_t", 16, None),
]
FLOATS = [
    ("half", "float16"),
    ("float", "float32"),
    ("double", "float64"),
    ("long double", "c_longdouble"),
    ("float _Complex", "complex64"),
    ("double _Complex", "complex128"),
]
LANES = [("int8_t", "int8", 1), ("uint16_t", "uint16", 2), ("float", "float32", 4)]
LANES += [("double", "float64", 8)]
POINTERS = [
    ("void *", "sb.VoidPtr"),
    ("const char *", "sb.CString"),
    ("double *", "sb.Pointer[sb.float64]"),
    ("__typeof__(int (*)(int))", "sb.Function[[sb.c_int], sb.c_int]"),
]
ENUM_LOWS = [0, 0, 0, -1, -128, -129, -(2**15) - 1, -(2**31) - 1]
ENUM_HIGHS = [1, 127, 128, 255, 256, 2**15, 2**16, 2**31 - 1, 2**31, 2**32]


def annotated(annotation, markers):
    return f"Annotated[{annotation}, {', '.join(markers)}]" if markers else annotation


def attributes(packed, align):
    words = ["packed"] * packed + [f"aligned({align})"] * bool(align)
    return f" __attribute__(({', '.join(words)}))" if words else ""


def make_big_endian(member):
    member.order = "big"
    # gcc leaves a vector in the machine's order, and cannot reverse a long double.
    if member.kind.c.startswith(("V", "long double")):
        member.kind.value = None


class RandomStructs:
    """`count` cases, with `c` and `python` holding the source that declares them.

    `for_gcc` leaves out the one construct on which gcc and clang disagree: a bitfield whose
    stated alignment is below its type's or above the pack value.
    """

    def __init__(self, seed, count, *, for_gcc=False):
        self._random = random.Random(seed)
        self._for_gcc = for_gcc
        self._serial = 0
        self._nestable = []
        self.c = C_PRELUDE
        self.python = PYTHON_PRELUDE
        self.cases = [self._case() for _ in range(count)]

    def declare(self):
        """Run the Python source, and give its namespace."""
        name = "randomly_declared"
        module = sys.modules[name] = types.ModuleType(name)
        try:
            exec(self.python, vars(module))
        finally:
            del sys.modules[name]
        return vars(module)

    def _chance(self, probability):
        return self._random.random() < probability

    def _name(self, prefix):
        self._serial += 1
        return f"{prefix}{self._serial}"

    def _alignment(self, probability):
        return self._random.choice([1, 2, 4, 8, 16, 32, 64]) if self._chance(probability) else None

    def _case(self):
        case = Case(self._name("S"))
        pack = self._random.choice([1, 2, 4, 8, 16]) if self._chance(0.25) else None
        body = self._record(case.name, pack, case.members, depth=0)
        case.c = f"#pragma pack({pack or ''})\ntypedef {body} {case.name};\n"
        self.c += case.c
        weight = sum(member.kind.weight for member in case.members)
        if weight < 20 and not any(member.flexible for member in case.members):
            kind = Kind(case.name, case.name, weight=weight + 1)
            if case.members:
                member = self._random.choice(case.members)
                kind.value, kind.c_value = member.kind.value, member.kind.c_value
                kind.path = f".{member.name}{member.kind.path}"
                kind.c_path = f".{member.c_name}{member.kind.c_path}"
            self._nestable.append(kind)
        return case

    def _record(self, name, pack, members, depth):
        """Declare the class, add its named members to `members`, and give the C specifier."""
        union = self._chance(0.5 if depth else 0.15)
        order = "big" if self._chance(0.1) else "little"
        first, nested = len(members), []
        declarations = []
        for _ in range(self._random.choice([1, 2, 2, 3, 3, 4, 5, 6, 8])):
            if depth < 2 and self._chance(0.07):
                inner = self._name("Inner")
                start = len(members)
                c = self._record(inner, pack, members, depth + 1)
                nested += range(start, len(members))
                python = f"{self._name('_')}: Annotated[{inner}, sb.Anonymous()]"
                declarations.append((f"{c};", python))
            elif self._chance(0.4):
                declarations.append(self._bitfield(pack, members))
            else:
                declarations.append(self._declare(self._type(), members))
        if depth == 0 and not union and members and self._chance(0.1):
            element = self._number()
            kind = Kind(element.c, f"sb.Array[{element.annotation}]", bounds="[]")
            kind.markers = ("sb.Flexible()",)
            declarations.append(self._declare(kind, members))

        packed, align = self._chance(0.2), self._alignment(0.12)
        keywords = f"pack={pack}, packed={packed}, align={align}"
        head = f"{'union' if union else 'struct'}{attributes(packed, align)}"
        if order == "big":
            keywords += ", byte_order='big'"
            head += ' __attribute__((scalar_storage_order("big-endian")))'
            for index in set(range(first, len(members))) - set(nested):
                make_big_endian(members[index])
        self.python += f"class {name}({'sb.Union' if union else 'sb.Struct'}, {keywords}):\n"
        self.python += "".join(f"    {python}\n" for _, python in declarations)
        body = " ".join(c for c, _ in declarations)
        return f"{head} {{ {body} }}"

    def _declare(self, kind, members, *, bits=None, unnamed=False, align_if=lambda n: True):
        name = c_name = self._name("_" if unnamed else "f")
        markers = list(kind.markers)
        packed, align = self._chance(0.08), self._alignment(0.08)
        if align and not align_if(align):
            align = None
        markers += ["sb.Packed()"] * packed + [f"sb.Align({align})"] * bool(align)
        markers += [f"sb.Bits({bits})"] * (bits is not None) + ["sb.Anonymous()"] * unnamed
        if not unnamed:
            if self._chance(0.05):
                c_name = f"c${name}"
                markers.append(f"sb.Name({c_name!r})")
            members.append(Member(name, c_name, kind, bits, flexible=kind.bounds == "[]"))
        declarator = ("" if unnamed else c_name) + (kind.bounds if bits is None else f":{bits}")
        c = f"{kind.c} {declarator}{attributes(packed, align)};"
        return c, f"{name}: {annotated(kind.python, markers)}"

    def _bitfield(self, pack, members):
        c, scalar, most, signed = self._random.choice(INTEGERS)
        unnamed = self._chance(0.2)
        bits = self._random.choice([most, *(self._random.randint(1, n) for n in (most, most, 8))])
        kind = self._integer(c, scalar, bits, signed)
        if self._chance(0.1):
            kind, bits = Kind("bool", "sb.c_bool", True, "true"), 1
        elif self._chance(0.1):
            kind, bits = self._enum(0, 1), self._random.randint(2, 8)
        if unnamed and self._chance(0.5):
            bits = 0

        def align_if(align):
            return not self._for_gcc or 8 <= align <= (pack or align)

        return self._declare(kind, members, bits=bits, unnamed=unnamed, align_if=align_if)

    def _integer(self, c, scalar, bits, signed):
        low = -(2 ** (bits - 1)) if signed else 0
        high = 2 ** (bits if signed is False else bits - 1) - 1
        value = self._random.choice([low or high, high, self._random.randint(low, high)])
        return Kind(c, f"sb.{scalar}", value, f"{value % 2**64}ull")

    def _number(self):
        if self._chance(0.05):
            return Kind("bool", "sb.c_bool", True, "true")
        if self._chance(0.7):
            return self._integer(*self._random.choice(INTEGERS))
        c, scalar = self._random.choice(FLOATS)
        value = self._random.randint(-1000, 1000) / 8
        return Kind(c, f"sb.{scalar}", value, repr(value))

    def _enum(self, low, high):
        name = self._name("E")
        base = "IntFlag" if low == 0 and self._chance(0.3) else "IntEnum"
        self.python += f"class {name}(enum.{base}):\n    LOW = {low}\n    HIGH = {high}\n"
        if low >= -128 and high <= 127 and self._chance(0.5):
            width = self._random.choice([8, 16, 32, 64])
            return Kind(f"int{width}_t", name, high, str(high), markers=(f"sb.int{width}",))
        packed = self._chance(0.5)
        values = f"{name}_LOW = {low}ll, {name}_HIGH = {high}ll"
        self.c += f"typedef enum{attributes(packed, None)} {{ {values} }} {name};\n"
        return Kind(name, name, high, f"{name}_HIGH", markers=(f"sb.CEnum(packed={packed})",))

    def _vector(self):
        c, scalar, size = self._random.choice(LANES)
        length = self._random.choice([2, 3, 4, 8, 16])
        size *= 4 if length == 3 else length
        name, align = self._name("V"), self._alignment(0.3)
        self.c += f"typedef {c} {name} __attribute__((vector_size({size})))"
        self.c += f"{attributes(False, align)};\n"
        lane = f"[{self._random.randrange(length)}]"
        kind = Kind(name, name, 5, "5", lane, lane, weight=4, fits_arrays=(align or 1) <= size)
        if align:
            self.python += f"class {name}(sb.Vector[sb.{scalar}], length={length}, align={align}):"
            self.python += " ...\n"
        else:
            kind.python, kind.markers = f"sb.Vector[sb.{scalar}]", (f"sb.Length({length})",)
        return kind

    def _type(self):
        pick = self._random.random()
        if pick < 0.06:
            kind = Kind(*self._random.choice(POINTERS))
        elif pick < 0.1:
            length = self._random.randint(2, 9)
            markers = (f"sb.Length({length})",)
            return Kind(
                "char", self._random.choice(["str", "bytes"]), bounds=f"[{length}]", markers=markers
            )
        elif pick < 0.2:
            kind = self._enum(self._random.choice(ENUM_LOWS), self._random.choice(ENUM_HIGHS))
        elif pick < 0.28:
            kind = self._vector()
        elif pick < 0.42 and self._nestable:
            kind = self._random.choice(self._nestable)
        else:
            kind = self._number()
        return self._array(kind) if kind.fits_arrays and self._chance(0.2) else kind

    def _array(self, element):
        rank = self._random.choice([1, 1, 1, 2, 3])
        lengths = [self._random.choice([0, 1, 2, 2, 3, 3, 5]) for _ in range(rank)]
        kind = Kind(element.c, "sb.Array[" * rank + element.annotation + "]" * rank)
        kind.markers = (f"sb.Length({', '.join(map(str, lengths))})",)
        kind.bounds = "".join(f"[{length}]" for length in lengths)
        kind.weight = element.weight * 3**rank
        if all(lengths):
            index = "".join(f"[{self._random.randrange(length)}]" for length in lengths)
            kind.value, kind.c_value = element.value, element.c_value
            kind.path, kind.c_path = index + element.path, index + element.c_path
        return kind
