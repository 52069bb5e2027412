"""Runs every row of docs/porting-from-java.md, and checks that no Java member lacks one."""

import ast
import gc
import itertools
import re
from pathlib import Path

import pytest

import structbind as sb
from structbind_jocl_sizeof import Sizeof

PAGE = (Path(__file__).parents[2] / "docs" / "porting-from-java.md").read_text("utf-8")
SETUP = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]

# The names on the four classes' javadoc pages.
MEMBERS = {
    "JavaCPP's Pointer": """
        CustomDeallocator Deallocator NativeDeallocator ReferenceCounter AutoCloseable address
        asBuffer asByteBuffer availablePhysicalBytes calloc capacity close deallocate
        deallocateReferences deallocator equals fill formatBytes free getDirectBufferAddress
        getPointer hashCode interruptDeallocatorThread isNull limit malloc maxBytes
        maxPhysicalBytes memchr memcmp memcpy memmove memset offsetAddress offsetof parseBytes
        physicalBytes physicalBytesInaccurate position put realloc referenceCount releaseReference
        retainReference setNull sizeof toString totalBytes totalCount totalPhysicalBytes
        withDeallocator zero clone finalize getClass notify notifyAll wait""",
    "b3OpenCLPlatformInfo": """
        b3OpenCLPlatformInfo getPointer m_platformName m_platformVendor m_platformVersion
        position""",
    "VkGpaDeviceGetClockInfoAMD.Buffer": """
        Buffer sType sType$Default pNext memoryClockRatioToPeak engineClockRatioToPeak
        memoryClockFrequency engineClockFrequency""",
    "LWJGL's cursor": "Iterable NativeResource",
}


def rows_of(section):
    """The cells of the rows under a heading that start with code."""
    text = PAGE.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    rows = [line for line in text.splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


ROWS = [row for section in MEMBERS for row in rows_of(section) if row[1] != "nothing to port"]


@pytest.fixture
def names():
    namespace = {}
    exec(SETUP, namespace)
    # Another test's garbage must not change the totals in the middle of a row.
    gc.disable()
    yield namespace
    gc.enable()
    namespace.clear()
    sb.memory.set_max_bytes(None)
    sb.memory.set_max_physical_bytes(None)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0].replace("`", ""))
def test_a_row_does_what_the_page_says(row, names):
    code, then = ast.parse(row[1].strip("`")), row[2].strip("`")
    if isinstance(last := code.body[-1], ast.Expr):
        code.body[-1] = ast.Assign([ast.Name("_", ast.Store())], last.value)
    exec(compile(ast.fix_missing_locations(code), "<row>", "exec"), names)
    assert eval(then, names) is True, f"{then}, where _ is {names.get('_')!r}"


@pytest.mark.parametrize("section", MEMBERS)
def test_every_member_has_a_row(section):
    java = " ".join(row[0] for row in rows_of(section))
    listed = set(re.findall(r"`(?:Pointer\.)?([\w$]+)", java))
    assert set(MEMBERS[section].split()) - listed == set()


def test_all_62_constants_of_sizeof_have_the_stated_size():
    stated = {
        name.strip("`"): int(size)
        for names, sizes in rows_of("JOCL's Sizeof")
        for name, size in zip(names.split(", "), itertools.cycle(sizes.split(", ")))
    }
    assert len(stated) == 62
    assert {name: getattr(Sizeof, name) for name in stated} == stated
    assert {name: getattr(sb.Sizeof, name) for name in stated} == stated
