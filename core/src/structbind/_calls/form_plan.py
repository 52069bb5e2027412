"""Derives a form: where each of C's arguments comes from, and what the form gives back."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, cast

from structbind import _native
from structbind._calls.form_callables import take_callables
from structbind._calls.form_outputs import Outputs
from structbind._calls.form_steps import (
    ASKED,
    CAPACITY,
    COUNTED,
    GIVEN,
    NO_INDEX,
    NUMBER_OUT,
    Step,
    count_names,
    names_in_length,
    steps_of,
)
from structbind._calls.function import Function
from structbind._calls.function_codec import FunctionCodec, annotations_of, parameters_of
from structbind._calls.shapes import Wish
from structbind._calls.signature import Declared, Signature
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from structbind._calls.forms import Source

_STARS = 4 | 8  # The flags of *args and **keywords.


def plan_form(source: Source, receiver: object) -> tuple[Any, ...]:
    """The plan that form_plan.c reads. `receiver` is the first argument of the first call."""
    return _Derivation(source, receiver).plan()


class _Derivation:
    def __init__(self, source: Source, receiver: object) -> None:
        self.source = source
        self.code = source.definition.__code__
        if self.code.co_flags & _STARS:
            raise LayoutError("it cannot take *args or **keywords")
        self.names, self.defaults = parameters_of(source.definition)
        self.annotations = annotations_of(source.definition, None)
        self.is_method = self.names[:1] in (("self",), ("cls",))
        self.owner = source.owner or (receiver if isinstance(receiver, type) else type(receiver))
        own = getattr(self.owner, "__codec__", None) if self.is_method else None
        self.own_codec = own if isinstance(own, Codec) else None
        callee = source.callee
        self.codec: FunctionCodec = (
            self._member(callee) if isinstance(callee, str) else callee._codec
        )
        self.signature: Signature = self.codec.signature
        self.steps = steps_of(self.signature.declared)
        self.by_name = {step.name: step for step in self.steps}
        self.counts = count_names([*self.signature.declared, self.signature.returned])

    def plan(self) -> tuple[Any, ...]:
        self._take_given()
        self._take_fixed()
        take_callables(self.steps, self._wish)
        for step in self.steps:
            if step.kind is None and step.name in self.counts:
                self._take_count(step)
        places = Outputs(self.signature, self.steps, self.counts).places(self._wish("return"))
        self._check_steps()
        signature = self._own_signature()
        order = sorted(self.steps, key=lambda step: (step.kind, step.index))
        return (
            self._callee(signature),
            signature,
            tuple(map(sys.intern, self.names)),
            tuple(self.defaults.get(name, self.source) for name in self.names),
            self.code.co_posonlyargcount,
            self.code.co_argcount,
            tuple(step.for_c() for step in order),
            tuple(places),
            self._shows_arguments(),
        )

    def _wish(self, name: str) -> Wish:
        """A parameter with no annotation is taken as an int is: None does not pass."""
        annotation = self.annotations.get(name, None if name == "return" else int)
        return Wish(annotation, self.source.evaluate, self.own_codec, name == "return")

    def _member(self, path: str) -> FunctionCodec:
        """The function that a name, or several with dots between them, leads to from `self`."""
        if self.names[:1] != ("self",) or self.own_codec is None:
            raise LayoutError(f"it must be a method of a table that has the function {path!r}")
        codec = self.own_codec
        for name in path.split("."):
            table = codec.target() if codec.kind == "pointer" else codec
            members = {field.name: field.codec for field in table.fields or ()}
            if name not in members:
                hint = did_you_mean(name, list(members))
                raise LayoutError(f"{table} has no member {name!r}{hint}")
            codec = members[name]
        if codec.kind != "function":
            raise LayoutError(f"the member {path!r} is {codec}, which is no function")
        return cast(FunctionCodec, codec)

    def _step_named(self, name: str, purpose: str = "") -> Step:
        if name not in self.by_name:
            hint = did_you_mean(name, list(self.by_name))
            raise LayoutError(f"{self.signature} has no parameter {name}{purpose}{hint}")
        return self.by_name[name]

    def _take_given(self) -> None:
        for position, name in enumerate(self.names):
            step: Step | None
            if position == 0 and self.is_method and name not in self.by_name:
                step = self._step_of_self() if name == "self" else None
            else:
                step = self._step_named(name)
            if step is None:
                continue
            step.source, wish = position, self._wish(name)
            if self._is_given_back(step, wish):
                continue
            is_capacity = step.name in self.counts and step.points_to_integer and wish.origin is int
            step.kind = CAPACITY if is_capacity else GIVEN
            takes_none = wish.takes_none or self.defaults.get(name, "") is None
            if step.codec.kind in ADDRESSES and (name == "self" or not takes_none):
                step.contracts = step.contracts.changed(not_null=True)

    def _is_given_back(self, step: Step, wish: Wish) -> bool:
        """Whether it is an output struct that the program may supply, as for numpy's `out=`."""
        is_optional = step.contracts.written and self.defaults.get(step.name, "") is None
        is_one = step.contracts.length in (None, 1) and step.codec.kind == "pointer"
        if not (is_optional and is_one and step.codec.target().kind == "struct"):
            return False
        returned = self.signature.returned
        places = [place.class_codec for place in self._wish("return").places()]
        # A function that gives its argument back, as `localtime_r` does, has that as its result.
        is_result = returned is not None and returned.codec.kind in ("pointer", "struct")
        return wish.class_codec is not None and wish.class_codec in places[is_result:]

    def _step_of_self(self) -> Step | None:
        """A table need not be an argument of its members. A `typedef void` is the last resort."""
        named = {*self.names, *self.source.fixed}
        free = [step for step in self.steps if step.name not in named]
        for step in free:
            wanted = step.codec.target() if step.codec.kind == "pointer" else step.codec
            is_class = wanted.kind in ("opaque", "struct")
            if is_class and self.own_codec and wanted.accepts(self.own_codec):
                return step
        callee = self.source.callee
        if isinstance(callee, str) and "." not in callee:
            return None
        for step in free:
            if step.is_plain_void:
                return step
        if isinstance(callee, str):
            return None
        raise LayoutError(f"no parameter of {self.signature} takes self, a {self.owner.__name__}")

    def _take_fixed(self) -> None:
        for name, value in self.source.fixed.items():
            step = self._step_named(name, " to fix")
            if step.source != NO_INDEX:
                raise LayoutError(f"{name} is both fixed and a parameter")
            step.kind, step.value = GIVEN, (value,)
        for step, parameter in zip(self.steps, self.signature.parameters, strict=True):
            if step.kind is not None or step.source != NO_INDEX:
                continue
            if parameter.notifies:
                # For None, the call supplies a function of its own.
                step.contracts = step.contracts.changed(not_null=False)
            if parameter.notifies or hasattr(parameter, "default"):
                step.kind, step.value = GIVEN, (getattr(parameter, "default", None),)

    def _take_count(self, count: Step) -> None:
        """A count that is left open here is reported with the outputs."""
        buffers = [each for each in self.steps if each.counted_by == count.name]
        inputs = [each for each in buffers if each.kind == GIVEN]
        outputs = [each for each in buffers if each.kind is None and each.contracts.written]
        if any(each.value != (None,) for each in inputs) or (inputs and not outputs):
            count.kind, count.detail = COUNTED, tuple(each.index for each in inputs)
        elif outputs:
            self._ask_for(count, outputs)
        elif not buffers and count.points_to_integer and count.contracts.written:
            count.kind = NUMBER_OUT

    def _ask_for(self, count: Step, outputs: list[Step]) -> None:
        remedy = f"make {count.name} a parameter"
        is_behind_pointer = count.codec.kind == "pointer" and count.contracts.written
        if not (is_behind_pointer or any(each.contracts.used for each in outputs)):
            raise LayoutError(
                f"{count.name} is the capacity of {outputs[0].name}, and C has no way to say what "
                f"it needs; {remedy}, or give sb.Length a used="
            )
        for step in outputs:
            if step.contracts.not_null:
                raise LayoutError(
                    f"{step.name} cannot be NULL, so C cannot be asked for its capacity; {remedy}"
                )
            step.is_asked = True
        for step in self.steps:
            if step.contracts.consumed or step.contracts.ends == "items":
                raise LayoutError(
                    f"it would call C twice to ask for a capacity, and C consumes {step.name}; "
                    + remedy
                )
        count.kind = ASKED

    def _check_steps(self) -> None:
        for step in self.steps:
            if step.contracts.kept and step.kind in (COUNTED, CAPACITY, ASKED, NUMBER_OUT):
                raise LayoutError(
                    f"C keeps the count {step.name}; make it a parameter that is an sb.Pointer"
                )
            for name in names_in_length(step.contracts):
                count = self.by_name[name.partition(".")[0]]
                if count.kind is not None and count.kind >= NUMBER_OUT:
                    raise LayoutError(
                        f"the length of {step.name} depends on {count.name}, which is not known "
                        f"until C has run; make {count.name} a parameter"
                    )

    def _shows_arguments(self) -> bool:
        """Whether a check, a message or a length is a function that is given all the arguments."""
        returned = self.signature.returned
        values = [step.contracts.target for step in self.steps]
        values.append(returned.contracts if returned else None)
        return self.signature.check not in (None, _native.check_errno) or any(
            each.length_function is not None
            or not isinstance(each.message, _native.Function | str | None)
            for each in filter(None, values)
        )

    def _own_signature(self) -> Signature:
        """C's signature with what the form adds to it, such as the refusal of None."""
        theirs = self.signature
        declared = [Declared(s.name, s.label, s.codec, s.contracts) for s in self.steps]
        fixed = len(declared) if theirs.variadic else None
        own = Signature(theirs.title, declared, theirs.returned, fixed, check=theirs.check)
        own.frees_at_zero = theirs.frees_at_zero
        return own

    def _callee(self, signature: Signature) -> object:
        """The same code under the form's own signature. A table's member must stay as it is."""
        callee = self.source.callee
        if isinstance(callee, str):
            return self.codec, *map(sys.intern, callee.split("."))
        if callee._table is not None:
            return callee
        codec = FunctionCodec(callee._codec.name, signature)
        own = Function._at(codec, lambda: callee.address, callee, callee._releases_gil)
        if callee._loader:
            own._load_with(*callee._loader)
        return own
