"""What compilers say about C types, found by other means than `structbind verify` uses.

Each oracle describes a type as `(size, alignment, {C name: (bit offset, bit width or None)})`.
"""

import os
import re
import shutil
import subprocess

import pytest

import structbind as sb

TRIPLES = {
    "x86_64-linux": "x86_64-linux-gnu",
    "aarch64-linux": "aarch64-linux-gnu",
    "i686-linux": "i686-linux-gnu",
    "armv7-linux": "armv7-linux-gnueabihf",
    "x86_64-windows": "x86_64-pc-windows-msvc",
    "aarch64-macos": "arm64-apple-macos11",
    "wasm32": "wasm32",
}
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")

HOST_PRELUDE = r"""
#include <stdio.h>
#include <string.h>
static void dump(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char *)data)[i]);
    putchar('\n');
}
#define SHAPE(T) printf("%zu %zu\n", sizeof(T), __alignof__(T));
#define OFFSET(T, member) printf("%zu\n", offsetof(T, member));
#define STORE(T, at, value) { T s; memset(&s, 0, sizeof s); s.at = value; dump(&s, sizeof s); }
"""


def described(struct, target=None):
    """structbind's layout, in the oracles' form."""
    layout = sb.layout(struct, target=target)
    fields = {
        f.c_name: (8 * f.offset if f.bit_width is None else f.bit_offset, f.bit_width)
        for f in layout.fields
    }
    return layout.size, layout.alignment, fields


def run_clang(source, target, *flags):
    command = ["clang", "-target", TRIPLES[target], "-ffreestanding", "-fsyntax-only", "-w"]
    return subprocess.run(
        [*command, *flags, "-x", "c", "-"],
        input=source,
        env={name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
        capture_output=True,
        text=True,
    )


def ask_clang(source, members, target):
    """Read clang's dump of record layouts. `members` maps each type to its members' C names."""
    source += "".join(f"char size_of_{name}[sizeof({name}) > 0];\n" for name in members)
    done = run_clang(source, target, "-Xclang", "-fdump-record-layouts")
    assert done.returncode == 0, done.stderr[:2000]
    layouts = {}
    for dump in done.stdout.split("*** Dumping AST Record Layout")[1:]:
        name = dump.strip().splitlines()[0].split()[-1]
        if name not in members:
            continue
        fields = {}
        for byte, first, last, member in re.findall(
            r"^ *(\d+)(?::(\d+)-(\d+))? \|   .* (\S+)$", dump, re.MULTILINE
        ):
            if member in members[name]:
                width = int(last) - int(first) + 1 if first else None
                fields[member] = 8 * int(byte) + int(first or 0), width
        size, alignment = re.search(r"sizeof=(\d+),.*?align=(\d+)", dump).groups()
        layouts[name] = int(size), int(alignment), fields
    return layouts


def run_on_host(build_c, source, statements):
    """The lines printed by a program of these statements, which may use HOST_PRELUDE's macros."""
    # gcc's time grows faster than a function's length.
    chunks = ["\n".join(statements[i : i + 50]) for i in range(0, len(statements), 50)]
    source += HOST_PRELUDE + "".join(f"void part{i}(void) {{{c}}}\n" for i, c in enumerate(chunks))
    source += "int main(void) {" + "".join(f"part{i}();" for i in range(len(chunks))) + "}"
    program = build_c(source, "-w", shared=False)
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()


def set_bits(dumped, order):
    """The offset and the number of the bits that are set in a line printed by STORE."""
    mask = int.from_bytes(bytes.fromhex(dumped), order)
    if order == "big":
        return 4 * len(dumped) - mask.bit_length(), mask.bit_count()
    return mask.bit_length() - mask.bit_count(), mask.bit_count()
