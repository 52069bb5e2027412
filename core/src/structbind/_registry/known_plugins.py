"""A list of published plugins, so that a message about an unknown name can say what to install.

Nothing else reads it: a plugin that is listed here is found and loaded like any other.
"""

from typing import NamedTuple


class KnownPlugin(NamedTuple):
    distribution: str
    package: str
    source: str  # Where to install it from.
    patterns: tuple[str, ...]  # Shell patterns for the names that it registers.


KNOWN_PLUGINS = {
    "bullet_opencl": KnownPlugin(
        "structbind-bullet-opencl",
        "structbind_bullet_opencl",
        "plugins/bullet_opencl in the structbind repository",
        ("b3OpenCL*",),
    ),
    "jocl_sizeof": KnownPlugin(
        "structbind-jocl-sizeof",
        "structbind_jocl_sizeof",
        "plugins/jocl_sizeof in the structbind repository",
        ("cl_*", "POINTER", "size_t"),
    ),
    "onnxruntime": KnownPlugin(
        "structbind-onnxruntime",
        "structbind_onnxruntime",
        "plugins/onnxruntime in the structbind repository",
        ("Ort*", "ONNX*", "BaseKernelInfo"),
    ),
    "vulkan_amd": KnownPlugin(
        "structbind-vulkan-amd",
        "structbind_vulkan_amd",
        "plugins/vulkan_amd in the structbind repository",
        ("Vk*",),
    ),
}
