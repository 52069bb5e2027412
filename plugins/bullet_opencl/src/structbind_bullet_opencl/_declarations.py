"""The types of Bullet3OpenCL/Initialize/b3OpenCLUtils.h."""

import enum
from typing import Annotated

import structbind as sb

B3_MAX_STRING_LENGTH = 1024
Text = Annotated[str, sb.Length(B3_MAX_STRING_LENGTH)]


class DeviceType(enum.IntFlag):
    """OpenCL's `cl_device_type`: the `CL_DEVICE_TYPE_*` bits. `ALL` finds no custom device."""

    DEFAULT = 1
    CPU = 2
    GPU = 4
    ACCELERATOR = 8
    CUSTOM = 16
    ALL = 0xFFFF_FFFF


cl_device_type = Annotated[DeviceType, sb.uint64]


class b3OpenCLPlatformInfo(sb.Struct):
    """An OpenCL platform's strings. A new one owns its memory; a buffer's element is a view."""

    m_platformVendor: Text = ""
    m_platformName: Text = ""
    m_platformVersion: Text = ""


class b3OpenCLDeviceInfo(sb.Struct):
    """An OpenCL device's limits. A new one owns its memory; a buffer's element is a view."""

    m_deviceName: Text = ""
    m_deviceVendor: Text = ""
    m_driverVersion: Text = ""
    m_deviceExtensions: Text = ""
    m_deviceType: cl_device_type = sb.ZERO
    m_computeUnits: sb.uint32 = 0
    m_workitemDims: sb.size_t = 0
    m_workItemSize: Annotated[sb.Array[sb.size_t], sb.Length(3)] = sb.ZERO
    m_image2dMaxWidth: sb.size_t = 0
    m_image2dMaxHeight: sb.size_t = 0
    m_image3dMaxWidth: sb.size_t = 0
    m_image3dMaxHeight: sb.size_t = 0
    m_image3dMaxDepth: sb.size_t = 0
    m_workgroupSize: sb.size_t = 0
    m_clockFrequency: sb.uint32 = 0
    m_constantBufferSize: sb.uint64 = 0
    m_localMemSize: sb.uint64 = 0
    m_globalMemSize: sb.uint64 = 0
    m_errorCorrectionSupport: sb.uint32 = 0
    m_localMemType: sb.uint32 = 0
    m_maxReadImageArgs: sb.uint32 = 0
    m_maxWriteImageArgs: sb.uint32 = 0
    m_addressBits: sb.uint32 = 0
    m_maxMemAllocSize: sb.uint64 = 0
    m_queueProperties: sb.uint64 = 0
    m_imageSupport: sb.uint32 = 0
    m_vecWidthChar: sb.uint32 = 0
    m_vecWidthShort: sb.uint32 = 0
    m_vecWidthInt: sb.uint32 = 0
    m_vecWidthLong: sb.uint32 = 0
    m_vecWidthFloat: sb.uint32 = 0
    m_vecWidthDouble: sb.uint32 = 0
