"""From declarations and headers to one verdict for each type, constant and function."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from structbind import _native
from structbind._codecs.codec import Codec
from structbind._errors import LayoutError
from structbind._layout.ctype import CType, Incomplete
from structbind._layout.placement import measure
from structbind._layout.targets import HOST, find_target
from structbind._tools.toolchain import Unavailable
from structbind._tools.verify.compiler import CompileError, Compiler, not_installed
from structbind._tools.verify.constants import Constant, Constants
from structbind._tools.verify.declared import codec_of_declared, enum_of
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.layouts import Layouts
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.probes import Prober, Question
from structbind._tools.verify.results import Check, Findings, Subject
from structbind._tools.verify.signatures import Signatures
from structbind._tools.verify.type_names import find_types, is_type_spelling

if TYPE_CHECKING:
    from structbind._plugins.headers import Headers

_CALLABLE = (Kind.FUNCTION, Kind.POINTER)
_IF_ABSENT = "update the plugin, or list the name in Headers(optional=[...])"


def check_types(
    types: Mapping[str, object],
    headers: Headers | None,
    target: str | None = None,
    *,
    optional: Sequence[str] = (),
) -> list[Check]:
    """Compare each type with the C type of its name in `headers`; one check each, in order.

    The checks of the constants and functions in `headers.values` follow those.

    The host is checked with `$CC` (for C++, `$CXX` first) and other targets with clang. A
    missing compiler or header leaves a check unchecked. So does a missing C name that matches one
    of `optional` or `headers.optional`. An unknown target is a ValueError.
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
                run = _Run(prober, headers, codecs, [*optional, *headers.optional])
                type_checks, value_checks = run.check(values)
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

    def __init__(
        self, prober: Prober, headers: Headers, codecs: dict[str, Codec], optional: list[str]
    ) -> None:
        self._prober = prober
        self._optional = optional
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
        self._constants = Constants(prober, headers.values.values(), self._is_required)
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
        self._find_undeclared(of_values, values)
        return (
            {name: self._verdict(name, findings, "type") for name, findings in of_types.items()},
            [self._verdict(name, each, _subject(values[name])) for name, each in of_values.items()],
        )

    def _find_undeclared(self, found: dict[str, Findings], values: Mapping[str, object]) -> None:
        """A name that is gone may still occur in the headers, as a parameter's for example."""
        if self._compiler.is_cxx:
            # An overloaded function has no one type either.
            return
        names = [
            name
            for name, findings in found.items()
            if findings.obstacle and not findings.is_absent and self._can_be_asked_for(name)
        ]
        typed = self._prober.ask({n: Question("TYPE", f"__typeof__({n})", False) for n in names})
        for name in names:
            subject, kind = _subject(values[name]), typed[name].kind if name in typed else None
            if kind is None or (subject == "function" and kind not in _CALLABLE):
                self._lack(found[name], f"the headers do not declare the {subject}")

    def _can_be_asked_for(self, name: str) -> bool:
        is_name = IDENTIFIER.fullmatch(name) and name != "_Pragma"
        return bool(is_name) and name not in self._compiler.text.macros

    def _add_type(self, name: str) -> Findings:
        findings = Findings()
        codec, spelling = self._codecs[name], self._spellings[name]
        # Types that share a reason are listed together, so a reason names a type only if it must.
        it = "the type" if spelling == name else repr(spelling)
        if found := self._found.get(name):
            self._layouts.add(findings, codec.ctype, found, growing=name in self._growing)
            self._signatures.add_type(findings, found.spelling, codec)
            if declared_enum := enum_of(codec):
                self._constants.add_enum(findings, name, found.spelling, declared_enum)
        elif name in self._incomplete:
            if not isinstance(codec.ctype, Incomplete):
                self._lack(findings, f"the headers leave {it} incomplete")
        elif is_type_spelling(spelling):
            self._lack(findings, f"the headers do not declare {it}")
        else:
            findings.obstacle = f"{spelling!r} is not the name of a C type"
        return findings

    def _is_compared(self, name: str, value: object) -> bool:
        if isinstance(value, _native.Function):
            return True
        if name in self._compiler.text.circumstantial_macros:
            return False
        return not self._constants.is_compared_with_its_enum(name, value)

    def _add_value(self, name: str, value: object) -> Findings:
        findings = Findings()
        parts = name.split("::") if self._compiler.is_cxx else [name]
        if not all(map(IDENTIFIER.fullmatch, parts)) or "_Pragma" in parts:
            findings.obstacle = f"{name!r} is not a C name"
        elif parts[-1] not in self._compiler.text.words:
            self._lack(findings, f"the headers do not declare the {_subject(value)}")
        elif self._compiler.text.is_only_macro_with_arguments(name):
            self._lack(findings, "the headers have only a macro with arguments of that name")
        elif self._compiler.text.is_unbalanced_macro(name):
            findings.obstacle = "the macro of that name is no expression"
        elif isinstance(value, Constant):
            self._constants.add(findings, name, value)
        else:
            self._signatures.add_function(findings, name, codec_of_declared(value))
        return findings

    def _lack(self, findings: Findings, reason: str) -> None:
        missing = self._compiler.missing
        findings.obstacle = f"{reason}; {not_installed(missing)}" if missing else reason
        findings.is_absent = True

    def _is_required(self, name: str) -> bool:
        """A header that is not installed may have the name, and another target may lack it."""
        if self._compiler.missing or self._compiler.target is not HOST:
            return False
        return not any(fnmatchcase(name, pattern) for pattern in self._optional)

    def _verdict(self, name: str, findings: Findings, subject: Subject) -> Check:
        if findings.mismatches:
            return Check(name, "failed", None, tuple(findings.mismatches), subject)
        if findings.is_absent and self._is_required(name):
            return Check(name, "failed", f"{findings.obstacle}; {_IF_ABSENT}", subject=subject)
        if findings.unplaced:
            reason = f"the compiler would not show where {', '.join(findings.unplaced)} lies"
            return Check(name, "unchecked", reason, subject=subject)
        if findings.obstacle:
            return Check(name, "unchecked", findings.obstacle, subject=subject)
        return Check(name, "passed", subject=subject)


def _subject(value: object) -> Subject:
    return "constant" if isinstance(value, Constant) else "function"
