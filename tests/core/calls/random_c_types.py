"""Seeded random C types that can be passed by value, and random values of them.

Each type is made twice, as C text and as a structbind annotation. Each value is too.
"""

import struct
import types
from collections.abc import Callable
from typing import Annotated, NamedTuple

import structbind as sb


class Leaf(NamedTuple):
    """One scalar in a value. Its `path`, such as `.m1[2]`, is the same in C and in Python."""

    path: str
    kind: str  # integer, real, complex, address or text
    constant: str
    python: object


class Value(NamedTuple):
    python: object
    leaves: list[Leaf]


class CType(NamedTuple):
    c_name: str
    annotation: object
    draw: Callable[[], Value]
    suffix: str = ""  # what follows a member's name: array bounds, a bit width or an attribute
    traits: frozenset[str] = frozenset()  # what is unusual about it or any of its members


def _scalar(kind, constant, python):
    return Value(python, [Leaf("", kind, constant, python)])


def _inside(prefix, value):
    return [leaf._replace(path=prefix + leaf.path) for leaf in value.leaves]


def _several(element, count):
    values = [element.draw() for _ in range(count)]
    leaves = [leaf for i, value in enumerate(values) for leaf in _inside(f"[{i}]", value)]
    return Value([value.python for value in values], leaves)


class RandomTypes:
    """`without` names traits to leave out, such as "float16" for a compiler that lacks it."""

    def __init__(self, random, without=()):
        self._random = random
        self._without = frozenset(without)
        self.typedefs = {}

    def _pick(self, weights):
        while True:
            made = self._random.choices(list(weights), weights.values())[0]()
            if not made.traits & self._without:
                return made

    def anything(self):
        return self._pick(
            {
                self.scalar: 10,
                self.record: 14,
                self.floats_record: 4,
                self.vector: 2,
                self.exotic: 2,
            }
        )

    def scalar(self):
        return self._pick(
            {self.integer: 6, self.real: 5, self.boolean: 1, self.address: 1, self.text: 1}
        )

    def exotic(self):
        return self._pick({self.half: 1, self.long_double: 1, self.complex: 2})

    def integer(self, sizes=(8, 16, 32, 64), width=None):
        bits, sign = self._random.choice(sizes), self._random.choice(["", "u"])
        c_name, width = f"{sign}int{bits}_t", width or bits
        low = 0 if sign else -(2 ** (width - 1))
        high = low + 2**width - 1

        def draw():
            number = self._random.choice([low, high])
            if self._random.random() < 0.7:
                number = self._random.randint(low, high)
            return _scalar("integer", f"({c_name}){number % 2**64}ull", number)

        return CType(c_name, getattr(sb, c_name.removesuffix("_t")), draw)

    def boolean(self):
        def draw():
            truth = self._random.random() < 0.5
            return _scalar("integer", str(int(truth)), truth)

        return CType("_Bool", sb.c_bool, draw)

    def _number(self, code):
        """A number that uses all the precision of the `struct` module's format `code`."""
        return struct.unpack(code, struct.pack(code, self._random.uniform(-999, 999)))[0]

    def _floating(self, c_name, annotation, code, *traits):
        def draw():
            number = self._number(code)
            return _scalar("real", number.hex(), number)

        return CType(c_name, annotation, draw, traits=frozenset(traits))

    def single(self):
        return self._floating("float", sb.float32, "f")

    def double(self):
        return self._floating("double", sb.float64, "d")

    def real(self):
        return self._pick({self.single: 1, self.double: 1})

    def half(self):
        return self._floating("_Float16", sb.float16, "e", "float16")

    def long_double(self):
        return self._floating("long double", sb.c_longdouble, "d", "long double")

    def complex(self):
        part, name, code = self._random.choice(
            [("float", "complex64", "f"), ("double", "complex128", "d")]
        )

        def draw():
            real, imaginary = self._number(code), self._number(code)
            constant = f"__builtin_complex({real.hex()}, {imaginary.hex()})"
            return _scalar("complex", constant, complex(real, imaginary))

        return CType(f"{part} _Complex", getattr(sb, name, None), draw, "", frozenset(["complex"]))

    def address(self):
        def draw():
            address = self._random.getrandbits(64)
            return _scalar("address", f"(void *){address}ull", sb.VoidPtr.from_address(address))

        return CType("void *", sb.VoidPtr, draw)

    def text(self):
        def draw():
            text = f"text {self._random.getrandbits(32)}"
            return _scalar("text", f'"{text}"', text)

        return CType("const char *", sb.CString, draw)

    def vector(self):
        element = self._pick({self.integer: 3, self.real: 4})
        size = self._random.choice([8, 16, 16])
        length = size // sb.sizeof(element.annotation)
        name = f"{element.c_name}_x{length}"
        self.typedefs[name] = (
            f"typedef {element.c_name} {name} __attribute__((vector_size({size})));"
        )
        cls = types.new_class(name, (sb.Vector[element.annotation],), {"length": length})

        def draw():
            lanes = _several(element, length)
            return lanes._replace(python=cls(lanes.python))

        traits = {"vector", "one lane"} if length == 1 else {"vector"}
        return CType(name, cls, draw, traits=frozenset(traits))

    def _array(self, element, most=4):
        count = self._random.randint(1, most)
        annotation = Annotated[sb.Array[element.annotation], sb.Length(count)]
        traits = element.traits | {"array"}
        return CType(
            element.c_name, annotation, lambda: _several(element, count), f"[{count}]", traits
        )

    def _bitfield(self):
        bits = self._random.choice([8, 16, 32, 64])
        width = self._random.randint(1, bits)
        plain = self.integer([bits], width)
        annotation = Annotated[plain.annotation, sb.Bits(width)]
        return CType(plain.c_name, annotation, plain.draw, f" : {width}", frozenset(["bitfield"]))

    def _unnamed_bitfield(self):
        width = self._random.choice([0, self._random.randint(1, 32)])
        annotation = Annotated[sb.uint32, sb.Bits(width), sb.Anonymous()]
        traits = frozenset(["bitfield", "unnamed bits" if width else "zero bits"])
        return CType("uint32_t", annotation, None, f" : {width}", traits)

    def _aligned_member(self):
        plain, alignment = self.scalar(), self._random.choice([8, 16])
        annotation = Annotated[plain.annotation, sb.Align(alignment)]
        suffix = f" __attribute__((aligned({alignment})))"
        return CType(plain.c_name, annotation, plain.draw, suffix, frozenset(["aligned"]))

    def _member(self, depth):
        def element():
            nested = {lambda: self.record(depth + 1): 4} if depth < 2 else {}
            return self._pick(
                {self.scalar: 14, self.single: 5, self.vector: 1, self.exotic: 1} | nested
            )

        return self._pick(
            {
                element: 32,
                lambda: self._array(element()): 6,
                self._bitfield: 4,
                self._aligned_member: 1,
            }
        )

    def record(self, depth=0):
        """Mostly small, since the rules for what goes in registers are the hard ones."""
        members = [self._member(depth) for _ in range(self._random.choice([1, 1, 2, 2, 2, 3, 5]))]
        return self._record_of(members, union=self._random.random() < 0.2)

    def floats_record(self, depth=0, element=None):
        """One floating or vector type throughout, which ARM passes in a register each."""
        element = element or self._pick({self.real: 6, self.vector: 2, self.exotic: 2})
        makers = {lambda: element: 6, lambda: self._array(element, 3): 1}
        if depth < 2:
            makers[lambda: self.floats_record(depth + 1, element)] = 1
        members = [self._pick(makers) for _ in range(self._random.randint(1, 5 - 2 * depth))]
        return self._record_of(members, union=self._random.random() < 0.15)

    def _record_of(self, members, union):
        if self._random.random() < 0.06:
            members.insert(self._random.randint(0, len(members)), self._unnamed_bitfield())
        options = self._random.choices(
            [{}, {"packed": True}, {"pack": 2}, {"pack": 4}, {"align": 16}, {"align": 32}],
            [76, 12, 3, 3, 4, 2],
        )[0]
        traits = frozenset().union(*(member.traits for member in members))
        traits |= {"packed"} if options.keys() & {"pack", "packed"} else set()
        traits |= {"packed and nested"} if {"packed", "record"} <= traits else set()
        traits |= {"aligned"} if "align" in options else set()
        traits |= {"packed and aligned"} if {"packed", "aligned"} <= traits else set()
        traits |= {"record", "union"} if union else {"record"}
        if "bitfield" in traits and traits & {"packed", "union"}:
            traits |= {"bitfield in a packed struct or a union"}
        if traits & self._without:
            return self.record()

        name = f"R{len(self.typedefs)}"
        fields = {f"m{i}": member for i, member in enumerate(members)}
        self.typedefs[name] = _typedef(name, fields, union, options)
        namespace = {"__annotations__": {key: member.annotation for key, member in fields.items()}}
        base = sb.Union if union else sb.Struct
        cls = type(base)(name, (base,), namespace, **options)

        def draw():
            named = [key for key, member in fields.items() if member.draw]
            used = [self._random.choice(named)] if union else named
            values = {key: fields[key].draw() for key in used}
            leaves = [leaf for key, value in values.items() for leaf in _inside(f".{key}", value)]
            return Value(cls(**{key: value.python for key, value in values.items()}), leaves)

        return CType(name, cls, draw, traits=traits)


def _typedef(name, fields, union, options):
    body = " ".join(f"{m.c_name} {key if m.draw else ''}{m.suffix};" for key, m in fields.items())
    attribute = ""
    if "packed" in options:
        attribute = "__attribute__((packed)) "
    if "align" in options:
        attribute = f"__attribute__((aligned({options['align']}))) "
    text = f"typedef {'union' if union else 'struct'} {attribute}{{ {body} }} {name};"
    if "pack" in options:
        return f"#pragma pack(push, {options['pack']})\n{text}\n#pragma pack(pop)"
    return text
