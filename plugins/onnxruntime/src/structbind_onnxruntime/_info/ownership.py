"""`Ort::detail::Base<OrtKernelInfo>`: the one owner of a kernel info."""

from typing import Any, NoReturn, Self

import structbind as sb
from structbind_onnxruntime._c_api.prototypes import Info, OrtKernelInfo
from structbind_onnxruntime._info import handles

# Type checkers refuse a subscripted class in isinstance.
_INFO_CLASS: type[Info] = Info


class BaseKernelInfo(sb.Struct):
    """Owns one `OrtKernelInfo *`, or is empty. It can be moved, never copied.

    `source` is nothing, a handle to take over, or another info to move from. The runtime's
    `ReleaseKernelInfo` runs once: when the owner, or the array that it is in, is closed or
    collected, or when `put` replaces the handle.
    """

    p_: sb.Pointer[OrtKernelInfo] = sb.ZERO

    def __init__(self, source: "BaseKernelInfo | sb.Pointer[OrtKernelInfo] | None" = None) -> None:
        if isinstance(source, BaseKernelInfo):
            self.put(source)
        elif isinstance(source, _INFO_CLASS):
            if source.address:
                self.p_ = handles.adopt(source)
        elif source is not None:
            name = type(self).__name__
            raise TypeError(
                f"{name} takes a Pointer[OrtKernelInfo] or another info; got "
                f"{type(source).__name__}. See also {name}.array and {name}.cast"
            )

    @classmethod
    def array(cls, count: int) -> "sb.StructBuffer[Self]":
        """Allocate `count` empty infos. The buffer owns whatever is put into its elements."""
        return sb.StructBuffer[cls](count)  # type: ignore[valid-type]

    @classmethod
    def cast(cls, memory: Any) -> Self:
        """View the start of a struct, pointer or buffer as an info. The view owns nothing."""
        if isinstance(memory, _INFO_CLASS):
            raise TypeError(f"cast takes memory that holds a handle; for this, call {cls.__name__}")
        infos = sb.Pointer[cls].wrap(memory)  # type: ignore[valid-type]
        try:
            return infos[0]
        except IndexError:
            raise ValueError(f"cast takes at least {sb.sizeof(cls)} bytes; got fewer") from None

    def put(self, source: "BaseKernelInfo") -> Self:
        """Release the present handle and take that of `source`, which becomes empty.

        Putting an info into itself changes nothing.
        """
        if not isinstance(source, BaseKernelInfo):
            raise TypeError(f"put takes a BaseKernelInfo; got {type(source).__name__}")
        if sb.addressof(source) != sb.addressof(self):
            self._check_movable("replace")
            source._check_movable("move")
            self.p_ = source.p_
            source.p_ = _null()
        return self

    def as_ort_kernel_info(self) -> sb.Pointer[OrtKernelInfo]:
        """The handle, or NULL. This info still owns it, and the pointer closes with the release."""
        handle = self._handle()
        return self.p_ if handle is None else handle.lend(self)

    def release(self) -> sb.Pointer[OrtKernelInfo]:
        """Become empty and give the handle, unreleased. The caller now owns it.

        Pass it to a new info, or to C code that releases it.
        """
        self._check_movable("release")
        handle, field = self._handle(), self.p_
        self.p_ = _null()
        if handle is None:
            return field
        handle.claim = None
        handle.pointer.detach()
        return Info.wrap(handle.pointer)

    def close(self) -> None:
        """Release the handle and end this info. An element or a cast is a view: only it ends."""
        sb.close(self)

    def __bool__(self) -> bool:
        try:
            return not self.p_.is_null
        except sb.ClosedError:
            return False

    def __copy__(self) -> NoReturn:
        raise TypeError(
            f"{type(self).__name__} has one owner; move it with put(), or use KernelInfo.copy()"
        )

    def __deepcopy__(self, memo: object) -> NoReturn:
        self.__copy__()

    def __repr__(self) -> str:
        try:
            address = self.p_.address
        except sb.ClosedError:
            return f"<{type(self).__name__}, closed>"
        return f"<{type(self).__name__}, {hex(address) if address else 'empty'}>"

    def _handle(self) -> handles.Handle | None:
        """None if this is empty, or holds an address that C wrote."""
        field = self.p_
        try:
            handle = handles.known.get(field.address)
        except sb.ClosedError:
            raise sb.ClosedError(
                "this kernel info was borrowed for an __init__ that has returned; "
                "keep info.copy() instead"
            ) from None
        if handle is not None and not handle.borrowed and handle.claim is None:
            raise sb.ClosedError("this kernel info was given away by release() on a copy of it")
        return handle

    def _check_movable(self, action: str) -> None:
        handle = self._handle()
        if handle is not None and handle.borrowed:
            raise ValueError(f"cannot {action} a borrowed kernel info; use info.copy() instead")


def _null() -> Info:
    return Info.from_address(0)
