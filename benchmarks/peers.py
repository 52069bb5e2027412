"""The library in library/, bound by each tool. A tool is the names that its statements use."""

from __future__ import annotations

import ctypes
import functools
from typing import Annotated, Any

import building
from timing import Names

import structbind as sb


@functools.cache
def bind_all() -> dict[str, Names]:
    return {
        "ours": _structbind(),
        "ctypes": _ctypes(),
        "cffi": _cffi(),
        "cffi C": _cffi_compiled(),
        "nanobind": _nanobind(),
    }


def _step(a: int, b: int) -> int:
    return a + b


def _visitor(point: Any) -> float:
    return point.y


Clock = sb.registry()["VkGpaDeviceGetClockInfoAMD"].type


class Point(sb.Struct):
    x: sb.float64
    y: sb.float64


class Colour(sb.Struct):
    r: sb.uint8
    g: sb.uint8
    b: sb.uint8
    a: sb.uint8


class Matrix(sb.Struct):
    cells: Annotated[sb.Array[sb.float32], sb.Length(16)]


class Box(sb.Struct):
    low: Point
    high: Point


class Node(sb.Struct):
    next: sb.Pointer[Node]
    name: sb.CString
    label: Annotated[str, sb.Length(32)]
    counts: Annotated[sb.Array[sb.int32], sb.Length(8)]


Int, Double = sb.c_int, sb.float64
Step = sb.Function[[Int, Int], Int]
Visitor = sb.Function[[Point], Double]


def add(a: Int, b: Int) -> Int: ...
def mix(start: Double, end: Double, share: Double) -> Double: ...
def ten(
    a: Int, b: Int, c: Int, d: Int, e: Int, f: Int, g: Int, h: Int, x: Double, y: Double
) -> Double: ...
def clamp(value: Int, low: Int = 0, high: Int = 255) -> Int: ...
def engine_clock(clock: sb.Ref[Clock]) -> sb.uint32: ...
def current_clock() -> sb.Pointer[Clock]: ...
def last_byte(data: sb.Ref[sb.c_char], size: sb.size_t) -> Int: ...
def last_value(values: sb.Ref[Double], count: sb.size_t) -> Double: ...
def first_letter(text: sb.CString) -> Int: ...
def version() -> sb.CString: ...
def add_points(a: Point, b: Point) -> Point: ...
def brightness(colour: Colour) -> Int: ...
def transpose(matrix: Matrix) -> Matrix: ...
def add_rest(first: Int, *rest: sb.VarArgs) -> Double: ...
def repeat(step: Step, count: Int) -> Int: ...
def visit(visitor: Visitor, count: Int) -> Double: ...


FUNCTIONS = [add, mix, ten, clamp, engine_clock, current_clock, last_byte, last_value, first_letter]
FUNCTIONS += [version, add_points, brightness, transpose, add_rest, repeat, visit]
STRUCTS = {"Clock": Clock, "Point": Point, "Colour": Colour, "Matrix": Matrix, "Box": Box}


def _functions_in(library: object) -> Names:
    return {function.__name__: getattr(library, function.__name__) for function in FUNCTIONS}


def _structbind() -> Names:
    library = sb.Library(building.library())
    return {
        **{function.__name__: library.function(function) for function in FUNCTIONS},
        **STRUCTS,
        "Node": Node,
        "Clocks": sb.StructBuffer[Clock],
        "Ints": sb.Pointer[Int],
        "Sizeof": sb.Sizeof,
        "held_add": library.function(release_gil=False)(add),
        "held_engine_clock": library.function(release_gil=False)(engine_clock),
        "step": Step(_step),
        "visitor": Visitor(_visitor),
    }


def _ctypes() -> Names:
    c_int, c_float, c_double = ctypes.c_int, ctypes.c_float, ctypes.c_double

    def struct(name: str, **fields: object) -> Any:
        return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})

    clock = struct(
        "Clock",
        sType=ctypes.c_int32,
        pNext=ctypes.c_void_p,
        memoryClockRatioToPeak=c_float,
        engineClockRatioToPeak=c_float,
        memoryClockFrequency=ctypes.c_uint32,
        engineClockFrequency=ctypes.c_uint32,
    )
    point = struct("Point", x=c_double, y=c_double)
    matrix = struct("Matrix", cells=c_float * 16)
    node = type("Node", (ctypes.Structure,), {})
    node._fields_ = [
        ("next", ctypes.POINTER(node)),
        ("name", ctypes.c_char_p),
        ("label", ctypes.c_char * 32),
        ("counts", ctypes.c_int32 * 8),
    ]

    # Without argtypes ctypes checks nothing, and is at its fastest. Only doubles need them.
    library = ctypes.CDLL(building.library())
    library.mix.argtypes = [c_double] * 3
    library.ten.argtypes = [c_int] * 8 + [c_double] * 2
    for name in ("mix", "ten", "last_value", "add_rest", "visit"):
        getattr(library, name).restype = c_double
    library.current_clock.restype = ctypes.POINTER(clock)
    library.version.restype = ctypes.c_char_p
    library.add_points.restype = point
    library.transpose.restype = matrix
    with_gil = ctypes.PyDLL(building.library())
    return {
        **_functions_in(library),
        **{name: getattr(ctypes, name) for name in ("byref", "pointer", "sizeof")},
        "c_int": c_int,
        "c_double": c_double,
        "Clock": clock,
        "Point": point,
        "Colour": struct("Colour", **dict.fromkeys("rgba", ctypes.c_uint8)),
        "Matrix": matrix,
        "Box": struct("Box", low=point, high=point),
        "Node": node,
        "held_add": with_gil.add,
        "held_engine_clock": with_gil.engine_clock,
        "step": ctypes.CFUNCTYPE(c_int, c_int, c_int)(_step),
        "visitor": ctypes.CFUNCTYPE(c_double, point)(_visitor),
    }


def _cffi_names(ffi: Any, library: Any) -> Names:
    """Types are looked up beforehand, which is faster than passing their names."""
    types = {name: f"{name} *" for name in (*STRUCTS, "Node")}
    types |= {"Clocks": "Clock[]", "Ints": "int[]", "Doubles": "double[]", "Chars": "char[]"}
    types |= {"IntPointer": "int *", "c_int": "int", "c_double": "double"}
    return {
        **_functions_in(library),
        **{name: ffi.typeof(spelling) for name, spelling in types.items()},
        **{name: getattr(ffi, name) for name in ("new", "cast", "string", "buffer", "from_buffer")},
        "library": library,
    }


def _cffi() -> Names:
    ffi = building.extension("cffi_peer").ffi
    return _cffi_names(ffi, ffi.dlopen(str(building.library()))) | {
        "step": ffi.callback("int(int, int)", _step),
        "visitor": ffi.callback("double(Point)", _visitor),
    }


def _cffi_compiled() -> Names:
    module = building.extension("cffi_compiled_peer")
    module.ffi.def_extern("step")(_step)
    module.ffi.def_extern("visitor")(_visitor)
    callbacks = {"step": module.lib.step, "visitor": module.lib.visitor}
    return _cffi_names(module.ffi, module.lib) | callbacks


def _nanobind() -> Names:
    names = vars(building.extension("nanobind_peer"))
    public = {name: value for name, value in names.items() if not name.startswith("_")}
    return public | {"step": _step, "visitor": _visitor}
