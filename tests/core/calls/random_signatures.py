"""Seeded random C functions. Each checks its arguments against constants and returns another."""

import functools
import random
from typing import Annotated, NamedTuple

import structbind as sb

PRELUDE = """
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
static int wrong;
int take_wrong(void) { int first = wrong; wrong = 0; return first; }
#define CHECK(n, condition) if (!wrong && !(condition)) wrong = n;
"""


class Value(NamedTuple):
    """A value in both languages. `leaves` pairs a path into it with the C constant there."""

    c_type: str
    annotation: object
    python: object
    leaves: list[tuple[str, str]]
    bounds: str = ""

    def c_equals(self, variable):
        if self.c_type == "const char *":
            return f"!strcmp({variable}, {self.leaves[0][1]})"
        return " && ".join(f"{variable}{path} == {constant}" for path, constant in self.leaves)

    def c_define(self, variable):
        stores = "".join(f" {variable}{path} = {constant};" for path, constant in self.leaves)
        return f"{self.c_type} {variable};{stores}"


class Case(NamedTuple):
    number: int
    parameters: list[Value]
    result: Value | None

    def function_type(self):
        parameters = [value.annotation for value in self.parameters]
        return sb.Function[parameters, self.result and self.result.annotation]

    def c_source(self):
        """`callee` checks what it is given; `caller` calls a callback and checks its result."""
        returns = self.result.c_type if self.result else "void"
        named = list(enumerate(self.parameters, 1))
        declared = ", ".join(f"{value.c_type} a{i}" for i, value in named) or "void"
        checks = "".join(f"CHECK({i}, {value.c_equals(f'a{i}')})\n" for i, value in named)
        ending = f"{self.result.c_define('r')} return r;" if self.result else ""
        arguments = "".join(f"{value.c_define(f'a{i}')}\n" for i, value in named)
        call = f"f({', '.join(f'a{i}' for i, _ in named)});"
        if self.result:
            call = f"{returns} r = {call} CHECK(-1, {self.result.c_equals('r')})"
        return (
            f"{returns} callee{self.number}({declared}) {{\n{checks}{ending} }}\n"
            f"void caller{self.number}({returns} (*f)({declared})) {{\n{arguments}{call} }}\n"
        )


class RandomSignatures:
    def __init__(self, seed, scalar_count, struct_count):
        self._random = random.Random(seed)
        self._typedefs = []
        self.scalar_cases = [self._case(n, self._scalar, 22) for n in range(scalar_count)]
        numbers = range(scalar_count, scalar_count + struct_count)
        self.struct_cases = [self._case(n, self._anything, 12) for n in numbers]
        self.struct_cases.append(self._case(numbers.stop, self._scalar, 200, 200))
        functions = [case.c_source() for case in self.scalar_cases + self.struct_cases]
        self.c_source = "".join([PRELUDE, *self._typedefs, *functions])

    def _case(self, number, make, most, least=0):
        # Runs of one family are what exhaust its registers.
        make_one = self._random.choice([make, make, make, self._integer, self._float])
        count = self._random.randint(least, most)
        parameters = [self._random.choice([make, make_one, make_one])() for _ in range(count)]
        return Case(number, parameters, make() if self._random.random() < 0.9 else None)

    def _integer(self):
        bits, sign = self._random.choice([8, 16, 32, 64]), self._random.choice(["", "u"])
        low = 0 if sign else -(2 ** (bits - 1))
        high = low + 2**bits - 1
        value = self._random.choice([low, high, self._random.randint(low, high)])
        c_type = f"{sign}int{bits}_t"
        constant = f"({c_type}){value % 2**64}ull"
        return Value(c_type, getattr(sb, f"{sign}int{bits}"), value, [("", constant)])

    def _float(self, choices=(("float", sb.float32), ("double", sb.float64))):
        value = self._random.randint(-(2**20), 2**20) / 64
        return Value(*self._random.choice(choices), value, [("", repr(value))])

    def _bool(self):
        value = self._random.random() < 0.5
        return Value("bool", sb.c_bool, value, [("", str(int(value)))])

    def _address(self):
        address = self._random.getrandbits(64)
        pointer = sb.VoidPtr.from_address(address)
        return Value("void *", sb.VoidPtr, pointer, [("", f"(void *){address}ull")])

    def _string(self):
        text = f"text {self._random.getrandbits(32)}"
        return Value("const char *", sb.CString, text, [("", f'"{text}"')])

    def _scalar(self):
        makers = [self._integer, self._float, self._bool, self._address, self._string]
        return self._random.choices(makers, [6, 5, 1, 1, 1])[0]()

    def _anything(self):
        long_double = functools.partial(self._float, [("long double", sb.c_longdouble)])
        return self._random.choices([self._scalar, self._record, long_double], [5, 6, 1])[0]()

    def _member(self, depth):
        kind = self._random.choices(["number", "array", "bits", "record"], [8, 2, 1, 1])[0]
        if kind == "record" and depth < 2:
            return self._record(depth + 1)
        value = self._random.choices([self._integer, self._float, self._address], [4, 5, 1])[0]()
        if kind == "bits":
            bits = self._random.randint(1, 20)
            number = self._random.getrandbits(bits)
            annotation = Annotated[sb.uint32, sb.Bits(bits)]
            return Value("uint32_t", annotation, number, [("", str(number))], f" : {bits}")
        if kind == "array":
            count = self._random.randint(1, 4)
            annotation = Annotated[sb.Array[value.annotation], sb.Length(count)]
            leaves = [(f"[{i}]", value.leaves[0][1]) for i in range(count)]
            return Value(value.c_type, annotation, [value.python] * count, leaves, f"[{count}]")
        return value

    def _record(self, depth=0):
        count = self._random.choice([1, 1, 2, 2, 2, 3, 5])
        members = {f"m{i}": self._member(depth) for i in range(count)}
        union = self._random.random() < 0.25
        name = f"R{len(self._typedefs)}"
        body = " ".join(f"{m.c_type} {key}{m.bounds};" for key, m in members.items())
        self._typedefs.append(f"typedef {'union' if union else 'struct'} {{ {body} }} {name};\n")
        namespace = {"__annotations__": {key: m.annotation for key, m in members.items()}}
        cls = type(name, (sb.Union if union else sb.Struct,), namespace)
        if union:
            members = dict([self._random.choice(list(members.items()))])
        leaves = [(f".{key}{path}", c) for key, m in members.items() for path, c in m.leaves]
        return Value(name, cls, cls(**{key: m.python for key, m in members.items()}), leaves)
