"""To Python a form is an ordinary function, though it runs none."""

import copy
import functools
import gc
import inspect
import pickle
import pydoc
import sys
import threading
import typing
import weakref

import pytest

import structbind as sb

libc = sb.Library("c")


@libc.function
def strtol(text: sb.CString, end: sb.Mut[sb.CString], base: sb.c_int) -> sb.c_long: ...


@sb.calls(strtol)
def parse(text: str, /, *, base: int = 10) -> tuple[int, str]:
    """A number and the text after it."""


class Parser:
    @staticmethod
    @sb.calls(strtol, base=16)
    def hexadecimal(text: str) -> "tuple[int, str]": ...


def test_a_form_has_the_signature_the_names_and_the_documentation_of_its_def():
    assert str(inspect.signature(parse)) == "(text: str, /, *, base: int = 10) -> tuple[int, str]"
    assert (parse.__name__, parse.__module__) == ("parse", __name__)
    assert Parser.hexadecimal.__qualname__ == "Parser.hexadecimal"
    assert typing.get_type_hints(Parser.hexadecimal) == {"text": str, "return": tuple[int, str]}
    shown = pydoc.render_doc(parse, renderer=pydoc.plaintext)
    assert "parse(text: str, /, *, base: int = 10)" in shown
    assert "A number and the text after it." in shown


def test_help_lists_the_methods_of_a_class(plain):
    shown = pydoc.render_doc(plain.Box, renderer=pydoc.plaintext)
    for line in "size(self) -> int", "new(size: int)", "open(size: int = 4)":
        assert line in shown


def test_keywords_and_defaults():
    assert parse("12 eggs") == (12, " eggs")
    assert parse("12", base=16) == parse("12", **{"".join(["ba", "se"]): 16}) == (18, "")
    assert functools.partial(parse, base=2)("11") == (3, "")


@pytest.mark.parametrize(
    ("arguments", "keywords", "complaint"),
    [
        ((), {}, "missing.*text"),
        (("1", 10), {}, "too many positional"),
        ((), {"text": "1"}, "text"),
        (("1",), {"bass": 2}, "bass"),
        (("1",), {"end": None}, "end"),
    ],
)
def test_arguments_that_do_not_fit_are_a_type_error(arguments, keywords, complaint):
    with pytest.raises(TypeError, match=rf"parse\(\).*{complaint}"):
        parse(*arguments, **keywords)


def test_an_argument_cannot_be_given_twice(plain):
    with pytest.raises(TypeError, match="size"):
        plain.Box.new(1, size=1)


def test_a_method_binds(c):
    made = c.Box.new(size=3)
    bound = made.each
    assert (bound.__self__, bound.__func__, bound) == (made, c.Box.each, made.each)
    assert list(inspect.signature(bound).parameters) == ["visit"]
    assert bound(visit=len) == c.Box.each(made, len) == c.Box.each(self=made, visit=len) == 6


def test_a_subclass_inherits_overrides_and_reaches_a_form_with_super(c):
    class Doubled(c.Box):
        def size(self):
            return 2 * super().size()

        @property
        @sb.calls(c.box_size)
        def volume(self) -> int: ...

    made = Doubled.open(size=5)
    assert (made.size(), made.volume, made.top().number()) == (10, 5, 105)


@pytest.mark.parametrize("form", [parse, Parser.hexadecimal])
def test_a_form_pickles_by_name(form):
    assert pickle.loads(pickle.dumps(form)) is copy.deepcopy(form) is form


def test_a_form_in_a_local_class_goes_with_it(plain):
    class Local(plain.Box):
        @sb.calls(plain.box_twin)
        def again(self) -> "Local": ...  # noqa: F821  It is deleted below.

    assert type(Local.open().again()) is Local
    watch = weakref.ref(Local.again)
    del Local
    for _ in range(3):
        gc.collect()
    assert watch() is None


def test_threads_may_make_the_first_call_together(plain):
    @sb.calls(plain.divide)
    def divide(dividend: int, divisor: int) -> tuple[int, int]: ...

    barrier, results = threading.Barrier(4), []

    def work():
        barrier.wait()
        results.append(divide(7, 2))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [divmod(7, 2)] * 4


def test_no_kind_of_form_runs_python(plain):
    @sb.calls(plain.enumerate_boxes)
    def every() -> list[plain.Box]: ...
    @sb.calls(plain.dot)
    def dot(a: list[float], b: list[float]) -> float: ...
    @sb.calls(plain.name_of)
    def name() -> str: ...
    @sb.calls(plain.exact_half)
    def half(number: int) -> int: ...

    for _ in range(2):
        frames = []
        sys.setprofile(lambda frame, event, _, to=frames: event == "call" and to.append(frame))
        try:
            with plain.Box.open(size=2) as made:
                results = made.twin().top().number(), made.each(len), len(every())
            results += dot([1, 2], [3, 4]), name(), parse("7", base=8)
            half(1)
        except sb.CallError as error:
            results += (error.message,)
        finally:
            sys.setprofile(None)
    assert frames == []
    assert results == (102, 3, 3, 11, "a box", (7, ""), "it is odd")


def test_calls_takes_a_declared_function_and_decorates_a_def():
    with pytest.raises(TypeError, match="declared C function"):
        sb.calls(len)
    with pytest.raises(TypeError, match="below any @staticmethod"):
        sb.calls(strtol)(staticmethod(len))


def test_a_missing_symbol_raises_at_each_call():
    @libc.function
    def no_such_function(number: sb.c_int) -> sb.c_int: ...
    @sb.calls(no_such_function)
    def form(number: int) -> int: ...

    for _ in range(2):
        with pytest.raises(sb.SymbolNotFoundError):
            form(1)
