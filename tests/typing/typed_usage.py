"""Input for the type checkers, never run. Each line that ends in `# error` must be flagged."""

import enum
import os
import pathlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, assert_type

import numpy

import structbind as sb


class Color(enum.IntEnum):
    RED = 1


class Value(sb.Union):
    real: sb.float64 = sb.ZERO
    whole: sb.int64 = sb.ZERO


class Sample(sb.Struct, pack=4, align=16):
    id: sb.uint32
    mode: Annotated[sb.uint32, sb.Bits(3)] = 0
    live: sb.c_bool = False
    mass: sb.float32 = 0.0
    name: Annotated[str, sb.Length(16)] = ""
    raw: Annotated[bytes, sb.Length(4)] = b""
    color: Annotated[Color, sb.uint8] = Color.RED
    xyz: Annotated[sb.Array[sb.float32], sb.Length(3)] = sb.ZERO
    grid: Annotated[sb.Array[sb.Array[sb.int16]], sb.Length(2, 3)] = sb.ZERO
    lanes: Annotated[sb.Vector[sb.float32], sb.Length(4)] = sb.ZERO
    value: Value = sb.ZERO
    next: sb.Pointer["Sample"] = sb.ZERO
    label: sb.CString = None
    user: sb.VoidPtr = sb.ZERO

    def doubled(self) -> float:
        return 2 * self.mass


class Tagged(sb.Struct):
    tag: sb.uint8
    _1: Annotated[Value, sb.Anonymous()] = sb.ZERO
    if TYPE_CHECKING:
        real: float = sb.ZERO


class Derived(Sample):
    extra: sb.int8 = 0
    visit: sb.Function[[sb.Pointer["Derived"]], sb.c_int] = sb.ZERO


class float4(sb.Vector[sb.float32], length=4): ...


class Device(sb.Opaque): ...


libc = sb.Library("c")
Compare = sb.Function[[sb.Pointer[sb.int32], sb.Pointer[sb.int32]], sb.int32]


@libc.function
def strlen(text: sb.CString) -> sb.size_t:
    raise NotImplementedError


@libc.function(symbol="qsort")
def sort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, compare: Compare) -> None: ...


@libc.function
def inspect(sample: sb.Ref[Sample], device: sb.Pointer[Device]) -> None: ...


@libc.function
def pipe(ends: Annotated[sb.Ref[sb.c_int], sb.Length(2)]) -> None: ...


@libc.function
def free(memory: sb.Ref[Any]) -> None: ...


@libc.function
def fill(out: Annotated[sb.Mut[sb.float32], sb.Length("n")], n: sb.size_t) -> None: ...


@libc.function
def spawn(program: sb.Ref[sb.c_char], arguments: sb.Ref[sb.CString]) -> None: ...


@libc.function
def realpath(
    path: sb.CString | bytes | os.PathLike[str],
    out: sb.Mut[Annotated[sb.Pointer[Device], sb.Owned(free)]],
) -> Annotated[sb.CString, sb.Owned(free)]:
    raise NotImplementedError


@libc.function
def watch(
    now: Compare | None, later: Annotated[Compare | Callable[..., int], sb.Kept(by="now")]
) -> None: ...


def contracts(sample: Sample, compare: Compare, words: list[str]) -> None:
    free(None)
    free(b"bytes")
    free(memoryview(b"bytes"))
    free(sample)
    free(compare)
    free(sb.memory.malloc(8))
    fill(sb.Pointer[sb.float32](4), 4)
    fill(numpy.zeros(4, numpy.float32), 4)
    spawn("ls", ["ls", None])
    spawn(b"ls", words)
    assert_type(realpath(pathlib.Path(), sb.Pointer[sb.Pointer[Device]]()), str | None)
    watch(None, lambda a, b: 0)
    free(4096)  # error
    fill(sample, 1)  # error
    fill(compare, 1)  # error
    realpath(".", sb.Pointer[sb.int32]())  # error
    watch(lambda a, b: 0, compare)  # error
    sb.Owned(0)  # error


@libc.function(check=sb.check_errno)
def chdir(path: sb.CString) -> sb.c_int:
    raise NotImplementedError


def libraries_and_handles(sample: Sample) -> None:
    process = sb.Library(None, global_symbols=True, lazy=True)
    assert_type(process.variable("optind", sb.c_int)[0], int)
    assert_type(process.variable("name", sb.CString)[0], str | None)
    assert_type(process.variable("sample", Sample)[0], Sample)
    assert_type(chdir("."), int)
    assert_type(sb.get_last_error(), int)
    handle = sb.Handle([1, 2])
    sample.user = handle
    free(handle)
    sort(handle, 0, 0, Compare(lambda a, b: 0, on_error=lambda error: 0))
    sb.Handle.resolve(sample.user).append(3)
    sb.Handle.resolve("handle")  # error
    libc.function(check=5)  # error
    sb.Library("c", lazy="yes")  # error


class Filter(sb.Struct):
    gain: sb.complex64 = 0
    poles: Annotated[sb.Pointer[sb.complex128], sb.Length("count")] = sb.ZERO
    count: sb.size_t = 0
    title: sb.WString = None
    half: Annotated[sb.float16, sb.uint16] = 0


def complex_and_wide() -> None:
    made = Filter(gain=1.5, poles=[1j, 2], title="wide")
    assert_type(made.poles[0], complex)
    assert_type(made.title, str | None)
    assert_type(made.half, float)
    Filter(gain="1j")  # error
    Filter(poles=["1j"])  # error
    Filter(title=1)  # error


def references(numbers: sb.Pointer[int], reals: sb.Pointer[float], sample: Sample) -> None:
    pipe(numbers)
    pipe(bytearray(8))
    pipe(numpy.zeros(2, numpy.intc))
    pipe(sample.grid[0])
    pipe(sample.grid)
    pipe(sb.Pointer[Annotated[sb.Array[sb.c_int], sb.Length(2)]]())
    pipe(sb.Pointer[sb.Pointer[sb.c_int]]())  # error
    pipe(sb.Pointer[Annotated[sb.Array[sb.float32], sb.Length(2)]]())  # error
    sample.user = b"bytes"
    sample.user = sample
    pipe(0)  # error
    pipe([0, 0])
    pipe([0.5])  # error
    pipe(reals)  # error
    pipe(sample)  # error
    sample.user = 4096  # error


def fields(sample: Sample, tagged: Tagged) -> None:
    assert_type(sample.id, int)
    assert_type(sample.mode, int)
    assert_type(sample.live, bool)
    assert_type(sample.mass, float)
    assert_type(sample.name, str)
    assert_type(sample.raw, bytes)
    assert_type(sample.color, Color)
    assert_type(sample.xyz[0], float)
    assert_type(sample.grid[1][2], int)
    assert_type(sample.lanes[3], float)
    assert_type(sample.value.whole, int)
    assert_type(sample.next[0], Sample)
    assert_type(sample.label, str | None)
    assert_type(sample.doubled(), float)
    assert_type(tagged.real, float)
    sample.xyz = [1.0, 2.0, 3.0]
    sample.grid = [[1, 2, 3], [4, 5, 6]]
    sample.lanes = float4([1, 2, 3, 4])
    sample.next = sample
    sample.next = None
    sample.masss  # error
    sample.masss = 1.0  # error
    sample.id = 1.5  # error
    sample.name = b"bytes"  # error
    sample.xyz[0] = "one"  # error
    sample.xyz = ["one"]  # error
    sample.next = tagged  # error
    sample.next[0].idd  # error


def constructors() -> None:
    assert_type(Sample(id=1, name="probe", xyz=[1, 2, 3], next=Sample(id=2)), Sample)
    assert_type(Tagged(tag=1, real=0.5), Tagged)
    with Sample(id=1) as sample:
        assert_type(sample, Sample)
    assert_type(
        Derived(id=1, extra=2, visit=lambda p: p[0].extra).visit(sb.pointer(Derived(id=2))), int
    )
    assert_type(sb.allocate(Sample, 0), Sample)
    assert_type(float4()[0], float)
    Derived(id=1, extra="two")  # error
    Sample(id=1, nmae="probe")  # error
    Sample(id="one")  # error
    Sample(1)  # error
    Value(real="one")  # error


def buffers() -> None:
    numbers = sb.Pointer[sb.int32]([3, 1, 2])
    samples = sb.StructBuffer[Sample](8)
    assert_type(numbers[0], int)
    assert_type(list(numbers[1:]), list[int])
    assert_type(samples[0], Sample)
    assert_type(samples.flip().get(), Sample)
    assert_type(samples.current.mass, float)
    assert_type(sb.Pointer[Sample].wrap(bytearray(256))[0], Sample)
    assert_type(sb.pointer(samples[0]), sb.Pointer[Sample])
    numbers[0] = "one"  # error
    samples[0].masss  # error
    samples.put(1)  # error


def calls(sample: Sample, device: sb.Pointer[Device], compare: Compare) -> None:
    numbers = sb.Pointer[sb.int32]([3, 1, 2])
    assert_type(strlen("text"), int)
    assert_type(compare(numbers, numbers), int)
    sort(numbers, 3, 4, Compare(lambda a, b: a[0] - b[0]))
    inspect(sample, device)
    inspect(sb.pointer(sample), device)
    inspect(None, device)
    strlen(5)  # error
    strlen()  # error
    sort(numbers, "3", 4, compare)  # error
    inspect(Value(), device)  # error
    inspect("text", device)  # error
    inspect(sample, numbers)  # error
    compare(numbers)  # error


def queries() -> None:
    assert_type(sb.sizeof(Sample), int)
    assert_type(sb.sizeof(sb.c_long, target="wasm32"), int)
    assert_type(sb.layout(Sample).fields[0].bit_width, int | None)
    assert_type(sb.Sizeof.cl_float4, int)
    assert_type(sb.Sizeof["cl_float4"], int)
    assert_type(sb.registry().types(kind="struct")[0].fields[0].offset, int)
    sb.registry()["cl_int"].sise  # error
    sb.layout(Sample).alignement  # error
