"""The real loader over lavapipe alone, with or without the layer that plays an AMD driver."""

import gc
import json
import re
from pathlib import Path

import pytest
import vk_xml
from registry.installed_plugins import generate_and_install

import structbind_vulkan_amd as vk

GPA = "VK_AMD_gpa_interface"
LAYER = "VK_LAYER_STRUCTBIND_gpa"


def installed(folder, pattern, package):
    found = sorted(Path(folder).glob(pattern))
    if not found:
        pytest.skip(f"{folder}/{pattern} is missing; on Debian, install {package}")
    return found


@pytest.fixture(scope="session")
def xml():
    return vk_xml.registry()


@pytest.fixture(scope="session")
def installed_header():
    return installed("/usr/include/vulkan", "vulkan_core.h", "libvulkan-dev")[0].read_text()


@pytest.fixture(scope="session")
def installed_xml():
    return installed("/usr/share/vulkan/registry", "vk.xml", "libvulkan-dev")[0]


@pytest.fixture(scope="session")
def whole_api(installed_xml, tmp_path_factory):
    """The environment in which all of Vulkan is installed as structbind_vk."""
    arguments = ["vulkan/vulkan_core.h", "--library", "vulkan", "--notes-from", installed_xml]
    return generate_and_install(tmp_path_factory.mktemp("whole"), "vk", *arguments)


@pytest.fixture
def lavapipe(monkeypatch):
    """No other driver is loaded, so that no test can change a real GPU's clocks."""
    manifests = installed("/usr/share/vulkan/icd.d", "lvp_icd*.json", "mesa-vulkan-drivers")
    for variable in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(variable, ":".join(map(str, manifests)))
    monkeypatch.delenv("VK_INSTANCE_LAYERS", raising=False)
    monkeypatch.setenv("NODEVICE_SELECT", "1")


@pytest.fixture
def validation(lavapipe, monkeypatch):
    installed(
        "/usr/share/vulkan/explicit_layer.d", "*khronos_validation.json", "vulkan-validationlayers"
    )
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")


@pytest.fixture(scope="session")
def layer_folder(xml, installed_header, build_c, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layer")
    known = set(re.findall(r"\w+", installed_header))
    constants = [name for name in xml.required(GPA, "enum") if "STRUCTURE_TYPE" in name]
    (folder / "from_vk_xml.h").write_text(
        xml.header(xml.required(GPA, "type"), known)
        + "".join(
            f"#define {name} {xml.constants[name]}\n"
            for name in [*constants, "VK_ERROR_VALIDATION_FAILED"]
            if name not in known
        )
    )
    source = Path(__file__).with_name("gpa_layer.c").read_text()
    library = build_c(source, "-std=gnu2x", f"-I{folder}")
    layer = {
        "name": LAYER,
        "type": "GLOBAL",
        "library_path": str(library),
        "api_version": "1.3.0",
        "implementation_version": "1",
        "description": "plays an AMD driver",
        "functions": {
            "vkGetInstanceProcAddr": "layer_instance_proc",
            "vkGetDeviceProcAddr": "layer_device_proc",
        },
        "device_extensions": [
            {"name": name, "spec_version": "1"} for name in (GPA, "VK_KHR_portability_subset")
        ],
    }
    (folder / "layer.json").write_text(json.dumps({"file_format_version": "1.0.0", "layer": layer}))
    return folder


class Layer:
    def __init__(self, log, monkeypatch):
        self._log = log
        self._monkeypatch = monkeypatch

    def play(self, fault):
        self._monkeypatch.setenv("GPA_LAYER_FAULTS", fault)

    @property
    def log(self):
        return self._log.read_text().splitlines()

    @property
    def modes(self):
        """The clock modes that were set, in order."""
        return [int(line.split()[1]) for line in self.log if line.startswith("mode")]


@pytest.fixture
def layer(lavapipe, layer_folder, monkeypatch, tmp_path):
    log = tmp_path / "layer.log"
    monkeypatch.setenv("GPA_LAYER_LOG", str(log))
    monkeypatch.setenv("VK_LAYER_PATH", str(layer_folder))
    monkeypatch.setenv("VK_INSTANCE_LAYERS", LAYER)
    # An earlier test's traceback may hold an instance, whose end must not show in this log.
    gc.collect()
    log.write_text("")
    return Layer(log, monkeypatch)


@pytest.fixture
def device(layer):
    with vk.devices()[0].open() as opened:
        yield opened
