"""The machines that layouts are computed for, and which of them this process runs on."""

from __future__ import annotations

import os
import sys


class Target:
    """What a C ABI says about layout. Never changed once made.

    `ranks` maps each scalar rank to its size and its alignment inside a record. `microsoft`
    selects MSVC's rules for bitfields, packing and enums over System V's.
    """

    __slots__ = (
        "char_signed",
        "max_alignment",
        "max_size",
        "max_vector_alignment",
        "microsoft",
        "name",
        "pointer_size",
        "ranks",
        "triple",
        "unnamed_bitfields_align",
        "wchar_signed",
    )

    def __init__(
        self,
        name: str,
        triple: str,
        *,
        pointer_size: int,
        long_double: tuple[int, int],
        alignment_of_64_bits: int = 8,
        char_signed: bool = True,
        wchar_signed: bool = True,
        max_vector_alignment: int | None = None,
        unnamed_bitfields_align: bool = False,
        microsoft: bool = False,
    ) -> None:
        self.name = name
        self.triple = triple
        self.pointer_size = pointer_size
        self.char_signed = char_signed
        self.wchar_signed = wchar_signed
        self.unnamed_bitfields_align = unnamed_bitfields_align
        self.microsoft = microsoft
        # The most that the object file formats, COFF and ELF, can express.
        self.max_alignment = 8192 if microsoft else 2**28
        self.max_vector_alignment = max_vector_alignment or self.max_alignment
        self.max_size = 2**40 if pointer_size == 8 else 2**31 - 1
        self.ranks: dict[str, tuple[int, int]] = {
            "bool": (1, 1),
            "char": (1, 1),
            "short": (2, 2),
            "int": (4, 4),
            "long": (4, 4) if microsoft else (pointer_size, pointer_size),
            "long long": (8, alignment_of_64_bits),
            "pointer": (pointer_size, pointer_size),
            "wchar_t": (2, 2) if microsoft else (4, 4),
            "half": (2, 2),
            "float": (4, 4),
            "double": (8, alignment_of_64_bits),
            "long double": long_double,
            "complex float": (8, 4),
            "complex double": (16, alignment_of_64_bits),
        }

    def __repr__(self) -> str:
        return f"<target {self.name}>"


TARGETS = {
    target.name: target
    for target in (
        Target("x86_64-linux", "x86_64-linux-gnu", pointer_size=8, long_double=(16, 16)),
        Target(
            "aarch64-linux",
            "aarch64-linux-gnu",
            pointer_size=8,
            long_double=(16, 16),
            char_signed=False,
            wchar_signed=False,
            max_vector_alignment=16,
            unnamed_bitfields_align=True,
        ),
        Target(
            "i686-linux",
            "i686-linux-gnu",
            pointer_size=4,
            long_double=(12, 4),
            alignment_of_64_bits=4,
        ),
        Target(
            "armv7-linux",
            "armv7-linux-gnueabihf",
            pointer_size=4,
            long_double=(8, 8),
            char_signed=False,
            wchar_signed=False,
            max_vector_alignment=8,
            unnamed_bitfields_align=True,
        ),
        Target(
            "x86_64-windows",
            "x86_64-pc-windows-msvc",
            pointer_size=8,
            long_double=(8, 8),
            wchar_signed=False,
            microsoft=True,
        ),
        Target(
            "aarch64-macos",
            "arm64-apple-macos11",
            pointer_size=8,
            long_double=(8, 8),
            max_vector_alignment=16,
        ),
        Target("wasm32", "wasm32-unknown-unknown", pointer_size=4, long_double=(16, 16)),
    )
}


def target_of_machine(system: str, machine: str, pointer_size: int) -> Target:
    """The target for a `sys.platform` and a processor name.

    A machine outside `TARGETS` gets a target of its own with the usual rules for its pointer
    size. Nothing has proven those; `structbind verify` checks them with the machine's compiler.
    """
    machine = machine.lower()
    # A 32-bit Python on a 64-bit kernel is told the kernel's processor.
    if machine in ("x86_64", "amd64", "x86", "i386", "i486", "i586", "i686"):
        machine = "x86_64" if pointer_size == 8 else "i686"
    elif machine.startswith(("arm", "aarch64")):
        machine = "aarch64" if pointer_size == 8 else "armv7"
    system = {"darwin": "macos", "win32": "windows"}.get(system, system)
    name = machine if machine == "wasm32" else f"{machine}-{system}"
    if name in TARGETS:
        return TARGETS[name]
    windows = system == "windows"
    arm = machine in ("aarch64", "armv7")
    apple = system in ("macos", "ios")
    arm_rules = arm and not apple and not windows
    return Target(
        name,
        name,
        pointer_size=pointer_size,
        long_double=(8, 8) if windows or pointer_size == 4 or (arm and apple) else (16, 16),
        char_signed=not arm_rules and not machine.startswith(("ppc", "riscv", "s390")),
        wchar_signed=not arm_rules and not windows,
        # On an Intel Mac, only code that is built for AVX aligns a vector further.
        max_vector_alignment=2 * pointer_size if arm or apple else None,
        unnamed_bitfields_align=arm_rules,
        microsoft=windows,
    )


def _host() -> Target:
    if sys.platform == "win32":
        machine = "arm64" if "(ARM64)" in sys.version else "x86"
    else:
        machine = os.uname().machine
    return target_of_machine(sys.platform, machine, 8 if sys.maxsize > 2**32 else 4)


HOST = _host()


def find_target(name: str | None) -> Target:
    """The target called `name`; None is the host."""
    if name is None or name == HOST.name:
        return HOST
    if not isinstance(name, str):
        raise TypeError(f"a target is a name such as 'aarch64-linux', not {type(name).__name__}")
    if name not in TARGETS:
        raise ValueError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
