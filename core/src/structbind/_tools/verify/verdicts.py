"""From declarations and headers to one verdict for each type, constant and function."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from structbind import _native
from structbind._codecs.codec import Codec
from structbind._errors import LayoutError
from structbind._layout.ctype import CType, Incomplete
from structbind._layout.placement import measure
from structbind._layout.targets import find_target
from structbind._tools.toolchain import Unavailable
from structbind._tools.verify.compiler import CompileError, Compiler, not_installed
from structbind._tools.verify.constants import Constant, Constants
from structbind._tools.verify.declared import codec_of_declared, enum_of
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.layouts import Layouts
from structbind._tools.verify.probes import Prober
from structbind._tools.verify.results import Check, Findings
from structbind._tools.verify.signatures import Signatures
from structbind._tools.verify.type_names import find_types, is_type_spelling

if TYPE_CHECKING:
    from structbind._plugins.headers import Headers


def check_types(
    types: Mapping[str, object], headers: Headers | None, target: str | None = None
) -> list[Check]:
    """Compare each type with the C type of its name in `headers`; one check each, in order.

    The checks of the constants and functions in `headers.values` follow those.

    The host is checked with `$CC` (for C++, `$CXX` first) and other targets with clang. A
    missing compiler, header or C name leaves a check unchecked. An unknown target is a ValueError.
    """
    machine = find_target(target)
    checks = {}
    codecs = {}
    for name, declared in types.items():
        try:
            codec = codec_of_declared(declared)
            if not isinstance(codec.ctype, Incomplete):
                measure(codec.ctype, machine)
        except LayoutError as error:
            checks[name] = Check(name, "failed", str(error))
        else:
            codecs[name] = codec

    values = {
        name: value
        for name, value in (headers.values if headers else {}).items()
        if isinstance(value, Constant | _native.Function)
    }
    outcome = Check("", "unchecked", "no headers are named")
    if headers is not None and (codecs or values):
        try:
            with tempfile.TemporaryDirectory(prefix="structbind-") as folder:
                prober = Prober(Compiler(headers, machine, Path(folder)))
                type_checks, value_checks = _Run(prober, headers, codecs).check(values)
            checks |= type_checks
            return [checks[name] for name in types] + value_checks
        except Unavailable as error:
            outcome = Check("", "unchecked", str(error))
        except CompileError as error:
            outcome = Check("", "failed", f"the headers do not compile: {error}")
    return [checks.get(name) or replace(outcome, name=name) for name in types] + [
        replace(outcome, name=name, subject=_subject(value)) for name, value in values.items()
    ]


class _Run:
    """One plugin's declarations, and the three comparisons that they go through."""

    def __init__(self, prober: Prober, headers: Headers, codecs: dict[str, Codec]) -> None:
        self._compiler = prober.compiler
        self._growing = headers.growing
        self._codecs = codecs
        self._spellings = {name: headers.spellings.get(name, name) for name in codecs}
        self._found, self._incomplete = find_types(
            prober,
            {name: text for name, text in self._spellings.items() if is_type_spelling(text)},
            {name: codec.ctype for name, codec in codecs.items()},
        )
        known: dict[CType, list[str]] = defaultdict(list)
        for name, codec in codecs.items():
            found = self._found.get(name)
            known[codec.ctype] += [found.spelling] if found else self._incomplete.get(name, [])
        self._layouts = Layouts(prober)
        self._constants = Constants(prober)
        self._signatures = Signatures(prober, known)

    def check(self, values: Mapping[str, object]) -> tuple[dict[str, Check], list[Check]]:
        of_types = {name: self._add_type(name) for name in self._codecs}
        of_values = {
            name: self._add_value(name, value)
            for name, value in values.items()
            if self._is_compared(name, value)
        }
        self._layouts.run()
        self._constants.run()
        self._signatures.run()
        return (
            {name: _verdict(name, findings, "type") for name, findings in of_types.items()},
            [_verdict(name, each, _subject(values[name])) for name, each in of_values.items()],
        )

    def _add_type(self, name: str) -> Findings:
        findings = Findings()
        codec, spelling = self._codecs[name], self._spellings[name]
        # Types that share a reason are listed together, so a reason names a type only if it must.
        it = "the type" if spelling == name else repr(spelling)
        if found := self._found.get(name):
            self._layouts.add(findings, codec.ctype, found, growing=name in self._growing)
            self._signatures.add_type(findings, found.spelling, codec)
            if declared_enum := enum_of(codec):
                self._constants.add_enum(findings, found.spelling, declared_enum)
        elif name in self._incomplete:
            if not isinstance(codec.ctype, Incomplete):
                findings.obstacle = self._absent(f"the headers leave {it} incomplete")
        elif is_type_spelling(spelling):
            findings.obstacle = self._absent(f"the headers do not declare {it}")
        else:
            findings.obstacle = self._absent(f"{spelling!r} is not the name of a C type")
        return findings

    def _is_compared(self, name: str, value: object) -> bool:
        text = self._compiler.text
        if isinstance(value, _native.Function):
            return not text.is_only_macro_with_arguments(name)
        if name in text.circumstantial_macros:
            return False
        return not self._constants.is_compared_with_its_enum(name, value)

    def _add_value(self, name: str, value: object) -> Findings:
        findings = Findings()
        parts = name.split("::") if self._compiler.is_cxx else [name]
        if not all(map(IDENTIFIER.fullmatch, parts)) or "_Pragma" in parts:
            findings.obstacle = f"{name!r} is not a C name"
        elif parts[-1] not in self._compiler.text.words:
            findings.obstacle = self._absent(f"the headers do not declare the {_subject(value)}")
        elif self._compiler.text.is_unbalanced_macro(name):
            findings.obstacle = "the macro of that name is no expression"
        elif isinstance(value, Constant):
            self._constants.add(findings, name, value)
        else:
            self._signatures.add_function(findings, name, codec_of_declared(value))
        return findings

    def _absent(self, reason: str) -> str:
        missing = self._compiler.missing
        return f"{reason}; {not_installed(missing)}" if missing else reason


def _subject(value: object) -> Literal["constant", "function"]:
    return "constant" if isinstance(value, Constant) else "function"


def _verdict(
    name: str, findings: Findings, subject: Literal["type", "constant", "function"]
) -> Check:
    if findings.mismatches:
        return Check(name, "failed", None, tuple(findings.mismatches), subject)
    if findings.unplaced:
        reason = f"the compiler would not show where {', '.join(findings.unplaced)} lies"
        return Check(name, "unchecked", reason, subject=subject)
    if findings.obstacle:
        return Check(name, "unchecked", findings.obstacle, subject=subject)
    return Check(name, "passed", subject=subject)
