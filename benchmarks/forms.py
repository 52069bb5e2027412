"""A Python API over one library: as forms, in nanobind, and as a wrapper over compiled cffi.

Every side releases the GIL for each call into C, and raises the same exception for a failure.
"""

from collections.abc import Callable
from typing import Annotated, Any

import building
from peers import Point
from tables import NANOBIND, Rival, Table, run_table
from timing import Names, Options, Row

import structbind as sb


def _row(title: str, statement: str, check: str) -> Row:
    code = f"s = Store.new(4); d = bytes(range(16)) | {statement}"
    return Row(title, dict.fromkeys(("ours", "cffi", "nanobind"), code), check)


ROWS = [
    _row("a method", "r = s.size()", "r == 4"),
    _row("a status with an output", "r = s.find(3)", "r == 1.5"),
    _row("two results", "r = divide(7, 2)", "r == (3, 1)"),
    _row("a struct out", "r = s.centre()", "r.x == 4"),
    _row("an implied length", "r = last_byte(d)", "r == 15"),
    _row("bytes out", "r = s.read(64)", "r == b'xxxx'"),
    _row("text out", "r = s.name()", "r == 'a store'"),
    _row("an owner made and dropped", "r = Store.new(5)", "r.size() == 5"),
    _row("an owned output", "r = Store.open(5)", "r.size() == 5"),
    _row("a borrowed part", "r = s.shelf()", "type(r) is Shelf"),
    _row(
        "a failure raised",
        "try: s.find(9)\nexcept Error as error: r = error.args",
        "r == ('store_find failed with -2: no such key',)",
    ),
    _row("ask, then fill", "r = s.keys()", "r == [0, 1, 2, 3]"),
    _row("a callable, called four times", "r = s.each(double)", "r == 12"),
]


def _forms() -> Names:
    library = sb.Library(building.library())

    class store(sb.Opaque): ...

    class Shelf(sb.Opaque): ...

    @library.function
    def explain(status: sb.c_int) -> sb.CString: ...
    @library.function
    def store_free(store: sb.Mut[store]) -> None: ...

    integer, given = sb.c_int, sb.Mut[store]
    status = Annotated[sb.c_int, sb.Fails("< 0", message=explain)]
    owned = Annotated[sb.Pointer[store], sb.Owned(store_free)]
    filled = Annotated[sb.Mut[sb.c_char], sb.Length("capacity", used="return")]
    text = Annotated[sb.Mut[sb.c_char], sb.Length("capacity")]
    counted = Annotated[sb.Mut[sb.c_int], sb.Length("count")]
    sized = Annotated[sb.Ref[sb.c_char], sb.Length("size")]
    visitor = sb.Function[[sb.c_int, sb.VoidPtr], sb.c_int]

    @library.function(symbol="divide")
    def c_divide(dividend: integer, divisor: integer, remainder: sb.Mut[sb.c_int]) -> integer: ...
    @library.function(symbol="last_byte")
    def c_last_byte(data: sized, size: sb.size_t) -> integer: ...
    @library.function
    def store_new(size: integer) -> Annotated[owned, sb.Fails("== 0")]: ...
    @library.function
    def store_open(out: sb.Mut[owned], size: integer) -> status: ...
    @library.function
    def store_size(store: given) -> integer: ...
    @library.function
    def store_find(store: given, key: integer, value: sb.Mut[sb.float64]) -> status: ...
    @library.function
    def store_centre(store: given, centre: sb.Mut[Point]) -> status: ...
    @library.function
    def store_read(store: given, data: filled, capacity: integer) -> status: ...
    @library.function
    def store_name(store: given, name: text, capacity: sb.size_t) -> status: ...
    @library.function
    def store_keys(store: given, count: sb.Mut[sb.uint32], keys: counted) -> status: ...
    @library.function
    def store_shelf(store: given) -> Annotated[sb.Pointer[Shelf], sb.Borrowed("store")]: ...
    @library.function
    def store_each(store: given, visit: visitor, user: sb.Mut[Any]) -> integer: ...

    @sb.calls(c_divide)
    def divide(dividend: int, divisor: int) -> tuple[int, int]: ...
    @sb.calls(c_last_byte)
    def last_byte(data: bytes) -> int: ...

    class Store(store):
        @staticmethod
        @sb.calls(store_new)
        def new(size: int) -> "Store": ...
        @staticmethod
        @sb.calls(store_open)
        def open(size: int) -> "Store": ...
        @sb.calls(store_size)
        def size(self) -> int: ...
        @sb.calls(store_find)
        def find(self, key: int) -> float: ...
        @sb.calls(store_centre)
        def centre(self) -> Point: ...
        @sb.calls(store_read)
        def read(self, capacity: int) -> bytes: ...
        @sb.calls(store_name, capacity=64)
        def name(self) -> str: ...
        @sb.calls(store_keys)
        def keys(self) -> list[int]: ...
        @sb.calls(store_shelf)
        def shelf(self) -> Shelf: ...
        @sb.calls(store_each)
        def each(self, visit: Callable[[int], int]) -> int: ...

    names = {"Store": Store, "Shelf": Shelf, "Error": sb.CallError}
    return names | {"divide": divide, "last_byte": last_byte}


def _wrapper_over_cffi() -> Names:
    """Types and functions are looked up beforehand, and a store is freed by its own __del__."""
    module = building.extension("cffi_compiled_peer")
    ffi, c = module.ffi, module.lib
    new, string, unpack, null = ffi.new, ffi.string, ffi.unpack, ffi.NULL
    new_handle, from_handle = ffi.new_handle, ffi.from_handle
    one_int, one_count, one_double, one_point, one_store, chars, ints = map(
        ffi.typeof, ("int *", "uint32_t *", "double *", "Point *", "Store **", "char[]", "int[]")
    )
    store_new, store_open, store_free = c.store_new, c.store_open, c.store_free
    store_size, store_find, store_centre = c.store_size, c.store_find, c.store_centre
    store_read, store_name, store_keys = c.store_read, c.store_name, c.store_keys
    store_shelf, store_each, c_visit_key = c.store_shelf, c.store_each, c.visit_key
    explain, c_divide, c_last_byte = c.explain, c.divide, c.last_byte

    class Error(RuntimeError):
        pass

    def failure(function: str, status: int) -> Error:
        message = string(explain(status)).decode()
        error = Error(f"{function} failed with {status}: {message}")
        error.function, error.status, error.message = function, status, message
        return error

    @ffi.def_extern()
    def visit_key(key: int, user: Any) -> int:
        return from_handle(user)(key)

    def divide(dividend: int, divisor: int) -> tuple[int, int]:
        remainder = new(one_int)
        return c_divide(dividend, divisor, remainder), remainder[0]

    def last_byte(data: bytes) -> int:
        return c_last_byte(data, len(data))

    class Shelf:
        __slots__ = ("pointer", "store")

    class Store:
        __slots__ = ("pointer",)

        @staticmethod
        def new(size: int) -> "Store":
            if not (pointer := store_new(size)):
                raise failure("store_new", -1)
            self = Store()
            self.pointer = pointer
            return self

        @staticmethod
        def open(size: int) -> "Store":
            out = new(one_store)
            if (status := store_open(out, size)) < 0:
                raise failure("store_open", status)
            self = Store()
            self.pointer = out[0]
            return self

        def __del__(self) -> None:
            store_free(self.pointer)

        def size(self) -> int:
            return store_size(self.pointer)

        def find(self, key: int) -> float:
            value = new(one_double)
            if (status := store_find(self.pointer, key, value)) < 0:
                raise failure("store_find", status)
            return value[0]

        def centre(self) -> Any:
            centre = new(one_point)
            if (status := store_centre(self.pointer, centre)) < 0:
                raise failure("store_centre", status)
            return centre

        def read(self, capacity: int) -> bytes:
            data = new(chars, capacity)
            if (count := store_read(self.pointer, data, capacity)) < 0:
                raise failure("store_read", count)
            return unpack(data, count)

        def name(self) -> str:
            name = new(chars, 64)
            if (status := store_name(self.pointer, name, 64)) < 0:
                raise failure("store_name", status)
            return string(name).decode()

        def keys(self) -> list[int]:
            count = new(one_count)
            if (status := store_keys(self.pointer, count, null)) < 0:
                raise failure("store_keys", status)
            keys = new(ints, count[0])
            if (status := store_keys(self.pointer, count, keys)) < 0:
                raise failure("store_keys", status)
            return unpack(keys, count[0])

        def shelf(self) -> Shelf:
            shelf = Shelf()
            shelf.pointer, shelf.store = store_shelf(self.pointer), self
            return shelf

        def each(self, visit: Callable[[int], int]) -> int:
            return store_each(self.pointer, c_visit_key, new_handle(visit))

    names = {"Store": Store, "Shelf": Shelf, "Error": Error}
    return names | {"divide": divide, "last_byte": last_byte}


def _nanobind() -> Names:
    names = vars(building.extension("nanobind_peer").forms)
    return {name: value for name, value in names.items() if not name.startswith("_")}


def _double(key: int) -> int:
    return 2 * key


def bind_all() -> dict[str, Names]:
    tools = {"ours": _forms(), "cffi C": _wrapper_over_cffi(), "nanobind": _nanobind()}
    return {tool: names | {"double": _double} for tool, names in tools.items()}


def main(options: Options) -> Table:
    wrapper = Rival("x cffi", "a wrapper over compiled cffi", ("cffi C",))
    return run_table("forms", ROWS, [wrapper, NANOBIND], bind_all(), options)


if __name__ == "__main__":
    main(Options.from_command_line(__doc__))
