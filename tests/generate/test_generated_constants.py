"""Macros, enumerators and constant variables. The expected values follow from C's rules."""

import math
import struct

import pytest

HEADER = r"""
#include <stdint.h>
#define GUARD_H
#define PLAIN 42
#define DIVIDED (7 / -2)
#define NARROWED ((uint8_t)0x103)
#define ALL_BITS (~0U)
#define ALL_64_BITS (~0ULL)
#define LOWEST (-9223372036854775807LL - 1)
#define OCTAL 010
#define LETTER 'A'
#define BIT(n) (1u << (n))
#define THROUGH_MACRO BIT(31)
#define SIZED sizeof(uint16_t[3])
#define CONTINUED (1 + \
                   2) /* a ; and a } in a comment */
#define SINGLE 0.1f
#define DOUBLE 1e300
#define NOT_A_NUMBER __builtin_nan("")
#define QUOTE(x) #x
#define STRING(x) QUOTE(x)
#define JOINED ("v" STRING(PLAIN) ";")
#define FROM_ENUM (SECOND + 1)
#define CHANGED 1
#undef CHANGED
#define CHANGED 2
#define GONE 1
#undef GONE
enum { FIRST = -1, SECOND };
static const uint64_t VARIABLE = 1ULL << 40;
static const char *const GREETING = "hello";
#define SAME_GREETING GREETING
#define SIZED_FLOAT 0.5f32

#define OPENS {
#define OPENS_THROUGH OPENS
#define UNCLOSED (1 +
#define STATEMENT return 1;
#define LIST 1, 2, 3
#define INITIALIZER {1, 2}
#define CALL rand()
#define BY_ZERO (1 / 0)
#define SHIFTED_OUT (1 << 40)
#define UNDECLARED (O_RDWR | 1)
#define TODAY __DATE__
#define TOO_WIDE ((__int128)1 << 100)
#define TOO_LARGE 1e4000L
extern int global;
#define LAST 99
"""


@pytest.fixture(scope="module")
def made(generate_from):
    return generate_from(HEADER)


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "PLAIN": 42,
        "DIVIDED": -3,
        "NARROWED": 3,
        "ALL_BITS": 2**32 - 1,
        "ALL_64_BITS": 2**64 - 1,
        "LOWEST": -(2**63),
        "OCTAL": 8,
        "LETTER": 65,
        "THROUGH_MACRO": 2**31,
        "SIZED": 6,
        "CONTINUED": 3,
        "SINGLE": struct.unpack("f", struct.pack("f", 0.1))[0],
        "DOUBLE": 1e300,
        "JOINED": "v42;",
        "FROM_ENUM": 1,
        "CHANGED": 2,
        "FIRST": -1,
        "VARIABLE": 2**40,
        "GREETING": "hello",
        "SAME_GREETING": "hello",
        "SIZED_FLOAT": 0.5,
        "LAST": 99,
    }.items(),
)
def test_a_constant_has_the_value_that_c_gives_it(made, name, value):
    assert getattr(made.module, name) == value
    assert type(getattr(made.module, name)) is type(value)


def test_nan_is_a_constant_too(made):
    assert math.isnan(made.module.NOT_A_NUMBER)


def test_everything_else_is_listed_with_its_line(made):
    lines = HEADER.split("\n")
    start = lines.index("#define OPENS {")
    for number, line in enumerate(lines[start:-2], start + 1):
        name = "global" if line.startswith("extern") else line.split()[1]
        assert f"input.h:{number}: left out {name}: " in made.stderr
        assert not hasattr(made.module, name)
    assert "undeclared identifier 'O_RDWR'" in made.stderr


def test_empty_and_undefined_macros_and_those_of_other_headers_are_passed_over(made):
    assert "GUARD_H" not in made.stderr + made.source
    assert "GONE" not in made.stderr + made.source
    assert "INT32_MAX" not in made.stderr + made.source


def test_a_macro_that_doubles_forty_times_is_refused_at_once(generate_from):
    doubling = "".join(f"#define M{n + 1} (M{n} + M{n})\n" for n in range(40))
    made = generate_from("#define M0 1\n" + doubling, "--only", "M5", "--only", "M40")
    assert made.module.M5 == 32
    assert "left out M40: the macro expands to more than" in made.stderr


def test_the_limits_on_a_macro_count_nested_calls(generate_from):
    def nested(name, depth):
        return f"{name}(" * depth + "1" + ")" * depth

    made = generate_from(f"""
        #define TWICE(x) (x + x)
        #define ONCE(x) x
        #define HUGE {nested("TWICE", 40)}
        #define DEEP {nested("", 300)}
        #define LONG {"+".join("1" * 30_000)}
        #define SMALL {nested("TWICE", 8)}
        #define THIN {nested("ONCE", 40)}
    """)
    assert (made.module.SMALL, made.module.THIN) == (256, 1)
    assert "left out HUGE: the macro expands to more than" in made.stderr
    assert "left out LONG: the macro expands to more than" in made.stderr
    assert "left out DEEP: the macro nests parentheses" in made.stderr


def test_thousands_of_stacked_operators_do_not_overflow_the_parser(generate_from):
    made = generate_from(f"#define SIGNS {'- ' * 9001}1\n#define CASTS {'(int)' * 3000}2\n")
    assert (made.module.SIGNS, made.module.CASTS) == (-1, 2)


def test_a_macro_may_call_one_from_the_command_line(generate_from):
    assert generate_from("#define TEN TWICE(5)", "-D", "TWICE(x)=2*x").module.TEN == 10


def test_a_macro_that_another_header_repeats_is_still_taken(generate_from):
    assert generate_from("#define EOF (-1)\n#include <stdio.h>").module.EOF == -1


def test_a_macro_that_derails_the_parser_costs_only_itself(generate_from):
    made = generate_from("""
        #define BRACE_1 {
        #define PASTE(a, b) a##b
        #define HIDDEN PASTE(BRACE_, 1)
        #define AFTER 7
    """)
    assert made.module.AFTER == 7
    assert "left out HIDDEN" in made.stderr
