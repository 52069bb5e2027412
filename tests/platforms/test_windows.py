"""What only Windows has, and what it cannot do."""

import sys
import threading

import pytest

import structbind as sb

ON_WINDOWS = sys.platform == "win32"
only_on_windows = pytest.mark.skipif(not ON_WINDOWS, reason="only Windows has this")
pytestmark = pytest.mark.optional

kernel32 = sb.Library("kernel32")
ERROR_INVALID_HANDLE = 6


@kernel32.function
def CloseHandle(handle: sb.VoidPtr) -> sb.c_int: ...
@kernel32.function
def GetLastError() -> sb.uint32: ...


@pytest.mark.skipif(ON_WINDOWS, reason="Windows has it")
def test_the_last_error_is_refused_elsewhere():
    for use in (sb.get_last_error, lambda: sb.set_last_error(0)):
        with pytest.raises(OSError, match="only Windows"):
            use()


@only_on_windows
def test_each_thread_keeps_the_last_error_of_its_own_calls():
    assert CloseHandle(None) == 0
    other = threading.Thread(target=sb.set_last_error, args=[99])
    other.start()
    other.join()
    assert sb.get_last_error() == ERROR_INVALID_HANDLE
    sb.set_last_error(2**32 - 1)
    assert GetLastError() == 2**32 - 1
    with pytest.raises(OverflowError):
        sb.set_last_error(-1)


@only_on_windows
def test_a_callback_reads_and_sets_the_last_error_of_c(build_c):
    source = """
        #include <windows.h>
        DWORD around(void (*f)(void)) { SetLastError(5); f(); return GetLastError(); }
    """

    Action = sb.Function[[], None]

    @sb.Library(build_c(source)).function
    def around(f: Action) -> sb.uint32: ...

    assert around(Action(lambda: sb.set_last_error(sb.get_last_error() + 1))) == 6


@only_on_windows
def test_a_path_reaches_c_in_the_code_page_or_is_refused(tmp_path):
    @sb.Library("c").function
    def remove(path: sb.CString) -> sb.c_int: ...

    path = tmp_path / "café"
    path.touch()
    assert (remove(path), path.exists()) == (0, False)
    with pytest.raises(ValueError, match="code page.*WString"):
        remove(tmp_path / "\N{SNOWMAN}")


@only_on_windows
def test_memory_that_free_cannot_take_is_not_detached():
    class Wide(sb.Struct, align=64):
        value: sb.int32

    pointer = sb.Pointer[Wide](1)
    assert pointer.address % 64 == 0
    with pytest.raises(ValueError, match="Windows"):
        pointer.detach()
    assert pointer[0].value == 0
