"""Seeded random C functions. Each checks its arguments against constants and returns another."""

import random
import re
from typing import NamedTuple

from random_c_types import CType, RandomTypes, Value

import structbind as sb

# The comparisons take wide types and are not inlined. So a small integer that its caller failed to
# extend shows, where the compiler counts on that.
PRELUDE = """
#include <stdarg.h>
#include <stdint.h>
#define OPAQUE __attribute__((noinline, unused)) static
int wrong;
int take_wrong(void) { int first = wrong; wrong = 0; return first; }
OPAQUE void expect(int n, int right) { if (!wrong && !right) wrong = n; }
OPAQUE void integer_is(int n, long long a, long long b) { expect(n, a == b); }
OPAQUE void real_is(int n, double a, double b) { expect(n, a == b); }
OPAQUE void complex_is(int n, double _Complex a, double _Complex b) { expect(n, a == b); }
OPAQUE void address_is(int n, void *a, void *b) { expect(n, a == b); }
OPAQUE void text_is(int n, const char *a, const char *b) {
    if (wrong) return;
    while (*b && *a == *b) a++, b++;
    expect(n, *a == *b);
}
OPAQUE void overwrite(volatile void *start, int size) {
    while (size--) ((volatile char *)start)[size] = 0x5a;
}
OPAQUE void stack_is_aligned(void) {
    _Alignas(16) char local[16];
    volatile uintptr_t address = (uintptr_t)local;
    expect(-2, address % 16 == 0);
}
"""


class Argument(NamedTuple):
    type: CType
    value: Value

    def c_check(self, number, variable):
        return "".join(
            f"{leaf.kind}_is({number}, {variable}{leaf.path}, {leaf.constant}); "
            for leaf in self.value.leaves
        )

    def c_define(self, variable):
        stores = "".join(f" {variable}{leaf.path} = {leaf.constant};" for leaf in self.value.leaves)
        return f"{self.type.c_name} {variable};{stores}"


class Case(NamedTuple):
    """`rest` is None unless the function is variadic."""

    number: int
    parameters: list[Argument]
    rest: list[Argument] | None
    result: Argument | None

    @property
    def types(self):
        return [argument.type for argument in [*self.parameters, self.result] if argument]

    @property
    def result_annotation(self):
        return self.result and self.result.type.annotation

    def function_type(self):
        parameters = [argument.type.annotation for argument in self.parameters]
        parameters += [] if self.rest is None else [sb.VarArgs]
        return sb.Function[parameters, self.result_annotation]

    def c_source(self):
        """`callee` checks what it is given; `caller` calls a function and checks its result.

        Afterwards `take_wrong()` gives the number of the first wrong argument, -1 for a wrong
        result, -2 for a misaligned stack, or 0.
        """
        returns = self.result.type.c_name if self.result else "void"
        everything = list(enumerate(self.parameters + (self.rest or []), 1))
        fixed, rest = everything[: len(self.parameters)], everything[len(self.parameters) :]
        declared = ", ".join(f"{argument.type.c_name} a{i}" for i, argument in fixed) or "void"

        callee = ["stack_is_aligned();"]
        if self.rest is not None:
            declared += ", ..."
            callee.append(f"va_list rest; va_start(rest, a{len(fixed)});")
            callee += [f"{a.type.c_name} a{i} = va_arg(rest, {a.type.c_name});" for i, a in rest]
            callee.append("va_end(rest);")
        callee += [argument.c_check(i, f"a{i}") for i, argument in everything]
        # A parameter is the callee's own copy, even where it travels by reference.
        callee += [f"overwrite(&a{i}, sizeof a{i});" for i, a in fixed if a.value.leaves[0].path]
        if self.result:
            callee.append(f"{self.result.c_define('r')} return r;")

        caller = [argument.c_define(f"a{i}") for i, argument in everything]
        call = f"f({', '.join(f'a{i}' for i, _ in everything)});"
        caller.append(
            f"{returns} r = {call} {self.result.c_check(-1, 'r')}" if self.result else call
        )
        lines = [f"{returns} callee{self.number}({declared}) {{", *callee, "}"]
        lines += [f"void caller{self.number}({returns} (*f)({declared})) {{", *caller, "}\n"]
        return "\n".join(lines)


class RandomSignatures:
    """`cases`, and the `c_source` of them all, which needs no C library."""

    def __init__(self, seed, count, without=()):
        self._random = random.Random(seed)
        self._types = RandomTypes(self._random, without)
        self.cases = [self._case(number) for number in range(count)]
        functions = [case.c_source() for case in self.cases]
        self.c_source = "\n".join([PRELUDE, *self._types.typedefs.values(), *functions])

    def declaration(self, case):
        """The case's prototype in C, after the types that it needs."""
        typedefs = self._types.typedefs
        text = case.c_source().partition(" {")[0] + ";"
        for name in reversed(typedefs):
            if re.search(rf"\b{name}\b", text):
                text = f"{typedefs[name]}\n{text}"
        return text

    def _case(self, number):
        types, choose = self._types, self._random.choice
        usual, most = choose([(types.scalar, 24), *[(types.anything, n) for n in (2, 5, 8, 14)]])
        if number == 0:
            usual, most = types.scalar, 200
        # Runs of one family are what exhaust its registers.
        family = choose([usual, usual, types.integer, types.real])
        count = most if number == 0 else self._random.randint(0, most)
        parameters = [_drawn(choose([usual, family])) for _ in range(count)]
        result = _drawn(usual) if self._random.random() < 0.9 else None
        if self._random.random() > 0.12:
            return Case(number, parameters, None, result)
        promoted = [lambda: types.integer([32, 64]), types.double, types.address, types.text]
        rest = [_drawn(choose([*promoted, types.double])) for _ in range(choose([0, 1, 4, 12, 24]))]
        return Case(number, [*parameters, _drawn(choose(promoted))], rest, result)


def _drawn(make_type):
    c_type = make_type()
    return Argument(c_type, c_type.draw())
