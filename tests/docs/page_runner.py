"""Runs the blocks of one Markdown page, in order, in the current folder: `page_runner.py PAGE`.

- The ```python blocks share one `__main__` module.
- In a ```console block each `$ ` line goes to one shell, and what it prints must equal the lines
  under it, where `...` stands for anything. It must exit with 0.
- `<!-- exit: N -->` before a console block states another exit status.
- `<!-- file: PATH -->` before any block writes it to that path instead of running it.
"""

import importlib
import re
import shlex
import site
import subprocess
import sys
import sysconfig
import textwrap
import types
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(
    r"^(?: *<!-- (?P<option>file|exit): (?P<value>[^\n]+?) -->\n\s*?)?"
    r"^ *(?P<fence>`{3,})(?P<language>\w*)[^\n]*\n(?P<text>.*?)^ *(?P=fence) *$",
    re.MULTILINE | re.DOTALL,
)
END_OF_OUTPUT = "end-of-output-7f3a"


class Block(NamedTuple):
    line: int
    language: str
    text: str
    file: str | None
    status: int


def blocks_of(page):
    for found in FENCE.finditer(page):
        yield Block(
            line=page.count("\n", 0, found.start("text")) + 1,
            language=found["language"],
            text=textwrap.dedent(found["text"]),
            file=found["value"] if found["option"] == "file" else None,
            status=int(found["value"]) if found["option"] == "exit" else 0,
        )


def commands_of(text):
    before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", text, flags=re.MULTILINE)
    assert parts and not before, "a console block starts with a '$ ' command"
    return zip(parts[::2], parts[1::2], strict=True)


def matches(expected, printed):
    expected, printed = (
        "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())
        for text in (expected, printed)
    )
    # A line of dots alone may stand for no line at all.
    pieces = re.split(r"^ *\.\.\.\n|\.\.\.", expected, flags=re.MULTILINE)
    return re.fullmatch(".*".join(map(re.escape, pieces)), printed, re.DOTALL) is not None


def ask(shell, command):
    """What a command prints, and its exit status."""
    shell.stdin.write(
        f"eval {shlex.quote(command)} </dev/null 2>&1; printf '\\n{END_OF_OUTPUT} %d\\n' $?\n"
    )
    shell.stdin.flush()
    printed = ""
    for line in shell.stdout:
        if line.startswith(END_OF_OUTPUT):
            return printed, int(line.split()[1])
        printed += line
    raise AssertionError(f"the shell ended at {command!r}:\n{printed}")


def run_console(shell, block, path):
    for command, expected in commands_of(block.text):
        printed, status = ask(shell, command)
        if status != block.status or not matches(expected, printed):
            sys.exit(
                f"{path}:{block.line}: $ {command}\n"
                f"--- the page says, with exit status {block.status}:\n{expected}"
                f"--- it printed, with exit status {status}:\n{printed}"
            )
    # Later Python blocks see what the commands installed, as a new interpreter would.
    site.addsitedir(sysconfig.get_path("purelib"))
    importlib.invalidate_caches()


def run_page(path):
    folder = Path.cwd()
    sys.path[0] = str(folder)
    del sys.argv[1:]
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(["sh"], **pipes) as shell:
        for block in blocks_of(path.read_text(encoding="utf-8")):
            if block.file:
                (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
                (folder / block.file).write_text(block.text, encoding="utf-8")
                importlib.invalidate_caches()
            elif block.language == "python":
                # The blank lines make a traceback give the page's own line numbers.
                source = "\n" * (block.line - 1) + block.text
                exec(compile(source, path, "exec"), vars(script))
            elif block.language == "console":
                run_console(shell, block, path)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
