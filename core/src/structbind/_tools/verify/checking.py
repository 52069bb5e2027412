"""From types and headers to one verdict for each type."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from structbind._declare.annotations import ctype_of
from structbind._errors import LayoutError
from structbind._layout.ctype import CType, Incomplete
from structbind._layout.placement import measure
from structbind._layout.targets import find_target
from structbind._tools.toolchain import Unavailable
from structbind._tools.verify.comparison import Comparison, Findings
from structbind._tools.verify.compiler import CompileError, Compiler, not_installed
from structbind._tools.verify.lookup import is_type_spelling, look_up
from structbind._tools.verify.probes import Prober
from structbind._tools.verify.results import Check

if TYPE_CHECKING:
    from structbind._plugins.headers import Headers


def check_types(
    types: Mapping[str, object], headers: Headers | None, target: str | None = None
) -> list[Check]:
    """Compare each type with the C type of its name in `headers`; one check each, in order.

    The host is checked with `$CC` (for C++, `$CXX` first) and other targets with clang. A
    missing compiler, header or C type leaves a type unchecked. An unknown target is a ValueError.
    """
    machine = find_target(target)
    checks = {}
    ctypes = {}
    for name, declared in types.items():
        try:
            ctype = ctype_of(declared)
            if not isinstance(ctype, Incomplete):
                measure(ctype, machine)
        except LayoutError as error:
            checks[name] = Check(name, "failed", str(error))
        else:
            ctypes[name] = ctype

    if headers is None:
        checks |= {name: Check(name, "unchecked", "no headers are named") for name in ctypes}
    elif ctypes:
        try:
            with tempfile.TemporaryDirectory(prefix="structbind-") as folder:
                prober = Prober(Compiler(headers, machine, Path(folder)))
                checks |= _check(prober, ctypes, headers)
        except Unavailable as error:
            checks |= {name: Check(name, "unchecked", str(error)) for name in ctypes}
        except CompileError as error:
            reason = f"the headers do not compile: {error}"
            checks |= {name: Check(name, "failed", reason) for name in ctypes}
    return [checks[name] for name in types]


def _check(prober: Prober, ctypes: dict[str, CType], headers: Headers) -> dict[str, Check]:
    spellings = {name: headers.spellings.get(name, name) for name in ctypes}
    valid = {name: text for name, text in spellings.items() if is_type_spelling(text)}
    found, incomplete = look_up(prober, valid, ctypes)
    comparison = Comparison(prober)
    findings = {
        name: comparison.add(ctypes[name], found[name], growing=name in headers.growing)
        for name in found
    }
    comparison.run()

    checks = {}
    for name, spelling in spellings.items():
        if name in findings:
            checks[name] = _verdict(name, findings[name])
        elif name in incomplete and isinstance(ctypes[name], Incomplete):
            checks[name] = Check(name, "passed")
        else:
            # Types that share a reason are listed together.
            it = "the type" if spelling == name else repr(spelling)
            if name in incomplete:
                reason = f"the headers leave {it} incomplete"
            elif name in valid:
                reason = f"the headers do not declare {it}"
            else:
                reason = f"{spelling!r} is not the name of a C type"
            if prober.compiler.missing:
                reason += f"; {not_installed(prober.compiler.missing)}"
            checks[name] = Check(name, "unchecked", reason)
    return checks


def _verdict(name: str, findings: Findings) -> Check:
    if findings.mismatches:
        return Check(name, "failed", None, tuple(findings.mismatches))
    if findings.unplaced:
        reason = f"the compiler would not show where {', '.join(findings.unplaced)} lies"
        return Check(name, "unchecked", reason)
    return Check(name, "passed")
