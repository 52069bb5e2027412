"""Other libraries' memory: buffers, numpy, DLPack, ctypes and cffi. None is imported for this."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import VOID
from structbind._codecs.kinds import BYTES, NUMBERS, innermost, without_enum
from structbind._interop import formats

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec
    from structbind._interop.dlpack import Taken


def locate(obj: Any) -> tuple[int, int | None] | None:
    """The address and known size of what a ctypes pointer or a cffi object stands for."""
    if ctypes := sys.modules.get("ctypes"):
        if type(obj).__name__ == "CArgObject":
            address = ctypes.cast(obj, ctypes.c_void_p).value
            return address, max(ctypes.addressof(obj._obj) + ctypes.sizeof(obj._obj) - address, 0)
        simple = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p
        if isinstance(obj, (ctypes._Pointer, ctypes._CFuncPtr, *simple)):
            # ctypes.cast would tie the object into a reference cycle.
            return ctypes.c_void_p.from_address(ctypes.addressof(obj)).value or 0, None
    if (cffi := sys.modules.get("_cffi_backend")) and isinstance(obj, cffi._CDataBase):
        return _locate_cdata(cffi.FFI(), obj)
    return None


def _locate_cdata(ffi: Any, obj: Any) -> tuple[int, int | None]:
    kind = ffi.typeof(obj).kind
    if kind in ("struct", "union"):
        return int(ffi.cast("uintptr_t", ffi.addressof(obj))), ffi.sizeof(obj)
    if kind not in ("array", "pointer"):
        raise TypeError(f"a cffi {kind} has no memory to wrap; make one with ffi.new")
    sized = kind == "array" or type(obj).__name__.endswith("CDataOwn")
    return int(ffi.cast("uintptr_t", obj)), len(ffi.buffer(obj)) if sized else None


def plain_buffer(obj: Any, label: object) -> object:
    """The object to take a buffer from, once it is known to hold plain bytes in one piece."""
    if type(obj).__name__ == "SharedMemory" and obj.buf is not None:
        obj = obj.buf
    if _is_tensor(obj):
        return _take_tensor(obj, label).memory
    if _is_numpy(obj):
        contiguous, holds_objects = obj.flags.c_contiguous, obj.dtype.hasobject
        by_columns = obj.flags.f_contiguous
    else:
        try:
            memory = memoryview(obj)
        except TypeError:
            remedy = "; for an address use from_address" if isinstance(obj, int) else ""
            given = "None" if obj is None else type(obj).__name__
            raise TypeError(
                f"{label} takes a buffer, a struct or a pointer; got {given}{remedy}"
            ) from None
        with memory:
            # A format writes a field as `code:name:`, and the code of a Python object is "O".
            codes = "".join(memory.format.split(":")[::2])
            contiguous, holds_objects = memory.c_contiguous, "O" in codes
            by_columns = memory.f_contiguous
    if holds_objects:
        raise TypeError(f"{label} takes plain data; got a buffer of Python objects")
    _check_order(contiguous, by_columns, label)
    return obj


def _check_order(in_c_order: bool, in_fortran_order: bool, label: object) -> None:
    if in_c_order:
        return
    if in_fortran_order:
        raise ValueError(
            f"{label} takes memory in C order; got Fortran order. If C wants columns, pass the "
            "transpose a.T, which is the same memory; if it wants rows, pass the copy "
            "numpy.ascontiguousarray(a)"
        )
    raise ValueError(f"{label} takes memory in one piece and in C order; copy it first")


def _take_tensor(obj: Any, label: object) -> Taken:
    from structbind._interop.dlpack import Taken

    tensor = Taken(obj, label)
    _check_order(tensor.in_c_order, tensor.in_fortran_order, label)
    return tensor


def adapt(value: Any, pointer: Codec, label: object) -> _native.View:
    """A view of an argument or a field's value that is not one of ours."""
    element = pointer.element
    cls: type[_native.Pointer[Any]] = pointer.type
    given = type(value).__name__
    if element.kind == "void" and _is_numpy_scalar(value):
        # A copy, since numpy shares some scalars, and nothing can stop C from writing.
        return cls.wrap(memoryview(bytearray(value.tobytes())).toreadonly())
    if _is_tensor(value):
        tensor = _take_tensor(value, label)
        if element.kind in BYTES or tensor.kind == without_enum(innermost(element)).kind:
            return cls._wrap_buffer(tensor.memory, value)
        given, remedy = f"a tensor of {tensor.kind}", f"; convert it to {innermost(element)}"
    elif _has_memory(value):
        if element.kind in BYTES or _holds(value, element):
            if locate(value) is None:
                plain_buffer(value, label)  # Raises with the label in its message.
            return cls.wrap(value)
        given = f"an array of {value.dtype}" if _is_numpy(value) else given
        remedy = f", which does not hold {element}; {_remedy_for_elements(value, pointer)}"
    elif isinstance(value, int):
        remedy = "; use None for NULL, and from_address for an address"
    elif isinstance(value, str):
        remedy = "; text needs sb.CString, or encoding to bytes"
    elif isinstance(value, list | tuple) and element.kind != "void":
        remedy = f"; allocate the elements with {pointer.type.__name__}(values)"
    else:
        remedy = ""
    raise TypeError(f"{label} takes {pointer}; got {given}{remedy}")


def _remedy_for_elements(value: Any, pointer: Codec) -> str:
    """A cast would read one type's bits as another's, so only memory of no type is told to cast."""
    element = without_enum(innermost(pointer.element))
    is_number = element.kind in NUMBERS or element.kind == "bool"
    if _is_numpy(value) and is_number:
        return f"convert it with .astype(numpy.{formats.numpy_dtype(element).type.__name__})"
    if _is_numpy(value) and element.kind != "opaque":
        return f"make the array with dtype=sb.dtype({element})"
    if is_number and (memory_kind := _number_kind(value)) and memory_kind not in BYTES:
        return f"give it values of {element}, as {pointer}(values) has"
    return f"if its bytes are those of {element}, {pointer}.wrap(...) casts it"


def _number_kind(value: Any) -> str | None:
    from structbind._interop import foreign_types

    if theirs := foreign_types.target_of(value):
        while theirs.kind == "array":
            (theirs,) = theirs.parts()
        return theirs.kind if theirs.kind in NUMBERS else None
    with memoryview(value) as memory:
        return formats.number_kind(memory.format, memory.itemsize)


def same_bytes(source: Any, pointer: Codec) -> _native.View | None:
    """A view of a source that can be copied byte for byte, or None if it must go by value."""
    element = pointer.element
    if isinstance(source, _native.View):
        codec = _native.codec_of_view(source)
        given = codec if codec.kind == "struct" else codec.element
        if codec.kind == "array" and element.accepts(codec):
            return source
        raw = element.kind in BYTES or given.kind in BYTES
        if not raw and not (element.accepts(given) and element.size == given.size):
            raise TypeError(
                f"cannot copy {codec} to {pointer}; list(...) gives its values to convert, and "
                f"{pointer}.wrap(...) takes its bytes as they are"
            )
        return source if codec.kind != "array" or memoryview(source).c_contiguous else None
    if not _has_memory(source):
        return None
    raw = not _is_numpy(source) and (bool(locate(source)) or memoryview(source).format in "Bbc")
    if not (raw or element.kind == "void" or _holds(source, element)):
        return same_elements(source, element) if _is_numpy(source) and source.ndim > 1 else None
    if _is_numpy(source) and not source.flags.c_contiguous:
        source = source.copy()
    view: _native.View = provided.pointer_class(VOID).wrap(source)
    return view


def same_elements(array: Any, element: Codec) -> _native.View | None:
    """A pointer to a numpy array's elements, or None if C is to convert them one by one.

    An array of several dimensions gives its elements in C order.
    """
    if not element.size or element.kind not in NUMBERS | {"struct", "bool", "enum", "swapped"}:
        return None
    exact = element.kind in NUMBERS | {"struct"} and formats.is_dtype_of(array.dtype, element)
    if array.ndim > 1:
        # A numpy.matrix has two dimensions whatever is done to it.
        array = sys.modules["numpy"].asarray(array).reshape(-1)
        if not exact:
            converted: _native.View = provided.pointer_class(element)(array)
            return converted
    if not exact or array.ndim == 0:
        return None
    contiguous = array if array.flags.c_contiguous else array.copy()
    view: _native.View = provided.pointer_class(element).wrap(contiguous)
    return view


def as_ctypes_argument(view: _native.View) -> object:
    """A ctypes pointer to a view's memory, which stays valid for as long as that pointer lives."""
    import ctypes

    from structbind._interop.foreign_types import ctypes_number

    codec = _native.codec_of_view(view)
    element = codec if codec.kind == "struct" else codec.element
    target = None if element.is_text_char else ctypes_number(element)
    argument: Any = ctypes.cast(_native.extent(view)[0], ctypes.POINTER(target or ctypes.c_char))
    argument.pin = _native.pin(view)
    return argument


def _is_numpy(obj: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(obj, numpy.ndarray)


def _is_numpy_scalar(obj: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(obj, numpy.number | numpy.bool_)


def _is_tensor(obj: object) -> bool:
    """Whether DLPack is the only way to this object's memory."""
    return not _is_numpy(obj) and hasattr(obj, "__dlpack__") and not _has_buffer(obj)


def _has_memory(obj: Any) -> bool:
    """Whether this stands for memory. A numpy scalar has a buffer too, but stands for a value."""
    if _is_numpy(obj) or locate(obj):
        return True
    is_number = hasattr(obj, "__index__") or hasattr(obj, "__float__")
    return (not is_number or hasattr(obj, "__dlpack__")) and _has_buffer(obj)


def _has_buffer(obj: Any) -> bool:
    try:
        memoryview(obj).release()
    except (TypeError, BufferError):
        return False
    return True


def _holds(buffer: Any, element: Codec) -> bool:
    if _is_numpy(buffer):
        return element.kind != "opaque" and formats.is_dtype_of(buffer.dtype, element)
    from structbind._interop import foreign_types

    if theirs := foreign_types.target_of(buffer):
        # Memory of known length may be the numbers of an array, one after another.
        place = locate(buffer)
        is_sized = place is None or place[1] is not None
        return foreign_types.holds(theirs, innermost(element) if is_sized else element)
    return _number_kind(buffer) == innermost(element).kind
