"""Which definition a symbol means, and what the options of opening change."""

import os
import subprocess
import sys

import pytest

import structbind as sb


def answer_of(library, symbol):
    return sb.Function[[], sb.c_int].from_address(library.address(symbol))()


def test_a_variable_is_reached_by_its_address(build_c):
    library = sb.Library(build_c("int answer = 42;"))
    assert sb.Pointer[sb.c_int].from_address(library.address("answer"))[0] == 42
    assert "answer" in library
    assert "question" not in library


def test_a_missing_symbol_fails_only_when_it_is_used():
    library = sb.Library("m")

    @library.function
    def no_such_function() -> None: ...

    with pytest.raises(sb.SymbolNotFoundError, match="'no_such_function'") as caught:
        no_such_function()
    assert library.path in str(caught.value)


def test_the_running_process_has_the_c_library_and_python():
    process = sb.Library(None)
    assert process.address("qsort") == sb.Library("c").address("qsort")
    assert answer_of(process, "Py_IsInitialized") == 1


def test_a_librarys_own_function_wins_over_a_stranger_of_its_name(build_c):
    source = "int rand(void) {{ return {0}; }} int same_name(void) {{ return {0}; }}"
    first = sb.Library(build_c(source.format(1)), global_symbols=True).open()
    second = sb.Library(build_c(source.format(2)))
    assert [answer_of(each, "same_name") for each in (first, second)] == [1, 2]
    assert answer_of(second, "rand") == 2


def test_elf_global_symbols_serve_a_library_that_opens_later(build_c):
    base = build_c("int from_base(void) { return 42; }")
    user = build_c("int from_base(void); int ask(void) { return from_base(); }")
    sb.Library(base).open()
    assert "from_base" not in sb.Library(None)
    with pytest.raises(sb.LibraryNotFoundError, match="(?s)from_base.*global_symbols=True"):
        sb.Library(user).open()
    sb.Library(base, global_symbols=True).open()
    assert answer_of(sb.Library(user), "ask") == 42
    assert "from_base" in sb.Library(None)


def test_elf_lazy_opens_a_library_whose_missing_function_is_never_called(build_c):
    source = "int backend(void); int unused(void) { return backend(); } int one(void) { return 1; }"
    path = build_c(source, "-Wl,-z,lazy")
    with pytest.raises(sb.LibraryNotFoundError, match="(?s)backend.*lazy=True") as caught:
        sb.Library(path).open()
    assert "install" not in str(caught.value)
    assert answer_of(sb.Library(path, lazy=True), "one") == 1


def test_elf_a_version_follows_the_name(build_c, tmp_path):
    (tmp_path / "versions").write_text("V1 {}; V2 {} V1;")
    source = """
        int old(void) { return 1; } __asm__(".symver old, pick@V1");
        int new(void) { return 2; } __asm__(".symver new, pick@@V2");
    """
    library = sb.Library(build_c(source, f"-Wl,--version-script={tmp_path / 'versions'}"))
    names = ["pick", "pick@V1", "pick@V2", "pick@@V2"]
    assert [answer_of(library, name) for name in names] == [2, 1, 2, 2]
    assert "pick@V3" not in library and "pick@" not in library


def test_elf_a_preloaded_function_replaces_the_c_librarys(build_c, run_python):
    code = """
        import structbind as sb
        print(sb.Function[[], sb.c_int].from_address(sb.Library("c").address("rand"))())
    """
    preloaded = build_c("int rand(void) { return 7; }")
    # A sanitizer's runtime must stay first in the list.
    libraries = f"{os.environ.get('LD_PRELOAD', '')} {preloaded}"
    assert run_python(code, LD_PRELOAD=libraries) == "7\n"


def test_elf_the_c_library_is_never_loaded_twice(build_c, run_python, tmp_path):
    for name in ("libc.so.6", "libm.so.6"):
        build_c("int impostor;").rename(tmp_path / name)
    code = f"""
        import os, structbind as sb
        os.environ["LD_LIBRARY_PATH"] = {str(tmp_path)!r}
        print(["impostor" in sb.Library(name) for name in ("c", "m", "libc", "libc.so.6")])
    """
    assert run_python(code) == "[False, False, False, False]\n"


def test_elf_a_preloaded_function_replaces_that_of_a_library_which_is_listed_after_the_loader(
    build_c, run_python
):
    deepest = needed = build_c("int deep(void) { return 1; }")
    for _ in range(4):
        needed = build_c("int deep(void) { return 2; }", "-Wl,--no-as-needed", str(needed))
    code = f"""
        import structbind as sb
        address = sb.Library({str(deepest)!r}).address("deep")
        print(sb.Function[[], sb.c_int].from_address(address)())
    """
    assert run_python(code, LD_PRELOAD=f"{os.environ.get('LD_PRELOAD', '')} {needed}") == "2\n"


def test_elf_a_library_keeps_its_own_function_when_the_loader_is_the_program(build_c):
    with open("/proc/self/maps") as maps:
        loader = next(line.split()[-1] for line in maps if "/ld-" in line)
    library = build_c("int rand(void) { return 7; }")
    address = f"sb.Library({str(library)!r}).address('rand')"
    code = f"import structbind as sb; print(sb.Function[[], sb.c_int].from_address({address})())"
    assert subprocess.check_output([loader, sys.executable, "-c", code], text=True) == "7\n"


def test_elf_environ_is_the_copy_that_the_process_uses(build_c):
    seen_by_c = build_c("extern char **environ; void *place(void) { return &environ; }")

    @sb.Library(seen_by_c).function
    def place() -> sb.VoidPtr: ...

    assert sb.Library("c").address("environ") == place().address
