"""A parameter that is declared as an array keeps its bound."""

from typing import Annotated

import pytest

import structbind as sb

HEADER = """
typedef unsigned char Key[4];
typedef Key Alias;
typedef struct { int x; } Cell;
typedef int Reader(int values[4]);
enum { COUNT = 2 };

int plain(int values[4]);
int at_least(const int values[static 2 * COUNT]);
int redeclared(int *values);
int redeclared(int values[4]);
int forgotten(int values[4]);
int forgotten(int *values);
Reader by_function_type;
int key(Key values);
int alias(const Alias values);
int characters(char values[4]);
int cells(Cell values[4]);
int rows(int values[4][2]);
int text(const char name[16]);
int unbounded(int count, int open[], int variable[count], Key *pointer);
"""

SOURCE = """
int plain(int values[4]) { return values ? values[3] : -1; }
int at_least(const int values[static 4]) { return values[3]; }
int redeclared(int values[4]) { return values[3]; }
int forgotten(int values[4]) { return values[3]; }
int by_function_type(int values[4]) { return values[3]; }
int key(Key values) { return values[3] = 9; }
int alias(const Alias values) { return values[3]; }
int characters(char values[4]) { return values[3]; }
int cells(Cell values[4]) { return values[3].x; }
int rows(int values[4][2]) { return values[3][1]; }
int text(const char name[16]) { return name[0]; }
int unbounded(int count, int open[], int variable[count], Key *pointer) {
    return count + *open + *variable + !pointer;
}
"""

ROW = Annotated[sb.Array[sb.c_int], sb.Length(2)]


@pytest.fixture(scope="module")
def lib(generate_from, build_c):
    return generate_from(HEADER, "--library", build_c(HEADER + SOURCE, "-w")).module


@pytest.mark.parametrize(
    ("name", "element"),
    [
        ("plain", sb.c_int),
        ("at_least", sb.c_int),
        ("redeclared", sb.c_int),
        ("forgotten", sb.c_int),
        ("by_function_type", sb.c_int),
        ("alias", sb.c_uchar),
        ("characters", sb.c_char),
        ("cells", "Cell"),
        ("rows", ROW),
    ],
)
def test_a_short_array_is_refused(lib, name, element):
    function, array = getattr(lib, name), sb.Pointer[lib.Cell if element == "Cell" else element]
    assert function(array(4)) == function(array(5)) == 0
    with pytest.raises(ValueError, match="4"):
        function(array(3))


def test_an_array_typedef_takes_its_own_pointer_or_a_bytearray(lib):
    value, data = sb.Pointer[lib.Key](), bytearray(4)
    assert lib.key(value) == lib.key(data) == 9
    assert bytes(value) == data == b"\0\0\0\x09"
    with pytest.raises(ValueError, match="4"):
        lib.key(bytearray(3))


def test_none_text_and_arrays_without_a_constant_bound_pass(lib):
    one = sb.Pointer[sb.c_int]([1])
    assert (lib.plain(None), lib.text("a"), lib.unbounded(1, one, one, None)) == (-1, 97, 4)


def test_pipe_needs_room_for_both_descriptors(generate):
    c = generate("unistd.h", "--library", "c", "--only", "pipe").module
    with pytest.raises(ValueError, match="2"):
        c.pipe(sb.Pointer[sb.c_int]())
    ends = sb.Pointer[sb.c_int](2)
    assert c.pipe(ends) == 0
    with open(ends[0], "rb", 0) as reader, open(ends[1], "wb", 0) as writer:
        writer.write(b"x")
        assert reader.read(1) == b"x"
