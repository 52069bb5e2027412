"""sb.Const, sb.NotNull, the private copy that C gets of read-only memory, and text for a `char`."""

import gc
import mmap
from typing import Annotated, Any

import numpy
import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <string.h>
typedef struct { int level; int steps[2]; } Preset;
typedef struct { const Preset *preset; } Settings;
static const Preset plain = {3, {4, 5}};
static const char *remembered;
int calls;
const Preset *preset(void) { return &plain; }
void find(const Preset **out) { *out = &plain; }
void configure(Settings *settings) { settings->preset = &plain; }
void visit(void (*visitor)(const Preset *)) { visitor(&plain); }
const void *same(const void *start) { calls++; return start; }
void fill(void *out, int byte, size_t size) { memset(out, byte, size); }
void during(void *start, void (*action)(void)) { (void)start; action(); }
void remember(char *text) { remembered = text; }
const char *recall(void) { return remembered; }
int code_of(char letter) { return (unsigned char)letter; }
"""


class Preset(sb.Struct):
    level: sb.c_int = 0
    steps: Annotated[sb.Array[sb.c_int], sb.Length(2)] = sb.ZERO


Constant = Annotated[sb.Pointer[Preset], sb.Const()]
Action = sb.Function[[], None]


class Settings(sb.Struct):
    preset: Constant = sb.ZERO


def bind(library, symbol, parameters, result):
    return sb.Function[parameters, result].from_address(library.address(symbol))


def as_result(library):
    return bind(library, "preset", [], Constant)()


def as_output(library):
    out = sb.Pointer[sb.Pointer[Preset]]()
    bind(library, "find", [sb.Mut[Constant]], None)(out)
    return out[0]


def as_field(library):
    settings = Settings()
    bind(library, "configure", [sb.Mut[Settings]], None)(settings)
    return settings.preset


def as_callback_argument(library):
    Visitor, given = sb.Function[[Constant], None], []
    bind(library, "visit", [Visitor], None)(Visitor(given.append))
    return given[0]


EACH_WAY = pytest.mark.parametrize("get", [as_result, as_output, as_field, as_callback_argument])


@EACH_WAY
def test_no_store_goes_through_a_const_pointer(library, get):
    pointer = get(library)
    one = pointer.sized(1)
    stores = [
        lambda: setattr(pointer[0], "level", 9),
        lambda: pointer.__setitem__(0, Preset()),
        lambda: pointer[0].steps.__setitem__(0, 9),
        lambda: sb.Pointer[sb.uint8].wrap(one).__setitem__(0, 9),
        lambda: one.copy_from([Preset()]),
        lambda: sb.memory.memset(one, 0, 4),
        lambda: memoryview(one).cast("B").__setitem__(0, 9),
        one.zero,
    ]
    for store in stores:
        with pytest.raises(TypeError):
            store()
    assert not numpy.asarray(one).flags.writeable
    assert (pointer[0].level, list(pointer[0].steps)) == (3, [4, 5])


@EACH_WAY
def test_a_const_pointer_passes_to_any_parameter_as_it_is(library, get):
    pointer = get(library)
    for parameter in sb.Ref[Preset], sb.Mut[Preset], sb.Mut[Any]:
        assert bind(library, "same", [parameter], sb.size_t)(pointer) == as_result(library).address


def test_a_const_view_of_our_own_memory_is_as_writable_as_that_memory(library):
    own = Preset(level=1)
    bind(library, "same", [sb.Ref[Preset]], Constant)(own)[0].level = 2
    Settings(preset=own).preset[0].steps[1] = 3
    assert (own.level, own.steps[1]) == (2, 3)


def test_a_const_result_does_not_make_its_argument_constant(library):
    own = Preset(level=1)
    foreign = sb.Pointer[Preset].from_address(sb.pointer(own).address, 1, deallocator=id)
    constant = bind(library, "same", [sb.Ref[Preset]], Constant)(foreign)
    foreign[0].level = 2
    with pytest.raises(TypeError):
        constant[0].level = 3
    assert constant[0].level == 2


@pytest.mark.parametrize(
    ("parameter", "valid", "null"),
    [
        (sb.Ref[Preset], Preset(), sb.Pointer[Preset].from_address(0)),
        (sb.Mut[Any], bytearray(1), sb.VoidPtr.from_address(0)),
        (sb.CString, "text", sb.Pointer[sb.c_char].from_address(0)),
        (Action, Action(print), Action.from_address(0)),
    ],
)
def test_not_null_refuses_none_and_null_before_the_call(library, parameter, valid, null):
    same = bind(library, "same", [Annotated[parameter, sb.NotNull()]], sb.size_t)
    calls = library.variable("calls", sb.c_int)
    # The second round takes the fast path that the valid argument has prepared.
    for _ in range(2):
        before = calls[0]
        for value in None, null:
            with pytest.raises(sb.NullPointerError, match="cannot be NULL"):
                same(value)
        assert calls[0] == before and same(valid) != 0


@pytest.mark.parametrize("marker", [sb.Const(), sb.NotNull()], ids=repr)
def test_neither_applies_to_a_number(marker):
    with pytest.raises(sb.LayoutError, match=type(marker).__name__):
        sb.Function[[Annotated[sb.c_int, marker]], None]


def test_c_gets_a_copy_of_a_mapping_that_the_system_protects(library, tmp_path):
    fill = bind(library, "fill", [sb.Mut[Any], sb.c_int, sb.size_t], None)
    (tmp_path / "data").write_bytes(b"abc")
    with open(tmp_path / "data") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with pytest.raises(TypeError, match="read-only"):
        fill(mapping, 0, 3)
    assert mapping[:] == b"abc"


def test_a_store_by_python_during_the_call_stands(library):
    table = numpy.zeros(8, numpy.uint8)
    frozen = table.view()
    frozen.flags.writeable = False
    during = bind(library, "during", [sb.Mut[Any], Action], None)
    during(frozen, Action(lambda: table.__setitem__(5, 7)))
    assert table[5] == 7


def overwrite_free_memory():
    gc.collect()
    return [sb.Pointer[sb.uint8](size).fill(0xAA) for size in range(1, 40) for _ in range(20)]


def test_the_copy_lives_as_long_as_a_result_that_points_into_it(library):
    text = bind(library, "same", [sb.Mut[sb.c_char]], sb.Pointer[sb.c_char])(b"a short text")
    overwrite_free_memory()
    assert text.read_text() == "a short text"


def test_the_copy_lives_as_long_as_a_kept_argument_would(library):
    kept = Annotated[sb.Mut[sb.c_char], sb.Kept()]
    bind(library, "remember", [kept], None)(b"a short text")
    overwrite_free_memory()
    assert bind(library, "recall", [], sb.CString)() == "a short text"


def test_a_char_takes_one_character_or_one_byte(library):
    code_of = bind(library, "code_of", [sb.c_char], sb.c_int)
    assert [code_of(value) for value in ("N", b"N", 78, b"\xe9")] == [78, 78, 78, 0xE9]
    for value in "", "NO", b"NO", "\xe9":
        with pytest.raises(TypeError, match="one ASCII character"):
            code_of(value)
