"""Runs the README's examples here, with the `python`, `pip` and `structbind` that are on PATH.

This script itself runs on the host, since Windows has no shell for the console blocks.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests" / "docs"))

from page_runner import blocks_of, run_console  # noqa: E402

blocks = list(blocks_of((ROOT / "README.md").read_text("utf-8")))
for block in blocks:
    if block.file:
        Path(block.file).write_text(block.text, "utf-8")
with subprocess.Popen(["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
    for block in blocks:
        if block.language == "console" and not block.file:
            run_console(shell, block, "README.md")
# The Python blocks use what the commands installed.
code = "\n".join(block.text for block in blocks if block.language == "python" and not block.file)
Path("examples.py").write_text(code, "utf-8")
subprocess.run(["python", "examples.py"], check=True)
print("The README's examples ran.")
