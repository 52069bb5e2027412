"""Fields with Length("n"): pointers, text and flexible arrays whose length is in a sibling."""

import copy
import gc
import pickle
from typing import Annotated

import numpy
import pytest

import structbind as sb

pytestmark = pytest.mark.forked


class Line(sb.Struct):
    text: Annotated[sb.CString, sb.Length("size")] = None
    size: sb.size_t = 0
    weights: Annotated[sb.Pointer[sb.float32], sb.Length("count")] = sb.ZERO
    count: sb.int8 = 0


class Packet(sb.Struct):
    used: sb.uint32 = 0
    items: Annotated[sb.Array[sb.uint16], sb.Flexible(), sb.Length("used")]


def test_assigning_sets_the_count():
    line = Line(text="hé\0llo", weights=[0.5, 1.5])
    gc.collect()
    assert (line.text, line.size, line.count, list(line.weights)) == ("hé\0llo", 7, 2, [0.5, 1.5])
    line.weights = numpy.array([1, 2, 3], numpy.float32)
    assert (line.count, list(line.weights)) == (3, [1, 2, 3])
    assert Line(size=1, text=b"ab").text == Line(text="ab", size=1).text == "a"


class Waits(sb.Struct):
    count: sb.uint32 = 0
    ids: Annotated[sb.Pointer[sb.int32], sb.Length("count")] = sb.ZERO
    masks: Annotated[sb.Pointer[sb.int32], sb.Length("count")] = sb.ZERO


def test_a_count_follows_each_assignment():
    line = Line(text="hi")
    for text in ("a longer line", "", "a\0", "x", None, "again"):
        line.text = text
        assert (line.text, line.size) == (text, len(text or ""))


def test_a_count_that_the_program_chose_stands():
    line = Line(text="abc", count=2)
    line.size = 1
    line.text, line.weights = "wxyz", [1, 2, 3]
    assert (line.text, list(line.weights)) == ("w", [1, 2])
    line.text = None
    assert line.size == 1


def test_a_count_that_is_given_with_its_field_stands_in_either_order():
    class Greeting(Line):
        text: Annotated[sb.CString, sb.Length("size")] = "abc"
        size: sb.size_t = 3

    assert Greeting(size=3, text="hello").text == Greeting(text="hello", size=3).text == "hel"
    assert Greeting(text="hello").text == "hello"
    assert Line(weights=[0.0] * 200, count=100).count == 100


def test_fields_that_share_a_count_and_are_given_together_must_agree():
    for fields in ({"masks": [1]}, {"masks": [1, 2, 3]}, {"masks": []}, {"masks": [1], "count": 2}):
        with pytest.raises(ValueError, match="Waits.ids and Waits.masks share the count"):
            Waits(ids=[1, 2], **fields)
    assert Waits(ids=[1, 2], masks=None).count == Waits(ids=None, masks=[1, 2]).count == 2
    assert list(Waits(ids=[1, 2], masks=[3], count=1).ids) == [1]


def test_null_zeroes_a_shared_count_only_with_the_last_target():
    waits = Waits(ids=[1, 2], masks=[3, 4])
    waits.ids, waits.masks = [1, 2, 3], [4, 5, 6]
    waits.ids = None
    assert (waits.count, list(waits.masks)) == (3, [4, 5, 6])
    waits.masks = None
    assert waits.count == 0


def test_any_pointer_field_takes_a_list_as_a_parameter_does(tmp_path):
    class Command(sb.Struct):
        argv: sb.Pointer[sb.Pointer[sb.c_char]]
        names: Annotated[sb.Pointer[sb.CString], sb.Length("count")]
        count: sb.uint32
        lines: sb.Pointer[Line]
        user: sb.VoidPtr

    command = Command(argv=["ls", tmp_path], names=["a", "b", "é"], lines=(Line(text="x"),))
    command.names = ["only"]
    gc.collect()
    assert [item.read_text() for item in command.argv] == ["ls", str(tmp_path)]
    assert (command.count, list(command.names), command.lines[0].text) == (1, ["only"], "x")
    assert sb.Pointer[sb.uintptr_t].from_address(command.argv.address, 3)[2] == 0
    with pytest.raises(TypeError, match="Command.user"):
        command.user = [1]


def test_null_is_empty_or_none():
    assert (list(Line().weights), Line().text, Line(size=3).text) == ([], None, None)
    assert Line(count=3).weights.is_null


def test_text_may_count_its_nul_and_all_ones_means_up_to_it():
    assert Line(text="ab", size=3).text == Line(text=b"ab", size=3).text == "ab\0"
    assert Line(text="ab\0c", size=sb.Pointer[sb.size_t].wrap(b"\xff" * 8)[0]).text == "ab"


@pytest.mark.parametrize(
    ("fields", "name", "message"),
    [
        ({"text": "ab", "size": 4}, "text", "Line.size is 4, but Line.text has room for only 2"),
        ({"weights": [1.0], "count": 2}, "weights", "Line.count is 2, but Line.weights has room"),
        ({"text": "ab", "size": 2**63}, "text", f"Line.size is {2**63}, which cannot be"),
        ({"weights": [1.0], "count": -2}, "weights", "Line.count is -2, which cannot be"),
    ],
)
def test_a_count_past_a_known_target_raises_but_repr_still_works(fields, name, message):
    line = Line(**fields)
    with pytest.raises(ValueError, match=message):
        getattr(line, name)
    assert message in repr(line)


def test_a_refused_assignment_changes_neither_field():
    line = Line()
    with pytest.raises(OverflowError, match="Line.count holds int8"):
        line.weights = [0.0] * 128
    with pytest.raises(TypeError):
        line.weights = [0.0, "one"]
    with pytest.raises(TypeError, match="Line.text"):
        line.text = 5
    assert bytes(line) == bytes(sb.sizeof(Line))


def test_text_from_c_is_read_to_its_count_and_never_scanned(build_c):
    library = sb.Library(
        build_c("""
            #include <stddef.h>
            struct line { const char *text; size_t size; const float *weights; signed char count; };
            static const float weights[] = {1, 2, 3};
            static struct line line = {"one\\ntwo\\n", 4, weights, 2};
            struct line *get(void) { return &line; }
        """)
    )

    @library.function
    def get() -> sb.Pointer[Line]: ...

    line = get()[0]
    assert (line.text, list(line.weights)) == ("one\n", [1, 2])
    assert sb.asdict(line)["text"] == copy.copy(line).text == "one\n"
    assert type(sb.pointer(line, "text")[0]) is sb.Pointer[sb.c_char]
    assert type(sb.StructBuffer[Line].wrap(line).column("text")[0]) is sb.Pointer[sb.c_char]


def test_void_counts_bytes_and_wide_text_counts_wchar_t():
    class Blob(sb.Struct):
        data: Annotated[sb.VoidPtr, sb.Length("bytes")]
        title: Annotated[sb.WString, sb.Length("from")]
        bytes: Annotated[sb.uint16, sb.Bits(9)]
        from_: Annotated[sb.uint16, sb.Name("from"), sb.ByteOrder("big")]

    blob = Blob(data=sb.Pointer[sb.int32](3), title="a\0é")
    assert (blob.bytes, len(blob.data), blob.from_, blob.title) == (12, 12, 3, "a\0é")


def test_subclasses_and_anonymous_members_keep_their_counts():
    class Longer(Line):
        extra: Annotated[sb.Pointer["Line"], sb.Length("count")]

    class Outer(sb.Struct):
        tag: sb.uint64
        _1: Annotated[Line, sb.Anonymous()]

    assert Longer(text="abc").size == Outer(text="abc").size == 3
    assert Longer(extra=[Line(), Line(text="x")]).extra[1].text == "x"


def test_a_flexible_array_has_the_length_of_its_count():
    packet = Packet(items=[5, 6, 7])
    assert packet.used == 3
    packet.used = 2
    assert packet.items == copy.copy(packet).items == [5, 6]
    assert pickle.loads(pickle.dumps(packet)) == packet
    assert len(sb.allocate(Packet, 9).items) == 9 and sb.allocate(Packet, 9, used=0).items == []
    assert sb.Pointer[Packet].from_address(sb.addressof(packet))[0].items == [5, 6]
    for values in ([1], [], [1, 2, 3]):
        packet.items = values
        assert (packet.used, packet.items) == (len(values), values)
    with pytest.raises(ValueError, match="Packet.items takes at most 3"):
        packet.items = [1, 2, 3, 4]
    with pytest.raises(ValueError, match="Packet.items takes at least 2"):
        Packet(used=2, items=[1])
    assert Packet(used=1, items=[1, 2]).items == Packet(items=[1, 2], used=1).items == [1]
    packet.used = 4
    with pytest.raises(ValueError, match="room for only 3"):
        packet.items


class Device(sb.Opaque): ...


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[sb.CString, sb.Length("cuont")], "names no field; did you mean 'count'"),
        (Annotated[sb.CString, sb.Length("counts")], "must name an integer.*did you mean 'count'"),
        (Annotated[sb.CString, sb.Length("f")], "must name an integer"),
        (Annotated[sb.CString, sb.Length(4)], "the name of the field"),
        (Annotated[sb.Pointer[Device], sb.Length("count")], "opaque"),
        (Annotated[str, sb.Length("count")], "a name applies to"),
        (Annotated[sb.Array[sb.int8], sb.Length("count")], "a name applies to"),
    ],
)
def test_a_bad_length_is_refused_when_it_is_declared(annotation, message):
    fields = {"count": sb.int32, "counts": sb.float32, "f": annotation}
    with pytest.raises(sb.LayoutError, match=f"S.f: .*{message}"):
        type("S", (sb.Struct,), {"__annotations__": fields})


def test_closing_the_struct_while_a_value_is_converted_raises():
    class Closes:
        def __init__(self, struct):
            self.struct = struct

        def __index__(self):
            sb.close(self.struct)
            return 1

    for struct, name in ((Line(), "weights"), (sb.allocate(Packet, 1, used=0), "items")):
        with pytest.raises(sb.ClosedError):
            setattr(struct, name, [Closes(struct)])


def test_a_count_in_a_union_is_not_followed_by_repr():
    class Either(sb.Union):
        line: Line
        words: Annotated[sb.Array[sb.uint8], sb.Length(32)]

    assert "line=b'" in repr(Either(words=[1] * 32))


def test_read_only_memory_is_not_written():
    line = sb.Pointer[Line].wrap(bytes(sb.sizeof(Line)))[0]
    with pytest.raises(TypeError, match="read-only"):
        line.text = "a"
