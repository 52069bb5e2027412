"""The two structs: their layouts, and an equivalent for each member of the JavaCPP class."""

import re

import pytest

import structbind as sb
from structbind.testing import assert_layouts
from structbind_bullet_opencl import b3OpenCLPlatformInfo

OFFSETS = {"m_platformVendor": 0, "m_platformName": 1024, "m_platformVersion": 2048}


def test_layouts_equal_bullets_header(opencl_headers, bullet):
    assert_layouts("bullet_opencl")


@pytest.mark.parametrize(("field", "offset"), OFFSETS.items())
def test_a_field_has_text_and_byte_access(field, offset):
    info = b3OpenCLPlatformInfo(**{field: "pocl"})
    letters = sb.pointer(info, field)
    assert (len(letters), letters[1], letters.read_text()) == (1024, ord("o"), "pocl")
    letters[0] = ord("P")
    assert getattr(info, field) == "Pocl"
    assert bytes(info) == (bytes(offset) + b"Pocl").ljust(3072, b"\0")
    with pytest.raises(IndexError):
        letters[1024]


def test_an_array_is_reached_by_position_by_offset_and_through_a_cast():
    infos = sb.StructBuffer[b3OpenCLPlatformInfo](3)
    infos.position = 2
    infos.current.m_platformName = "last"
    infos.position = 0
    assert infos.get_pointer(2)[0].m_platformName == "last"
    raw = sb.Pointer[sb.uint8].wrap(infos)
    assert raw[2 * 3072 + 1024] == ord("l")
    assert sb.Pointer[b3OpenCLPlatformInfo].wrap(raw)[2].m_platformName == "last"


def test_loading_both_plugins_opens_no_library(run_python):
    printed = run_python(
        """
        import sys
        import structbind as sb
        sb.registry(only=["bullet_opencl", "jocl_sizeof"], strict=True).types()
        print(open("/proc/self/maps").read(), *sys.modules)
        """
    )
    assert "structbind_bullet_opencl" in printed
    assert not re.search("libOpenCL|libBullet|numpy", printed)
