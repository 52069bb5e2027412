"""The functions and typed pointers of ctypes and cffi, and ours as ctypes functions."""

import array
import ctypes
import gc
import weakref
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_void_p
from typing import Annotated, Any

import cffi
import numpy
import pytest

import structbind as sb

SOURCE = """
double twice(double x) { return 2 * x; }
void *same(void *p) { return p; }
int first(const int *p) { return *p; }
void clear(char *p) { *p = 0; }
"""
Unary = sb.Function[[sb.float64], sb.float64]

ffi = cffi.FFI()
ffi.cdef("""
    typedef struct link { struct link *next; char tag[4]; int value; } link;
    struct hidden;
    double twice(double);
""")


class Link(sb.Struct):
    next: sb.Pointer["Link"]
    tag: Annotated[str, sb.Length(4)]
    value: sb.c_int


class Hidden(sb.Opaque): ...


class CLink(ctypes.Structure): ...


CLink._fields_ = (("next", POINTER(CLink)), ("tag", ctypes.c_char * 4), ("value", c_int))


class COther(ctypes.Structure):
    _fields_ = (("next", c_void_p), ("tag", ctypes.c_char * 4), ("value", ctypes.c_float))


def test_a_function_of_ctypes_or_cffi_stays_native(library):
    theirs = ctypes.CDLL(library.path).twice
    with pytest.raises(TypeError, match="argtypes"):
        Unary(theirs)
    theirs.argtypes, theirs.restype = [c_double], c_double
    for native in (theirs, ffi.dlopen(library.path).twice):
        assert (Unary(native).address, Unary(native)(1.5)) == (library.address("twice"), 3)
    with pytest.raises(TypeError, match="on_error"):
        Unary(theirs, on_error=print)


def test_a_native_function_lives_as_long_as_the_field_that_took_it():
    class Table(sb.Struct):
        run: Unary

    native = CFUNCTYPE(c_double, c_double)(lambda x: x + 1)
    alive, address = weakref.ref(native), ctypes.cast(native, c_void_p).value
    table = Table(run=native)
    del native
    gc.collect()
    assert (table.run.address, table.run(1)) == (address, 2)
    table.run = None
    gc.collect()
    assert alive() is None


def test_a_function_of_pythons_api_keeps_the_gil():
    holds_gil = ctypes.PYFUNCTYPE(c_int)(("PyGILState_Check", ctypes.pythonapi))
    ours = sb.Function[[], sb.c_int](holds_gil)
    assert ours() == sb.as_ctypes(ours)() == 1


@pytest.mark.parametrize(
    ("ours", "in_ctypes", "in_c", "is_same"),
    [
        (sb.c_int, c_int, "int", True),
        (sb.c_int, ctypes.c_uint, "unsigned", False),
        (sb.c_int, ctypes.c_float, "float", False),
        (sb.c_int, ctypes.c_int64, "int64_t", False),
        (sb.c_char, ctypes.c_char, "char", True),
        (sb.c_bool, ctypes.c_bool, "_Bool", True),
        (sb.size_t, ctypes.c_size_t, "size_t", True),
        (sb.size_t, c_void_p, "void *", False),
        (sb.CString, c_char_p, "char *", True),
        (sb.CString, POINTER(c_int), "int *", False),
        (sb.VoidPtr, POINTER(c_int), "int *", True),
        (sb.Ref[sb.c_int], c_void_p, "void *", True),
        (sb.Ref[sb.c_int], POINTER(c_double), "double *", False),
        (sb.Ref[Link], POINTER(CLink), "link *", True),
        (sb.Ref[Link], POINTER(COther), "link **", False),
        (sb.Ref[Hidden], POINTER(CLink), "struct hidden *", True),
        (Unary, CFUNCTYPE(c_double, c_double), "double (*)(double)", True),
        (Unary, CFUNCTYPE(c_double), "double (*)(double, ...)", False),
    ],
)
def test_another_signature_is_refused(ours, in_ctypes, in_c, is_same):
    for native in (CFUNCTYPE(None, in_ctypes)(4096), ffi.cast(f"void (*)({in_c})", 4096)):
        if is_same:
            assert sb.Function[[ours], None](native).address == 4096
        for other in ([], [ours, ours], *[[ours]] * (not is_same)):
            with pytest.raises(TypeError, match="cannot be made from a C function"):
                sb.Function[other, None](native)
        with pytest.raises(TypeError, match="cannot be made from a C function"):
            sb.Function[[ours], sb.c_int](native)


def test_as_ctypes_has_the_same_signature_and_keeps_its_function():
    types = [sb.int8, sb.float32, sb.CString, sb.Mut[sb.float64], sb.Ref[Link], Unary]
    theirs = sb.as_ctypes(sb.Function[types, sb.uint64](lambda a, b, text, *_: a + len(text)))
    gc.collect()
    expected = ctypes.c_int8, ctypes.c_float, c_char_p, POINTER(c_double), c_void_p, c_void_p
    assert (theirs.argtypes, theirs.restype) == (expected, ctypes.c_uint64)
    assert theirs(4, 0.5, b"abc", sb.Pointer[sb.float64](1), Link(), None) == 7


def test_as_ctypes_refuses_what_ctypes_would_get_wrong():
    for parameters in ([Link], [sb.c_int, sb.VarArgs]):
        with pytest.raises((TypeError, sb.LayoutError)):
            sb.as_ctypes(sb.Function[parameters, None].from_address(8))
    with pytest.raises(sb.NullPointerError):
        sb.as_ctypes(Unary.from_address(0))


def address_given_for(library, declared, value):
    return sb.Function[[declared], sb.uintptr_t].from_address(library.address("same"))(value)


@pytest.mark.parametrize("refer", [byref, ctypes.pointer])
@pytest.mark.parametrize(
    ("element", "matching", "other"),
    [
        (sb.c_int, c_int, ctypes.c_uint),
        (sb.c_int, c_int * 3, c_int.__ctype_be__),
        (sb.float64, c_double, ctypes.c_int64),
        (Link, CLink, COther),
        (sb.Pointer[Hidden], c_void_p, ctypes.c_size_t),
        (sb.CString, c_char_p, POINTER(c_int)),
    ],
)
def test_a_ctypes_pointer_passes_if_its_type_matches(library, refer, element, matching, other):
    value = matching()
    assert address_given_for(library, sb.Mut[element], refer(value)) == ctypes.addressof(value)
    with pytest.raises(TypeError, match="does not hold"):
        address_given_for(library, sb.Mut[element], refer(other()))


def test_a_cffi_pointer_passes_if_its_type_matches(library):
    link = ffi.new("link *")
    assert address_given_for(library, sb.Ref[Link], link) == int(ffi.cast("uintptr_t", link))
    with pytest.raises(TypeError, match="does not hold"):
        address_given_for(library, sb.Ref[sb.float32], ffi.new("int *"))


def test_one_ctypes_number_is_no_array(library):
    for refer in (byref, ctypes.pointer):
        with pytest.raises((TypeError, ValueError)):
            Row = Annotated[sb.Array[sb.c_int], sb.Length(4)]
            address_given_for(library, sb.Mut[Row], refer(c_int()))


def test_a_numpy_scalar_passes_for_a_const_void_pointer(library):
    @library.function
    def first(value: Annotated[sb.Ref[Any], sb.Length("n")], n: sb.size_t) -> sb.c_int: ...
    @library.function
    def clear(value: sb.Mut[Any]) -> None: ...

    assert [first(numpy.int32(value), 4) for value in (7, -8, 9)] == [7, -8, 9]
    with pytest.raises(ValueError):
        first(numpy.int16(1), 4)
    for _ in range(3):
        with pytest.raises(TypeError):
            clear(numpy.True_)
    assert numpy.True_.tobytes() == b"\1"


@pytest.mark.parametrize(
    ("element", "given", "remedy"),
    [
        (sb.float32, numpy.array([1.5]), r"\.astype\(numpy\.float32\)$"),
        (sb.float32, array.array("d", [1.5]), r"Pointer\[float32\]\(values\) has$"),
        (Link, numpy.zeros(1, "i8,i8"), r"dtype=sb\.dtype\(Link\)$"),
        (sb.float32, bytes(4), r"if its bytes are those of float32, .*wrap"),
    ],
)
def test_only_memory_of_no_type_is_told_to_cast(library, element, given, remedy):
    with pytest.raises(TypeError, match=remedy):
        address_given_for(library, sb.Ref[element], given)
