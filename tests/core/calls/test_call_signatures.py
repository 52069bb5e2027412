"""Random signatures against the C compiler: calls and callbacks, directly and through libffi."""

import os

import pytest
from random_signatures import RandomSignatures

import structbind as sb
from structbind._calls.signature import Signature

SEED = int(os.environ.get("STRUCTBIND_TEST_SEED", "2026"))


def plain(value, expected):
    """A value as far as `expected` defines it: a union's other members are undefined."""
    if not isinstance(value, sb.Struct | sb.Union):
        return value
    return [eval(f"value{path}", {"value": value}) for path, _ in expected.leaves]


def check_call(library, case, function_type):
    function = function_type.from_address(library.address(f"callee{case.number}"))
    result = function(*(value.python for value in case.parameters))
    assert take_wrong(library) == 0, case.c_source()
    expected = case.result and case.result.python
    assert plain(result, case.result) == plain(expected, case.result), case.c_source()


def check_callback(library, case, function_type):
    seen = []

    def callback(*arguments):
        seen.extend(map(plain, arguments, case.parameters))
        return case.result and case.result.python

    caller = sb.Function[[function_type], None]
    caller.from_address(library.address(f"caller{case.number}"))(function_type(callback))
    assert take_wrong(library) == 0, case.c_source()
    assert seen == [plain(value.python, value) for value in case.parameters], case.c_source()


def take_wrong(library):
    return sb.Function[[], sb.c_int].from_address(library.address("take_wrong"))()


def test_random_signatures_pass_and_return_every_value(build_c, monkeypatch):
    cases = RandomSignatures(SEED, 1000, 400)
    library = sb.Library(build_c(cases.c_source, "-Wno-psabi"))

    for direct in (True, False):
        monkeypatch.setattr(Signature, "allow_direct", direct)
        for case in cases.scalar_cases:
            function_type = case.function_type()
            assert function_type.__codec__.direct is direct
            check_call(library, case, function_type)
            check_callback(library, case, function_type)
    monkeypatch.undo()

    for case in cases.struct_cases:
        function_type = case.function_type()
        check_call(library, case, function_type)
        result = case.result and case.result.python
        if isinstance(result, sb.Struct | sb.Union) and 8 < sb.sizeof(result) <= 16:
            with pytest.raises(sb.LayoutError, match="9 to 16 bytes"):
                function_type(print)
        else:
            check_callback(library, case, function_type)


def test_the_compiled_functions_notice_a_wrong_argument(build_c):
    cases = RandomSignatures(SEED, 20, 0)
    library = sb.Library(build_c(cases.c_source))
    case = next(
        c for c in cases.scalar_cases if c.parameters and c.parameters[0].c_type == "double"
    )
    wrong = case._replace(
        parameters=[case.parameters[0]._replace(python=0.3), *case.parameters[1:]]
    )
    with pytest.raises(AssertionError):
        check_call(library, wrong, case.function_type())
