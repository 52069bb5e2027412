"""Write a contract as the markers of an annotation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from structbind._tools.generate import model
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.shaping.naming import API
from structbind._tools.generate.writing.source import literal


class Unwritable(Exception):
    """structbind has no spelling for a type or a contract. The message says why."""


def python_name(slot: model.Slot) -> str:
    return slot.python_name


def python_function(module: str, name: str) -> str:
    """A function of the author's, or one of structbind's own."""
    if module == "structbind":
        return f"sb.{name}"
    return f"_runtime.check(__name__, {literal(module)}, {literal(name)})"


@dataclass(frozen=True)
class Markers:
    """`defined` are the declarations written so far. `table` is that of an open prototype."""

    defined: Set[model.Declaration]
    table: model.Record | None = None
    name_of: Callable[[model.Slot], str] = python_name

    def length(self, contract: model.Contract) -> Iterator[str]:
        used = f", used={self._named(contract.used)}" if contract.used else ""
        match contract.length:
            case model.Slot() as count:
                yield f"sb.Length({self._named(count)}{used})"
            case model.Formula(parts):
                text = " ".join(map(self._term, parts)).replace("( ", "(").replace(" )", ")")
                yield f"sb.Length({literal(text)}{used})"
            case model.Function() as function:
                yield f"sb.Length({self.helper(function, 'length function')})"
            case int(number):
                yield f"sb.Length({number}{used})"

    def of_argument(self, contract: model.Contract) -> Iterator[str]:
        """What C does with an argument."""
        if contract.null is False:
            yield "sb.NotNull()"
        if isinstance(contract.consumed, model.Slot):
            yield f"sb.Consumed(by={self._named(contract.consumed)})"
        elif contract.consumed:
            yield f"sb.Consumed({'unless_failed=True' * (contract.consumed is not True)})"
        if contract.recorded:
            at = f", at={self._named(contract.at)}" if contract.at else ""
            yield f"sb.Recorded(by={literal(self._term(contract.recorded))}{at})"
        if contract.ends:
            yield f"sb.Ends({literal(contract.ends)})"
        if contract.kept or contract.until:
            stated = {"by": contract.kept, "until": contract.until}
            keywords = (
                f"{keyword}={self._named(value)}"
                for keyword, value in stated.items()
                if isinstance(value, model.Slot | str)
            )
            yield f"sb.Kept({', '.join(keywords)})"

    def of_given(self, contract: model.Contract, type_: model.Type) -> Iterator[str]:
        """Who owns a result or what C stores in an output, and whether it tells of a failure."""
        pointer = model.resolved(type_)
        if contract.owned:
            arguments = [self.helper(contract.owned, "deallocator")]
            if contract.retain:
                arguments.append(f"retain={self.helper(contract.retain, 'retain function')}")
            if contract.parent:
                arguments.append(f"parent={contract.parent.python_name}")
            yield f"sb.Owned({', '.join(arguments)})"
        elif contract.borrowed and not (isinstance(pointer, model.Pointer) and pointer.text):
            yield f"sb.Borrowed({literal(self._term(contract.borrowed))})"
        elif contract.borrowed == () and model.pointee(type_) and lifetimes.is_object(type_):
            yield "sb.Borrowed()"
        if contract.fails:
            arguments = [literal(contract.fails)]
            if isinstance(contract.message, tuple):
                arguments.append(f"message={python_function(*contract.message)}")
            elif contract.message:
                arguments.append(f"message={self.helper(contract.message, 'message function')}")
            yield f"sb.Fails({', '.join(arguments)}, raises={API}.Error)"

    def helper(self, helper: model.Helper, role: str) -> str:
        if isinstance(helper, model.Function) and helper.table:
            if helper.table is not self.table:
                raise Unwritable(
                    f"its {role} {helper.c_name} is in a table, so only another member can use it"
                )
            return literal(next(f.python_name for f in helper.table.fields if f.method is helper))
        if helper.problem or helper not in self.defined:
            reason = helper.problem or "it needs this function itself"
            raise Unwritable(f"its {role} {helper.c_name} is left out: {reason}")
        if isinstance(helper, model.Function):
            return helper.python_name
        if role != "deallocator":
            raise Unwritable(f"its {role} {helper.c_name} is a variable, and must be a function")
        return f"_runtime.deallocator({helper.python_name})"

    def _named(self, what: model.Slot | str) -> str:
        return literal(what if isinstance(what, str) else self.name_of(what))

    def _term(self, part: str | int | model.Path) -> str:
        if isinstance(part, tuple):
            return ".".join([self.name_of(part[0]), *map(python_name, part[1:])])
        return f"(0 - {-part})" if isinstance(part, int) and part < 0 else str(part)


def const(type_: model.Type) -> Iterator[str]:
    """Text is copied, and nothing can be stored in a function or through a handle."""
    pointer, target = model.resolved(type_), model.pointee(type_)
    is_data = not (
        (isinstance(target, model.Record) and target.opaque) or model.signature_of(type_)
    )
    if isinstance(pointer, model.Pointer) and pointer.const and is_data and not pointer.text:
        yield "sb.Const()"
