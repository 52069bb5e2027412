"""Which OpenCL query answers each field of the two structs, and how the answer is stored."""

import sys

import structbind as sb
from structbind_bullet_opencl._arguments import checked_handle
from structbind_bullet_opencl._declarations import B3_MAX_STRING_LENGTH
from structbind_bullet_opencl._opencl import ask_device, ask_platform, cl_device_id, cl_platform_id

PLATFORM_TEXTS = {
    "m_platformVendor": 0x0903,  # CL_PLATFORM_VENDOR
    "m_platformName": 0x0902,  # CL_PLATFORM_NAME
    "m_platformVersion": 0x0901,  # CL_PLATFORM_VERSION
}
DEVICE_TEXTS = {
    "m_deviceName": 0x102B,  # CL_DEVICE_NAME
    "m_deviceVendor": 0x102C,  # CL_DEVICE_VENDOR
    "m_driverVersion": 0x102D,  # CL_DRIVER_VERSION
    "m_deviceExtensions": 0x1030,  # CL_DEVICE_EXTENSIONS
}
_TEXTS = PLATFORM_TEXTS | DEVICE_TEXTS
DEVICE_NUMBERS = {
    "m_deviceType": 0x1000,  # CL_DEVICE_TYPE
    "m_computeUnits": 0x1002,  # CL_DEVICE_MAX_COMPUTE_UNITS
    "m_workitemDims": 0x1003,  # CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS
    "m_image2dMaxWidth": 0x1011,  # CL_DEVICE_IMAGE2D_MAX_WIDTH
    "m_image2dMaxHeight": 0x1012,  # CL_DEVICE_IMAGE2D_MAX_HEIGHT
    "m_image3dMaxWidth": 0x1013,  # CL_DEVICE_IMAGE3D_MAX_WIDTH
    "m_image3dMaxHeight": 0x1014,  # CL_DEVICE_IMAGE3D_MAX_HEIGHT
    "m_image3dMaxDepth": 0x1015,  # CL_DEVICE_IMAGE3D_MAX_DEPTH
    "m_workgroupSize": 0x1004,  # CL_DEVICE_MAX_WORK_GROUP_SIZE
    "m_clockFrequency": 0x100C,  # CL_DEVICE_MAX_CLOCK_FREQUENCY
    "m_constantBufferSize": 0x1020,  # CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE
    "m_localMemSize": 0x1023,  # CL_DEVICE_LOCAL_MEM_SIZE
    "m_globalMemSize": 0x101F,  # CL_DEVICE_GLOBAL_MEM_SIZE
    "m_errorCorrectionSupport": 0x1024,  # CL_DEVICE_ERROR_CORRECTION_SUPPORT
    "m_localMemType": 0x1022,  # CL_DEVICE_LOCAL_MEM_TYPE
    "m_maxReadImageArgs": 0x100E,  # CL_DEVICE_MAX_READ_IMAGE_ARGS
    "m_maxWriteImageArgs": 0x100F,  # CL_DEVICE_MAX_WRITE_IMAGE_ARGS
    "m_addressBits": 0x100D,  # CL_DEVICE_ADDRESS_BITS
    "m_maxMemAllocSize": 0x1010,  # CL_DEVICE_MAX_MEM_ALLOC_SIZE
    "m_queueProperties": 0x102A,  # CL_DEVICE_QUEUE_PROPERTIES
    "m_imageSupport": 0x1016,  # CL_DEVICE_IMAGE_SUPPORT
    "m_vecWidthChar": 0x1006,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
    "m_vecWidthShort": 0x1007,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
    "m_vecWidthInt": 0x1008,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
    "m_vecWidthLong": 0x1009,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
    "m_vecWidthFloat": 0x100A,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
    "m_vecWidthDouble": 0x100B,  # CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
}
CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005

# Bytes of text that a field holds before its NUL.
TEXT_ROOM = B3_MAX_STRING_LENGTH - 1


def full_text(handle: cl_platform_id | cl_device_id | sb.Opaque, field: str) -> str:
    """The whole string behind a text field, such as "m_deviceExtensions", however long it is.

    `handle` comes from `platform_ids` or `device_ids`, and the driver owns it.
    """
    if field in PLATFORM_TEXTS:
        answer = ask_platform(checked_handle(handle, cl_platform_id), PLATFORM_TEXTS[field])
    elif field in DEVICE_TEXTS:
        answer = ask_device(checked_handle(handle, cl_device_id), DEVICE_TEXTS[field])
    else:
        raise ValueError(f"the text fields are {', '.join(_TEXTS)}; got {field!r}")
    return answer.partition(b"\0")[0].decode("utf-8", "surrogateescape")


def fitted_text(handle: cl_platform_id | cl_device_id, field: str) -> str:
    """As many whole characters of the string as its field holds."""
    text = full_text(handle, field)[:TEXT_ROOM]
    while encoded_size(text) > TEXT_ROOM:
        text = text[:-1]
    return text


def encoded_size(text: str) -> int:
    """The number of bytes that the driver gave for this text."""
    return len(text.encode("utf-8", "surrogateescape"))


def number(device: cl_device_id, field: str) -> int:
    """The answer at the driver's own width, which for m_workitemDims is not the field's."""
    return int.from_bytes(ask_device(device, DEVICE_NUMBERS[field]), sys.byteorder)


def work_item_sizes(device: cl_device_id) -> list[int]:
    """Exactly three sizes, though a device may have more dimensions, and a custom one fewer."""
    answer = ask_device(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)
    return [*sb.Pointer[sb.size_t].wrap(answer), 0, 0, 0][:3]
