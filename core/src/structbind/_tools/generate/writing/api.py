"""Write the module `api`: a class for each handle, and a form for each settled function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.api import forms
from structbind._tools.generate.api.names import BINDINGS, ERROR, Names, Place
from structbind._tools.generate.api.questions import questions_of
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.writing import module, statements
from structbind._tools.generate.writing.form_types import FormSpeller
from structbind._tools.generate.writing.markers import python_function
from structbind._tools.generate.writing.source import (
    INDENT,
    Brackets,
    assignment,
    docstring,
    lines,
    literal,
)

_Placed = tuple[model.Function, Place]


def files(header: model.Header, names: Names, titles: str) -> dict[str, str]:
    members: dict[model.Record | None, list[_Placed]] = {}
    for declaration, place in names.places.items():
        function = declaration.target if isinstance(declaration, model.Synonym) else declaration
        if isinstance(function, model.Function):
            members.setdefault(place.holder, []).append((function, place))
    in_module = {place.name for _, place in members.get(None, ())}
    in_module |= {*names.aliases.values(), *names.classes.values()}
    speller = FormSpeller(header, names, in_module)
    blocks = [
        [f"class {ERROR}(sb.CallError):", *docstring("A call that has failed.", INDENT)],
        *(assignment(name, f"{BINDINGS}.{d.python_name}") for d, name in names.aliases.items()),
        *(_class(r, name, members.get(r, ()), speller) for r, name in names.classes.items()),
        *(_function(*placed, speller, "") for placed in members.get(None, ())),
    ]
    doc = (
        f"{titles}, in Python's shape.\n\n`structbind generate` writes this file. Put changes in "
        "the notes in pyproject.toml; `structbind audit` lists those that are missing."
    )
    return module.lazy("api", doc, blocks, [f"from . import _bindings as {BINDINGS}"])


def _class(
    record: model.Record, name: str, members: Sequence[_Placed], speller: FormSpeller
) -> list[str]:
    inner = speller.hiding({place.name for _, place in members})
    body = docstring(record.doc or f"C's `{record.title}`.", INDENT)
    for function, place in members:
        body += ["", *_function(function, place, inner, INDENT)]
    return [f"class {name}({BINDINGS}.{record.python_name}):", *body]


def _function(
    function: model.Function, place: Place, speller: FormSpeller, indent: str
) -> list[str]:
    if lifetimes.only_retains(function):
        reason = "takes a reference that nothing would give back. Keep the object instead."
        return module.left_out(place.name, f"{function.c_name} {reason}", indent)
    if questions := questions_of(function):
        reason = " ".join(f"{question}." for question in questions)
        return module.left_out(place.name, f"{function.c_name} is not settled. {reason}", indent)
    is_static = place.holder and not _has_self(function, place)
    decorator = [f"{indent}@{speller.builtin('staticmethod')}"] * bool(is_static)
    wrappers = [f"{indent}@_runtime.{wrapper}" for wrapper in _wrappers(function)]
    return decorator + wrappers + form(function, place, speller, indent)


def _wrappers(function: model.Function) -> Iterator[str]:
    """What runs Python around a form, outermost first."""
    if function.guard:
        yield f"guarded({python_function(*function.guard)})"
    if (again := function.signature.result.contract.again) is not None:
        yield from ["without_status"] * forms.hides_status(function)
        yield f"repeated_while({again})"


def form(function: model.Function, place: Place, speller: FormSpeller, indent: str) -> list[str]:
    shape = forms.form_of(function)
    parameters = ["self"] * _has_self(function, place)
    parameters += _parameters(function, shape, place, speller)
    call = Brackets("@sb.calls(", list(_call(function, shape, speller)), ")")
    result = speller.results(function, shape)
    definition = statements.definition(place.name, parameters, result, function.doc, indent)
    return lines(call, indent=indent) + definition


def _has_self(function: model.Function, place: Place) -> bool:
    return bool(place.receiver or function.table)


def _call(function: model.Function, form: forms.Form, speller: FormSpeller) -> Iterator[str]:
    if function.table:
        yield literal(next(f.python_name for f in function.table.fields if f.method is function))
    else:
        yield f"{BINDINGS}.{function.python_name}"
    yield from (f"{slot.python_name}={speller.in_c.default(slot)}" for slot in form.fixed)


def _parameters(
    function: model.Function, form: forms.Form, place: Place, speller: FormSpeller
) -> Iterator[str]:
    """Those at the end that may be NULL are None by default."""
    own_table = (s for s in form.parameters if model.pointee(s.type) is function.table)
    receiver = next(own_table, None) if function.table else place.receiver
    slots = [slot for slot in form.parameters if slot is not receiver]
    for position, slot in enumerate(slots):
        is_optional = all(each.contract.null for each in slots[position:])
        type_ = speller.parameter(function, form, slot)
        yield f"{slot.python_name}: {type_}{' = None' * is_optional}"
    for slot in form.results:
        if forms.may_be_supplied(function, slot):
            type_ = speller.parameter(function, form, slot).removesuffix(" | None")
            yield f"{slot.python_name}: {type_} | None = None"
