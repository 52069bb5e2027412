"""StructBuffer's cursor, which follows java.nio's rules, and its columns."""

import numpy
import pytest
from memory_types import Ints, Message, Node, Nodes, Point, Points, Sample, counter, points

import structbind as sb

pytestmark = pytest.mark.forked


def cursor(buffer):
    return buffer.position, buffer.limit, buffer.capacity


def xs(buffer):
    return [point.x for point in buffer]


def test_put_and_flip_then_get_read_back_what_was_written():
    buffer = Points(4).put(Point(x=1)).put(Point(x=2)).flip()
    assert (cursor(buffer), buffer.remaining) == ((0, 2, 4), 2)
    assert [buffer.get().x, buffer.current.x, buffer.get().x] == [1, 2, 2]
    for use in (buffer.get, lambda: buffer.current, lambda: buffer.put(Point()), buffer.set):
        with pytest.raises(IndexError, match="0 structs left, from position 2 to limit 2"):
            use()
    assert cursor(buffer.rewind()) == (0, 2, 4)
    assert (cursor(buffer.clear()), xs(buffer)) == ((0, 4, 4), [1, 2, 0, 0])


def test_get_and_put_with_an_index_count_from_the_start_and_move_nothing():
    buffer = points(5)
    buffer.position, buffer.limit = 2, 4
    assert (buffer.put(0, Point(x=9)).get(0).x, buffer[0].x, buffer.get(-1).x) == (9, 2, 3)
    assert cursor(buffer) == (2, 4, 5)
    for use in (lambda: buffer.get(4), lambda: buffer.put(4, Point()), lambda: buffer.get(-5)):
        with pytest.raises(IndexError):
            use()


def test_putting_a_buffer_advances_both():
    source, buffer = points(3), Points(4)
    source.position = 1
    assert (cursor(buffer.put(source)), cursor(source)) == ((2, 4, 4), (3, 3, 3))
    for wrong, error in ((points(3), IndexError), (Ints(2), TypeError), (Node(), TypeError)):
        with pytest.raises(error):
            buffer.put(wrong)
    assert xs(buffer.flip()) == [1, 2]


def test_the_mark_lasts_until_the_position_moves_before_it():
    buffer = points(4)
    buffer.position = 2
    buffer.mark().get()
    assert buffer.reset().position == 2
    for forget in (lambda b: setattr(b, "position", 1), Points.rewind, Points.flip, Points.clear):
        twin = buffer.duplicate()
        assert twin.reset().position == 2
        forget(twin)
        with pytest.raises(ValueError, match="no mark"):
            twin.reset()


def test_compact_moves_what_remains_to_the_start():
    buffer = points(5)
    buffer.position, buffer.limit = 1, 4
    assert cursor(buffer.compact()) == (3, 5, 5)
    assert xs(buffer.flip()) == [1, 2, 3]


def test_slice_and_duplicate_share_memory_and_not_the_cursor():
    buffer = points(5)
    buffer.position, buffer.limit = 1, 4
    part, twin = buffer.slice(), buffer.duplicate()
    assert (cursor(part), cursor(twin), xs(buffer.slice(1, 1))) == ((0, 3, 3), (1, 4, 5), [2])
    part.set(x=7).get()
    twin.get()
    assert (buffer.position, buffer.current.x) == (1, 7)
    for outside in ((-1, 1), (0, 4), (4,), (0, -1)):
        with pytest.raises(IndexError):
            buffer.slice(*outside)


def test_iteration_gives_separate_views_and_leaves_the_cursor():
    buffer = points(3)
    assert (xs(list(buffer)), buffer.position) == ([0, 1, 2], 0)


def test_a_column_is_a_strided_view_of_the_window():
    live = counter()
    buffer = points(4)
    buffer.position = 1
    column = buffer.column("y")
    column[::2] = [-1, -3]
    array = numpy.asarray(column)
    array[1] = -2
    assert (array.strides, column, live()) == ((8,), [-1, -2, -3], 1)
    assert list(Ints.wrap(buffer.rewind())) == [0, 0, 1, -1, 2, -2, 3, -3]


def test_a_column_is_never_mistaken_for_memory_in_one_piece():
    column = points(3).column("y")
    for use in (Ints.wrap, sb.pointer, lambda c: Node(user=c)):
        with pytest.raises(TypeError, match="gaps"):
            use(column)
    with pytest.raises(BufferError, match="contiguous"):
        numpy.frombuffer(column, "i4")


def test_columns_hold_any_field_that_has_an_address():
    samples = sb.StructBuffer[Sample]([Sample(name="a", xyz=[1, 2, 3]), Sample(name="b")])
    assert (samples.column("name"), samples.column("inner")[1]) == (["a", "b"], Point())
    assert numpy.asarray(samples.column("xyz")).tolist() == [[1, 2, 3], [0, 0, 0]]
    assert Nodes([Node(text="t")]).column("text") == ["t"]
    with pytest.raises(sb.LayoutError, match="bitfield"):
        samples.column("mode")
    with pytest.raises(sb.LayoutError, match="flexible"):
        sb.StructBuffer[Message]().column("items")
    with pytest.raises(AttributeError, match="did you mean 'name'"):
        samples.column("nmae")


def test_a_subclass_reads_and_writes_fields_at_the_position():
    class Path(Points):
        height: int
        y: int

    path = Path(2)
    path.get()
    path.y = 5
    path._note = "private attributes are the subclass's own"
    assert (path.y, path.get(1).y, path.get(0).y, path.position) == (5, 5, 0, 1)
    assert {type(view) for view in (path[:1], path.slice(), path.duplicate())} == {Path}
    with pytest.raises(AttributeError, match="did you mean 'y'"):
        path.Y = 6


def test_a_subclass_whose_elements_are_not_structs_cannot_confuse_set():
    class Heights(Points):
        def __getitem__(self, index):
            return super().__getitem__(index).y

    with pytest.raises(TypeError, match="got int"):
        Heights(1).set(y=1)


def test_a_window_that_changes_during_an_operation_gives_no_view_past_the_block():
    class Jumpy(Points):
        def __len__(self):
            length = super().__len__()
            self.position = self.limit
            return length

    with pytest.raises(IndexError, match="changed while it was being used"):
        Jumpy(4).column("x")
