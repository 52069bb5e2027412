"""Bind macros as functions of the shim, with types from their use or from a note."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from clang.cindex import Cursor

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.notes import Note
from structbind._tools.generate.reading import probes
from structbind._tools.generate.reading.declarations import Reader
from structbind._tools.generate.reading.forwarding import forward_of
from structbind._tools.generate.reading.inference import Inference, Unbindable, placeholder
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.macros import Macros, tokens_of
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.symbols import Symbols
from structbind._tools.generate.reading.types import layout_of, parameter_spellings


def definition(wrapper: model.Wrapper, name: str) -> str:
    """A wrapper as one line of C."""
    typed = (_declared(text, placeholder(n)) for n, text in enumerate(wrapper.parameters))
    head = _declared(wrapper.result, f"{name}({', '.join(typed) or 'void'})")
    if wrapper.result == "void":
        return f"static {head} {{ {wrapper.use}; }}"
    # A variable takes an initializer in braces too, which `return` does not.
    variable = _declared(wrapper.result, "structbind_result")
    return f"static {head} {{ {variable} = {wrapper.use}; return structbind_result; }}"


def _declared(type_: str, name: str) -> str:
    if re.fullmatch(r"[\w$ *]+|__typeof__\([\w$]+\)", type_):
        return f"{type_}{' ' * (not type_.endswith('*'))}{name}"
    return f"__typeof__({type_}) {name}"


class MacroCalls:
    def __init__(self, unit: Unit, reader: Reader, symbols: Symbols, macros: Macros) -> None:
        self._unit = unit
        self._reader = reader
        self._symbols = symbols
        self._macros = macros
        self._inference = Inference(unit)

    def take(self, names: Sequence[str], notes: Mapping[str, Note]) -> None:
        """`notes` has the `signature` or `type` of some of the macros."""
        stated = self.stated_types(notes)
        uses = {name: self._use(name, stated.get(name)) for name in names}
        problems = {name: self._macros.expansion_problem(name) for name in names}
        questions = {name: probes.text_of(uses[name]) for name in names if not problems[name]}
        texts = probes.ask(self._unit, questions)
        expansions = {n: tokens_of(str(probes.literal_value(c))) for n, c in texts.found.items()}
        wrappers = {}
        for name in names:
            try:
                if name not in expansions:
                    raise Unbindable(problems[name] or texts.errors[name])
                if name in stated:
                    wrappers[name] = self._as_stated(
                        name, stated[name], uses[name], expansions[name]
                    )
                elif wrapper := self._inferred(name, uses[name], expansions[name]):
                    wrappers[name] = wrapper
            except Unbindable as error:
                self._leave_out(name, str(error), notes.get(name))
        questions = {name: definition(wrapper, "@") for name, wrapper in wrappers.items()}
        compiled = probes.ask(self._unit, questions, bodies=True)
        for name, wrapper in wrappers.items():
            if name in compiled.found:
                self._bind(name, wrapper, compiled.found[name], expansions[name], notes.get(name))
            else:
                reason = f"as a function it does not compile: {compiled.errors[name]}"
                self._leave_out(name, reason, notes.get(name))
        self._reader.finish()

    def stated_types(self, notes: Mapping[str, Note]) -> dict[str, Cursor]:
        """For each name, a function that is declared with the type in its note."""
        texts = {n: f"{n.value} (void)" if n.option == "type" else n.value for n in notes.values()}
        answers = probes.ask(self._unit, {t: f"extern __typeof__({t}) @;" for t in texts.values()})
        for note, text in texts.items():
            if (found := answers.found.get(text)) is None:
                self._refuse_type(note, answers.errors[text])
            elif kind(found.type.get_canonical()) != TypeKind.FUNCTION:
                raise note.error(f'{text!r} is no function type, such as "int (void)"')
            elif note.option == "type":
                result = found.type.get_result().get_canonical()
                if kind(result) != TypeKind.RECORD or not layout_of(result):
                    raise note.error(f"{note.value!r} is no complete struct or union")
        return {name: answers.found[texts[note]] for name, note in notes.items()}

    def _refuse_type(self, note: Note, error: str) -> None:
        types = [
            e.name for e in self._unit.entries if e.kind in (CursorKind.TYPEDEF, CursorKind.STRUCT)
        ]
        for word in re.findall(r"[A-Za-z_$][\w$]*", note.value):
            if not self._inference.is_type_word(word) and word not in self._unit.macros:
                if note.option == "type" and word in types:
                    raise note.error(f'{word!r} is a tag; write "struct {word}"')
                if word not in types:
                    raise note.unknown(word, "a type that the headers declare", types)
        raise note.error(f"{note.value!r} is no C type: {error}")

    def _use(self, name: str, stated: Cursor | None) -> str:
        parameters = self._macros.parameters(name)
        if parameters is None:
            return name
        count = len(parameter_spellings(stated.type)) if stated else len(parameters)
        return f"{name}({', '.join(map(placeholder, range(count)))})"

    def _as_stated(self, name: str, stated: Cursor, use: str, tokens: list[str]) -> model.Wrapper:
        parameters = parameter_spellings(stated.type)
        if parameters and self._macros.parameters(name) is None:
            raise Unbindable("the macro takes no arguments")
        self._inference.check_can_be_wrapped(tokens, self._names(name, len(parameters)))
        return model.Wrapper(stated.type.get_result().spelling, parameters, use)

    def _inferred(self, name: str, use: str, tokens: list[str]) -> model.Wrapper | None:
        """The wrapper, whose result is not known yet. None if there is nothing to bind."""
        parameters = self._macros.parameters(name)
        if parameters is None:
            self._inference.check_can_be_wrapped(tokens, [])
            return model.Wrapper("void", [], use)
        if isinstance(function := self._symbols.named(name), model.Function):
            return self._over_function(function, use, tokens)
        if "..." in parameters:
            note = f'{name} = {{ signature = "RESULT (TYPE, TYPE)" }}'
            raise Unbindable(f"it is variadic; for one list of arguments, add the note {note}")
        return model.Wrapper("void", self._inference.parameters(name, tokens, parameters), use)

    def _over_function(
        self, function: model.Function, use: str, tokens: list[str]
    ) -> model.Wrapper | None:
        """A macro with a function's name is what C calls, unless it only speeds that one up."""
        name, count = function.c_name, len(function.signature.parameters)
        same_arguments = len(self._macros.parameters(name) or []) == count
        if name in tokens or not same_arguments or function.signature.variadic:
            return None
        bare = [token for token in tokens if token not in "(),"]
        if bare[1:] == [placeholder(n) for n in range(count)]:
            other = self._symbols.named(bare[0]) if bare else None
            if isinstance(other, model.Function) and len(other.signature.parameters) == count:
                cursor = self._unit.macros[name][-1].cursor
                details = {"kind": Kind.MACRO_WITH_ARGUMENTS, "own": True, "order": other.order}
                self._reader.add(model.Synonym, cursor, target=other, **details)
                return None
        self._inference.check_can_be_wrapped(tokens, self._names(name, count))
        declared = self._unit.ordinary[name][-1].cursor.type
        return model.Wrapper(declared.get_result().spelling, parameter_spellings(declared), use)

    def _names(self, name: str, count: int) -> list[str]:
        named = [each for each in self._macros.parameters(name) or [] if each != "..."]
        return [*named, *(f"arg{n + 1}" for n in range(len(named), count))][:count]

    def _bind(
        self, name: str, wrapper: model.Wrapper, probe: Cursor, tokens: list[str], note: Note | None
    ) -> None:
        signature = self._reader.types.of_function(probe)
        names = self._names(name, len(signature.parameters))
        for slot, c_name in zip(signature.parameters, names, strict=True):
            slot.c_name = c_name
        if note:
            note.applied = True
        elif not self._stands_for_a_function(name) and (value := _only_expression(probe)):
            signature.result.type = self._reader.types.of(value.type)
            is_void = kind(value.type.get_canonical()) == TypeKind.VOID
            wrapper = wrapper._replace(result="void" if is_void else value.type.spelling)
            if kind(value.type.get_canonical()) == TypeKind.POINTER and "{" in tokens:
                self._leave_out(name, "its value may point to a temporary of its own", None)
                return
        self._add(
            model.Function,
            name,
            signature=signature,
            wrapper=wrapper,
            forwards=forward_of(probe, signature, self._symbols),
            in_shim=True,
            externals=self._symbols.externals(tokens),
        )

    def _stands_for_a_function(self, name: str) -> bool:
        """Such a macro has the types of the function whose name it takes."""
        return name in self._unit.ordinary and self._macros.parameters(name) is not None

    def _leave_out(self, name: str, reason: str, note: Note | None) -> None:
        if note:
            note.failure = f"it does not fit {name}: {reason}"
        self._add(model.Constant, name, problem=reason)

    def _add(self, cls: type[model.Declaration], name: str, **details: object) -> None:
        takes_arguments = self._macros.parameters(name) is not None
        what = Kind.MACRO_WITH_ARGUMENTS if takes_arguments else Kind.MACRO
        cursor = self._unit.macros[name][-1].cursor
        self._reader.add(cls, cursor, kind=what, own=True, order=model.LAST, **details)


def _only_expression(function: Cursor) -> Cursor | None:
    """The expression that is a function's whole body, if the body is one."""
    body = list(function.get_children())[-1]
    statements = [s for s in body.get_children() if kind(s) != CursorKind.EMPTY_STATEMENT]
    is_expression = len(statements) == 1 and kind(statements[0]) < CursorKind.FIRST_STATEMENT
    return statements[0] if is_expression else None
