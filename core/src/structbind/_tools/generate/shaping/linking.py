"""Decide where each function and variable is found: in a library, in the shim, or nowhere."""

from __future__ import annotations

from structbind._tools.generate import model
from structbind._tools.generate.model import NO_LIBRARY, Kind
from structbind._tools.generate.reading.libraries import Libraries

_NO_SHIM = "it needs the shim, which is not made with --no-shim or with package"


def link(declarations: list[model.Declaration], libraries: Libraries, *, shim: bool) -> None:
    linked = [d for d in declarations if isinstance(d, model.Linked)]
    in_sources = {d.symbol for d in linked if d.kind == Kind.SOURCE_FUNCTION}

    def is_missing(symbol: str) -> bool:
        return libraries.are_known and symbol not in in_sources and not libraries.have(symbol)

    for declaration in linked:
        if declaration.problem:
            continue
        is_defined = isinstance(declaration, model.Function) and declaration.defined
        if is_defined and is_missing(declaration.symbol):
            declaration.kind, declaration.in_shim = Kind.INLINE_FUNCTION, True
        if declaration.in_shim:
            # One symbol that the loader cannot find would cost the whole shim.
            needed = (s for s in declaration.externals if not libraries.is_standard(s))
            missing = sorted(filter(is_missing, needed)) if libraries.standard_is_known else []
            if missing and libraries.named:
                declaration.problem = f"it uses {missing[0]}, which no named library has"
            elif missing:
                declaration.problem = NO_LIBRARY
            elif not shim:
                declaration.problem = _NO_SHIM
        elif isinstance(declaration, model.PointerConstant):
            continue
        elif not libraries.named:
            is_function = isinstance(declaration, model.Function)
            declaration.problem = (
                NO_LIBRARY if is_function else "variables are bound only with --library"
            )
        elif isinstance(declaration, model.Function) and declaration.loader:
            declaration.absent = False
            if libraries.are_known and not is_missing(declaration.symbol):
                declaration.loader = None
        elif is_missing(declaration.symbol):
            if isinstance(declaration, model.Function):
                # Another build of the library may have it, so it is looked up when it is called.
                declaration.absent = True
            else:
                declaration.problem = "no named library has it"
    for synonym in declarations:
        if isinstance(synonym, model.Synonym) and synonym.target.problem == NO_LIBRARY:
            synonym.problem = NO_LIBRARY
