"""What the first function imports must not run Python's parser, which needs a large stack."""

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
