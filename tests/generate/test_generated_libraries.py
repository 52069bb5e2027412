"""A plugin gets the library, the symbols and the dialect that a C program would."""

import shutil

import pytest

import structbind as sb


def renamed(library, name, folder=None):
    return shutil.move(library, (folder or library.parent) / name)


def test_each_function_is_found_in_whichever_library_has_it(project, build_c):
    # The first needs a symbol of the second, and does not say so.
    user = build_c("extern int base_of_two; int one(void) { return base_of_two - 1; }")
    base = build_c("int base_of_two = 2; int two(void) { return base_of_two; }")
    made = project("int one(void), two(void), three(void);", libraries=[str(user), str(base)])
    assert (made.module.one(), made.module.two()) == (1, 2)
    assert "No named library has 1 function: three" in made.stdout
    assert "lib.h:1: three" in made.readme
    with pytest.raises(sb.SymbolNotFoundError, match="three"):
        made.module.three()


def test_the_major_version_is_pinned(project, build_c, tmp_path, monkeypatch):
    for major in (1, 2):
        name = f"libabi.so.{major}"
        library = build_c(f"int major(void) {{ return {major}; }}", f"-Wl,-soname,{name}")
        renamed(library, name, tmp_path)
    (tmp_path / "libabi.so").symlink_to("libabi.so.1")
    monkeypatch.setenv("LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    made = project("int major(void);", libraries=["abi"])
    (tmp_path / "libabi.so").unlink()
    (tmp_path / "libabi.so.1").rename(tmp_path / "away")
    with pytest.raises(sb.LibraryNotFoundError, match=r"libabi\.so\.1"):
        made.module.major()
    (tmp_path / "away").rename(tmp_path / "libabi.so.1")
    assert made.module.major() == 1


def test_a_library_in_a_folder_of_the_flags_is_found_there(project, build_c):
    library = renamed(build_c("int seven(void) { return 7; }"), "libseven.so")
    made = project("int seven(void);", cflags=["-L", str(library.parent), "-lseven"])
    assert made.module.seven() == 7


def test_a_linker_script_stands_for_every_library_that_it_names(project, build_c, tmp_path):
    for number, name in enumerate(("first", "second", "third", "spare"), 1):
        library = build_c(f"int {name}(void) {{ return {number}; }}")
        renamed(library, f"lib{name}.so", tmp_path)
    (tmp_path / "libunused.a").write_text("!<arch>\n")
    (tmp_path / "libinner.so").write_text(f'INPUT("{tmp_path}/libsecond.so", -lall)')
    (tmp_path / "liball.so").write_text(
        "/* INPUT(libspare.so) */ OUTPUT_FORMAT(elf64-x86-64)\n"
        "GROUP ( libfirst.so libunused.a -linner AS_NEEDED ( -l:libthird.so libspare.so ) )"
    )
    header = "int first(void), second(void), third(void);"
    made = project(header, libraries=["all"], cflags=[f"-L{tmp_path}"])
    (tmp_path / "libspare.so").unlink()
    assert (made.module.first(), made.module.second(), made.module.third()) == (1, 2, 3)
    assert "No named library" not in made.stdout


def test_a_path_among_the_flags_of_pkg_config_is_a_library(project, build_c, tmp_path, monkeypatch):
    library = renamed(build_c("int eight(void) { return 8; }"), "libeight.so.1.0")
    (tmp_path / "libhelper.a").write_text("!<arch>\n")
    (tmp_path / "eight.pc").write_text(
        f"Name: eight\nDescription: -\nVersion: 1\nLibs: {library} {tmp_path}/libhelper.a -lm\n"
    )
    monkeypatch.setenv("PKG_CONFIG_PATH", str(tmp_path))
    assert project("int eight(void);", pkg_config=["eight"]).module.eight() == 8


def test_a_library_with_a_relative_path_ships(
    generate, install, run_python, build_c, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    renamed(build_c("int inner(void) { return 40; }"), "libinner.so", tmp_path)
    source = "int inner(void); int outer(int n) { return inner() + n; }"
    linked = build_c(source, f"-L{tmp_path}", "-linner", "-Wl,-rpath,$ORIGIN")
    renamed(linked, "libouter.so", tmp_path)
    (tmp_path / "lib.h").write_text("int outer(int n);\n#define OUTER_TWO() outer(2)")
    made = generate("lib.h", "--library", "libouter.so", out=tmp_path / "project")
    site = install(made)
    monkeypatch.chdir(site)
    shutil.rmtree(tmp_path)
    code = f"import structbind_{made.name} as lib; print(lib.outer(1), lib.OUTER_TWO())"
    assert run_python(code, PYTHONPATH=str(site)) == "41 42\n"


def test_a_library_that_is_built_later_is_opened_where_it_will_be(
    generate_from, build_c, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    made = generate_from("int later(void);", "--library", "./liblater.so")
    assert "no copy of it ships" in made.stderr
    renamed(build_c("int later(void) { return 5; }"), "liblater.so", tmp_path)
    monkeypatch.chdir(made.folder)
    assert made.module.later() == 5


def test_a_library_in_the_package_is_used_where_it_is(project, generate_again, build_c):
    made = project("int nine(void);\n#define N 1")
    path = f"src/structbind_{made.name}/libnine.so"
    shutil.move(build_c("int nine(void) { return 9; }"), made.folder / path)
    pyproject = made.folder / "pyproject.toml"
    pyproject.write_text(
        pyproject.read_text().replace("headers =", f'libraries = ["{path}"]\nheaders =')
    )
    again = generate_again(made)
    assert again.module.nine() == 9
    assert [name for name in again.files if name.endswith(".so")] == [path]
    assert b'"libnine.so"' in again.files["setup.py"]


def test_symver_chooses_the_version(project, build_c, tmp_path):
    (tmp_path / "map").write_text("V1 { global: f; }; V2 { global: f; } V1;")
    source = """
        int f1(void) { return 1; }
        int f2(void) { return 2; }
        __asm__(".symver f1, f@V1\\n.symver f2, f@@V2");
    """
    library = build_c(source, f"-Wl,--version-script={tmp_path / 'map'}")
    made = project('int f(void); __asm__(".symver f, f@V1");', libraries=[str(library)])
    assert made.module.f() == 1


def test_with_a_library_its_included_headers_are_taken_and_no_others(project):
    files = {
        "part.h": '#include "kinds.h"\nint part(void);\nstatic inline int near(void) { return 1; }',
        "kinds.h": "enum Kind { KIND_A = 3 };\n#define LIMIT 9",
        "other.h": "int other_library(void);\n#define OTHER 1",
    }
    includes = ("<stdio.h>", "<errno.h>", '"other.h"', '"part.h"')
    header = "".join(f"#include {name}\n" for name in includes) + "int top(void);"
    made = project(header, "int top(void) { return 1; } int part(void) { return 2; }", files=files)
    lib = made.module
    assert (lib.top(), lib.part(), lib.KIND_A, lib.LIMIT) == (1, 2, 3, 9)
    assert hasattr(lib, "near")
    assert not {"printf", "EOF", "EINVAL", "OTHER", "other_library"} & set(dir(lib))


DIALECT = """
#include <stdatomic.h>
typedef struct { atomic_int count; } Counter;
#define DIALECT __STDC_VERSION__
#ifdef _REENTRANT
#define THREADED 1
#endif
"""


def test_the_flags_set_the_dialect(generate_from):
    made = generate_from(DIALECT, "--cflags=-std=c11 -pthread -UNDEBUG -isystem . -Wall -Werror")
    assert (made.module.DIALECT, made.module.THREADED) == (201112, 1)
    made.verify()


def test_so_do_the_flags_in_cc(generate_from, monkeypatch):
    monkeypatch.setenv("CC", "cc -std=c99 -fshort-enums")
    made = generate_from("#define DIALECT __STDC_VERSION__\nenum Small { ONE = 1 };")
    assert made.module.DIALECT == 199901
    assert made.registry["Small"].size == 1


def test_a_header_sees_the_compilers_own_macros(generate_from, build_c):
    text = "#ifdef __clang__\n#define WHO -1\n#else\n#define WHO __GNUC__\n#endif\n"
    who = sb.Library(build_c(f"{text}int who = WHO;")).variable("who", sb.c_int)[0]
    assert who == generate_from(text).module.WHO


def test_a_forced_include_comes_first(project):
    files = {"config.h": "typedef short Word;\n#define CONFIGURED 1"}
    made = project("struct A { Word w; };", files=files, cflags="-include config.h")
    assert made.registry["A"].size == 2
    made.verify()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cflags=-std=nonsense"], "the compiler refuses the flags"),
        (["--cflags=-o out"], "chooses the compiler's output"),
        (["--cflags=-I"], "needs a value"),
        (["--pkg-config", "no-such-package"], "no-such-package"),
        (["--use", "absent"], "absent"),
    ],
)
def test_a_flag_that_cannot_work_is_named(generate_from, arguments, message):
    made = generate_from("int f(void);", *arguments)
    assert (made.status, made.folder.exists()) == (1, False)
    assert message in made.stderr


@pytest.mark.parametrize("text", ["#include <vector>\n", "class A { public: int a; };"])
def test_a_cplusplus_header_is_called_that(generate_from, text):
    assert "looks like C++" in generate_from(text).stderr
