"""Threads that are the first to use a name or a type at the same moment all get the same object."""

import enum
from pathlib import Path
from typing import Annotated

import pytest
from racing import ROUNDS, together

import structbind as sb


@pytest.mark.forked
def test_types_that_are_made_from_a_new_struct():
    def race():
        class Color(enum.IntEnum):
            RED = 1

        class Item(sb.Struct):
            count: sb.c_int = 0
            items: Annotated[sb.Pointer[sb.c_int], sb.Length("count")] = sb.ZERO
            next: sb.Pointer["Item"] = sb.ZERO

        def job(_):
            item = Item(items=[1, 2], next=Item(items=[3]))
            assert list(item.next[0].items) == [3]
            assert memoryview(sb.Pointer[Item](2)).nbytes == 2 * sb.sizeof(Item)
            color = Annotated[Color, sb.uint32]
            function = sb.Function[[sb.Pointer[Item], color], None]
            return sb.Pointer[Item], sb.StructBuffer[Item], sb.Pointer[color], function

        assert len(set(together(job, job, job))) == 1

    for _ in range(ROUNDS // 40):
        race()


@pytest.mark.forked
def test_handles_get_different_addresses():
    def job(_):
        return [sb.Handle(number) for number in range(2 * ROUNDS)]

    for handles in together(job, job, job):
        assert [sb.Handle.resolve(each.address) for each in handles] == list(range(2 * ROUNDS))


def test_the_names_of_the_package_and_the_registry(run_python):
    code = f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from racing import together
        import structbind as sb

        def job(choices):
            names = choices.sample(sb.__all__, len(sb.__all__))
            found = {{name: id(getattr(sb, name)) for name in names}}
            return found, sb.Sizeof.cl_mem, id(sb.registry()["VkGpaDeviceGetClockInfoAMD"].type)

        first, *others = together(job, job, job, job)
        print(others == [first] * 3, first[1])
    """
    assert run_python(code).split() == ["True", "8"]
