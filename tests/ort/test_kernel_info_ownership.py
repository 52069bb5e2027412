"""BaseKernelInfo, with real kernel infos and a count of the real ReleaseKernelInfo's calls."""

import contextlib
import copy
import gc
import weakref

import pytest
from ort_models import inspect_info, load, model, node, op, options_with, seen

import structbind as sb
import structbind_onnxruntime as sbo
from structbind_onnxruntime import BaseKernelInfo, KernelInfo, OrtKernelInfo
from structbind_onnxruntime._c_api import runtime

Handle = sb.Pointer[OrtKernelInfo]


@pytest.fixture(scope="module")
def original():
    info, session = inspect_info(KernelInfo.copy, model(node(answer=42)))
    yield info
    del session


@pytest.fixture
def released(monkeypatch):
    """The addresses that reach ReleaseKernelInfo, in order."""
    gc.collect()
    addresses, real = [], runtime.api().ReleaseKernelInfo

    def release(handle):
        addresses.append(handle.address)
        real(handle)

    # The runtime's own table is read-only.
    table = copy.copy(runtime.api())
    table.ReleaseKernelInfo = release
    monkeypatch.setattr(runtime, "_api", table)
    return addresses


def address(info):
    return info.as_ort_kernel_info().address


def test_the_layout_is_one_pointer(original):
    assert sb.sizeof(BaseKernelInfo) == sb.sizeof(KernelInfo) == sb.sizeof(sb.VoidPtr)
    assert sb.Pointer[sb.uintptr_t].wrap(original)[0] == address(original) != 0


def test_an_empty_info_releases_nothing(released):
    for info in (BaseKernelInfo(), BaseKernelInfo(None), BaseKernelInfo(Handle.from_address(0))):
        assert not info and info.as_ort_kernel_info().is_null and info.release().is_null
        info.close()
    assert released == []
    with pytest.raises(sb.NullPointerError, match="empty"):
        KernelInfo().node_name


def test_close_releases_once(original, released):
    info = original.copy()
    expected, handle = address(info), info.as_ort_kernel_info()
    info.close()
    assert released == [expected] and not info and repr(info) == "<KernelInfo, closed>"
    info.close()
    for use in (lambda: info.node_name, info.release, info.copy, lambda: handle.address):
        with pytest.raises(sb.ClosedError):
            use()
    info = handle = None
    assert released == [expected]


def test_with_and_collection_release_too(original, released):
    with original.copy() as first:
        second = original.copy()
        expected = [address(first), address(second)]
    assert released == expected[:1]
    del second
    assert released == expected


def test_a_handle_keeps_its_owner_alive(original, released):
    handle = original.copy().as_ort_kernel_info()
    expected = handle.address
    assert released == []
    del handle
    assert released == [expected]


def test_move_construction_empties_the_source(original, released):
    source = original.copy()
    expected = address(source)
    base = BaseKernelInfo(source)
    assert not source and address(base) == expected
    source.close()
    target = KernelInfo(base)
    assert released == [] and target.attribute("answer", int) == 42
    target.close()
    assert released == [expected]


def test_put_releases_the_old_handle_and_is_safe_on_itself(original, released):
    target, source = original.copy(), original.copy()
    old, new = address(target), address(source)
    assert target.put(source) is target
    assert released == [old] and address(target) == new and not source
    target.put(target).put(KernelInfo.cast(target))
    assert released == [old] and target.attribute("answer", int) == 42
    target.put(BaseKernelInfo())
    assert released == [old, new] and not target


def test_release_gives_up_ownership_without_freeing(original, released):
    info = original.copy()
    expected = address(info)
    handle = info.release()
    assert not info and handle.address == expected
    info.close()
    assert released == []
    with KernelInfo(handle) as adopted:
        assert adopted.attribute("answer", int) == 42
    assert released == [expected]
    with pytest.raises(sb.ClosedError):
        KernelInfo(handle)


def test_a_released_handle_can_be_freed_by_c(original, released):
    handle = original.copy().release()
    expected = handle.address
    runtime.api().ReleaseKernelInfo(handle)
    del handle
    gc.collect()
    with original.copy() as successor:
        assert released == [expected] and successor.attribute("answer", int) == 42
    assert len(released) == 2


def test_a_handle_made_by_c_is_adopted(original, released):
    out = sb.Pointer[Handle]()
    address_of_copy = runtime.api().CopyKernelInfo.address
    plain = sb.Function[[Handle, sb.Pointer[Handle]], sb.VoidPtr].from_address(address_of_copy)
    assert not plain(original.as_ort_kernel_info(), out)
    stranger = KernelInfo.cast(out)
    with pytest.raises(ValueError, match="unknown origin"):
        stranger.node_name
    expected, handle = address(stranger), stranger.release()
    with KernelInfo(handle) as adopted:
        assert adopted.attribute("answer", int) == 42
    assert released == [expected]
    with pytest.raises(sb.ClosedError):
        KernelInfo(handle)


def test_a_handle_cannot_get_a_second_owner(original, released):
    with pytest.raises(ValueError, match="already has an owner"):
        BaseKernelInfo(original.as_ort_kernel_info())
    for duplicate in (copy.copy, copy.deepcopy):
        with pytest.raises(TypeError, match="one owner"):
            duplicate(original)
    assert released == [] and original.attribute("answer", int) == 42


@pytest.mark.parametrize("ending", ["close", "collection"])
def test_an_array_releases_each_element_once(original, released, ending):
    array = KernelInfo.array(4)
    assert [bool(element) for element in array] == [False] * 4
    expected = [address(array[index].put(original.copy())) for index in (0, 1, 3)]
    array[0].close()
    array[2].put(array[3])
    assert released == [] and array[2].attribute("answer", int) == 42 and not array[3]
    if ending == "close":
        array.close()
    else:
        del array
    assert sorted(released) == sorted(expected)


def test_position_and_get_pointer_pick_an_element(original):
    array = BaseKernelInfo.array(3)
    expected = address(array[2].put(original.copy()))
    assert address(array.get_pointer(2)[0]) == expected
    array.position = 2
    assert address(array.current) == expected


def test_a_cast_shares_the_handle_and_owns_nothing(original, released):
    owner = BaseKernelInfo(original.copy())
    view = KernelInfo.cast(owner)
    assert view.attribute("answer", int) == 42
    view.close()
    assert released == [] and owner
    view = KernelInfo.cast(sb.pointer(owner))
    owner.close()
    assert len(released) == 1
    with pytest.raises(sb.ClosedError):
        view.node_name


def test_a_bytewise_copy_never_releases_twice(original, released):
    info, array = original.copy(), KernelInfo.array(2)
    array[0] = array[1] = info
    info.close()
    assert released == [] and array[0].attribute("answer", int) == 42
    handle = array[0].release()
    with pytest.raises(sb.ClosedError, match="given away"):
        array[1].node_name
    array.close()
    assert released == []
    KernelInfo(handle).close()
    assert len(released) == 1


@pytest.mark.parametrize(
    "steal",
    [
        KernelInfo,
        KernelInfo.release,
        lambda info: KernelInfo(info.as_ort_kernel_info()),
        lambda info: info.put(KernelInfo()),
    ],
)
def test_a_borrowed_info_cannot_be_taken_over(steal, released):
    with pytest.raises(ValueError, match="borrowed"):
        seen(steal)
    assert released == []


def test_closing_a_borrowed_info_releases_nothing(released):
    seen(KernelInfo.close)
    assert released == []


def test_a_borrowed_info_ends_with_its_call():
    (info, handle), _session = inspect_info(lambda info: (info, info.as_ort_kernel_info()))
    # The next borrowed info is at the same place on the runtime's stack.
    for use in (lambda: info.node_name, lambda: seen(lambda _: info.node_name), info.copy):
        with pytest.raises(sb.ClosedError, match=r"borrowed.*copy\(\)"):
            use()
    with pytest.raises(sb.ClosedError):
        handle.address
    assert not info


def test_a_copy_cannot_be_read_after_its_session_but_is_released(released):
    (info, logger), session = inspect_info(lambda info: (info.copy(), info.logger))
    moved = KernelInfo(info.copy().release())
    assert info.node_name == moved.node_name == "node of y"
    del session
    for use in (lambda: info.node_name, lambda: moved.input_count, lambda: logger.critical("late")):
        with pytest.raises(sb.ClosedError, match="InferenceSession .* is gone"):
            use()
    info.close()
    moved.close()
    assert len(released) == 2


def test_a_dying_session_ends_every_nodes_copy_before_any_finalizer_and_no_other():
    copies, readable = [], []

    @op()
    class Curious:
        def __init__(self, info):
            copies.append(info.copy())

        def compute(self, ctx): ...

        def __del__(self):
            for index, info in enumerate(copies):
                with contextlib.suppress(sb.ClosedError):
                    info.node_name
                    readable.append(index)

    options = options_with(Curious)
    serialized = model(node(outputs=["a"]), node(inputs=["a"]))
    sessions = [load(options, serialized), load(options, serialized)]
    del sessions[0]
    assert readable == [2, 3, 2, 3]


@pytest.mark.parametrize("source", [3, "info", sb.Pointer[sb.int32](2), bytearray(8)])
def test_anything_else_is_refused(source):
    with pytest.raises(TypeError, match="array and BaseKernelInfo.cast"):
        sbo.BaseKernelInfo(source)
    with pytest.raises(TypeError, match="put takes a BaseKernelInfo"):
        sbo.BaseKernelInfo().put(source)


def test_memory_and_handles_are_not_taken_for_each_other(original):
    for memory in (bytearray(64), sb.VoidPtr(64)):
        with pytest.raises(ValueError, match="is no OrtKernelInfo"):
            BaseKernelInfo(Handle.wrap(memory))
    with pytest.raises(TypeError, match="memory that holds a handle"):
        BaseKernelInfo.cast(original.as_ort_kernel_info())
    with pytest.raises(ValueError, match="at least 8 bytes"):
        BaseKernelInfo.cast(bytearray(7))


def test_a_read_keeps_the_session_that_another_thread_drops(monkeypatch):
    info, *held = inspect_info(KernelInfo.copy)
    native, real = weakref.ref(held[0]._sess), runtime.api().KernelInfo_GetInputCount
    alive = []

    class Dropping(runtime.Api):
        def input_count(self, handle):
            held.clear()
            alive.append(native() is not None)
            count = sb.Pointer[sb.size_t]()
            real(handle, count)
            return count[0]

    monkeypatch.setattr(runtime, "_api", sb.Pointer[Dropping].wrap(runtime.api())[0])
    assert (info.input_count, alive, native()) == (1, [True], None)
    with pytest.raises(sb.ClosedError, match="is gone"):
        info.input_count
