"""The declarations of ledger.c. Some functions are declared again with other contracts."""

import threading
from types import SimpleNamespace
from typing import Annotated

import structbind as sb

CLOSED, CONSUMED = 1, 2


class Object(sb.Struct):
    number: sb.c_int


class Box(sb.Struct):
    content: sb.size_t = 0
    name: sb.CString = None


class Holder(sb.Struct):
    target: sb.Pointer[Object] = sb.ZERO


Given = sb.Mut[Object]
One = Annotated[sb.Pointer[Object], sb.Length(1)]
Number = sb.Id[sb.size_t]
Hook = sb.Function[[], None]
Status = Annotated[sb.c_int, sb.Fails("!= 0")]


class PausedCall:
    """Runs `call(hook)` on another thread, which then waits inside the hook until `resume`."""

    def __init__(self, call):
        self._inside, self._resumed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=call, args=[Hook(self._wait)], daemon=True)
        self._thread.start()
        assert self._inside.wait(120), "the call did not reach its hook"

    def _wait(self):
        self._inside.set()
        self._resumed.wait()

    def resume(self, *_):
        self._resumed.set()
        self._thread.join()

    def __enter__(self):
        return self

    __exit__ = resume


def declare(path):
    library = sb.Library(path)
    function = library.function

    @function
    def release(handle: Given) -> None: ...
    @function
    def release_with(handle: Given, parent: Given) -> None: ...
    @function(symbol="release")
    def release_number(handle: Number) -> None: ...
    @function(symbol="retain")
    def take_reference(handle: Given) -> None: ...
    @function
    def clear(box: sb.Mut[Box], parent: Given = None) -> None: ...
    @function(symbol="release_with")
    def release_with_number(handle: Given, parent: sb.size_t) -> None: ...
    @function(symbol="clear")
    def clear_by_number(box: sb.Mut[Box], parent: sb.size_t) -> None: ...

    Owner = Annotated[One, sb.Owned(release)]
    OwnedNumber = Annotated[Number, sb.Owned(release_number)]

    @function
    def make(parent: Annotated[Given, sb.Kept(by="return")] = None) -> Owner: ...
    @function(symbol="make")
    def make_unowned(parent: Given = None) -> One: ...
    @function(symbol="make")
    def make_with(parent: Given) -> Annotated[One, sb.Owned(release_with)]: ...
    @function(symbol="make")
    def make_under(parent: Given) -> Annotated[One, sb.Owned(release, parent=Object)]: ...
    @function(symbol="make")
    def make_from_number(parent: Annotated[Number, sb.Kept(by="return")]) -> Owner: ...
    @function
    def make_number(parent: Annotated[Given, sb.Kept(by="return")] = None) -> OwnedNumber: ...
    @function
    def make_in(
        parent: Annotated[Given, sb.Kept(by="out")], out: sb.Mut[Owner], status: sb.c_int = 0
    ) -> Status: ...
    @function
    def part(whole: Given) -> Annotated[One, sb.Borrowed("whole")]: ...
    @function
    def part_number(whole: Given) -> Annotated[Number, sb.Borrowed("whole")]: ...
    @function
    def part_of_box(box: sb.Mut[Box]) -> Annotated[One, sb.Borrowed("box")]: ...
    @function
    def loose_part(whole: Given) -> One: ...
    @function
    def retain(handle: Given) -> Owner: ...
    @function
    def look_up(number: sb.size_t) -> Annotated[One, sb.Owned(release, retain=take_reference)]: ...
    @function(symbol="look_up")
    def bare(number: sb.size_t) -> One: ...
    @function
    def commit(handle: Annotated[Given, sb.Consumed()]) -> None: ...
    @function(symbol="commit")
    def commit_number(handle: Annotated[Number, sb.Consumed()]) -> None: ...
    @function
    def adopt(whole: Given, handle: Annotated[Given, sb.Consumed(by="whole")]) -> None: ...
    @function
    def resize(
        handle: Annotated[Given, sb.Consumed(unless_failed=True)], succeeds: sb.c_int
    ) -> Owner: ...
    @function
    def fill(
        box: Annotated[sb.Mut[Box], sb.Owned(clear)], parent: Given = None, status: sb.c_int = 0
    ) -> Status: ...
    @function
    def keep(keeper: Given, kept: Annotated[Given, sb.Kept(by="keeper")]) -> None: ...
    @function(symbol="keep")
    def keep_number(keeper: Given, kept: Annotated[Number, sb.Kept(by="keeper")]) -> None: ...
    @function(symbol="keep")
    def keep_in_number(keeper: Number, kept: Annotated[Given, sb.Kept(by="keeper")]) -> None: ...
    @function
    def replace(
        keeper: Given,
        kept: Annotated[Given, sb.Kept(by="keeper", until="replaced")],
        status: sb.c_int = 0,
    ) -> Status: ...
    @function
    def watch(
        keeper: Given,
        kept: Annotated[Given, sb.Kept(by="keeper", until="notice")],
        notice: Hook | None = None,
        status: sb.c_int = 0,
    ) -> Status: ...
    @function
    def set_hook(keeper: Given, hook: Annotated[Hook, sb.Kept(by="keeper")]) -> None: ...
    @function
    def set_once(
        keeper: Given,
        once: Annotated[Hook, sb.Kept(by="keeper", until="called")],
        status: sb.c_int = 0,
    ) -> Status: ...
    @function
    def fire(handle: Given) -> None: ...
    @function
    def use(handle: Given, meanwhile: Hook | None = None) -> None: ...
    @function(symbol="use")
    def use_number(handle: Number, meanwhile: Hook | None = None) -> None: ...
    @function
    def use_box(box: sb.Mut[Box], meanwhile: Hook | None = None) -> None: ...
    @function
    def announce(number: sb.size_t, how: sb.c_int) -> None: ...
    @function
    def references(number: sb.size_t) -> sb.c_int: ...
    @function
    def faults() -> sb.CString: ...
    @function
    def order() -> sb.CString: ...
    @function
    def living() -> sb.c_int: ...
    @function
    def reset() -> None: ...
    @function
    def report_at_exit() -> None: ...

    def ended():
        """The numbers of the objects that have ended, in order. None may have broken a rule."""
        assert faults() == ""
        return [int(number) for number in order().split()]

    return SimpleNamespace(**locals())
