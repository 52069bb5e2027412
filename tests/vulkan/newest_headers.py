"""The headers that belong to the newest vk.xml, written by Khronos's own generator.

Debian's are too old to have VK_AMD_gpa_interface.
"""

from importlib.metadata import distribution
from xml.etree import ElementTree

from vulkan_object.cgenerator import CGeneratorOptions, COutputGenerator
from vulkan_object.reg import Registry
from vulkan_object.vkconventions import VulkanConventions

VK_XML = distribution("vulkan-object").locate_file("vulkan_object/vk.xml")


def write(folder):
    """Fill a folder for `-I`. vk_platform.h is the installed one."""
    video = VK_XML.with_name("video.xml")
    for extension in ElementTree.parse(video).iterfind("extensions/extension"):
        name = extension.get("name")
        _write(video, folder / "vk_video" / f"{name}.h", emitExtensions=f"^{name}$")
    extensions = ElementTree.parse(VK_XML).iterfind("extensions/extension")
    for_a_platform = "|".join(each.get("name") for each in extensions if each.get("platform"))
    header = folder / "vulkan" / "vulkan_core.h"
    removed = f"^({for_a_platform})$"
    _write(VK_XML, header, versions=".*", emitExtensions=".*", removeExtensions=removed)
    header.write_text(header.read_text().replace('"vk_platform.h"', "<vulkan/vk_platform.h>"))


def _write(xml, header, **selection):
    header.parent.mkdir(exist_ok=True)
    options = CGeneratorOptions(
        conventions=VulkanConventions(),
        filename=header.name,
        directory=str(header.parent),
        apiname="vulkan",
        defaultExtensions="vulkan",
        genFuncPointers=True,
        protectFeature=False,
        apientryp="VKAPI_PTR *",
        **selection,
    )
    registry = Registry(COutputGenerator(diagFile=None), options)
    registry.loadElementTree(ElementTree.parse(xml))
    registry.apiGen()
