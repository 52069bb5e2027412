"""Arguments, bad input, and the project on disk."""

import io
import shutil
import sys

import pytest

from structbind._tools.generate import progress

SHAPES = """
#include <time.h>
#include <stdio.h>
typedef struct point_s { int x, y; } Point;
typedef struct { Point corner; struct timespec made; } Box;
struct Circle { float radius; };
enum Fill { FILL_NONE, FILL_SOLID };
#define BOX_LIMIT 4
#ifdef WITH_DEPTH
typedef struct { char cells[WITH_DEPTH]; } Depth;
#endif
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_it_takes_what_the_header_declares_and_the_types_that_needs(generate_from):
    made = generate_from(SHAPES)
    assert made.registered == {"Point", "Box", "Circle", "Fill", "timespec"}
    assert "5 types, 1 constant, 0 functions" in made.stdout
    made.verify()


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["Box"], {"Box", "Point", "timespec"}),
        (["point_s", "Cir*"], {"Point", "Circle"}),
        (["FILL_*"], {"Fill"}),
    ],
)
def test_only_narrows_by_name_tag_or_enumerator(generate_from, patterns, names):
    made = generate_from(SHAPES, *(f"--only={pattern}" for pattern in patterns))
    assert made.registered == names
    assert not hasattr(made.module, "BOX_LIMIT")


def test_a_pattern_that_matches_nothing_is_an_error(generate_from):
    made = generate_from(SHAPES, "--only", "Bxo")
    assert (made.status, made.folder.exists()) == (1, False)
    assert "--only 'Bxo' matches nothing" in made.stderr


def test_a_definition_also_reaches_verify(generate_from):
    made = generate_from(SHAPES, "-D", "WITH_DEPTH=7")
    assert made.registry["Depth"].size == 7
    made.verify()


def test_the_project_verifies_after_its_headers_are_gone(generate, tmp_path):
    write(
        tmp_path / "my sources",
        {
            "lib/api/api.h": '#include "../base/base.h"\n#include <dep/dep.h>\n'
            'struct Api { Base base; Dep dep;\n#include "members.inc"\n};',
            "lib/api/members.inc": "int extra;",
            "lib/base/base.h": "typedef short Base;",
            "other place/dep/dep.h": "typedef double Dep;",
        },
    )
    root = tmp_path / "my sources"
    made = generate(root / "lib/api/api.h", "-I", root / "other place")
    shutil.rmtree(root)
    made.verify()
    assert made.registered == {"Api", "Base", "Dep"}
    assert not any(str(tmp_path).encode() in data for data in made.files.values())


def test_the_bytes_depend_on_neither_the_place_nor_the_hash_seed(run_python, tmp_path):
    projects = []
    for seed, place in (("1", tmp_path / "a"), ("2", tmp_path / "b c")):
        write(place, {"shapes.h": SHAPES})
        arguments = [
            f"{place}/shapes.h",
            "signal.h",
            "--name=s",
            f"--out={place}/out",
            "--library=c",
        ]
        code = (
            f"from structbind._tools.cli import main; assert not main(['generate', *{arguments}])"
        )
        run_python(code, PYTHONHASHSEED=seed)
        files = (path for path in (place / "out").rglob("*") if path.is_file())
        projects.append({path.relative_to(place): path.read_bytes() for path in files})
    assert projects[0] == projects[1] != {}


LIBRARY = {
    "lib/all.h": '#define ALL_H 1\n#include <time.h>\n#include "main.h"',
    "lib/main.h": '#include "part.h"\nstruct Main { int a; };',
    "lib/part.h": "struct Part { int a; };",
    "lib/unused.h": "#error not for this platform",
}


def test_included_headers_are_passed_over_and_mentioned(generate, tmp_path):
    write(tmp_path, LIBRARY)
    made = generate(tmp_path / "lib/main.h")
    assert made.registered == {"Main"}
    assert (
        f"1 included header, such as part.h; to take all, also name {tmp_path}/lib" in made.stdout
    )


@pytest.mark.parametrize(
    "arguments", [("lib/main.h", "lib/part.h"), ("lib/main.h", "lib"), ("lib/all.h",)], ids=" ".join
)
def test_included_headers_are_taken_by_name_by_folder_or_through_an_umbrella(
    generate, tmp_path, arguments
):
    write(tmp_path, LIBRARY)
    made = generate(*(tmp_path / argument for argument in arguments))
    assert made.registered == {"Main", "Part"}
    assert "Passed over" not in made.stdout
    made.verify()


def test_a_header_that_only_includes_another_library_says_what_to_name(generate, tmp_path):
    write(tmp_path, LIBRARY | {"lib/old.h": "#include <new.h>", "new.h": '#include "lib/part.h"'})
    made = generate(tmp_path / "lib/old.h", "-I", tmp_path)
    assert made.status == 1
    assert f"also name those that they include, such as {tmp_path}/new.h" in made.stderr


def test_the_copies_serve_a_compiler_that_includes_other_files_than_libclang(generate, tmp_path):
    write(
        tmp_path,
        {
            "api.h": '#if __has_attribute(overloadable)\n#include "one.h"\n'
            '#else\n#include "other.h"\n#endif\n'
            '#include "tail.h"\n#include "link.h"\nstruct Api { Word word; };',
            "one.h": "typedef int Word;",
            "other.h": "typedef signed Word;",
            "tail.h": "/* One file under two names. */",
        },
    )
    (tmp_path / "link.h").symlink_to("tail.h")
    generate(tmp_path / "api.h").verify()


@pytest.mark.parametrize("condition", ["1", "!__has_attribute(overloadable)"])
def test_a_named_headers_folder_is_searched_last(generate, tmp_path, condition):
    write(
        tmp_path / "lib",
        {
            "api.h": '#include <stdint.h>\n#include "inner/a.h"\nstruct Api { uint8_t byte; };',
            "inner/a.h": f'#if {condition}\n#include "inner/b.h"\n#endif',
            "inner/b.h": "typedef short Word;",
            "stdint.h": "#error the standard header comes first",
        },
    )
    made = generate(tmp_path / "lib/api.h")
    shutil.rmtree(tmp_path / "lib")
    made.verify()
    assert f"src/structbind_{made.name}/include/inner/b.h" in made.files
    assert not any(str(tmp_path).encode() in data for data in made.files.values())


def test_a_header_that_refuses_direct_use_is_part_of_its_includer(generate, tmp_path):
    part = "#ifndef ALL_H\n#error Never include this file directly\n#endif\n#define PART 3"
    write(tmp_path, {"all.h": '#define ALL_H\n#include "part.h"', "part.h": part})
    assert generate(tmp_path / "all.h").module.PART == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("struct A { int a; };\nstruct B { int b }\nint c;", "input.h:2:"),
        ("\n\n#include <nowhere.h>\n", "input.h:3:10: error: 'nowhere.h' file not found"),
        ("struct A { unknown_t a; };", "input.h:1:12: error: unknown type name 'unknown_t'"),
        ("struct A {\n  int a;\n", "input.h:2: error: expected '}'"),
        ("static int f(void) {\n return 1 +; }", "input.h:2:12: error: expected expression"),
        (b"#error caf\xe9\n", "input.h:1:2: error: caf"),
        ("void f(FILE *file);", "name it before this one"),
        ("namespace a { struct B {}; }", "looks like C++"),
        ("struct A;".encode("utf-16"), "UTF-16"),
        (b"\x7fELF\0\1\2\xff" * 50, "input.h:1:"),
        ("", "declare nothing"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_header_gets_the_compilers_message_and_no_project(generate_from, text, message):
    made = generate_from(text)
    assert (made.status, made.folder.exists()) == (1, False)
    assert message in made.stderr


def test_a_path_that_c_cannot_include_is_refused(generate, tmp_path, monkeypatch):
    write(tmp_path, {'say "hi"/a.h': SHAPES})
    monkeypatch.chdir(tmp_path / 'say "hi"')
    assert "C cannot include a file named" in generate("a.h").stderr


def test_a_missing_header_or_a_folder_is_named(generate, tmp_path):
    assert "absent.h is neither a file nor on the include path" in generate("absent.h").stderr
    assert "is a folder" in generate(tmp_path).stderr


@pytest.mark.parametrize("arguments", [("-D", "1x"), ("-D", "A=1\n#error"), ("--library", "")])
def test_a_malformed_argument_is_a_wrong_call(generate_from, arguments):
    assert generate_from(SHAPES, *arguments).status == 2


def test_an_existing_folder_is_replaced_only_with_force(generate_from, tmp_path):
    write(tmp_path, {"notes.txt": "kept"})
    refused = generate_from(SHAPES, out=tmp_path)
    assert (refused.status, refused.files) == (1, {"notes.txt": b"kept"})
    assert "--force" in refused.stderr
    assert generate_from("struct {", "--force", out=tmp_path).files == refused.files
    forced = generate_from(SHAPES, "--force", out=tmp_path)
    assert b"[project.entry-points.structbind]" in forced.files["pyproject.toml"]
    assert forced.files["notes.txt"] == b"kept"


def test_a_project_that_was_not_generated_is_never_replaced(generate_from, tmp_path):
    write(tmp_path, {"pyproject.toml": "[project]"})
    refused = generate_from(SHAPES, "--force", out=tmp_path)
    assert (refused.status, refused.files) == (1, {"pyproject.toml": b"[project]"})
    assert "has no [tool.structbind] table" in refused.stderr


def test_without_libclang_the_extra_is_named(generate_from, monkeypatch):
    monkeypatch.setitem(sys.modules, "clang", None)
    made = generate_from(SHAPES)
    assert made.status == 1
    assert "pip install 'structbind[generate]'" in made.stderr


@pytest.mark.parametrize(
    ("compiler", "problem"),
    [
        ("nope", "the compiler 'nope' is not installed"),
        ("false", "the compiler 'false' lists none"),
        ("'cc", "is not a compiler's command line"),
    ],
)
def test_without_a_compiler_only_the_standard_headers_are_missed(
    generate, generate_from, monkeypatch, compiler, problem
):
    monkeypatch.setenv("CC", compiler)
    assert generate_from("struct A { int a; };").registered == {"A"}
    for made in (generate("stdio.h"), generate_from("#include <nowhere.h>")):
        assert made.status == 1
        assert problem in made.stderr
        assert "-I" not in made.stderr


def test_a_name_that_is_installed_gets_a_note(generate_from):
    made = generate_from(SHAPES, name="onnxruntime")
    assert made.status == 0
    assert "structbind-onnxruntime is already installed" in made.stderr


def test_a_slow_run_shows_progress_only_on_a_terminal(generate_from, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "INTERVAL", 0)
    assert generate_from(SHAPES).stderr == ""
    terminal = Terminal()
    assert list(progress.Progress(terminal).over("reading", "ab")) == ["a", "b"]
    assert terminal.getvalue() == "reading: 0 of 2\nreading: 1 of 2\n"
