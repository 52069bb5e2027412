"""Linking and walking pNext chains."""

import gc
import struct

import pytest

import structbind as sb
import structbind_vulkan_amd as vk

Head = vk.VkPhysicalDeviceProperties2
Core = vk.VkPhysicalDeviceShaderCorePropertiesAMD
Core2 = vk.VkPhysicalDeviceShaderCoreProperties2AMD
Gpa = vk.VkPhysicalDeviceGpaPropertiesAMD
Gpa2 = vk.VkPhysicalDeviceGpaProperties2AMD


class Subgroup(sb.Struct, name="VkPhysicalDeviceSubgroupProperties"):
    sType: sb.int32 = 1000094000
    pNext: sb.VoidPtr
    subgroupSize: sb.uint32
    supportedStages: sb.uint32
    supportedOperations: sb.uint32
    quadOperationsInAllStages: sb.uint32


def next_address(link):
    return struct.unpack_from("iP", bytes(link))[1]


def test_every_existing_tail_survives():
    tail, other_tail, last = Core(), Gpa2(), Core2()
    head, middle = Head(pNext=tail), Gpa(pNext=other_tail)
    assert vk.chain(head, middle, last) is head
    links = [head, tail, middle, other_tail, last]
    assert [next_address(link) for link in links] == [*map(sb.addressof, links[1:]), 0]


def test_a_chain_keeps_its_structs_alive_and_walks_back_into_views_of_them():
    head = vk.chain(Head(), Core(vgprAllocationGranularity=8), Gpa2(revisionId=3))
    gc.collect()
    _, core, gpa = links = vk.walk_chain(head)
    assert [type(link) for link in links] == [Head, Core, Gpa2]
    assert (core.vgprAllocationGranularity, gpa.revisionId) == (8, 3)
    gpa.revisionId = 4
    assert vk.walk_chain(head.pNext)[1].revisionId == 4
    assert vk.walk_chain(gpa.pNext) == []


def test_every_declared_struct_walks_back_as_itself(xml):
    names = [name for name in vk.__all__ if name in xml.types and xml.category(name) == "struct"]
    kinds = [getattr(vk, name) for name in names if xml.fields(name)[0].value]
    assert [type(link) for link in vk.walk_chain(vk.chain(*(kind() for kind in kinds)))] == kinds
    assert not any(xml.types[name].get("allowduplicate") == "true" for name in names)


def test_an_unknown_struct_is_walked_through_and_may_come_twice():
    head = vk.chain(Head(), Subgroup(), Subgroup(), Core())
    base = vk.VkBaseOutStructure
    assert [type(link) for link in vk.walk_chain(head)] == [Head, base, base, Core]
    assert vk.walk_chain(head)[1].sType == 1000094000


def test_a_chain_from_c_is_walked_and_extended():
    tail = Gpa2(revisionId=5)
    head = Head(pNext=sb.VoidPtr.from_address(sb.addressof(tail)))
    vk.chain(head, core := Core())
    assert next_address(tail) == sb.addressof(core)
    assert vk.walk_chain(sb.VoidPtr.from_address(sb.addressof(head)))[1].revisionId == 5


def test_a_driver_answers_behind_a_struct_that_it_does_not_know(lavapipe):
    head = vk.chain(Head(), Core(), Subgroup())
    vk.vkGetPhysicalDeviceProperties2(vk.devices()[0].handle, head)
    _, core, subgroup = vk.walk_chain(head, types=[Subgroup])
    assert core.wavefrontSize == 0
    assert subgroup.subgroupSize in (4, 8, 16)


def test_a_refused_link_changes_nothing():
    own, core = Subgroup(), Core()
    head = vk.chain(Head(), own, core)
    fresh = Gpa()
    read_only = sb.Pointer[Gpa2].wrap(bytes(Gpa2()))[0]
    for structs, error, message in [
        ([head], ValueError, "already has a VkPhysicalDeviceProperties2"),
        ([own], ValueError, "already has a struct of sType 1000094000"),
        ([Core()], ValueError, "already has a VkPhysicalDeviceShaderCorePropertiesAMD"),
        ([vk.VkGpaPerfBlockPropertiesAMD()], TypeError, "got VkGpaPerfBlockPropertiesAMD"),
        ([Core2], TypeError, "start with sType and pNext"),
        ([None], TypeError, "got NoneType"),
        ([read_only, Core2()], TypeError, "read-only"),
    ]:
        with pytest.raises(error, match=message):
            vk.chain(head, fresh, *structs)
        assert next_address(core) == next_address(fresh) == 0


def test_a_loop_is_an_error():
    core = Core()
    core.pNext = Gpa(pNext=core)
    with pytest.raises(ValueError, match="loop"):
        vk.walk_chain(Head(pNext=core))
    with pytest.raises(ValueError, match="loop"):
        vk.chain(core, Gpa2())


def test_an_stype_that_names_a_larger_struct_is_an_error():
    with pytest.raises(ValueError, match="where a VkPhysicalDeviceShaderCorePropertiesAMD needs"):
        vk.walk_chain(Head(pNext=Gpa2(sType=Core().sType)))


def test_types_must_be_chainable_and_name_their_stype():
    for kind in (vk.VkGpaPerfCounterAMD, vk.VkBaseOutStructure, Core(), int):
        with pytest.raises(TypeError, match="types takes"):
            vk.walk_chain(Head(), types=[kind])
