"""Write the declarations as a Python module."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set

from structbind._tools.generate import model
from structbind._tools.generate.naming import LIBRARY
from structbind._tools.generate.source import (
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
)
from structbind._tools.generate.spelling import Speller, Unwritable, annotated, enum_marker

_STRING = re.compile(r'''"""(?:\\.|.)*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'''', re.DOTALL)
_AMBIGUOUS_NAME = re.compile(r"(?:^ *|[(,] ?|def |class )[lIO](?: =|[:(])", re.MULTILINE)


def module(declarations: Iterable[model.Declaration], doc: str, library: str | None) -> str:
    """The whole module, from declarations that have been checked."""
    defined: set[model.Declaration] = set()
    blocks: list[list[str]] = []
    if library:
        blocks.append(assignment(LIBRARY, Brackets("sb.Library(", [literal(library)], ")")))
    for declaration in declarations:
        if declaration.problem and not isinstance(declaration, model.Record):
            continue
        blocks += statements(declaration, defined)
        defined.add(declaration)
    return with_preamble(doc, blocks)


def with_preamble(doc: str, blocks: list[list[str]], more_imports: Iterable[str] = ()) -> str:
    """Statements, under the docstring, imports and checker directives that they need."""
    body = _spaced(blocks)
    code = _STRING.sub('""', body)
    standard = [
        f"import {name}" for name in ("builtins", "enum", "math") if _uses(code, name + ".")
    ]
    if _uses(code, "Path(__file__"):
        standard.append("from pathlib import Path")
    if names := [name for name in ("TYPE_CHECKING", "Annotated") if _uses(code, name)]:
        standard.append(f"from typing import {', '.join(names)}")
    imports = [standard, ["import structbind as sb"] * _uses(code, "sb."), list(more_imports)]
    text = "\n".join(docstring(doc))
    sections = [text, *("\n".join(group) for group in imports if group)]
    gap = "\n\n\n" if blocks and _is_definition(blocks[0]) else "\n\n"
    text = ("\n\n".join(sections) + gap + body).rstrip() + "\n"
    return "".join(f"{line}\n" for line in _directives(text, code)) + text


def _uses(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}\b", code))


def _directives(text: str, code: str) -> Iterator[str]:
    """C's names and words are kept even where a linter would choose others."""
    rules = ["E501"] * any(len(line) > WIDTH for line in text.split("\n"))
    rules += ["E741", "E742", "E743"] * bool(_AMBIGUOUS_NAME.search(code))
    rules += ["RUF001", "RUF002"] * (not text.isascii())
    if rules:
        yield f"# ruff: noqa: {', '.join(rules)}, RUF100"
    if f"@{LIBRARY}" in code:
        yield '# mypy: disable-error-code="empty-body"'


def _spaced(blocks: list[list[str]]) -> str:
    text: list[str] = []
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and (_is_definition(previous) or _is_definition(block)):
            text += ["", ""]
        elif previous and (previous[-1].endswith('"""') or block[-1].endswith('"""')):
            text.append("")
        text += block
    return "\n".join(text)


def _is_definition(block: list[str]) -> bool:
    return block[0].startswith(("class ", "@"))


def statements(declaration: model.Declaration, defined: Set[model.Declaration]) -> list[list[str]]:
    """The lines of each statement that declares it. Raises Unwritable."""
    name = declaration.python_name
    match declaration:
        case model.Constant():
            blocks = [assignment(name, _value(declaration)) + docstring(declaration.doc)]
        case model.Synonym():
            if declaration.function.problem:
                raise Unwritable(f"{declaration.function.c_name} is left out")
            blocks = [assignment(name, declaration.function.python_name)]
        case model.Function():
            blocks = list(_function(declaration, Speller(defined)))
        case model.Enum():
            members = (member.python_name for member in declaration.members)
            blocks = [_enum(declaration), *(assignment(m, f"{name}.{m}") for m in members)]
        case model.Typedef():
            blocks = [_typedef(declaration, Speller(defined))]
        case model.Record():
            blocks = [_record(declaration, defined)]
    if isinstance(declaration, model.TypeDeclaration) and declaration.stand_in:
        blocks.append(assignment(declaration.stand_in, name))
    return blocks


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
    return _class(enum, ["enum.IntEnum"], body, enum.doc)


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
        type_ = annotated(speller.value(field.type), *_markers(field, record))
    except Unwritable as error:
        raise Unwritable(f"member {field.c_name or '(anonymous)'}: {error}") from None
    target = prefixed(f"{field.python_name}: ", type_)
    return assignment(target, "sb.ZERO", indent) + docstring(field.doc, indent)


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


def _function(function: model.Function, speller: Speller) -> Iterator[list[str]]:
    signature = function.signature
    if signature.problem:
        raise Unwritable(signature.problem)
    parameters = []
    for name, type_ in zip(function.parameter_names, signature.parameters, strict=False):
        spelled = speller.parameter(type_)
        if alias := function.callback_names.get(name):
            yield assignment(alias, spelled)
        parameters.append(prefixed(f"{name}: ", alias or spelled))
    if signature.variadic:
        parameters.append(f"*{function.parameter_names[-1]}: sb.VarArgs")
    yield _definition(function, parameters, speller.result(signature.result))


def _definition(
    function: model.Function, parameters: list[Expression], result: Expression
) -> list[str]:
    decorator: Expression = f"@{LIBRARY}.function"
    if function.symbol != function.python_name:
        decorator = Brackets(f"{decorator}(", [f"symbol={literal(function.symbol)}"], ")")
    body = docstring(function.doc, INDENT)
    end = ":" if body else ": ..."
    opening = f"def {function.python_name}("
    if parameters and len(f") -> {result}{end}") <= WIDTH:
        head = lines(Brackets(opening, parameters, f") -> {result}"), end)
    elif parameters:
        inner = [line for parameter in parameters for line in lines(parameter, ",", INDENT)]
        head = [opening, *inner, *lines(prefixed(") -> ", result), end)]
    else:
        head = lines(prefixed(f"{opening}) -> ", result), end)
    return lines(decorator) + head + body
