"""Derive each form as it will be written, so that one which the run time refuses is absent."""

from __future__ import annotations

import builtins
import typing
from collections.abc import Callable
from types import ModuleType
from typing import Any

import structbind as sb
from structbind import generated
from structbind._tools.generate import model
from structbind._tools.generate.api.names import BINDINGS, Names
from structbind._tools.generate.api.questions import questions_of
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.writing import api
from structbind._tools.generate.writing.form_types import FormSpeller
from structbind._tools.generate.writing.markers import Unwritable


def rehearse_forms(
    header: model.Header, names: Names, bindings: ModuleType, progress: Progress
) -> None:
    """`bindings` has the declarations in C's shape."""
    space: dict[str, Any] = {BINDINGS: bindings, "__name__": bindings.__name__}
    space.update(sb=sb, builtins=builtins, _runtime=generated)
    space.update(Annotated=typing.Annotated, _Any=Any, _Callable=Callable)
    for declaration, name in names.aliases.items():
        if isinstance(declaration, model.TypeDeclaration):
            space[name] = getattr(bindings, declaration.python_name)
    for record, name in names.classes.items():
        exec(f"class {name}({BINDINGS}.{record.python_name}): pass", space)
    speller = FormSpeller(header, names, set(space))
    for function, place in progress.over("checking forms", list(names.places.items())):
        if not isinstance(function, model.Function) or not _has_steps(function):
            continue
        if questions_of(function):
            continue
        try:
            made: dict[str, Any] = {}
            source = "\n".join(api.form(function, place, speller, ""))
            exec(compile(source, "<draft>", "exec", dont_inherit=True), space, made)
            made[place.name]._derive(space[names.classes[place.holder]] if place.holder else None)
        except (Unwritable, TypeError, ValueError, OverflowError) as error:
            function.no_form = str(error)


def _has_steps(function: model.Function) -> bool:
    """One with no contract and no callback is called as it is, and cannot be refused."""
    slots = function.signature.slots
    return any(s.contract is not model.NO_CONTRACT or model.signature_of(s.type) for s in slots)
