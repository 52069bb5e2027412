"""What is imported on first use. The first function's imports must not run Python's parser either,
which needs a large stack."""

import subprocess
import sys

# Making a NamedTuple or a dataclass compiles text that has no file, and Python audits that.
PROGRAM = """
import importlib, os, sys
import structbind as sb

compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(details[1]))
sb.Function[[sb.c_int], sb.c_int]
conventions = sys.modules["structbind._layout.conventions"]
for file in os.listdir(conventions.__path__[0]):
    if not file.startswith("_"):
        importlib.import_module(f"{conventions.__name__}.{file.removesuffix('.py')}")
print(compiled.count("<string>"))
import collections
collections.namedtuple("Pair", "first second")
print(compiled.count("<string>"))
"""


def test_no_calling_convention_compiles_text_when_it_is_imported():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.split() == ["0", "1"]


ONE_CALL = """
import sys
import structbind as sb

class Point(sb.Struct):
    x: sb.c_int

@sb.Library("c").function
def abs(value: sb.c_int) -> sb.c_int: ...

assert abs(Point(x=-3).x) == 3
print(*sys.modules)
"""
UNUSED = """
    ctypes importlib.metadata inspect numpy pluggy weakref structbind.memory structbind._plugins
    structbind._registry structbind._queries structbind._interop.foreign structbind._types.pickling
    structbind._layout.report structbind._codecs.identity structbind._calls.vectorize
"""


def test_a_struct_and_a_call_import_nothing_that_they_do_not_use():
    ours, bare = (
        set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
        for program in (ONE_CALL, "import sys, typing; print(*sys.modules)")
    )
    assert "structbind._calls.library" in ours
    assert (ours - bare) & set(UNUSED.split()) == set()


EVERY_NAME = """
import structbind as sb

assert set(sb.__all__) <= set(dir(sb))
from structbind import *
print(*{value.__module__ for name in sb.__all__ if isinstance(value := globals()[name], type)})
"""


def test_every_late_name_is_listed_and_has_the_public_home():
    printed = subprocess.check_output([sys.executable, "-c", EVERY_NAME], text=True)
    assert printed.split() == ["structbind"]
