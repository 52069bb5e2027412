"""Random signatures against gcc and clang, as calls and as callbacks.

STRUCTBIND_TEST_SIGNATURES is how many each compiler gets, STRUCTBIND_TEST_SEED picks others, and
STRUCTBIND_TEST_COMPILERS names the compilers.
"""

import os
import platform
import random
import shutil
import subprocess
import sys

import pytest
from random_signatures import RandomSignatures

import structbind as sb

SEED = int(os.environ.get("STRUCTBIND_TEST_SEED", "2026"))
COUNT = int(os.environ.get("STRUCTBIND_TEST_SIGNATURES", "250"))
COMPILERS = os.environ.get("STRUCTBIND_TEST_COMPILERS", "cc clang").split()
IN_ONE_LIBRARY = 250
# gcc and clang pass some small types with these traits differently, and structbind refuses those.
DISPUTED = {"one lane", "unnamed bits", "zero bits", "packed and nested"}


def compile_with(compiler, source, folder):
    """The library's path, or the compiler's complaint."""
    (folder / "source.c").write_text(source)
    flags = ["-O1", "-w", "-Wno-psabi", "-shared", "-fPIC"]
    environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
    command = [compiler, *flags, "source.c", "-o", "libtest.so"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return (folder / "libtest.so", None) if done.returncode == 0 else (None, done.stderr)


@pytest.fixture(scope="module", params=COMPILERS)
def compiler(request, tmp_path_factory):
    """A compiler's name, and the traits that it must not be given."""
    if request.param != "cc" and not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    half = "_Float16 twice(_Float16 x) { return x + x; }"
    _, complaint = compile_with(request.param, half, tmp_path_factory.mktemp("half"))
    without = {"float16"} if complaint else set()
    if sys.platform == "win32":
        # structbind lays these out as Microsoft's compiler does, and mingw's gcc does not.
        without |= {"bitfield in a packed struct or a union", "packed and aligned"}
    return request.param, without


def leaves_of(value, argument):
    """Only what the argument defines: a union's other members are undefined."""
    if argument is None:
        return value
    return [eval(f"value{leaf.path}", {"value": value}) for leaf in argument.value.leaves]


def expected(argument):
    return argument and [leaf.python for leaf in argument.value.leaves]


def take_wrong(library):
    return sb.Function[[], sb.c_int].from_address(library.address("take_wrong"))()


def check_call(library, case):
    function = case.function_type().from_address(library.address(f"callee{case.number}"))
    arguments = case.parameters + (case.rest or [])
    result = function(*(argument.value.python for argument in arguments))
    assert take_wrong(library) == 0
    assert leaves_of(result, case.result) == expected(case.result)
    for argument in arguments:
        assert leaves_of(argument.value.python, argument) == expected(argument)


def check_keywords_and_defaults(library, case):
    """Some arguments go by position, some by keyword in any order, and some are left out."""
    chance, count = random.Random(case.number), len(case.parameters)
    required, by_position = chance.randint(0, count), chance.randint(0, count)
    left_out = {i for i in range(max(required, by_position), count) if chance.random() < 0.5}
    values = [argument.value.python for argument in case.parameters]

    names = {}
    exec(f"def callee{case.number}({', '.join(f'a{i}' for i in range(count))}): ...", names)
    declaration = names[f"callee{case.number}"]
    annotations = {f"a{i}": argument.type.annotation for i, argument in enumerate(case.parameters)}
    declaration.__annotations__ = annotations | {"return": case.result_annotation}
    # A default that is overridden has another value than the one that C expects.
    declaration.__defaults__ = tuple(
        values[i] if i in left_out else case.parameters[i].type.draw().python
        for i in range(required, count)
    )
    by_keyword = [i for i in range(by_position, count) if i not in left_out]
    chance.shuffle(by_keyword)
    keywords = {f"a{i}": values[i] for i in by_keyword}

    function = library.function(declaration)
    for _ in range(2):
        result = function(*values[:by_position], **keywords)
        assert take_wrong(library) == 0
        assert leaves_of(result, case.result) == expected(case.result)


def check_callback(library, case):
    seen = []

    def callback(*arguments):
        seen.extend(arguments)
        return case.result and case.result.value.python

    function_type = case.function_type()
    caller = sb.Function[[function_type], None]
    caller.from_address(library.address(f"caller{case.number}"))(function_type(callback))
    assert take_wrong(library) == 0
    # The arguments are read only now, when C's stack has been used again.
    assert len(seen) == len(case.parameters)
    assert list(map(leaves_of, seen, case.parameters)) == list(map(expected, case.parameters))


def may_be_refused(c_type):
    size, alignment = sb.sizeof(c_type.annotation), sb.layout(c_type.annotation).alignment
    if sys.platform == "win32":
        bare = "record" not in c_type.traits
        return bare and ("float16" in c_type.traits or ("vector" in c_type.traits and size == 8))
    if "zero bits" in c_type.traits and platform.machine() in ("aarch64", "arm64"):
        return size <= 64
    return alignment > 16 or (size <= 16 and c_type.traits & DISPUTED)


def check(library, case):
    """Whether the signature was accepted."""
    try:
        case.function_type()
    except sb.LayoutError:
        if not any(map(may_be_refused, case.types)):
            raise
        return False
    check_call(library, case)
    if case.rest is None:
        check_keywords_and_defaults(library, case)
        check_callback(library, case)
    return True


@pytest.mark.forked
@pytest.mark.parametrize("first", range(0, COUNT, IN_ONE_LIBRARY))
def test_random_signatures_pass_and_return_every_value(compiler, first, tmp_path):
    name, without = compiler
    signatures = RandomSignatures(f"{SEED} {name} {first}", IN_ONE_LIBRARY, without)
    path, complaint = compile_with(name, signatures.c_source, tmp_path)
    assert path, complaint
    library = sb.Library(path)
    accepted, failures = 0, []
    for case in signatures.cases:
        try:
            accepted += check(library, case)
        except Exception as error:
            take_wrong(library)
            failures.append(f"{signatures.declaration(case)}\n{type(error).__name__}: {error}")
    print(f"{accepted} of {len(signatures.cases)} signatures were accepted and right")
    assert not failures, "\n\n".join([f"{len(failures)} failed", *sorted(failures, key=len)[:5]])
    assert accepted > 0.8 * len(signatures.cases)


def test_the_compiled_functions_notice_a_wrong_argument_and_a_wrong_result(build_c):
    signatures = RandomSignatures(SEED, 30, {"float16"})
    library = sb.Library(build_c(signatures.c_source, "-w", "-Wno-psabi"))
    plain = [case for case in signatures.cases if not any(t.traits for t in case.types)]
    case = next(c for c in plain if c.result and c.parameters and c.rest is None)

    def changed(argument):
        while (value := argument.type.draw()).python == argument.value.python:
            pass
        return argument._replace(value=value)

    with pytest.raises(AssertionError, match="assert 1 == 0"):
        check_call(library, case._replace(parameters=[*map(changed, case.parameters)]))
    with pytest.raises(AssertionError, match="assert -1 == 0"):
        check_callback(library, case._replace(result=changed(case.result)))
