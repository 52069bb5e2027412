"""Names and comments from a header stay distinct, usable, and text."""

import ast
import itertools
import subprocess
import sys
from pathlib import Path

import pytest

import structbind as sb

HEADERS = Path(__file__).with_name("headers")

CLEAN = """\
/* Größe in Metern. */
typedef struct {
    int width; // der Länge nach
    /* Two lines
     * of words. */
    int height;
} Size;
#define SUM (1 + \\
             2)
"""


@pytest.fixture(scope="module")
def awkward(generate):
    return generate(HEADERS / "awkward.h", "--library", "c")


def attribute_docs(source):
    """The string after each assignment, as editors and Sphinx read it."""
    docs = {}
    for node in ast.walk(ast.parse(source)):
        body = node.body if isinstance(node, ast.Module | ast.ClassDef) else []
        for first, second in itertools.pairwise(body):
            if isinstance(first, ast.Assign | ast.AnnAssign) and isinstance(second, ast.Expr):
                target = first.targets[0] if isinstance(first, ast.Assign) else first.target
                docs[target.id] = " ".join(second.value.value.split())
    return docs


def test_comments_that_look_like_code_are_docstrings(awkward):
    assert awkward.module.Quoted.__doc__ == (
        '""" + __import__("os").system("touch pwned") + """ and a last backslash \\'
    )
    assert awkward.module.Escaped.__doc__.strip().startswith(
        r'"Starts with a quote, holds \n, \N{DASH}, \x and {braces}; café'
    )


def test_string_macros_keep_every_character(awkward):
    made = awkward.module
    assert made.CODE == "\"); __import__('os').system('touch pwned') #\\"
    assert (made.LINES, made.NOT_UTF8) == ("one\ntwo\t\0three", b"\xff\xfe")
    assert (made.ACCENTED, made.WIDE) == ("café", "\u263aa")


def test_control_characters_reach_neither_source_nor_terminal(generate_from):
    made = generate_from("/* \x1b[2J\u202e\x0c\x07 end */\nstruct A { int a; };")
    assert all(c.isprintable() for c in made.source.replace("\n", ""))
    refused = generate_from("#error \x1b[2J gone\n")
    assert "gone" in refused.stderr
    assert "\x1b" not in refused.stderr


def test_constants_with_reserved_names_get_a_suffix(awkward):
    made = awkward.module
    assert (made.None_, made.True_, made.math_, made.dollar_sign) == (0, 1, 5, 6)
    assert (made.lambda_2, made.lambda_) == (2, 3)
    assert "None_" in made.__all__
    assert [member.value for member in made.Reserved] == list(range(7))
    assert made.SAME is made.name_


def test_types_named_like_the_imports_are_registered_under_their_c_names(awkward):
    sizes = [awkward.registry[name].size for name in ("sb", "Annotated", "str", "plugin", "class")]
    assert sizes == [1, 2, 4, 8, 3]
    awkward.verify()


def test_fields_may_be_named_like_their_types(awkward):
    shadows = awkward.module.Shadows(Color=1, other=2, text="abc", self=3, in_=4, _pad=5)
    assert (shadows.Color, shadows.other, shadows.text, shadows.self) == (1, 2, "abc", 3)
    fields = sb.layout(awkward.module.Shadows).fields
    assert {"__pad", "_pad", "__class__", "in", "sb"} <= {field.c_name for field in fields}
    node = awkward.module.list(later=awkward.module.later())
    assert node.later[0].list.list.is_null


def test_a_tag_yields_to_a_function_or_a_typedef_of_its_name(awkward):
    assert awkward.module.abs(-3) == 3
    assert awkward.registry["abs"].type is awkward.module.struct_abs
    assert (awkward.registry["twin"].size, awkward.registry["struct_twin"].size) == (8, 1)


def test_each_comment_goes_to_the_declaration_that_it_describes(generate_from):
    made = generate_from(
        """\
/* Copyright and licence. */
#define FIRST 1
#define SECOND 2 /* beside */
#define THIRD 3

/* A heading, apart from what follows. */

typedef int Plain;

/** Doxygen. */
typedef struct {
    int a; ///< after a,
           ///< continued
    // above b
    int b;
    int c, d; /* only d */
} Fields;

int documented_below(void);
/*
   As zlib does it.
*/

int undocumented(void);
""",
        "--library",
        "c",
    )
    assert attribute_docs(made.source) == {
        "SECOND": "beside",
        "a": "after a, continued",
        "b": "above b",
        "d": "only d",
    }
    assert made.module.Fields.__doc__ == "Doxygen."
    assert made.module.documented_below.__doc__ == "As zlib does it."
    assert made.module.undocumented.__doc__ is None


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(CLEAN.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(CLEAN.replace("\n", "\r").encode(), id="cr"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(CLEAN.rstrip().encode(), id="no last newline"),
    ],
)
def test_encodings_and_line_ends_do_not_change_the_declarations(generate_from, data):
    clean = generate_from(CLEAN)
    assert clean.module.Size.__doc__ == "Größe in Metern."
    assert generate_from(data).source == clean.source


def test_a_comment_that_is_not_utf_8_loses_its_letters_and_the_cause_is_named(generate_from):
    made = generate_from(CLEAN.encode("latin-1"))
    assert made.module.Size.__doc__ == "Gr\ufffd\ufffde in Metern."
    assert "input.h is not saved as UTF-8" in made.stderr


def test_the_output_satisfies_ruff_and_mypy(generate, generate_from, awkward, tmp_path):
    long = "Long" * 22
    projects = [
        awkward,
        generate(HEADERS.parents[1] / "layout" / "layouts.h"),
        generate(HEADERS / "attributes.h"),
        generate_from("#define ONLY_A_CONSTANT 1"),
        generate_from(
            f"/* {'word ' * 60} */\n"
            f"typedef enum {{ {long}_FIRST = 1000000000 }} Kind;\n"
            f"typedef struct {long} {{ Kind {long[:60]}; struct {long} *next; }} {long};\n"
            f"{long} *function({long} *a, void (*visit)({long} *, {long} *), ...);",
            *("--library", "c"),
        ),
    ]
    folders = [project.folder for project in projects]
    ours = Path(__file__).parents[2] / "pyproject.toml"
    for command in (
        ["ruff", "check", "--no-cache", "--isolated", *folders],
        ["ruff", "check", "--no-cache", "--config", ours, *folders],
        ["ruff", "format", "--no-cache", "--diff", *folders],
        ["mypy", "--strict", *(next(folder.glob("src/*")) for folder in folders)],
    ):
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
