"""A form's outputs: the memory that C is given for each, and what the form makes of it."""

from __future__ import annotations

from typing import Any

from structbind import _native
from structbind._calls.form_steps import (
    ASKED,
    CAPACITY,
    COPIED_OUT,
    COUNTED,
    GIVEN,
    HANDED_OUT,
    NO_INDEX,
    NUMBER_OUT,
    ONE_OUT,
    SPAN_OUT,
    STRUCT_OUT,
    Step,
    names_in_length,
)
from structbind._calls.shapes import Wish
from structbind._calls.signature import Signature
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES, BYTES, NUMBERS, without_enum
from structbind._declare.contracts import Contracts
from structbind._errors import LayoutError

# What form_run.h has on the stack for one number, and how well a bytes object is aligned.
_NUMBER_BYTES, _BYTES_ALIGNMENT = 16, 8


class Outputs:
    """The steps that are still open when all others have been decided."""

    def __init__(self, signature: Signature, steps: list[Step], counts: set[str]) -> None:
        self._signature, self._steps, self._counts = signature, steps, counts
        self._by_name = {step.name: step for step in steps}
        self._outputs = [step for step in steps if step.kind is None]

    def places(self, wish: Wish) -> list[tuple[int, _native.Shape]]:
        """What the form gives: each one's parameter, or NO_INDEX for C's result, and its shape."""
        for step in self._outputs:
            _check_output(step)
        shown = [step for step in self._outputs if not _is_status(step.contracts.target)]
        wishes = wish.places()
        has_result = self._gives_result(len(wishes) - len(shown))
        if len(wishes) != len(shown) + has_result:
            names = ["C's result"] * has_result + [step.name for step in shown]
            raise LayoutError(
                f"it gives {' and '.join(names) or 'nothing'}, and its annotation has room for "
                f"{len(wishes)} value{'s' * (len(wishes) != 1)}"
            )
        places = []
        if has_result and (returned := self._signature.returned):
            label = f"the result of {self._signature}"
            shape = wishes.pop(0).shape(returned.codec, _has_length(returned.contracts), label)
            places.append((NO_INDEX, shape))
        for step in self._outputs:
            if step in shown:
                places.append((step.index, self._take(step, wishes.pop(0))))
            else:
                self._take(step, wish.of(Any))
        return places

    def _gives_result(self, spare_places: int) -> bool:
        """A result that is tested, or that counts an output, is given only if it is asked for."""
        returned = self._signature.returned
        if returned is None:
            return False
        is_tested = _is_status(returned.contracts) or self._signature.check is not None
        return spare_places == 1 or not (is_tested or "return" in self._counts)

    def _take(self, step: Step, wish: Wish) -> _native.Shape:
        element, length = step.codec.target(), step.contracts.length
        if step.contracts.kept and not (wish.is_pointer or wish.class_codec):
            raise LayoutError(
                f"C keeps the output {step.name}, and may write there later, so a copy of it would "
                "be wrong; annotate it as an sb.Pointer, or make it a parameter"
            )
        if element.kind in ADDRESSES or element.kind == "array":
            # For one of these, `bytes` and the like describe what it leads to.
            wants_all = length is not None and wish.is_list
        else:
            wants_all = wish.is_many or element.kind == "void"
        if wants_all or length not in (None, 1):
            return self._take_elements(step, element, wish)
        step.contracts = step.contracts.changed(length=None)
        return self._take_one(step, element, wish)

    def _take_one(self, step: Step, element: Codec, wish: Wish) -> _native.Shape:
        target = step.contracts.target
        if element.kind == "struct":
            step.kind, step.detail = STRUCT_OUT, wish.class_codec or element
        elif step.contracts.kept or self._result_can_point_to(element):
            step.kind = ONE_OUT
        elif element.kind in ADDRESSES or target is not None:
            step.kind = HANDED_OUT
            step.contracts = step.contracts.changed(target=target or Contracts())
        elif element.size > _NUMBER_BYTES or element.kind in ("array", "text", "bytes"):
            step.kind = ONE_OUT
        else:
            step.kind = NUMBER_OUT
        return wish.shape(element, target is not None and _has_length(target), step.label)

    def _take_elements(self, step: Step, element: Codec, wish: Wish) -> _native.Shape:
        shape = wish.shape(step.codec, True, step.label)
        is_copied = wish.is_list or wish.base is bytes or (wish.base is str and element.size == 1)
        is_plain = (
            without_enum(element).kind in NUMBERS | {"void", "bool"}
            and element.alignment <= _BYTES_ALIGNMENT
            and step.contracts.target is None
        )
        is_private = is_copied and is_plain and not self._has_pointers_from_c()
        step.kind = COPIED_OUT if is_private and len(wish.choices) == 1 else SPAN_OUT
        step.is_text = wish.base is str or (element.is_char and step.contracts.used == "return")
        step.used = self._index_of_used(step)
        return shape

    def _index_of_used(self, step: Step) -> int:
        """The parameter that says how much of an output C filled, or their count for the result."""
        used = step.contracts.used
        count = self._by_name.get(step.counted_by or "")
        if used is None and count and count.codec.kind == "pointer":
            used = count.name
        if used is None:
            self._check_length_stays(step)
            return NO_INDEX
        if used == "return":
            return len(self._steps)
        if self._by_name[used].kind == GIVEN:
            raise LayoutError(
                f"{used} says how much of {step.name} C filled, so leave it out, or annotate it "
                "as the int that is the capacity"
            )
        return self._by_name[used].index

    def _check_length_stays(self, step: Step) -> None:
        names = names_in_length(step.contracts)
        for count in (each for each in self._steps if each.name in names):
            if count.contracts.written and count.kind in (ASKED, CAPACITY, COUNTED):
                raise LayoutError(
                    f"C may change {count.name}, so sb.Length({step.contracts.length!r}) does not "
                    f"say how much of {step.name} it filled; make {step.name} a parameter"
                )

    def _result_can_point_to(self, element: Codec) -> bool:
        """Whether C may return an output's own address, as `localtime_r` does with a struct."""
        returned = self._signature.returned
        if returned is None or returned.codec.kind != "pointer":
            return False
        target = returned.codec.target()
        return target.kind == "void" or target.accepts(element)

    def _has_pointers_from_c(self) -> bool:
        """Whether the call has any way to hand Python a pointer, which may be into an output."""
        returned = self._signature.returned
        return (returned is not None and returned.codec.holds_pointers) or any(
            step.codec.kind == "function"
            or (step.contracts.written and step.codec.target().holds_pointers)
            for step in self._steps
        )


def _check_output(step: Step) -> None:
    if not step.contracts.written:
        raise LayoutError(
            f"it leaves out {step.name}, which is no output and has no value; make it a "
            f"parameter, or fix it with sb.calls(..., {step.name}=value)"
        )
    element = step.codec.target()
    has_no_size = element.kind == "opaque" or element.open_ended
    if has_no_size or (element.kind in BYTES and step.contracts.length is None):
        raise LayoutError(
            f"the output {step.name} is {step.codec}, so how much C writes there is not known; "
            f"{'' if has_no_size else 'give it an sb.Length, or '}make it a parameter"
        )


def _is_status(contracts: Contracts | None) -> bool:
    return contracts is not None and contracts.condition is not None


def _has_length(contracts: Contracts) -> bool:
    return contracts.length is not None or contracts.length_function is not None
