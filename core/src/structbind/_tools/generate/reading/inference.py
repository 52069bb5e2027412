"""Work out the types of a macro's parameters from what its expansion does with them.

A parameter that is passed on to a function has that function's type for it. Failing that, a cast
or integer arithmetic may show its kind. Anything else is unknown, and is never guessed.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clang import cindex

from structbind._tools.generate.model import ONLY_DECORATES
from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.expansion import Expansion
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.macros import only_decorates, tokens_of
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.types import FLOATING, is_signed, parameter_spellings

_WIDE_INTEGER = "long long"
_INTEGER_WORDS = {"char", "short", "int", "long", "signed", "unsigned", "_Bool"}
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict"}
_TAGS = {"struct", "union", "enum"}
_TYPE_WORDS = _INTEGER_WORDS | _QUALIFIERS | _TAGS | {"void", "float", "double", "_Complex"}
_ASSIGNMENTS = {f"{op}=" for op in ("", *"+-*/%&|^", "<<", ">>")} | {"++", "--"}
_INTEGERS_ONLY = {"%", "&", "|", "^", "~", "<<", ">>"}
_OPERATORS = _INTEGERS_ONLY | {*"+-*/<>!?:", "<=", ">=", "==", "!=", "&&", "||"}
_BUILTINS = {
    **{f"__builtin_bswap{bits}": f"__UINT{bits}_TYPE__" for bits in (16, 32, 64)},
    **{
        f"__builtin_{name}{suffix}": f"unsigned {type_}"
        for name in ("clz", "ctz", "parity", "popcount")
        for suffix, type_ in (("", "int"), ("l", "long"), ("ll", "long long"))
    },
}
_ASKS_FOR_TYPE = re.compile(
    r"sizeof|_*typeof_*|_*[Aa]lignof_*|_Generic|__builtin_(types_compatible_p|classify_type|tgmath)"
)
_NEEDS_ITS_CALLER = re.compile(
    r"return|goto|_*(builtin_)?((sig)?setjmp\w*|alloca|va_(start|arg|end|copy)|(frame|return)_address)"
)
_INTEGER_LITERAL = re.compile(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)[uUlL]*|'.+'")
_SIZE_OF_A_NAME = re.compile(r"sizeof \( (?:(?!structbind_)[\w$*]+ )+\)")
_PLACEHOLDER = re.compile(r"structbind_\d+_")


class Unbindable(Exception):
    """A macro cannot be a function. The message says why."""


class _Parameter(NamedTuple):
    spelling: str
    type: cindex.Type


def placeholder(index: int) -> str:
    return f"structbind_{index + 1}_"


class Inference:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._parameters_of = functools.cache(self._read_parameters)

    def is_type_word(self, word: str) -> bool:
        return word in _TYPE_WORDS or self._typedef(word) is not None

    def check_can_be_wrapped(self, tokens: list[str], names: Sequence[str]) -> Expansion:
        """Refuse a macro that would do something else inside a function, whatever its types."""
        expansion = Expansion(tokens, self.is_type_word)
        for token in tokens:
            if _NEEDS_ITS_CALLER.fullmatch(token):
                raise Unbindable(f"it uses {token}, which works only in the calling C function")
            if _PLACEHOLDER.search(token) and not _PLACEHOLDER.fullmatch(token):
                raise Unbindable("it uses the text of an argument, with # or ##")
        for index, name in enumerate(names):
            for start, end in expansion.occurrences(placeholder(index)):
                before, after = expansion.at(start - 1), expansion.at(end + 1)
                is_followed = before == "*" and expansion.is_unary(start - 1)
                if after in ("->", "[") or (is_followed and after not in ("++", "--")):
                    continue
                if (
                    after in _ASSIGNMENTS
                    or before in ("++", "--")
                    or (before == "&" and expansion.is_unary(start - 1))
                    or (after == "." and not _ASSIGNMENTS.isdisjoint(tokens))
                ):
                    raise Unbindable(f"it assigns to its argument {name}, or takes its address")
                if before == "sizeof" or (
                    (before, after) == ("(", ")") and expansion.at(start - 2) == "sizeof"
                ):
                    raise Unbindable(f"it takes the size of its argument {name}")
        return expansion

    def parameters(self, macro: str, tokens: list[str], names: Sequence[str]) -> list[str]:
        """The parameters' types, as C spells them. Raises Unbindable."""
        expansion = self.check_can_be_wrapped(tokens, names)
        if not tokens:
            raise Unbindable("it expands to nothing")
        if only_decorates(tokens) or self.is_type_word(tokens[0]):
            raise Unbindable(ONLY_DECORATES)
        is_arithmetic = self._is_integer_arithmetic(expansion)
        types = [self._type_of(expansion, placeholder(n), is_arithmetic) for n in range(len(names))]
        unknown = [name for name, type_ in zip(names, types, strict=True) if type_ is None]
        if unknown or (tokens[0] == "{" and ";" not in tokens):
            signature = f"RESULT ({', '.join(type_ or 'TYPE' for type_ in types) or 'void'})"
            raise Unbindable(
                f"the type of {', '.join(unknown) or 'its value'} is not known; add the note "
                f'{macro} = {{ signature = "{signature}" }}'
            )
        return [type_ for type_ in types if type_]

    def _type_of(self, expansion: Expansion, name: str, is_arithmetic: bool) -> str | None:
        passed: list[_Parameter] = []
        hints: list[str | None] = []
        for start, end in expansion.occurrences(name):
            is_dereferenced = expansion.at(end + 1) in ("->", "[", ".", "(")
            if not is_dereferenced and any(
                map(_ASKS_FOR_TYPE.fullmatch, expansion.words_around(start))
            ):
                return None
            parameter = self._receiver(expansion, start)
            if parameter and expansion.is_whole_argument(start, end):
                passed.append(parameter)
            elif is_dereferenced or (
                expansion.at(start - 1) == "*" and expansion.is_unary(start - 1)
            ):
                hints.append(None)
            else:
                hints += self._hints(expansion, start, end, parameter, is_arithmetic)
        if passed:
            common = _common_type(passed)
            # The caller's own pointer type would decide what `p + 1` and `sizeof *p` are.
            is_untyped = all(kind(each.type.get_pointee()) == TypeKind.VOID for each in passed)
            return None if is_untyped and _needs_element(expansion, name) else common
        narrower = set(hints) - {_WIDE_INTEGER, "const void *"}
        is_untyped = not {"void *", "const void *"}.isdisjoint(hints)
        if is_untyped and (_WIDE_INTEGER in hints or _needs_element(expansion, name)):
            return None
        return next(iter(narrower or hints), None) if len(narrower) <= 1 else None

    def _hints(
        self,
        expansion: Expansion,
        start: int,
        end: int,
        receiver: _Parameter | None,
        is_arithmetic: bool,
    ) -> Iterator[str | None]:
        """What one use shows of a parameter's type, when it is not passed on as it is."""
        before, after = expansion.at(start - 1), expansion.at(end + 1)
        if cast := expansion.cast_before(start):
            # Beside floats, a cast to an integer is there to round one.
            rounds = all(map(self._is_integer_word, cast)) and self._has_floats(expansion.tokens)
            # A macro that only casts to a wide integer is as likely to be given a pointer.
            only_casts = _OPERATORS.isdisjoint(expansion.tokens) and self._holds_only_numbers(
                expansion.tokens
            )
            is_doubtful = rounds or (only_casts and self._is_full_width(cast))
            if cast != ["void"]:
                yield None if is_doubtful else self._behind_cast(cast, in_call=receiver is not None)
        elif before == "(" and after == ")" and expansion.at(start - 2) in _BUILTINS:
            yield _BUILTINS[expansion.at(start - 2)]
        elif (
            receiver
            and (around := expansion.argument_around(start))
            and self._is_offset(around, receiver)
        ):
            yield receiver.spelling
        elif is_arithmetic or {before, after} & _INTEGERS_ONLY or (before, after) == ("[", "]"):
            yield _WIDE_INTEGER
        elif receiver and is_signed(receiver.type) is not None:
            argument = Expansion(expansion.argument_around(start), self.is_type_word)
            if self._is_integer_arithmetic(argument):
                yield _WIDE_INTEGER

    def _is_offset(self, argument: list[str], receiver: _Parameter) -> bool:
        """Whether an argument such as `-(n) - 1` leaves `n` with the type that is passed."""
        canonical = receiver.type.get_canonical()
        operators = _OPERATORS.intersection(argument)
        if kind(canonical) in FLOATING:
            return operators <= set("+-*/") and self._holds_only_numbers(argument, floats=True)
        is_plain_integer = is_signed(canonical) is not None and canonical.get_size() >= 4
        is_plain_integer &= kind(canonical) != TypeKind.ENUM
        return is_plain_integer and operators <= set("+-") and self._holds_only_numbers(argument)

    def _behind_cast(self, cast: list[str], *, in_call: bool) -> str | None:
        words = [word for word in cast if word not in _QUALIFIERS]
        typedef = self._typedef(words[0]) if len(words) == 1 else None
        if typedef and kind(typedef) == TypeKind.POINTER:
            points_to = kind(typedef.get_pointee())
            if points_to in (TypeKind.FUNCTION, TypeKind.FUNCTION_WITHOUT_PROTOTYPE):
                return words[0]
            return "void *" if in_call or points_to != TypeKind.VOID else None
        if "*" in words:
            # On its own, `(void *)(x)` is as likely to be given an integer.
            if "(" in words or (words == ["void", "*"] and not in_call):
                return None
            return "const void *" if cast[0] == "const" and words.count("*") == 1 else "void *"
        if {"float", "double"} & set(words) or (typedef and kind(typedef) in FLOATING):
            return " ".join(words)
        if "intptr" in words[0] or not all(map(self._is_integer_word, words)):
            return None
        return " ".join(words) if self._is_full_width(words) else _WIDE_INTEGER

    def _is_full_width(self, integer: list[str]) -> bool:
        typedef = self._typedef(integer[-1])
        return typedef.get_size() >= 8 if typedef else "long" in integer

    def _is_integer_arithmetic(self, expansion: Expansion) -> bool:
        tokens = tokens_of(_SIZE_OF_A_NAME.sub("1", " ".join(expansion.tokens)))
        expansion = Expansion(tokens, self.is_type_word)
        has_pointers = any(t in "*&" and expansion.is_unary(i) for i, t in enumerate(tokens))
        computes = not _OPERATORS.isdisjoint(tokens)
        return computes and not has_pointers and self._holds_only_numbers(tokens)

    def _holds_only_numbers(self, tokens: list[str], *, floats: bool = False) -> bool:
        return all(
            token in _OPERATORS
            or token in ("(", ")", "sizeof")
            or _PLACEHOLDER.fullmatch(token)
            or _INTEGER_LITERAL.fullmatch(token)
            or (floats and re.match(r"\.?\d", token))
            or self._is_integer_word(token)
            or token in self._enumerators
            for token in tokens
        )

    def _has_floats(self, tokens: list[str]) -> bool:
        typedefs = filter(None, map(self._typedef, tokens))
        numbers = (token for token in tokens if re.match(r"\.?\d", token))
        return (
            not {"float", "double"}.isdisjoint(tokens)
            or any(kind(typedef) in FLOATING for typedef in typedefs)
            or not all(map(_INTEGER_LITERAL.fullmatch, numbers))
        )

    def _is_integer_word(self, word: str) -> bool:
        typedef = self._typedef(word)
        return word in _INTEGER_WORDS or (typedef is not None and is_signed(typedef) is not None)

    def _receiver(self, expansion: Expansion, position: int) -> _Parameter | None:
        """The parameter of a known function whose argument holds a token."""
        call = expansion.call_around(position)
        parameters = self._parameters_of(call.name) if call else []
        return parameters[call.argument] if call and call.argument < len(parameters) else None

    def _read_parameters(self, name: str) -> list[_Parameter]:
        """Those of a function, or of a variable that points to one."""
        entries = [e for e in self._unit.ordinary.get(name, ()) if e.kind != CursorKind.TYPEDEF]
        if not entries:
            return []
        type_ = entries[-1].cursor.type
        if kind(type_.get_canonical()) == TypeKind.POINTER:
            while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
                type_ = type_.get_declaration().underlying_typedef_type
            type_ = type_.get_pointee()
        if kind(type_.get_canonical()) != TypeKind.FUNCTION:
            return []
        types = libclang.parameters(type_.get_canonical())
        return list(map(_Parameter, parameter_spellings(type_), types))

    def _typedef(self, name: str) -> cindex.Type | None:
        entries = self._unit.ordinary.get(name)
        is_typedef = entries and entries[0].kind == CursorKind.TYPEDEF
        return entries[0].cursor.type.get_canonical() if entries and is_typedef else None

    @functools.cached_property
    def _enumerators(self) -> set[str]:
        enums = (entry.cursor for entry in self._unit.entries if entry.kind == CursorKind.ENUM)
        return {member.spelling for enum in enums for member in enum.get_children()}


def _needs_element(expansion: Expansion, name: str) -> bool:
    """Whether a pointer is followed or moved without a cast."""
    return any(
        not expansion.cast_before(start)
        and not {expansion.at(start - 1), expansion.at(end + 1)}.isdisjoint("+-*[")
        for start, end in expansion.occurrences(name)
    )


def _common_type(passed: list[_Parameter]) -> str | None:
    """The one type that all of these take without losing anything."""
    if all(is_signed(parameter.type) is not None for parameter in passed):
        return min(passed, key=lambda parameter: parameter.type.get_size()).spelling
    if all(kind(parameter.type) == TypeKind.POINTER for parameter in passed):
        passed = [p for p in passed if kind(p.type.get_pointee()) != TypeKind.VOID] or passed
        passed.sort(key=lambda parameter: parameter.type.get_pointee().is_const_qualified())
    distinct = {re.sub(r"\bconst\b ?", "", parameter.type.spelling) for parameter in passed}
    return passed[0].spelling if len(distinct) == 1 else None
