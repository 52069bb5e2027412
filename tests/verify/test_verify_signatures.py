"""The compiler check compares the signatures of functions and of function pointers."""

import enum
from typing import Annotated

import pytest
from verify_cases import LANGUAGES, TARGETS, faults, needs_clang, statuses, struct

import structbind as sb

Point = struct(x=sb.int32, y=sb.int32)
Visit = sb.Function[[sb.Pointer[Point], sb.size_t], sb.c_int]


class Database(sb.Opaque): ...


class Mode(enum.IntEnum):
    OFF = 0


TYPES = {"Point": Point, "Database": Database}
PRELUDE = """
    #include <stdarg.h>
    #include <stddef.h>
    typedef struct { int32_t x, y; } Point; typedef struct { int32_t w, h; } Size;
    typedef struct database Database; struct cursor; typedef enum { OFF } Mode;
    typedef void Nothing; typedef int (*Visit)(const Point *, size_t); typedef int Plain(int);
"""


def function(result, *more, **parameters):
    """A bound function with this signature. Nothing calls it, so no library is opened."""
    scope = {}
    exec(f"def f({', '.join([*parameters, *['*rest'] * len(more)])}): ...", scope)
    rest = {"rest": sb.VarArgs} if more else {}
    scope["f"].__annotations__ = parameters | rest | {"return": result}
    return sb.Library("unopened").function(scope["f"])


def check_functions(check, cases, target=None, **options):
    text = PRELUDE + "".join(f"{c.replace('NAME', name)};\n" for name, (c, *_) in cases.items())
    values = {name: declared for name, (_, declared, *_) in cases.items()}
    return check(text, TYPES, target, values=values, **options)


RIGHT = {
    "empty": ("Nothing NAME(void) __attribute__((noreturn))", function(None)),
    "pure": ("int NAME(const int) __attribute__((const))", function(sb.c_int, a=sb.c_int)),
    "by_typedef": ("Plain NAME", function(sb.c_int, a=sb.c_int)),
    "inlined": ("static inline long NAME(void) { return 1; }", function(sb.c_long)),
    "renamed": ("short NAME_2(void);\n#define NAME NAME_2\n", function(sb.c_short)),
    "shadowed": ("int NAME(int);\n#define NAME(x) (x)\n", function(sb.c_int, a=sb.c_int)),
    "text": (
        "const char *NAME(unsigned char *, char **, const void *)",
        function(sb.CString, a=sb.CString, b=sb.Ref[sb.CString], c=sb.Ref[sb.uint8]),
    ),
    "untyped": ("void NAME(Point *, Visit)", function(None, a=sb.VoidPtr, b=sb.VoidPtr)),
    "arrays": (
        "void NAME(float a[4], float b[2][2])",
        function(None, a=Annotated[sb.Ref[sb.float32], sb.Length(4)], b=sb.Ref[sb.float32]),
    ),
    "structs": (
        "Point NAME(const Point *, Database **)",
        function(Point, a=sb.Ref[Point], b=sb.Ref[sb.Pointer[Database]]),
    ),
    "enums": ("Mode NAME(Mode)", function(sb.c_int, a=Annotated[Mode, sb.CEnum()])),
    "handle": ("void NAME(struct cursor *)", function(None, a=sb.uintptr_t)),
    "variadic": ("int NAME(const char *, ...)", function(sb.c_int, ..., a=sb.CString)),
    "fixed": ("int NAME(int, ...)", function(sb.c_int, a=sb.c_int, b=sb.c_long)),
    "listed": ("int NAME(va_list)", function(sb.c_int, a=sb.VoidPtr)),
    "callbacks": (
        "int (*NAME(int, Visit))(const Point *, size_t)",
        function(Visit, a=sb.c_int, b=Visit),
    ),
}

# The C declaration, the wrong one, and everything that is wrong with it.
WRONG = {
    "real": (
        "int NAME(double)",
        function(sb.c_int, by=sb.c_int),
        [("by", "kind", "integer", "floating point")],
    ),
    "wider": ("int64_t NAME(void)", function(sb.int32), [("return", "size", 4, 8)]),
    "sign": (
        "void NAME(unsigned)",
        function(None, a=sb.c_int),
        [("a", "signedness", "signed", "unsigned")],
    ),
    "more": ("void NAME(int, int)", function(None, a=sb.c_int), [(None, "parameter_count", 1, 2)]),
    "none": ("void NAME(void)", function(None, a=sb.c_int), [(None, "parameter_count", 1, 0)]),
    "dots": (
        "void NAME(int)",
        function(None, ..., a=sb.c_int),
        [(None, "parameter_count", "1 or more", 1)],
    ),
    "gives": ("int NAME(void)", function(None), [("return", "kind", "void", "integer")]),
    "silent": ("void NAME(void)", function(sb.c_int), [("return", "kind", "integer", "void")]),
    "address": (
        "void NAME(char *)",
        function(None, a=sb.intptr_t),
        [("a", "kind", "integer", "pointer")],
    ),
    "out": ("void NAME(int64_t *)", function(None, n=sb.Ref[sb.int32]), [("n[0]", "size", 4, 8)]),
    "stars": (
        "void NAME(Point **)",
        function(None, a=sb.Ref[Point]),
        [("a[0]", "kind", "struct or union", "pointer")],
    ),
    "other": ("void NAME(Size)", function(None, a=Point), [("a", "type", "Declared", "Size")]),
    "hook": (
        "void NAME(int (*)(Point *, size_t, int))",
        function(None, visit=Visit),
        [("visit", "parameter_count", 2, 3)],
    ),
    "deep": (
        "void NAME(float (*)(Point *, size_t))",
        function(None, visit=Visit),
        [("visit.return", "kind", "integer", "floating point")],
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_right_signatures_pass_and_each_fault_is_named(check, language, target):
    checks = check_functions(check, RIGHT | WRONG, target, language=language)
    assert faults(checks) == {name: found for name, (*_, found) in WRONG.items()}
    assert checks.keys() == TYPES.keys() | RIGHT.keys() | WRONG.keys()


def test_a_pointer_to_another_opaque_type_is_found(check):
    cases = {"f": ("void NAME(struct cursor *)", function(None, db=sb.Ref[Database]))}
    assert faults(check_functions(check, cases)) == {
        "f": [("db", "type", "Database *", "struct cursor *")]
    }


def test_what_only_c_has(check):
    either = "union either { int *a; long *b; } __attribute__((transparent_union))"
    cases = {
        "old": ("int NAME()", function(sb.c_int, a=sb.c_int)),
        "transparent": (f"{either}; void NAME(union either)", function(None, a=sb.VoidPtr)),
        "sized": ("void NAME(int n, int m[n][n])", function(None, n=sb.c_int, m=sb.VoidPtr)),
    }
    assert faults(check_functions(check, cases, flags=["-std=c11"])) == {}


@needs_clang
def test_on_apple_a_variadic_function_cannot_be_declared_with_fixed_extras(check):
    checks = check_functions(check, {"fixed": RIGHT["fixed"]}, "aarch64-macos")
    assert faults(checks) == {"fixed": [(None, "parameter_count", 2, "1 or more")]}


def test_the_reason_says_what_has_become_of_a_function(check):
    values = dict.fromkeys(["gone", "variable", "macro"], function(None))
    text = "extern int variable;\n#define macro() 1\n"
    assert faults(check(text, {}, values=values, optional=["*"])) == {
        "gone": "the headers do not declare the function",
        "variable": "the headers do not declare the function",
        "macro": "the headers have only a macro with arguments of that name",
    }


def test_callbacks_that_double_at_each_level_are_compared_up_to_a_limit(check):
    text, types = "typedef void (*F0)(void);", {"F0": sb.Function[[], None]}
    for level in range(14):
        text += f"typedef void (*F{level + 1})(F{level}, F{level});"
        types[f"F{level + 1}"] = sb.Function[[types[f"F{level}"]] * 2, None]
    assert list(statuses(check(text, types)).values()) == ["passed"] * 12 + ["unchecked"] * 3
