"""Make libclang read a header as the user's compiler does, or refuse.

The compiler is asked what it does, and not which flags it was given. So a flag counts however it
is spelt, also when a wrapper script adds it or it is the compiler's own default.
"""

from __future__ import annotations

import re

from structbind._layout.targets import HOST
from structbind._tools.generate.reading.compiler import Compiler
from structbind._tools.toolchain import FAILED_ASSERTION, assertion

# These change the language, and show in no macro or layout.
_LANGUAGE_OPTIONS = re.compile(r"-f(no-)?(ms-extensions|freestanding|blocks|asm)")
# These change how calls are made, which no declaration shows.
_CALLING_OPTIONS = re.compile(
    r"-f(pcc-struct-return|call-(saved|used)-.*)"
    r"|-m(regparm=[1-9]|rtd|sseregparm|soft-float|no-sse|no-80387|no-fp-ret-in-387"
    r"|general-regs-only)"
)
_STANDARDS = ((199901, "89"), (201112, "99"), (201710, "11"), (201711, "17"))
_GCC_IDENTITY = re.compile(r"__GNUC(_MINOR|_PATCHLEVEL)?__|__VERSION__")
# By `__LDBL_MANT_DIG__`.
_X86_LONG_DOUBLES = {"53": "-mlong-double-64", "64": "-mlong-double-80"}
# Keywords that clang lacks. A decimal number is read as a type of its size that nothing can use.
_GCC_TYPES = {
    "_Float32": "float",
    "_Float32x": "double",
    "_Float64": "double",
    "_Float64x": "long double",
    "__float80": "long double",
    **{
        f"_Decimal{bits}": f"__typeof__(_BitInt({bits}) __attribute__((vector_size({bits // 8}))))"
        for bits in (32, 64, 128)
    },
}

_WIDE = "struct { char c __attribute__((vector_size(16))); }"
# What the compiler may do, and the flag that makes libclang do it too.
_FOLLOWED = {
    "sizeof(enum { structbind_one }) == 1": "-fshort-enums",
    "sizeof(struct { char a : 1; int b : 1; }) > sizeof(int)": "-mms-bitfields",
    **{f"__alignof__({_WIDE}) == {n}": f"-fpack-struct={n}" for n in (1, 2, 4, 8)},
}
# What the compiler may do that structbind cannot.
_REFUSED = {
    f"sizeof(void *) != {HOST.pointer_size}": (
        f"its pointers do not have this Python's {HOST.pointer_size} bytes, as with -m32"
    ),
    "(__typeof__((void)0, ((struct { int b : 2; } *)0)->b))-1 > 0": (
        "its plain bitfields are unsigned, as with -funsigned-bitfields"
    ),
    "sizeof 1.0 != sizeof(double)": "its 1.0 is no double, as with -fsingle-precision-constant",
    "'A' != 65 || sizeof \"\\u00e9\" != 3": "its text is not UTF-8, as with -fexec-charset",
    "__x86_64__ && __LDBL_MANT_DIG__ == 113": (
        "its long double is a __float128, as with -mlong-double-128"
    ),
    "__x86_64__ && __builtin_types_compatible_p(void (*)(void), "
    f"void (__attribute__(({'sysv_abi' if HOST.microsoft else 'ms_abi'})) *)(void)) "
    f"&& {'_WIN64' if HOST.microsoft else '__ELF__'}": (
        "it has another calling convention, as with -mabi"
    ),
}


class Dialect:
    """Raises ValueError for a compiler whose code structbind would call or read wrongly."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        conditions = [*_FOLLOWED, *_REFUSED]
        # A condition that does not compile, such as one about another processor, is not met.
        errors = compiler.errors_by_line("", [assertion(f"!({each})") for each in conditions])
        found = [conditions[n] for n in sorted(errors) if FAILED_ASSERTION in errors[n]]
        reasons = [_REFUSED[condition] for condition in found if condition in _REFUSED]
        options = filter(_CALLING_OPTIONS.fullmatch, compiler.options)
        reasons += (f"{option} changes how functions are called" for option in options)
        if reasons:
            raise ValueError(f"structbind cannot follow this compiler: {reasons[0]}")
        self._layout_flags = [_FOLLOWED[condition] for condition in found]
        self.packs_structs = any("pack-struct" in flag for flag in self._layout_flags)

    def libclang_flags(self, *, as_gcc: bool) -> list[str]:
        """Without `as_gcc`, a header that is read in gcc's place still sees that it is clang."""
        compiler = self._compiler
        if not compiler.works:
            return [
                option for option in compiler.options if option.startswith(("-D", "-U", "-std="))
            ]
        flags = [*self._target(), *self._layout_flags, self._standard()]
        flags += filter(_LANGUAGE_OPTIONS.fullmatch, compiler.options)
        flags += ["-fgnu89-inline"] * ("__GNUC_GNU_INLINE__" in compiler.macros)
        macros = compiler.macros
        if compiler.is_gcc and not as_gcc:
            macros = {name: text for name, text in macros.items() if not _GCC_IDENTITY.match(name)}
        else:
            flags.append("-undef")
        if as_gcc:
            quad = "__float128" if "__SIZEOF_FLOAT128__" in macros else "long double"
            macros = _GCC_TYPES | {"_Float128": quad} | macros
        return flags + [f"-D{name}={text}" for name, text in macros.items()]

    def _target(self) -> list[str]:
        target, macros = self._compiler.target, self._compiler.macros
        flags = [f"--target={target}"] * bool(target)
        flags.append("-funsigned-char" if "__CHAR_UNSIGNED__" in macros else "-fsigned-char")
        flags += ["-fshort-wchar"] * (macros.get("__SIZEOF_WCHAR_T__") == "2")
        if "__x86_64__" in macros or "__i386__" in macros:
            flags.append("-m64" if "__x86_64__" in macros else "-m32")
            flags.append(_X86_LONG_DOUBLES.get(macros["__LDBL_MANT_DIG__"], "-mlong-double-128"))
            # On an Intel Mac these decide how far a vector is aligned.
            flags += (f"-m{name}" for name in ("avx", "avx512f") if f"__{name.upper()}__" in macros)
        return flags

    def _standard(self) -> str:
        macros = self._compiler.macros
        version = int(macros.get("__STDC_VERSION__", "0").rstrip("L"))
        year = next((year for limit, year in _STANDARDS if version < limit), "2x")
        return f"-std={'c' if '__STRICT_ANSI__' in macros else 'gnu'}{year}"
