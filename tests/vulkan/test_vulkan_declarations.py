"""Every type, constant and command against vk.xml, and the layouts against the compiler."""

import enum
import inspect
import re
import shutil
from typing import Annotated, Any, get_type_hints

import pytest

import structbind as sb
import structbind_vulkan_amd as vk
from structbind.testing import assert_layouts, isolated_registry

GPA = "VK_AMD_gpa_interface"
TYPES = {name: getattr(vk, name) for name in vk.__all__ if name.startswith("Vk")}
CLASSES = {name: kind for name, kind in TYPES.items() if isinstance(kind, type)}
STRUCTS = [name for name, kind in CLASSES.items() if issubclass(kind, sb.Struct)]
ENUMS = [name for name, kind in CLASSES.items() if issubclass(kind, enum.Enum)]
CORE_COMMANDS = [name for name in vk.__all__ if name.startswith("vk")]
GPA_COMMANDS = get_type_hints(vk.GpaCommands, include_extras=True)
C_TYPES = {
    "void": None,
    "float": sb.float32,
    "size_t": sb.size_t,
    "int32_t": sb.int32,
    "uint32_t": sb.uint32,
    "uint64_t": sb.uint64,
    "PFN_vkVoidFunction": sb.Function[[], None],
}


def annotation_of(xml, declaration, parameter=False, names=None):
    """How structbind spells what vk.xml declares. `names` renames the parameters."""
    pointer = (sb.Ref if declaration.const else sb.Mut) if parameter else sb.Pointer
    name, stars = declaration.type, declaration.stars
    if declaration.length and name in ("char", "uint8_t"):
        kind = str if name == "char" else bytes
        return Annotated[kind, sb.Length(declaration.length)]
    if parameter and stars and name == "void":
        kind = Any
    elif stars and name in ("char", "void"):
        kind, stars = sb.CString if name == "char" else sb.VoidPtr, stars - 1
    elif name == "VkAllocationCallbacks":
        kind = inspect.getmodule(vk.GpaCommands).VkAllocationCallbacks
    elif name in ENUMS:
        kind = Annotated[TYPES[name], sb.CEnum(partial=True)]
    elif name in TYPES or name in C_TYPES:
        kind = (TYPES | C_TYPES)[name]
    else:
        assert xml.types[name].findtext("type") == "VkFlags"
        kind = sb.uint32
    for _ in range(stars):
        kind = pointer[kind]
    if declaration.length:
        return Annotated[sb.Array[kind], sb.Length(declaration.length)]
    if declaration.count:
        return Annotated[kind, sb.Length(names[declaration.count] if names else declaration.count)]
    return kind


def test_all_of_the_gpa_extension_is_declared(xml):
    constants = {*vk.__all__, *vk.VkStructureType.__members__}
    assert set(xml.required(GPA, "type")) <= TYPES.keys()
    assert set(xml.required(GPA, "enum")) <= constants
    assert list(GPA_COMMANDS) == xml.required(GPA, "command")
    assert len(GPA_COMMANDS) == 12


def test_the_structs_of_every_amd_extension_are_declared(xml):
    names = {name for e in xml.amd_extensions() for name in xml.required(e, "type")}
    structs = {name for name in names if xml.category(name) == "struct"}
    assert structs == {name for name in STRUCTS if name.endswith("AMD")}
    assert len(structs) > 20


def test_every_public_type_is_registered_under_its_c_name(xml):
    registry = isolated_registry("vulkan_amd")
    assert set(registry) == TYPES.keys() <= xml.types.keys()
    assert {info.name for info in registry.types(kind="struct")} == set(STRUCTS)


def test_every_public_name_can_be_imported_and_no_other():
    assert [name for name in vk.__all__ if getattr(vk, name) is None] == []
    assert set(vk.__all__) <= set(dir(vk))
    assert not hasattr(vk, "loader")


@pytest.mark.parametrize("name", STRUCTS)
def test_a_struct_has_the_members_and_stype_of_vk_xml(xml, name):
    fields = xml.fields(name)
    expected = {field.name: annotation_of(xml, field) for field in fields}
    if name == "VkBaseOutStructure":
        expected["pNext"] = sb.VoidPtr
    assert list(inspect.get_annotations(TYPES[name]).items()) == list(expected.items())
    sType = xml.constants[fields[0].value] if fields[0].value else 0
    assert int.from_bytes(bytes(TYPES[name]()), "little") == sType


@pytest.mark.parametrize("name", ENUMS)
def test_an_enum_has_the_values_of_vk_xml(xml, name):
    declared = {member: value.value for member, value in TYPES[name].__members__.items()}
    assert declared.items() <= xml.members[name].items()
    if name not in ("VkResult", "VkStructureType"):
        assert declared == xml.members[name]


def test_constants_have_the_values_of_vk_xml(xml, build_c):
    declared = {name: getattr(vk, name) for name in vk.__all__ if name.startswith("VK_")}
    version = declared.pop("VK_API_VERSION_1_1")
    assert declared == {name: xml.constants[name] for name in declared}
    macros = [
        "".join(xml.types[m].itertext()) for m in ("VK_MAKE_API_VERSION", "VK_API_VERSION_1_1")
    ]
    check = f'_Static_assert(VK_API_VERSION_1_1 == {version}, "");'
    build_c("\n".join(["#include <stdint.h>", *macros, check]))


@pytest.mark.parametrize("name", GPA_COMMANDS)
def test_a_gpa_command_has_the_signature_of_vk_xml(xml, name):
    parts = xml.signature(name)
    names = {part.name: f"arg{index}" for index, part in enumerate(parts)}
    result, *parameters = (annotation_of(xml, part, True, names) for part in parts)
    assert GPA_COMMANDS[name] == sb.Function[parameters, result]


@pytest.mark.parametrize("name", CORE_COMMANDS)
def test_a_core_command_has_the_signature_of_vk_xml(xml, name):
    result, *parameters = xml.signature(name)
    signature = inspect.signature(getattr(vk, name))
    assert signature.return_annotation == annotation_of(xml, result)
    assert [(p.name, p.annotation) for p in signature.parameters.values()] == [
        (p.name, annotation_of(xml, p, True)) for p in parameters
    ]


def test_every_failure_of_a_bound_command_has_a_named_exception(xml):
    codes = {"VK_ERROR_DEVICE_LOST"}
    for command in [*CORE_COMMANDS, *GPA_COMMANDS]:
        codes.update(re.findall(r"\w+", xml.commands[command].get("errorcodes", "")))
    for code in codes:
        with pytest.raises(vk.VulkanError, match=f"^vkAnything failed with {code}") as caught:
            vk.check_result(xml.constants[code], "vkAnything")
        expected = code.removeprefix("VK_ERROR_").title().replace("_", "") + "Error"
        assert caught.type is getattr(vk, expected.replace("Unknown", "Vulkan"))
        assert caught.value.result is vk.VkResult[code]


def test_a_status_is_returned_and_an_unlisted_failure_keeps_its_number(xml):
    assert vk.check_result(xml.constants["VK_NOT_READY"]) == vk.VkResult.VK_NOT_READY
    with pytest.raises(vk.VulkanError, match="VkResult -1000001004") as caught:
        vk.check_result(xml.constants["VK_ERROR_OUT_OF_DATE_KHR"])
    assert caught.value.result == -1000001004
    with pytest.raises(TypeError, match="takes a VkResult; got NoneType"):
        vk.check_result(None)


@pytest.mark.parametrize("target", [None, "i686-linux", "armv7-linux", "x86_64-windows"])
def test_the_compiler_agrees_with_every_layout_given_vk_xml(xml, target, tmp_path):
    if target and not shutil.which("clang"):
        pytest.skip("other targets need clang")
    header = tmp_path / "from_vk_xml.h"
    header.write_text(xml.header(TYPES))
    assert_layouts("vulkan_amd", headers=sb.Headers(header), target=target)


def test_the_installed_header_verifies_every_type_that_it_has(installed_header):
    newer = TYPES.keys() - set(re.findall(r"\w+", installed_header))
    assert all("Gpa" in name or "AntiLag" in name for name in newer)
    assert_layouts("vulkan_amd", allow_unchecked=newer)


def test_loading_the_plugin_opens_no_library(run_python):
    printed = run_python("""
        import sys
        import structbind as sb
        print(sb.registry(only=["vulkan_amd"]).Sizeof.VkGpaPerfCounterAMD)
        print("numpy" in sys.modules)
        from structbind_vulkan_amd import *
        print("libvulkan" in open("/proc/self/maps").read())
    """)
    assert printed.split() == ["12", "False", "False"]
