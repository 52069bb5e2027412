"""What a generated plugin costs at start-up: against PyPI's `vulkan`, and as it grows."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from startup import costs, report

THREE_STRUCTS = """
application = vk.VkApplicationInfo(sType=vk.VK_STRUCTURE_TYPE_APPLICATION_INFO, apiVersion=1)
vk.VkInstanceCreateInfo(pApplicationInfo=application)
vk.VkExtent2D(width=640, height=480)
"""


def generate(folder: Path, name: str, header: str, library: str) -> str:
    """Make a plugin, and give the statement that puts it on `sys.path`."""
    arguments = ["generate", header, "--library", library, "--name", name, "--out", name]
    command = [sys.executable, "-m", "structbind", *arguments, "--no-shim"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return f"import sys; sys.path.append({str(folder / name / 'src')!r})"


def of_size(folder: Path, declarations: int) -> tuple[str, str]:
    """A program that imports a plugin of so many structs and functions, and uses one of each."""
    name = f"size{declarations}"
    text = "".join(
        f"typedef struct {{ int kind; double ratio; void *next; }} S{n};\n"
        f"/** Fill in the struct. */\nint fill{n}(S{n} *out, const char *text, int flags);\n"
        for n in range(declarations // 2)
    )
    (folder / f"{name}.h").write_text(text)
    use = f"import structbind_{name} as lib; lib.S5(kind=3); lib.fill5"
    return generate(folder, name, f"{name}.h", "c"), use


def main() -> None:
    print(f"{'generated plugins':<44}{'ours':>8}{'against':>8}{'ratio':>11}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if importlib.util.find_spec("vulkan"):
            setup = generate(folder, "vk", "vulkan/vulkan_core.h", "vulkan")
            ours, peer = costs(
                folder,
                (setup, f"import structbind_vk as vk{THREE_STRUCTS}"),
                (setup, f"import vulkan as vk{THREE_STRUCTS}"),
            )
            report("Vulkan and three structs, against vulkan", ours[0], peer[0], "ms")
        else:
            print("Vulkan: skipped, since it needs PyPI's vulkan")
        small, medium, large = costs(folder, *(of_size(folder, n) for n in (200, 2000, 20_000)))
        report("2,000 declarations, against 200", medium[0], small[0], "ms")
        report("20,000 declarations, against 200", large[0], small[0], "ms")


if __name__ == "__main__":
    main()
