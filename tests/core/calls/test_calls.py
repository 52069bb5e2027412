"""Calling C: arguments, results, errno, the GIL, and what is refused."""

import ctypes
import enum
import errno
import gc
import os
import pickle
import threading
from pathlib import PurePath
from typing import Annotated

import numpy as np
import pytest

import structbind as sb

libc = sb.Library("c")


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


class Size(sb.Struct):
    width: sb.int32
    height: sb.int32


class Whence(enum.IntEnum):
    SET = 0
    END = 2


@libc.function
def strlen(text: sb.CString) -> sb.size_t:
    """The bytes before the NUL."""


@libc.function
def strtol(
    text: sb.CString, end: sb.Ref[sb.Pointer[sb.c_char]] = None, base: sb.c_int = 10
) -> sb.c_long: ...


@libc.function
def snprintf(
    out: sb.Ref[sb.c_char], size: sb.size_t, format: sb.CString, *values: sb.VarArgs
) -> sb.c_int: ...


@libc.function
def memset(target: sb.VoidPtr, byte: sb.c_int, size: sb.size_t) -> sb.VoidPtr: ...


@libc.function(symbol="memset")
def clear_point(point: sb.Ref[Point], byte: sb.c_int = 0, size: sb.size_t = 8) -> None: ...


def test_text_goes_in_as_utf8_and_comes_back():
    @libc.function
    def strchr(text: sb.CString, character: sb.c_int) -> sb.CString: ...

    assert (strlen("naïve"), strlen(b"bytes"), strlen("")) == (6, 5, 0)
    assert strchr("a=ü", ord("=")) == "=ü"
    assert strchr("abc", ord("z")) is None


@pytest.mark.parametrize("text", ["a\0b", b"a\0b", sb.Pointer[sb.c_char](b"no end")])
def test_text_that_c_would_misread_is_refused(text):
    with pytest.raises(ValueError, match="argument text of strlen.*NUL"):
        strlen(text)


def test_a_bytearray_carries_binary_data_to_a_const_char_pointer():
    @libc.function
    def memcmp(left: sb.CString, right: sb.CString, size: sb.size_t) -> sb.c_int: ...

    assert memcmp(bytearray(b"a\0b"), bytearray(b"a\0c"), 3) < 0
    assert (strlen(bytearray(b"abcd")), strlen(bytearray())) == (4, 0)


def test_an_out_parameter_points_into_the_argument():
    text, end = sb.Pointer[sb.c_char](b"42 left\0"), sb.Pointer[sb.Pointer[sb.c_char]]()
    assert strtol(text, end) == 42
    assert end[0].address == text.address + 2


def test_keywords_and_defaults_work_as_in_python():
    assert (strtol("11"), strtol("11", base=2), strtol(base=16, text="11")) == (11, 3, 17)


def test_a_keyword_need_not_be_the_very_string_that_was_declared():
    class Name(str): ...

    assert strtol(**{"".join(["te", "xt"]): "11", Name("base"): 8}) == 9


def test_one_call_site_may_name_its_keywords_differently_each_time():
    @libc.function(symbol="strncmp")
    def compare(left: sb.CString = "b", *, right: sb.CString = "b", n: sb.size_t) -> sb.c_int: ...

    signs = [compare(**{name: "a"}, n=1) for name in ("left", "right") * 2]
    assert [sign > 0 for sign in signs] == [False, True] * 2


def test_a_default_is_converted_anew_for_each_call():
    point = Point(x=1, y=1)

    @libc.function(symbol="memset")
    def clear(target: sb.Ref[Point] = point, byte: sb.c_int = 0, size: sb.size_t = 8) -> None: ...

    clear()
    assert point == Point()
    sb.close(point)
    with pytest.raises(sb.ClosedError):
        clear()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: strlen(), "missing text"),
        (lambda: strlen("a", "b"), "takes 1 argument; got 2"),
        (lambda: strlen("a", text="b"), "text twice"),
        (lambda: strtol("1", bsae=2), "did you mean 'base'"),
        (lambda: strlen(5), "argument text of strlen.*got int"),
        (lambda: strtol("1", None, 2.0), "argument base of strtol.*int; got float"),
        (lambda: clear_point(Size()), r"Pointer\[Point\]; got Size"),
        (lambda: clear_point(sb.StructBuffer[Size](1)), r"Point.*Size"),
        (lambda: clear_point(4096), "from_address"),
        (lambda: clear_point(bytearray(8)), r"Pointer\[Point\].wrap"),
        (lambda: clear_point(np.zeros(2, np.int32)), "int32"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_an_argument_that_does_not_fit_stops_the_call():
    point = Point(x=1, y=2)
    with pytest.raises(OverflowError, match="argument size of clear_point"):
        clear_point(point, 0, -1)
    assert point == Point(x=1, y=2)


def test_a_ref_takes_a_struct_a_pointer_a_buffer_and_a_matching_array():
    points = sb.StructBuffer[Point]([Point(x=1, y=1)] * 5)
    clear_point(points[0])
    clear_point(sb.pointer(points[1]))
    clear_point(np.asarray(points)[3:])
    points.position = 2
    clear_point(points)
    assert list(points.rewind().column("x")) == [0, 0, 0, 0, 1]


def test_a_buffer_at_its_limit_or_closed_never_reaches_c():
    points = sb.StructBuffer[Point](1)
    points.get()
    with pytest.raises(ValueError, match="at least 1 of Point"):
        clear_point(points)
    points.close()
    with pytest.raises(sb.ClosedError):
        clear_point(points)


@pytest.mark.parametrize(
    "make", [lambda: bytearray(4), lambda: np.zeros(1, np.float32), ctypes.c_int * 1, ctypes.c_int]
)
def test_a_void_pointer_takes_other_libraries_memory(make):
    memory = make()
    memset(memory, 7, 4)
    assert bytes(memory) == b"\7" * 4


def test_a_result_that_points_into_an_argument_keeps_it_alive():
    before = sb.memory.total_count()
    result = memset(sb.VoidPtr(4), 9, 4)
    assert sb.memory.total_count() == before + 1
    assert bytes(result.sized(4)) == b"\t" * 4
    with pytest.raises(ValueError, match="room for 4"):
        result.sized(5)


def test_an_enum_is_passed_and_returned(tmp_path):
    @libc.function
    def lseek(
        fd: sb.c_int, offset: sb.c_long, whence: Annotated[Whence, sb.c_int]
    ) -> sb.c_long: ...

    @libc.function(symbol="abs")
    def as_whence(value: sb.c_int) -> Annotated[Whence, sb.CEnum()]: ...

    (tmp_path / "five").write_text("12345")
    with open(tmp_path / "five") as file:
        assert lseek(file.fileno(), 0, Whence.END) == 5
    assert as_whence(-2) is Whence.END
    assert as_whence(7) == 7


@pytest.mark.parametrize("repeat", [1, 12])
def test_variadic_arguments_are_promoted_as_in_c(repeat):
    out = sb.Pointer[sb.c_char](2000)
    values = (-3, 2**64 - 1, 0.25, "é", np.True_, np.float32(1.5), np.int8(-7), None) * repeat
    snprintf(out, len(out), "%d %llu %.2f %s %d %.1f %d %zu|" * repeat, *values)
    assert out.read_text() == f"-3 {2**64 - 1} 0.25 é 1 1.5 -7 0|" * repeat


def test_a_variadic_call_takes_a_path_as_text():
    out = sb.Pointer[sb.c_char](16)
    snprintf(out, len(out), "<%s>", PurePath("name"))
    assert out.read_text() == "<name>"


def test_a_variadic_call_takes_pointers_but_no_struct():
    @libc.function
    def sscanf(text: sb.CString, format: sb.CString, *outputs: sb.VarArgs) -> sb.c_int: ...

    point, real = Point(), np.zeros(1)
    assert sscanf("4 2.5", "%d %lf", sb.pointer(point, "y"), real) == 2
    assert (point.y, real[0]) == (4, 2.5)
    with pytest.raises(TypeError, match=r"argument 3.*sb\.pointer"):
        sscanf("4", "%d", point)


def test_errno_belongs_to_the_thread_and_survives_pythons_own_calls():
    @libc.function
    def strtold(text: sb.CString, end: sb.VoidPtr) -> sb.c_longdouble: ...

    for overflow in (lambda: strtol("9" * 30), lambda: strtold("1e99999", None)):
        sb.set_errno(0)
        overflow()
        assert not os.path.exists("/no/such/file")
        other = threading.Thread(target=sb.set_errno, args=(errno.EPERM,))
        other.start()
        other.join()
        assert sb.get_errno() == errno.ERANGE
    sb.set_errno(0)
    assert (strtol("1"), sb.get_errno()) == (1, 0)


@pytest.mark.parametrize("release_gil", [True, False])
def test_the_gil_is_released_unless_asked_otherwise(release_gil):
    address = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p).value
    holds_gil = sb.Function[[], sb.c_int].from_address(address, release_gil=release_gil)
    assert holds_gil() == (not release_gil)


def test_memory_that_is_closed_during_a_call_lasts_until_it_returns(build_c):
    library = sb.Library(
        build_c(
            """
            #include <unistd.h>
            int wait_then_read(int *value, int ready, int go) {
                char byte = 0;
                return write(ready, &byte, 1) + read(go, &byte, 1) == 2 ? *value : -1;
            }
            """
        )
    )

    @library.function
    def wait_then_read(value: sb.Ref[sb.c_int], ready: sb.c_int, go: sb.c_int) -> sb.c_int: ...

    ready, go, results = os.pipe(), os.pipe(), []
    gc.collect()
    before = sb.memory.total_count()
    value = sb.Pointer[sb.c_int]([1234])
    thread = threading.Thread(target=lambda: results.append(wait_then_read(value, ready[1], go[0])))
    thread.start()
    os.read(ready[0], 1)
    value.close()
    held = sb.memory.total_count()
    os.write(go[1], b"x")
    thread.join()
    for descriptor in (*ready, *go):
        os.close(descriptor)
    assert (results, held, sb.memory.total_count()) == ([1234], before + 1, before)


def test_a_null_function_pointer_is_not_called():
    class Table(sb.Struct):
        run: sb.Function[[], None]

    for function in (Table().run, sb.Function[[], None].from_address(0)):
        assert not function
        with pytest.raises(sb.NullPointerError):
            function()


class Handle(sb.Opaque): ...


class Tail(sb.Struct):
    count: sb.int32
    items: Annotated[sb.Array[sb.int32], sb.Flexible()]


class Huge(sb.Struct):
    data: Annotated[bytes, sb.Length(2**24)]


@pytest.mark.parametrize(
    ("annotation", "reason"),
    [
        (int, "no fixed width"),
        (Handle, "opaque"),
        (Annotated[sb.Array[sb.int32], sb.Length(2)], "as a pointer"),
        (Annotated[sb.int32, sb.Bits(3)], "only to a struct's field"),
        (Annotated[sb.int32, sb.ByteOrder("big")], "byte order"),
        (sb.Pointer[int], "no fixed width"),
        (Annotated[sb.Vector[sb.float32], sb.Length(8)], "vector"),
        (Tail, "flexible"),
        (Huge, "larger than"),
    ],
)
def test_a_signature_that_cannot_be_called_is_refused_when_declared(annotation, reason):
    with pytest.raises(sb.LayoutError, match=rf"argument value of declared\(\).*{reason}"):

        @libc.function
        def declared(value: annotation) -> None: ...

    with pytest.raises(sb.LayoutError, match=rf"the result.*{reason}"):
        sb.Function[[], annotation]


def test_a_declaration_needs_every_annotation():
    def no_result(value: sb.c_int): ...
    def no_type(value) -> None: ...
    def bare_rest(first: sb.c_int, *rest) -> None: ...
    def keywords(**rest: sb.c_int) -> None: ...

    for declaration in (no_result, no_type, bare_rest, keywords):
        with pytest.raises(sb.LayoutError, match=declaration.__name__):
            libc.function(declaration)


def test_the_number_of_arguments_is_limited():
    with pytest.raises(sb.LayoutError, match="at most 1000"):
        sb.Function[[sb.c_int] * 1001, None]


def test_a_bound_function_looks_like_its_declaration_and_pickles_by_name():
    assert (strlen.__name__, strlen.__doc__) == ("strlen", "The bytes before the NUL.")
    assert pickle.loads(pickle.dumps(strlen)) is strlen


def test_a_deallocator_is_looked_up_when_it_is_set():
    @libc.function
    def no_such_free(memory: sb.VoidPtr) -> None: ...

    with pytest.raises(sb.SymbolNotFoundError):
        sb.VoidPtr.from_address(4096, deallocator=no_such_free)


def test_memory_is_still_released_while_the_interpreter_exits(run_python):
    printed = run_python("""
        import sys
        import structbind as sb

        libc = sb.Library("c")

        @libc.function
        def strdup(text: sb.CString) -> sb.Pointer[sb.c_char]: ...
        @libc.function
        def puts(text: sb.VoidPtr) -> sb.c_int: ...

        class Closer:
            def __del__(self):
                self.text.close()

        sys.closer = Closer()
        sys.closer.text = strdup("released")
        sys.closer.text.deallocator = puts
    """)
    assert printed == "released\n"


def test_an_out_pointer_into_a_str_lasts_as_long_as_the_str():
    text, end = "42 äpfel", sb.Pointer[sb.Pointer[sb.c_char]]()
    strtol(text, end)
    strtol("77 ÖRANG")
    assert end[0].read_text() == " äpfel"


def test_a_pointer_into_a_str_can_neither_change_nor_overrun_it():
    @libc.function
    def strchr(text: sb.CString, character: sb.c_int) -> sb.Pointer[sb.c_char]: ...

    found = strchr("".join(["a=", "bc"]), ord("="))
    assert bytes(found.sized(4)) == b"=bc\0"
    with pytest.raises(ValueError, match="room for 4"):
        found.sized(5)
    with pytest.raises(TypeError, match="read-only"):
        found[0] = 0


def test_a_result_at_the_seam_of_two_arguments_belongs_to_the_second():
    @libc.function
    def memmem(
        text: sb.VoidPtr, size: sb.size_t, word: sb.VoidPtr, length: sb.size_t
    ) -> sb.Pointer[sb.uint8]: ...

    both = np.array([1, 2], np.uint8)
    assert memmem(both[:1], 2, both[1:], 1)[0] == 2


def test_a_parameter_can_state_how_many_elements_c_uses():
    @libc.function
    def pipe(ends: Annotated[sb.Ref[sb.c_int], sb.Length(2)]) -> sb.c_int: ...

    for short in (sb.Pointer[sb.c_int](1), sb.Pointer[sb.c_int](0), np.zeros(1, np.intc)):
        with pytest.raises(ValueError, match="argument ends of pipe.*at least 2 of c_int"):
            pipe(short)
    pair = sb.Pointer[Annotated[sb.Array[sb.c_int], sb.Length(2)]]()
    assert pipe(pair) == 0
    os.write(pair[0][1], b"x")
    assert os.read(pair[0][0], 1) == b"x"
    for descriptor in pair[0]:
        os.close(descriptor)


def test_a_stated_length_holds_on_every_call():
    @libc.function(symbol="memset")
    def clear_two(
        points: Annotated[sb.Ref[Point], sb.Length(2)], byte: sb.c_int, size: sb.size_t
    ) -> None: ...

    for _ in range(2):
        clear_two(sb.StructBuffer[Point](2), 0, 16)
        with pytest.raises(ValueError, match="at least 2"):
            clear_two(Point(), 0, 0)


@pytest.mark.parametrize("value", [ctypes.c_int(5), ctypes.c_double(5), np.array(5)])
def test_a_variadic_call_refuses_what_could_be_a_value_or_an_address(value):
    with pytest.raises(TypeError, match="argument 4.*plain number"):
        snprintf(None, 0, "%d", value)


def test_a_function_keeps_the_gil_when_it_is_read_from_a_field():
    class Table(sb.Struct):
        run: sb.Function[[], sb.c_int]

    address = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p).value
    holds_gil = sb.Function[[], sb.int32].from_address(address, release_gil=False)
    assert Table(run=holds_gil).run() == 1


def test_a_library_is_pickled_by_its_names():
    assert libc.open().path == pickle.loads(pickle.dumps(libc)).path
    assert pickle.dumps(libc) == pickle.dumps(sb.Library("c"))
