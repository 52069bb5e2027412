"""The C that gives an address to what no library exports: inline functions, macros and statics."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.reading.macro_calls import definition
from structbind._tools.generate.reading.parsing import Unit

SIGNATURE = "/* Written by `structbind generate`; do not edit."
_HEADING = f"{SIGNATURE} Each variable holds one address. */\n"
_RAISE = "void (*structbind_raise)(const char *function, const char *message);"


def shim_symbol(declaration: model.Linked) -> str:
    is_guarded = isinstance(declaration, model.Function) and declaration.in_cplusplus
    if declaration.kind == Kind.SOURCE_FUNCTION and not is_guarded:
        return declaration.symbol
    return f"structbind_shim_{declaration.c_name}"


def text(includes: str, declarations: Sequence[model.Linked], seal: str) -> tuple[str, str]:
    """The file and its stamp: a symbol that changes with the file, and with the text `seal`."""
    entries = ("\n".join(_lines(d)) for d in declarations if d.kind != Kind.SOURCE_FUNCTION)
    has_guards = any(isinstance(d, model.Function) and d.in_cplusplus for d in declarations)
    body = "\n\n".join([_HEADING + includes.rstrip(), *entries, *[_RAISE] * has_guards])
    stamp = f"structbind_stamp_{hashlib.sha256((body + seal).encode()).hexdigest()[:16]}"
    return f"{body}\n\nconst char {stamp} = 0;\n", stamp


def leave_out_what_does_not_compile(unit: Unit, header: model.Header) -> None:
    """libclang has accepted each entry, but it is the C compiler that will build them."""
    while unit.search.compiler.works:
        entries = [d for d in header.in_shim() if d.kind != Kind.SOURCE_FUNCTION]
        numbered = [(d, line) for d in entries for line in _lines(d)]
        if not numbered:
            return
        source = '#line 1 "structbind-shim"\n' + "\n".join(line for _, line in numbered)
        # Headers may define other macros when the compiler optimizes, as it will for the shim.
        outcome = unit.compile(source, "-O2")
        if outcome.succeeded:
            return
        # An error inside a macro is reported there, and a note then names the line that uses it.
        reason = ""
        blamed: dict[model.Linked, str] = {}
        for message in outcome.messages.splitlines():
            reason = message.partition("error: ")[2] or reason
            if found := re.match(r"structbind-shim:(\d+):", message):
                blamed.setdefault(numbered[min(int(found[1]), len(numbered)) - 1][0], reason)
        for declaration, why in (blamed or dict.fromkeys(entries, reason)).items():
            declaration.problem = f"the C compiler refuses it: {why}"


def _lines(declaration: model.Linked) -> Iterator[str]:
    name = declaration.c_name
    address = f"(void *)&{name}"
    if declaration.kind in (Kind.MACRO, Kind.MACRO_WITH_ARGUMENTS):
        # Without the macro, an old dialect of C would take its use for a call to a function.
        yield from (f"#ifndef {name}", f"#error {name} is not defined", "#endif")
    if isinstance(declaration, model.PointerConstant):
        address = f"(void *)({name})"
    elif isinstance(declaration, model.Function) and declaration.wrapper:
        yield definition(declaration.wrapper, f"structbind_call_{name}")
        address = f"(void *)&structbind_call_{name}"
    elif isinstance(declaration, model.Function) and declaration.defined:
        # This makes the compiler emit a function that the header declares `inline`.
        yield f"extern __typeof__({name}) {name};"
    yield f"void *const {shim_symbol(declaration)} = {address};"
