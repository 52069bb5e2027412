"""How `structbind generate` compares with ctypesgen, and how it grows with the header."""

from __future__ import annotations

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HEADER = "vulkan/vulkan_core.h"
COPIES = 10
PEER = "from ctypesgen.main import main; main()"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def cost(folder: Path, *arguments: str | Path) -> Cost:
    """The processor time and peak memory of one Python process and its children.

    Bytecode is kept in `folder`, so that later runs find it compiled, as after `pip install`.
    """
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        redirections = [(os.POSIX_SPAWN_DUP2, log.fileno(), stream) for stream in (1, 2)]
        child = os.posix_spawn(sys.executable, command, environment, file_actions=redirections)
        _, status, usage = os.wait4(child, 0)
        if status:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def generate(header: Path, out: Path) -> Cost:
    options = ("--name", "vulkan", "--library", "vulkan", "--force", "--out", out)
    return cost(out.parent, "-m", "structbind", "generate", header, *options)


def find_header() -> Path | None:
    found = subprocess.run(
        ["cc", "-M", "-x", "c", "-"], input=f"#include <{HEADER}>\n", capture_output=True, text=True
    )
    return next((Path(word) for word in found.stdout.split() if word.endswith(HEADER)), None)


def enlarged(header: Path) -> str:
    """The header several times over, each copy with names of its own."""
    text = header.read_text().replace('#include "vk_platform.h"', "#include <vulkan/vk_platform.h>")
    names = re.compile(r"\b(?!vk_platform|vk_video)((?:Vk|VK_|vk|PFN_vk|VULKAN_)\w+)")
    return "".join(names.sub(rf"\1_{copy}", text) for copy in range(COPIES))


def main() -> None:
    header = find_header()
    if header is None or importlib.util.find_spec("ctypesgen") is None:
        print(f"generator: skipped, since it needs {HEADER} and ctypesgen")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = folder / "large.h"
        large.write_text(enlarged(header))
        peer_command = ("-c", PEER, header, "-l", "vulkan", "-o", folder / "peer.py")
        rounds = [(generate(header, folder / "out"), cost(folder, *peer_command)) for _ in range(4)]
        ours, peer = (min(costs) for costs in zip(*rounds[1:], strict=True))
        tenfold = generate(large, folder / "large")

    print(f"{'generator':<32}{'CPU s':>8}{'MiB':>8}")
    for title, (seconds, mebibytes) in {
        "ctypesgen, vulkan_core.h": peer,
        "structbind, vulkan_core.h": ours,
        f"structbind, {COPIES} copies of it": tenfold,
    }.items():
        print(f"{title:<32}{seconds:>8.2f}{mebibytes:>8.0f}")
    print(f"time against ctypesgen: {ours.seconds / peer.seconds:.2f}x")
    print(
        f"{COPIES} times the header: {tenfold.seconds / ours.seconds:.1f}x the time, "
        f"{tenfold.mebibytes / ours.mebibytes:.1f}x the memory"
    )


if __name__ == "__main__":
    main()
