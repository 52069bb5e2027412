"""Read the `extern "C"` functions of a C++ source, by saying each one's signature again in C."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from clang.cindex import Cursor, Diagnostic, LinkageKind, Type

from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.compiler import Compiler, words_of_cc
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.parsing import Unit, errors

_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")
_CLASS, _NAMESPACE, _LINKAGE_BLOCK = 4, 22, 23
_STANDARDS = ((201402, "11"), (201703, "14"), (202002, "17"), (202100, "20"))
_KEYWORDS = {CursorKind.STRUCT: "struct", _CLASS: "struct", CursorKind.UNION: "union"}
# The typedefs whose width differs between platforms, or whose name says more than their target's.
_STANDARD_TYPEDEF = re.compile(r"u?int(8|16|32|64|ptr)_t|size_t|ptrdiff_t")
_PRELUDE = "#include <stddef.h>\n#include <stdint.h>\n"


class Definition(NamedTuple):
    """`qualified` is its name in C++. `in_c` is None if the headers declare it, or on a problem."""

    cursor: Cursor
    qualified: str
    in_c: Cursor | None = None
    problem: str | None = None


class _NotInC(Exception):
    pass


def is_cplusplus(path: str) -> bool:
    return path.endswith(_SUFFIXES)


def compiler_for(path: str, c_compiler: Compiler) -> Compiler:
    if not is_cplusplus(path):
        return c_compiler
    compiler = Compiler(words_of_cc(is_cxx=True)[0], c_compiler.given_options, "c++")
    if not compiler.works:
        raise ValueError(f"{path} needs a C++ compiler; install one or set CXX")
    return compiler


class Source:
    """`cursors` are the declarations of the C that stands for the file."""

    def __init__(self, unit: Unit, path: str) -> None:
        self._unit = unit
        self._path = path
        self._search = unit.search.with_folders_of(unit.included)
        self.definitions = list(self._definitions_in(self._parse(), ""))
        # Each goes on a line of its own, so that an error's line says whose it is.
        lines = [self._restated(number) for number in range(len(self.definitions))]
        start = unit.includes() + _PRELUDE
        tree = unit.parse_alone(start + "\n".join(lines), self._search)
        self.cursors: list[Cursor] = list(tree.cursor.get_children())
        first_line = start.count("\n") + 1
        for cursor in self.cursors:
            if kind(cursor) == CursorKind.FUNCTION:
                file, line = unit.place(cursor)
                if file == libclang.MAIN_FILE:
                    self._update(line - first_line, in_c=cursor)
        for error in errors(tree):
            if error.location.file and error.location.file.name == libclang.MAIN_FILE:
                reason = f"the headers must declare its types in C: {libclang.message(error)}"
                self._update(error.location.line - first_line, in_c=None, problem=reason)

    def _update(self, number: int, in_c: Cursor | None, problem: str | None = None) -> None:
        self.definitions[number] = self.definitions[number]._replace(in_c=in_c, problem=problem)

    def _parse(self) -> Cursor:
        source, folders = f'#include "{self._path}"\n', self._search.compiler_flags()
        compiler = compiler_for(self._path, self._search.compiler)
        outcome = compiler.run(source, "-fsyntax-only", "-w", *folders)
        if not outcome.succeeded:
            raise ValueError(f"{self._path} does not compile:\n{outcome.messages.strip()}")
        version = int(compiler.macros["__cplusplus"].rstrip("L"))
        year = next((year for limit, year in _STANDARDS if version < limit), "2b")
        flags = ["-xc++", f"-std=gnu++{year}", "-w", "-ferror-limit=0", "-nostdinc", *folders]
        flags += [f"--target={compiler.target}"] * bool(compiler.target)
        flags += (f"-isystem{folder}" for folder in compiler.folders)
        flags += (option for option in compiler.options if option.startswith(("-D", "-U")))
        # The compiler has accepted the file, so libclang's errors matter only in a signature.
        tree = libclang.parse(source, flags, macros=False, bodies=True)
        for error in errors(tree):
            if error.severity == Diagnostic.Fatal:
                raise ValueError(f"libclang cannot read {self._path}: {libclang.message(error)}")
        return tree.cursor

    def _definitions_in(self, parent: Cursor, prefix: str) -> Iterator[Definition]:
        for cursor in libclang.children(parent):
            if self._unit.place(cursor).file != self._path:
                continue
            if kind(cursor) in (CursorKind.UNEXPOSED, _LINKAGE_BLOCK):
                yield from self._definitions_in(cursor, prefix)
            elif kind(cursor) == _NAMESPACE and cursor.spelling:
                yield from self._definitions_in(cursor, f"{prefix}::{cursor.spelling}")
            elif kind(cursor) == CursorKind.FUNCTION and cursor.is_definition():
                name = cursor.spelling
                if cursor.linkage != LinkageKind.EXTERNAL:
                    continue
                if cursor.mangled_name in (name, f"_{name}"):
                    yield Definition(cursor, f"{prefix}::{name}")
                elif name in self._unit.ordinary and self._is_in_a_header(cursor.canonical):
                    reason = 'its definition in C++ is not extern "C"'
                    yield Definition(cursor, "", problem=reason)

    def _is_in_a_header(self, cursor: Cursor) -> bool:
        headers = map(self._unit.real_path, self._unit.files)
        return self._unit.real_path(self._unit.place(cursor).file) in headers

    def _restated(self, number: int) -> str:
        cursor, _, _, problem = self.definitions[number]
        if problem:
            return ""
        try:
            if cursor.type.get_canonical().is_function_variadic():
                raise _NotInC("a variadic function cannot be guarded against C++ exceptions")
            if cursor.spelling in self._unit.ordinary:
                return ""
            if libclang.is_invalid(cursor):
                raise _NotInC("libclang cannot read its signature; declare it in a header")
            tags: list[str] = []
            parameters = [self._declared(p.type, p.spelling, tags) for p in cursor.get_arguments()]
            call = f"{cursor.spelling}({', '.join(parameters) or 'void'})"
            head = self._declared(cursor.result_type, call, tags)
            return f"{''.join(tags)} {head} {{}}"
        except _NotInC as error:
            self._update(number, None, str(error))
            return ""

    def _declared(self, type_: Type, inner: str, tags: list[str]) -> str:
        """C that declares `inner` with a type. `tags` gets the structs that must be named first."""
        const = "const " * bool(type_.is_const_qualified())
        while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
            if kind(type_) == TypeKind.ELABORATED:
                type_ = type_.get_named_type()
                continue
            typedef = libclang.declaration_of(type_)
            name = typedef.spelling
            in_headers = name in self._unit.ordinary and not _is_scoped(typedef)
            if in_headers or _STANDARD_TYPEDEF.fullmatch(name):
                return f"{const}{name} {inner}"
            type_ = typedef.underlying_typedef_type
            const = const or "const " * bool(type_.is_const_qualified())
        declaration = libclang.declaration_of(type_)
        match kind(type_):
            case TypeKind.POINTER:
                return self._declared(type_.get_pointee(), f"(*{const}{inner})", tags)
            case TypeKind.ARRAY | TypeKind.INCOMPLETE_ARRAY:
                bound = type_.get_array_size() if kind(type_) == TypeKind.ARRAY else ""
                return const + self._declared(libclang.element(type_), f"{inner}[{bound}]", tags)
            case TypeKind.FUNCTION:
                parameters = [self._declared(p, "", tags) for p in libclang.parameters(type_)]
                parameters += ["..."] * type_.is_function_variadic()
                call = f"{inner}({', '.join(parameters) or 'void'})"
                return self._declared(type_.get_result(), call, tags)
            case TypeKind.ENUM:
                return const + self._declared(declaration.enum_type, inner, tags)
            case TypeKind.RECORD if kind(declaration) in _KEYWORDS:
                # A class is opaque. Its whole name keeps it apart from a struct of the headers.
                tag = re.sub(r"\W+", "_", declaration.type.spelling).strip("_")
                tags.append(f"{_KEYWORDS[kind(declaration)]} {tag};")
                return f"{const}{_KEYWORDS[kind(declaration)]} {tag} {inner}"
            case TypeKind.BOOL:
                return f"{const}_Bool {inner}"
            case number if TypeKind.VOID <= number <= TypeKind.LONGDOUBLE:
                return f"{const}{type_.spelling.removeprefix('const ')} {inner}"
        canonical = type_.get_canonical()
        if kind(canonical) != kind(type_):
            # A name that `using` brings in, such as std::size_t, hides its typedef.
            name = type_.spelling.rpartition("::")[2].removeprefix("const ")
            if _STANDARD_TYPEDEF.fullmatch(name):
                return f"{const}{name} {inner}"
            return const + self._declared(canonical, inner, tags)
        raise _NotInC(f"C has no type for {type_.spelling}; take a pointer or a number")


def _is_scoped(declaration: Cursor) -> bool:
    return kind(declaration.semantic_parent) in (_NAMESPACE, *_KEYWORDS)
