"""Write one declaration as Python statements."""

from __future__ import annotations

import enum
import importlib
from collections.abc import Iterable, Iterator, Sequence, Set

from structbind._tools.generate import helping, model
from structbind._tools.generate.shaping.naming import LIBRARY, SHIM
from structbind._tools.generate.writing.markers import Markers, Unwritable, python_function
from structbind._tools.generate.writing.shim import shim_symbol
from structbind._tools.generate.writing.source import (
    INDENT,
    WIDTH,
    Brackets,
    Expression,
    assignment,
    docstring,
    lines,
    literal,
    prefixed,
    subscript,
    suffixed,
)
from structbind._tools.generate.writing.spelling import Speller, annotated, enum_marker


def of(declaration: model.Declaration, defined: Set[model.Declaration]) -> list[list[str]]:
    """The lines of each statement that declares it. Raises Unwritable."""
    name, speller = declaration.python_name, Speller(defined)
    if isinstance(declaration, model.Synonym) and declaration.target.problem:
        raise Unwritable(f"{declaration.target.c_name} is left out")
    match declaration:
        case _ if is_looked_up_later(declaration):
            blocks = _looked_up_later(declaration, speller)
        case model.Constant():
            blocks = [assignment(name, _value(declaration)) + docstring(declaration.doc)]
        case model.PointerConstant():
            address = literal(declaration.address, hexadecimal=True)
            value = Brackets(
                f"{speller.pointer_class(declaration.type)}.from_address(", [address], ")"
            )
            blocks = [assignment(name, value) + docstring(declaration.doc)]
        case model.Synonym():
            blocks = [assignment(name, declaration.target.python_name)]
        case model.Function():
            blocks = list(_function(declaration, speller))
        case model.TypeDeclaration(imported=model.Import() as source):
            blocks = list(_imported(declaration, source))
        case model.Enum():
            members = (m.python_name for m in declaration.members if not m.hidden)
            blocks = [_enum(declaration), *(assignment(m, f"{name}.{m}") for m in members)]
        case model.Typedef():
            blocks = [_typedef(declaration, speller)]
        case model.Record():
            methods = () if declaration.opaque else declaration.methods
            blocks = [
                *(_prototype(each, speller) for each in methods),
                _record(declaration, defined),
            ]
    if isinstance(declaration, model.TypeDeclaration) and declaration.stand_in:
        blocks.append(assignment(declaration.stand_in, name))
    return blocks


def is_looked_up_later(declaration: model.Declaration) -> bool:
    target = declaration.target if isinstance(declaration, model.Synonym) else declaration
    is_address = isinstance(target, model.PointerConstant) and target.in_shim
    return is_address or isinstance(target, model.Variable)


def plugin_imports(declarations: Iterable[model.Declaration]) -> list[str]:
    """The imports of the plugins that `--use` names."""
    types = (d for d in declarations if isinstance(d, model.TypeDeclaration))
    modules = sorted({d.imported.module for d in types if d.imported})
    return [f"import {module} as {_alias(module)}" for module in modules]


def _alias(module: str) -> str:
    return f"_{module.replace('.', '_')}"


def _imported(declaration: model.TypeDeclaration, source: model.Import) -> Iterator[list[str]]:
    name = declaration.python_name
    yield assignment(name, f"{_alias(source.module)}.{source.attribute}")
    if isinstance(declaration, model.Enum):
        theirs: type[enum.Enum] = getattr(importlib.import_module(source.module), source.attribute)
        for member in declaration.members:
            if not member.hidden:
                is_theirs = member.python_name in theirs.__members__
                value = f"{name}.{member.python_name}" if is_theirs else _value(member)
                yield assignment(member.python_name, value)


def registered(declaration: model.TypeDeclaration, package: str) -> Expression:
    """The type that the plugin registers, as written outside the module."""
    name = package + declaration.python_name
    return (
        annotated(name, enum_marker(declaration)) if isinstance(declaration, model.Enum) else name
    )


def _value(constant: model.Constant) -> str:
    return literal(constant.value, hexadecimal=constant.hexadecimal)


def _class(
    declaration: model.TypeDeclaration, bases: list[Expression], body: list[str], doc: str
) -> list[str]:
    text = docstring(doc, INDENT)
    body = [*text, *[""] * bool(text and body), *body] or [f"{INDENT}pass"]
    return lines(Brackets(f"class {declaration.python_name}(", bases, ")"), ":") + body


def _enum(enum: model.Enum) -> list[str]:
    first_names: dict[object, str] = {}
    body: list[str] = []
    for member in enum.members:
        first = first_names.setdefault(member.value, member.python_name)
        value = _value(member) if first == member.python_name else first
        body += assignment(member.python_name, value, INDENT) + docstring(member.doc, INDENT)
    body.append(f"{INDENT}__width__ = {enum_marker(enum)}")
    return _class(enum, ["enum.IntFlag" if enum.flags else "enum.IntEnum"], body, enum.doc)


def _typedef(typedef: model.Typedef, speller: Speller) -> list[str]:
    target = typedef.target
    if isinstance(vector := model.resolved(target), model.Vector) and typedef.align:
        base = subscript("sb.Vector", speller.value(vector.element))
        keywords = [f"length={vector.length}", f"align={typedef.align.value}"]
        return _class(typedef, [base, *keywords], [], typedef.doc)
    value = speller.name(target) if isinstance(target, model.Record) else speller.value(target)
    return assignment(typedef.python_name, value) + docstring(typedef.doc)


def _record(record: model.Record, defined: Set[model.Declaration]) -> list[str]:
    renamed = record.c_name not in ("", record.python_name)
    keywords = [f"name={literal(record.c_name)}"] * renamed
    if record.layout is None and not renamed and record.tag not in ("", record.c_name):
        # Another plugin may know the type only by its tag.
        keywords = [f"name={literal(record.tag)}"]
    if record.opaque:
        note = f"Its members are left out: {record.problem}." if record.problem else ""
        return _class(record, ["sb.Opaque", *keywords], [], f"{record.doc}\n\n{note}".strip())
    keywords += [f"pack={record.pack}"] * bool(record.pack) + ["packed=True"] * record.packed
    if record.align:
        keywords.append(f"align={record.align.value}")
    if record.byte_order:
        keywords.append(f"byte_order={literal(record.byte_order)}")
    speller = Speller(defined, {field.python_name for field in record.reachable_fields()})
    body = [line for field in record.fields for line in _field(field, record, speller, INDENT)]
    direct = set(record.fields)
    if inner := [field for field in record.reachable_fields() if field not in direct]:
        body += ["", f"{INDENT}if TYPE_CHECKING:"]
        body += (line for field in inner for line in _redeclared(field, speller))
    return _class(
        record, ["sb.Union" if record.union else "sb.Struct", *keywords], body, record.doc
    )


def _field(field: model.Field, record: model.Record, speller: Speller, indent: str) -> list[str]:
    try:
        type_ = annotated(speller.member(field), *_markers(field, record))
    except Unwritable as error:
        raise Unwritable(f"member {field.c_name or '(anonymous)'}: {error}") from None
    target = prefixed(f"{field.python_name}: ", type_)
    default = "sb.ZERO" if field.contract.default is None else speller.default(field)
    return assignment(target, default, indent) + docstring(field.doc, indent)


def _redeclared(field: model.Field, speller: Speller) -> list[str]:
    target = prefixed(f"{field.python_name}: ", speller.value(field.type))
    return assignment(target, "sb.ZERO", 2 * INDENT)


def _markers(field: model.Field, record: model.Record) -> Iterator[str]:
    if field.bits is not None:
        yield f"sb.Bits({field.bits})"
    if not field.c_name and field.bits != 0:
        yield "sb.Anonymous()"
    if field.c_name not in ("", field.python_name):
        yield f"sb.Name({literal(field.c_name)})"
    # Packing overrides a typedef's alignment, but not the member's own.
    packed = field.packed or record.packed
    typedef = None if packed else _aligning_typedef(field.type)
    if field.packed or (typedef and typedef.loosens):
        yield "sb.Packed()"
    alignments = (field.align, typedef.align if typedef else None)
    values = [alignment.value for alignment in alignments if alignment and alignment.value]
    if isinstance(field.type, model.RawBytes) and not packed:
        values.append(field.type.alignment)
    if values:
        yield f"sb.Align({max(values)})"


def _aligning_typedef(type_: model.Type) -> model.Typedef | None:
    """Only a vector carries a typedef's alignment; for other types each member states it."""
    while isinstance(type_, model.Typedef | model.Array):
        if isinstance(type_, model.Typedef) and type_.align:
            return None if isinstance(model.resolved(type_), model.Vector) else type_
        type_ = type_.target if isinstance(type_, model.Typedef) else type_.element
    return None


def _looked_up_later(declaration: model.Declaration, speller: Speller) -> list[list[str]]:
    """A variable is looked up when it is first used, so that importing opens no library."""
    target = declaration.target if isinstance(declaration, model.Synonym) else declaration
    name, details = declaration.python_name, []
    if isinstance(target, model.Variable):
        type_ = speller.pointer_class(target.pointer)
        held = model.resolved(target.pointer.target)
        is_open_ended = isinstance(held, model.Record) and (held.opaque or held.is_open_ended)
        if target.pointer.length is not None and type_ != "sb.VoidPtr" and not is_open_ended:
            details.append(f"length={target.pointer.length}")
        details += ["thread_local=True"] * target.thread_local
    elif isinstance(target, model.PointerConstant):
        type_ = speller.pointer_class(target.type)
    else:
        raise Unwritable("it has no address")
    library, symbol = _where(target)
    value = Brackets("_runtime.variable(", [type_, library, literal(symbol), *details], ")")
    return [assignment(f"{name}: {type_}", value) + docstring(declaration.doc or target.doc)]


def _where(declaration: model.Linked) -> tuple[str, str]:
    if declaration.in_shim:
        return SHIM, shim_symbol(declaration)
    return LIBRARY, declaration.symbol


def _function(function: model.Function, speller: Speller) -> Iterator[list[str]]:
    parameters, result = _signature(function, speller)
    for slot, alias in function.callback_names.items():
        yield assignment(alias, speller.value(slot.type))
    library, symbol = _where(function)
    keywords = [f"symbol={literal(symbol)}"] * (symbol != function.python_name)
    keywords += _options(function)
    if function.loader:
        keywords.append(f"loader={Markers(speller.defined).helper(function.loader, 'loader')}")
    name = f"@{library}.function"
    decorator = lines(Brackets(f"{name}(", keywords, ")") if keywords else name)
    yield decorator + definition(function.python_name, parameters, result, function.doc)


def _prototype(member: model.Function, speller: Speller) -> list[str]:
    parameters, result = _signature(member, speller)
    head = Brackets(f"class {member.python_name}(", ["sb.Function", *_options(member)], ")")
    return lines(head, ":") + definition("__call__", ["self", *parameters], result, "", INDENT)


def _signature(function: model.Function, speller: Speller) -> tuple[list[Expression], Expression]:
    signature = function.signature
    if signature.problem:
        raise Unwritable(signature.problem)
    with_default = [] if signature.variadic else helping.trailing_defaults(signature.parameters)
    parameters = []
    for slot in signature.parameters:
        parameter = prefixed(f"{slot.python_name}: ", speller.parameter(function, slot))
        default = f" = {speller.default(slot)}" if slot in with_default else ""
        parameters.append(suffixed(parameter, default))
    if signature.variadic:
        parameters.append(f"*{function.rest_name}: sb.VarArgs")
    return parameters, speller.result(signature.result, Markers(speller.defined, function.table))


def _options(function: model.Function) -> list[str]:
    check = [f"check={python_function(*function.check)}"] if function.check else []
    return ["release_gil=False"] * (not function.release_gil) + check


def definition(
    name: str, parameters: Sequence[Expression], result: Expression, doc: str, indent: str = ""
) -> list[str]:
    """A `def` with no body but its docstring."""
    body = docstring(doc, indent + INDENT)
    end = ":" if body else ": ..."
    opening = f"def {name}("
    if parameters and len(f"{indent}) -> {result}{end}") <= WIDTH:
        return lines(Brackets(opening, parameters, f") -> {result}"), end, indent) + body
    if not parameters:
        return lines(prefixed(f"{opening}) -> ", result), end, indent) + body
    inner = [line for each in parameters for line in lines(each, ",", indent + INDENT)]
    return [indent + opening, *inner, *lines(prefixed(") -> ", result), end, indent), *body]
