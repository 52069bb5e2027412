"""Bind the macros without arguments: constants of every kind, and other names for things."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from clang.cindex import Cursor

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.reading import libclang, probes
from structbind._tools.generate.reading.declarations import Reader
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.macros import Macros, only_decorates, tokens_of
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.symbols import Symbols
from structbind._tools.generate.reading.types import layout_of

D = TypeVar("D", bound=model.Declaration)

_SIZED_FLOAT = re.compile(
    r"(\.\d*(?:[eE][+-]?\d+)?|__builtin_(?:huge_val|inf|nans?))[fF](32x?|64x?)\b"
)
_SUFFIXES = {"32": "f", "32x": "", "64": "", "64x": "l"}
_NO_CONSTANT = "the macro is no constant, and names no function, variable or type"


class MacroValues:
    """The compiler evaluates the macros in one parse, and a second tells what the others are."""

    def __init__(self, unit: Unit, reader: Reader, symbols: Symbols, macros: Macros) -> None:
        self._unit = unit
        self._reader = reader
        self._symbols = symbols
        self._macros = macros
        self._at_run_time: list[str] = []

    def take(self, names: Sequence[str]) -> list[str]:
        """Gives back those whose value is known only at run time, which become functions."""
        macros = self._macros
        problems = {n: macros.expansion_problem(n) or macros.constant_problem(n) for n in names}
        values = probes.ask(self._unit, {n: probes.value_of(n) for n in names if not problems[n]})
        literals = {name: probes.literal_value(found) for name, found in values.found.items()}
        questions = {}
        for name in names:
            if not problems[name] and literals.get(name) is None:
                questions[f"text {name}"] = probes.text_of(name)
                questions[f"type {name}"] = f"typedef __typeof__({name} *) @;"
                questions[f"address {name}"] = probes.value_of(f"(__UINTPTR_TYPE__)({name})")
        others = probes.ask(self._unit, questions).found
        literals |= self._in_standard_floats(values.errors, others)
        for name in names:
            if problems[name]:
                self._add(model.Constant, name, problem=problems[name])
            elif (value := literals.get(name)) is not None:
                hexadecimal = macros.is_bit_pattern(name)
                self._add(model.Constant, name, value=value, hexadecimal=hexadecimal)
            else:
                self._take_other(name, values, others)
        self._reader.finish()
        return self._at_run_time

    def _in_standard_floats(
        self, names: Iterable[str], others: dict[str, Cursor]
    ) -> dict[str, int | float | str | bytes | None]:
        """The values of macros such as `1.5f32`, whose suffixes only gcc knows."""
        questions = {}
        for name in names:
            text = (
                str(probes.literal_value(others[key])) if (key := f"text {name}") in others else ""
            )
            standard = _SIZED_FLOAT.sub(lambda found: found[1] + _SUFFIXES[found[2].lower()], text)
            if standard != text:
                questions[name] = probes.value_of(standard)
        found = probes.ask(self._unit, questions).found
        return {name: probes.literal_value(variable) for name, variable in found.items()}

    def _take_other(self, name: str, values: probes.Answers, others: dict[str, Cursor]) -> None:
        text = others.get(f"text {name}")
        tokens = tokens_of(str(probes.literal_value(text))) if text else []
        bare = [token for token in tokens if token not in "()"]
        is_one_name = len(bare) == 1 and tokens.index(bare[0]) == tokens.count("(")
        target = self._symbols.named(bare[0]) if is_one_name else None
        value = values.found.get(name)
        value_kind = kind(value.type.get_canonical()) if value else None
        if isinstance(target, model.Function | model.Variable):
            if target.c_name != name:
                self._add(model.Synonym, name, target=target, order=target.order)
        elif isinstance(target, model.Constant):
            self._add(model.Constant, name, value=target.value, hexadecimal=target.hexadecimal)
        elif value and value_kind == TypeKind.POINTER:
            self._take_pointer(name, value, others.get(f"address {name}"), tokens)
        elif value and value_kind == TypeKind.RECORD:
            result = model.Slot(c_name="return", type=self._reader.types.of(value.type))
            self._add(
                model.Function,
                name,
                signature=model.Signature([], result, False),
                wrapper=model.Wrapper(f"__typeof__({name})", [], name),
                in_shim=True,
                externals=self._symbols.externals(tokens),
            )
        elif tokens and (pointer := others.get(f"type {name}")):
            self._take_type(name, pointer, tokens)
        elif self._is_known_at_run_time(tokens, values.errors.get(name, "")):
            self._at_run_time.append(name)
        elif tokens:
            self._add(model.Constant, name, problem=self._why(name, tokens, values))

    def _is_known_at_run_time(self, tokens: list[str], error: str) -> bool:
        """`1 / 0` is no constant either, but it uses no function or variable."""
        used = (entry for token in tokens for entry in self._unit.ordinary.get(token, ()))
        is_linked = any(entry.kind != CursorKind.TYPEDEF for entry in used)
        return is_linked and "not a compile-time constant" in error

    def _take_pointer(
        self, name: str, value: Cursor, as_integer: Cursor | None, tokens: list[str]
    ) -> None:
        address = libclang.evaluate(as_integer) if as_integer else None
        type_ = self._reader.types.of(libclang.initializer(value).type)
        constant = self._add(model.PointerConstant, name, type=type_, address=int(address or 0))
        if address is None:
            constant.in_shim, constant.externals = True, self._symbols.externals(tokens)

    def _take_type(self, name: str, pointer: Cursor, tokens: list[str]) -> None:
        entries = self._unit.ordinary.get(tokens[0], []) if len(tokens) == 1 else []
        type_ = pointer.underlying_typedef_type.get_canonical().get_pointee()
        # A typedef's own name says more than the type behind it.
        target = (
            self._reader.type_of(entries[0].cursor) if entries else self._reader.types.of(type_)
        )
        if tokens != [name]:
            self._add(model.Typedef, name, target=target, layout=layout_of(type_))

    def _why(self, name: str, tokens: list[str], values: probes.Answers) -> str:
        error = values.errors.get(name, "")
        if only_decorates(tokens):
            return model.ONLY_DECORATES
        if tokens[0] == "{":
            return f'its type is not known; add the note {name} = {{ type = "STRUCT" }}'
        if "undeclared" in error:
            return f"{_NO_CONSTANT}: {error}"
        return _NO_CONSTANT

    def _add(self, cls: type[D], name: str, **details: Any) -> D:
        # Numbers and strings go first, since they need no types.
        first = {"order": -1} if cls is model.Constant else {"order": model.LAST}
        details = {"kind": Kind.MACRO, "own": True, **first, **details}
        return self._reader.add(cls, self._unit.macros[name][-1].cursor, **details)
