"""The compiler check compares the values of constants and of enums' members."""

import enum
import math
from typing import Annotated

import pytest
from verify_cases import ALL_TARGETS, LANGUAGES, TARGETS, faults, statuses

import structbind as sb
from structbind._tools.verify import Mismatch

# The C text of a macro, its value, and a value that differs.
MACROS = {
    "SMALL": ("(2 * 2)", 4, 5),
    "NEGATIVE": ("-1", -1, 2**32 - 1),
    "LOWEST": ("(-9223372036854775807LL - 1)", -(2**63), 2**63),
    "HIGHEST": ("0xffffffffffffffffULL", 2**64 - 1, -1),
    "ODD": ("9007199254740993LL", 2**53 + 1, 2**53),
    "LETTER": ("'a'", 97, "a"),
    "REAL": ("0.1", 0.1, 0.10000000149011612),
    "SINGLE": ("0.1f", 0.1, 0.2),
    "HUGE_": ("1e300", 1e300, 0),
    "TEXT": ('"caf\\303\\251"', "café", "cafe"),
    "JOINED": ('("1" "." "2")', "1.2", 1.2),
    "NUL": ('"a\\0b"', "a\0b", "a"),
    "EMPTY": ('""', "", " "),
    "WIDE": ('L"\\u00e9"', "é", "e"),
}
HEADER = "".join(f"#define {name} {text}\n" for name, (text, _, _) in MACROS.items())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_constant_passes_only_with_the_compilers_value(check, language, target):
    right = {name: value for name, (_, value, _) in MACROS.items()}
    wrong = {name: value for name, (_, _, value) in MACROS.items()}
    checks = check(HEADER, {}, target, language=language, values=right)
    assert statuses(checks) == dict.fromkeys(MACROS, "passed")
    right["SINGLE"] = 0.10000000149011612
    assert faults(check(HEADER, {}, target, language=language, values=wrong)) == {
        name: [(None, "value", wrong[name], right[name])] for name in MACROS
    }


@pytest.mark.parametrize("target", ALL_TARGETS)
def test_a_constant_is_compared_as_the_target_evaluates_it(check, target):
    checks = check("#define WORD sizeof(void *)\n", {}, target, values={"WORD": 8})
    narrow = target in ("i686-linux", "armv7-linux", "wasm32")
    assert faults(checks) == ({"WORD": [(None, "value", 8, 4)]} if narrow else {})


def test_values_that_json_cannot_hold_are_reported_as_text(check):
    text = '#define NOT (0.0 / 0.0)\n#define ENDLESS (1.0 / 0.0)\n#define RAW "\\377"\n'
    right = {"NOT": math.nan, "ENDLESS": math.inf, "RAW": b"\xff"}
    assert faults(check(text, {}, values=right)) == {}
    assert faults(check(text, {}, values={"NOT": 1.0, "ENDLESS": -math.inf, "RAW": b"\xfe"})) == {
        "NOT": [(None, "value", 1.0, "nan")],
        "ENDLESS": [(None, "value", "-inf", "inf")],
        "RAW": [(None, "value", "\\xfe", "\\xff")],
    }


@pytest.mark.parametrize("language", LANGUAGES)
def test_constants_that_are_variables_or_enumerators(check, language):
    text = """
        static const uint64_t BIT = 1ULL << 40; enum { LOOSE = -3 };
        static const char *const POINTED = "one"; static const char STORED[] = "two";
        #define CAST ((const char *)"three")
    """
    right = {"BIT": 2**40, "LOOSE": -3, "POINTED": "one", "STORED": "two", "CAST": "three"}
    assert faults(check(text, {}, language=language, values=right)) == {}
    wrong = {name: value * 2 for name, value in right.items()}
    assert faults(check(text, {}, language=language, values=wrong)) == {
        name: [(None, "value", value * 2, value)] for name, value in right.items()
    }


def test_what_is_no_constant_any_more_is_unchecked_and_spares_the_others(check):
    text = "extern int VARIABLE; int get(void);\n#define CALL get()\n#define KEPT 1\n"
    values = dict.fromkeys(["VARIABLE", "CALL", "GONE", "KEPT; int x", "KEPT"], 1)
    checks = check(text, {}, values=values, optional=["GONE"])
    assert statuses(checks) == dict.fromkeys(values, "unchecked") | {"KEPT": "passed"}
    assert checks["GONE"].reason == "the headers do not declare the constant"


@pytest.mark.parametrize("target", TARGETS)
def test_a_macro_that_became_a_syntax_error_hides_no_other_change(check, target):
    text, values = "", {}
    for index, body in enumerate(["", "int", "do {", "(", "/ 2"]):
        text += f"#define BROKEN{index} {body}\n#define CHANGED{index} 2\n"
        values |= {f"BROKEN{index}": 1, f"CHANGED{index}": 1}
    checks = check(text, {}, target, values=values)
    assert list(statuses(checks).values()) == ["unchecked", "failed"] * 5


def test_what_describes_the_compiler_or_the_day_is_not_compared(check):
    text = """
        #define BUILT __DATE__ " " __TIME__
        #define BANNER "built " BUILT
        #define GCC (__GNUC__ * 100)
        #define HERE ((const char *)__func__)
        #define QUOTED "__DATE__"
    """
    values = {"BUILT": "", "BANNER": "", "GCC": 0, "HERE": "", "QUOTED": "", "other": object()}
    assert statuses(check(text, {}, values=values)) == {"QUOTED": "failed"}


def test_text_is_shown_in_quotes_with_its_control_characters_escaped():
    assert str(Mismatch(None, "value", "1", "\x1b[2J")) == (
        "value is declared as '1', but the compiler says '\\x1b[2J'"
    )


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


LEVEL = {"Level": Annotated[Level, sb.CEnum()]}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "text",
    [
        "enum Level { LOW = 1, HIGH = 3 };",
        "typedef enum { MY_LEVEL_LOW = 1, MY_LEVEL_MIDDLE, MY_LEVEL_HIGH } Level;",
        "enum level_ { LOW = (0 ? ',' : 1), HIGH = LOW + 2 }; typedef enum level_ Level;",
        "enum Level { LOW = 1,\n#define LOW 7\nHIGH __attribute__((deprecated)) = 3 };",
    ],
)
def test_the_members_of_a_registered_enum_are_compared(check, language, text):
    checks = check(text, LEVEL, language=language)
    assert faults(checks) == {"Level": [("HIGH", "value", 2, 3)]}


def test_a_name_outside_the_enum_says_nothing_about_its_member(check):
    text = "enum Other { LOW = 5 };\n#define HIGH 9\nenum Level { LEVEL_LOW = 1, TOP };"
    assert statuses(check(text, LEVEL)) == {"Level": "passed"}


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_scoped_enum_is_compared(check, language):
    text = "namespace lib { enum class Level : unsigned { LOW = 1, HIGH = 4 }; }"
    checks = check(text, LEVEL, language=language, spellings={"Level": "lib::Level"})
    assert faults(checks) == {"Level": [("HIGH", "value", 2, 4)]}


def test_an_enumerator_among_the_values_is_reported_once(check):
    values = {"LOW": Level.LOW, "HIGH": Level.HIGH}
    assert faults(
        check("enum Level { LOW = 2, NEW };", LEVEL, values=values, optional=["HIGH"])
    ) == {
        "Level": [("LOW", "value", 1, 2)],
        "HIGH": "the headers do not declare the constant",
    }


def test_a_flag_in_the_top_bit_may_be_negative_in_c(check):
    class Flags(enum.IntFlag):
        TOP = 1 << 31

    types = {"Flags": Annotated[Flags, sb.uint32]}
    assert faults(check("enum Flags { TOP = (int)0x80000000 };", types)) == {}
