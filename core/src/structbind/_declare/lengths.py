"""The text of an `sb.Length`, such as "n" or "count * size". It is parsed, never evaluated here.

native/codec/formula.c evaluates it, for fields, parameters and results alike.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence

from structbind import _native
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import ClassCodec, Codec
from structbind._codecs.kinds import INTEGERS
from structbind._errors import LayoutError
from structbind._layout.placement import fields_of
from structbind._layout.targets import HOST

# These are as in formula.h.
MAX_STEPS = 31
AT_PLACE, IN_COPY, BEHIND_POINTER = range(3)

_MAX_TEXT = 1000
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_SPACED = str.maketrans({symbol: f" {symbol} " for symbol in "+-*/()"})

# A name as a message gives it, and then the members of formula.h's Operand.
Operand = tuple[str, Codec, int, int, int, int]


class Expression:
    """`names` are its different names, such as "count" and "info.count", in the order of use.

    If it is one name with no dot, alone or scaled by constants, `scale` is that name with the
    `times` and `over` of `name * times / over`. Only such a name can be derived from a length.
    """

    __slots__ = ("_postfix", "names", "scale", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._postfix: list[str | int] = [text] if text.isidentifier() else _to_postfix(text)
        except ValueError as error:
            shown = text if len(text) <= 80 else text[:77] + "..."
            raise LayoutError(
                f"sb.Length({shown!r}) {error}; it takes names, integers, + - * / and brackets"
            ) from None
        names = [step for step in self._postfix if isinstance(step, str)]
        self.names = tuple(dict.fromkeys(name for name in names if name not in _PRECEDENCE))
        self.scale = _scale_of(self._postfix)

    def compile(self, locate: Callable[[str], Operand]) -> _native.Formula:
        """The form that C evaluates. `locate` says where each name is."""
        steps = tuple(map(self._step, self._postfix))
        _, times, over = self.scale or ("", 0, 0)
        return _native.Formula(self.text, steps, tuple(map(locate, self.names)), times, over)

    def _step(self, step: str | int) -> tuple[str, int]:
        if isinstance(step, int):
            return "#", step
        return (step, 0) if step in _PRECEDENCE else ("$", self.names.index(step))


def _to_postfix(text: str) -> list[str | int]:
    if len(text) > _MAX_TEXT:
        raise ValueError(f"is longer than {_MAX_TEXT} characters")
    postfix: list[str | int] = []
    waiting: list[str] = []
    wants_value = True
    for token in text.translate(_SPACED).split():
        if wants_value == (token in _PRECEDENCE or token == ")"):
            raise ValueError(
                f"has {token!r} where it needs {'a value' if wants_value else 'an operator'}"
            )
        if token == "(":
            waiting.append(token)
        elif wants_value:
            postfix.append(_value_of(token))
        else:
            while waiting and _PRECEDENCE.get(waiting[-1], 0) >= _PRECEDENCE.get(token, 1):
                postfix.append(waiting.pop())
            if token != ")":
                waiting.append(token)
            elif not waiting or waiting.pop() != "(":
                raise ValueError("closes a bracket that is not open")
        wants_value = token == "(" or token in _PRECEDENCE
    if wants_value or "(" in waiting:
        raise ValueError("ends too early")
    postfix += reversed(waiting)
    if len(postfix) > MAX_STEPS:
        raise ValueError(f"has more than {MAX_STEPS // 2} operators")
    return postfix


def _value_of(token: str) -> str | int:
    # C compilers allow a dollar sign in a name.
    if all(part.replace("$", "_").isidentifier() for part in token.split(".")):
        return token
    try:
        value = int(token, 0)
    except ValueError:
        raise ValueError(f"has {token!r}, which is neither a name nor an integer") from None
    if value >= 2**63:
        raise ValueError("has an integer of more than 63 bits")
    return value


def _scale_of(postfix: list[str | int]) -> tuple[str, int, int] | None:
    stack: list[int | tuple[str, int, int]] = []
    for step in postfix:
        if isinstance(step, int):
            stack.append(step)
        elif step not in _PRECEDENCE:
            stack.append((step, 1, 1))
        else:
            right, left = stack.pop(), stack.pop()
            if step == "*" and isinstance(left, int):
                left, right = right, left
            match step, left, right:
                case "*", int(first), int(second):
                    stack.append(first * second)
                # After a division has rounded, a product is no longer a plain scale.
                case "*", (str(name), int(times), 1), int(factor):
                    stack.append((name, times * factor, 1))
                case "/", (str(name), int(times), int(over)), int(divisor):
                    stack.append((name, times, over * divisor))
                case _:
                    return None
    scale = stack[0]
    if isinstance(scale, int) or "." in scale[0]:
        return None
    return scale if all(0 < constant <= sys.maxsize for constant in scale[1:]) else None


def fields_by_name(struct: Codec) -> dict[str, _native.Field]:
    """A struct's fields, by their names in Python and in C."""
    members = zip(fields_of(struct.ctype, HOST), struct.fields, strict=True)
    fields = {member.c_name: field for (member, _), field in members}
    return fields | {field.name: field for field in struct.fields}


def is_integer(codec: Codec) -> bool:
    codec = _behind_enum(codec)
    return (codec.element if codec.kind in ("bits", "swapped") else codec).kind in INTEGERS


def _behind_enum(codec: Codec) -> Codec:
    """An enum's values may be counts, as those of a number of samples are."""
    return codec.element if codec.kind == "enum" else codec


def find_integer(codec: Codec, path: Sequence[str]) -> tuple[Codec, int]:
    """The integer that these members lead to from a type, and its offset in that type."""
    offset = 0
    for index, name in enumerate(path):
        if not isinstance(codec, ClassCodec) or codec.kind != "struct":
            raise LayoutError(f"takes the member {name!r} of {codec}, which is no struct")
        fields = fields_by_name(codec)
        if name not in fields:
            raise LayoutError(f"names no field{did_you_mean(name, fields)}")
        field = fields[name]
        if index == len(path) - 1 and not is_integer(field.codec):
            integers = [other.name for other in codec.fields if is_integer(other.codec)]
            raise LayoutError(
                f"must name an integer; {field.label} is {field.codec}"
                f"{did_you_mean(name, integers)}"
            )
        codec, offset = field.codec, offset + field.offset
    if not is_integer(codec):
        raise LayoutError(f"must name an integer, or a pointer to one; got {codec}")
    return _behind_enum(codec), offset
