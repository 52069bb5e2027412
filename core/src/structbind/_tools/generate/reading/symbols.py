"""Read functions and variables, and decide which of them only the shim can reach."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from clang.cindex import Cursor, LinkageKind, TLSKind

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.reading import cplusplus, libclang, probes
from structbind._tools.generate.reading.declarations import HEXADECIMAL, Reader
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.macros import tokens_of
from structbind._tools.generate.reading.parsing import Unit, errors

_SYMVER = re.compile(r"\.symver(?:\s|\\t)+([\w$]+)\s*,\s*([\w$]+)@+([\w.]+)")


def parse_source(unit: Unit, path: str) -> list[Cursor]:
    """The declarations of one of the project's own C files, with those of its includes."""
    source = f'#include "{path}"\n'
    search = unit.search.with_folders_of(unit.included)
    outcome = search.compiler.run(source, "-fsyntax-only", "-w", *search.compiler_flags())
    if search.compiler.works and not outcome.succeeded:
        raise ValueError(f"{path} does not compile:\n{outcome.messages.strip()}")
    tree = unit.parse_alone(source, search)
    if not search.compiler.works and (error := next(errors(tree), None)):
        raise ValueError(f"{path} does not compile: {libclang.message(error)}")
    return list(tree.cursor.get_children())


class Symbols:
    def __init__(self, unit: Unit, reader: Reader) -> None:
        self._unit = unit
        self._reader = reader
        self._known: dict[str, model.Declaration] = {}
        self._mentions = functools.cache(self._mentioned_by)
        statements = (e.cursor for e in unit.entries if e.kind == CursorKind.UNEXPOSED)
        versions = _SYMVER.findall("\n".join(map(libclang.printed, statements)))
        self._versioned = {name: f"{symbol}@{version}" for name, symbol, version in versions}

    def named(self, name: str) -> model.Declaration | None:
        """The function or variable of a name, which is read when it is first asked for."""
        cursors = self._declarations(name)
        if name not in self._known and cursors:
            read = self._function if kind(cursors[0]) == CursorKind.FUNCTION else self._variable
            self._known[name] = read(cursors)
            self._reader.finish()
        return self._known.get(name)

    def take_source(self, path: str, cursors: list[Cursor]) -> None:
        """Bind each function that a C file of the project defines and does not keep static."""
        for cursor in cursors:
            is_function = kind(cursor) == CursorKind.FUNCTION and cursor.is_definition()
            if not is_function or cursor.linkage != LinkageKind.EXTERNAL:
                continue
            if self._unit.place(cursor).file != path:
                continue
            self._take_own(cursor)

    def take_cplusplus(self, path: str, source: cplusplus.Source) -> None:
        """Bind each `extern "C"` function that a C++ file of the project defines."""
        for cursor, qualified, in_c, problem in source.definitions:
            function = self._take_own(in_c or cursor, readable=not problem)
            if function:
                function.problem = problem
                function.in_cplusplus = model.InCplusplus(path, qualified)
                function.doc = function.doc or self._reader.comments.of(cursor)
                if in_c:
                    function.place = self._unit.place(cursor)

    def _take_own(self, cursor: Cursor, *, readable: bool = True) -> model.Function | None:
        function = self.named(cursor.spelling)
        if function is None and readable:
            function = self._function([cursor])
        elif function is None:
            signature = model.Signature([], model.Slot(type=model.Void()), False)
            function = self._reader.add(model.Function, cursor, signature=signature)
        self._reader.finish()
        if not isinstance(function, model.Function):
            return None
        self._known[cursor.spelling] = function
        function.kind, function.own, function.in_shim = Kind.SOURCE_FUNCTION, True, True
        function.externals = frozenset()
        return function

    def externals(self, tokens: Iterable[str]) -> frozenset[str]:
        """The symbols that some C refers to, itself or through inline functions."""
        names = list(self._names_in(tokens))
        seen, found = set(names), set()
        while names:
            cursors = self._declarations(name := names.pop())
            is_static = cursors[0].linkage != LinkageKind.EXTERNAL
            if not is_static and not any(cursor.is_definition() for cursor in cursors):
                found.add(self._symbol(cursors))
            new = self._mentions(name) - seen
            seen |= new
            names += new
        return frozenset(found)

    def _declarations(self, name: str) -> list[Cursor]:
        entries = self._unit.ordinary.get(name, ())
        return [entry.cursor for entry in entries if entry.kind != CursorKind.TYPEDEF]

    def _mentioned_by(self, name: str) -> set[str]:
        definitions = (c for c in self._declarations(name) if c.is_definition())
        texts = (libclang.printed(cursor, body=True) for cursor in definitions)
        return {each for text in texts for each in self._names_in(tokens_of(text))}

    def _names_in(self, tokens: Iterable[str]) -> Iterator[str]:
        previous = ""
        for token in tokens:
            if previous not in (".", "->", "struct", "union", "enum") and self._declarations(token):
                yield token
            previous = token

    def _symbol(self, cursors: list[Cursor]) -> str:
        # A later declaration inherits the label of an earlier one.
        labels = [a for a in libclang.attributes(cursors[-1]) if kind(a) == CursorKind.ASM_LABEL]
        symbol: str = labels[0].spelling if labels else cursors[-1].spelling
        return self._versioned.get(symbol, symbol)

    def _function(self, cursors: list[Cursor]) -> model.Function:
        signature, *later = map(self._reader.types.of_function, cursors)
        for other in later:
            # A later declaration may add the prototype, or an array's bound.
            if len(other.parameters) > len(signature.parameters):
                signature = other
            for slot, again in zip(signature.parameters, other.parameters, strict=False):
                if isinstance(again.type, model.Pointer) and again.type.length:
                    slot.type = again.type
        function = self._reader.add(
            model.Function,
            cursors[0],
            kind=Kind.FUNCTION,
            signature=signature,
            symbol=self._symbol(cursors),
        )
        definitions = [cursor for cursor in cursors if cursor.is_definition()]
        has_prototype = kind(cursors[-1].type.get_canonical()) == TypeKind.FUNCTION
        function.prototyped = has_prototype or bool(definitions)
        if definitions:
            function.externals = self.externals([function.c_name])
        if cursors[0].linkage == LinkageKind.EXTERNAL:
            # gcc's own kind of inline function is never compiled by itself.
            function.defined = any("gnu_inline" not in libclang.printed(c) for c in definitions)
            return function
        function.kind, function.in_shim = Kind.INLINE_FUNCTION, True
        if not definitions:
            function.problem = "a static function without a body is in no library"
        return function

    def _variable(self, cursors: list[Cursor]) -> model.Declaration:
        # Only a definition has the value, and only a later declaration may have an array's bound.
        cursor = next((c for c in cursors if c.is_definition()), cursors[-1])
        canonical = cursor.type.get_canonical()
        is_pointer = kind(canonical) == TypeKind.POINTER
        is_const = (canonical.get_pointee() if is_pointer else canonical).is_const_qualified()
        if is_const and (value := probes.literal_value(cursor)) is not None:
            hexadecimal = bool(HEXADECIMAL.search(self._unit.text(cursor)))
            return self._reader.add(model.Constant, cursor, value=value, hexadecimal=hexadecimal)
        name, is_static = cursor.spelling, cursor.linkage != LinkageKind.EXTERNAL
        externals = self.externals([name]) if is_static else frozenset()
        if is_static and is_const and kind(canonical) == TypeKind.RECORD:
            result = model.Slot(c_name="return", type=self._reader.types.of(cursor.type))
            return self._reader.add(
                model.Function,
                cursor,
                signature=model.Signature([], result, False),
                wrapper=model.Wrapper(f"__typeof__({name})", [], name),
                in_shim=True,
                externals=externals,
            )
        variable = self._reader.add(
            model.Variable,
            cursor,
            kind=Kind.VARIABLE,
            pointer=self._reader.types.of_variable(cursor),
            symbol=self._symbol(cursors),
            thread_local=cursor.tls_kind != TLSKind.NONE,
            in_shim=is_static,
            externals=externals,
        )
        if is_static and variable.thread_local:
            variable.problem = "a static variable of each thread has no one address"
        return variable
