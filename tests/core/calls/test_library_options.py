"""A library's variables, the running process, and the loader's options."""

import pickle
import sys
from typing import Annotated

import pytest

import structbind as sb

SOURCE = """
int answer = 42;
const int limit = 7;
const char *name = "mine";
struct { short x, y; } corners[2] = {{1, 2}, {3, 4}};
int (*hook)(void);
int run_hook(void) { return hook() + answer; }
"""
Hook = sb.Function[[], sb.c_int]
ELF_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="needs symbols that are left open")


class Corner(sb.Struct):
    x: sb.c_short
    y: sb.c_short


@pytest.fixture
def library(build_c):
    return sb.Library(build_c(SOURCE))


def test_a_variable_is_a_pointer_to_one_value_of_its_type(library):
    answer = library.variable("answer", sb.c_int)
    assert (type(answer), answer[0]) == (sb.Pointer[sb.c_int], 42)
    assert library.variable("name", sb.CString)[0] == "mine"
    corners = library.variable("corners", Annotated[sb.Array[Corner], sb.Length(2)])
    assert corners[0][1] == Corner(x=3, y=4)
    with pytest.raises(IndexError):
        answer[1]


def test_c_sees_what_is_stored_in_its_variables(library):
    @library.function
    def run_hook() -> sb.c_int: ...

    library.variable("answer", sb.c_int)[0] = 1
    library.variable("hook", Hook)[0] = lambda: 10
    assert run_hook() == 11


def test_a_const_variable_is_read_only(library):
    limit = library.variable("limit", sb.c_int)
    with pytest.raises(TypeError, match="read-only"):
        limit[0] = 8
    assert limit[0] == 7


def test_closing_a_variable_frees_nothing(library):
    library.variable("answer", sb.c_int).close()
    assert library.variable("answer", sb.c_int)[0] == 42


def test_a_variable_needs_a_symbol_and_a_c_type(library):
    with pytest.raises(sb.SymbolNotFoundError, match="question"):
        library.variable("question", sb.c_int)
    with pytest.raises(sb.LayoutError, match="fixed width"):
        library.variable("answer", int)


def test_the_running_process_is_a_library():
    process = pickle.loads(pickle.dumps(sb.Library(None)))

    @process.function(release_gil=False)
    def Py_GetVersion() -> sb.CString: ...

    assert (Py_GetVersion(), "no such symbol" in process) == (sys.version, False)


@pytest.mark.optional
@ELF_ONLY
@pytest.mark.forked
def test_global_symbols_serve_the_libraries_that_are_opened_later(build_c):
    base = build_c("int shared_answer(void) { return 42; }")
    user = build_c("int shared_answer(void); int ask(void) { return shared_answer(); }")

    @sb.Library(user).function
    def ask() -> sb.c_int: ...

    sb.Library(base).open()
    assert "shared_answer" not in sb.Library(None)
    with pytest.raises(OSError, match="shared_answer"):
        ask()
    pickle.loads(pickle.dumps(sb.Library(base, global_symbols=True))).open()
    assert (ask(), "shared_answer" in sb.Library(None)) == (42, True)


@pytest.mark.optional
@ELF_ONLY
def test_a_lazy_library_may_lack_a_function_that_is_never_called(build_c):
    source = "int absent(void); int unused(void) { return absent(); } int used(void) { return 42; }"
    path = build_c(source, "-Wl,-z,lazy")
    with pytest.raises(OSError, match="absent") as caught:
        sb.Library(path).open()
    assert "install" not in str(caught.value)

    @pickle.loads(pickle.dumps(sb.Library(path, lazy=True))).function
    def used() -> sb.c_int: ...

    assert used() == 42
