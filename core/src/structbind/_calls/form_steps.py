"""The steps of a form: one for each of C's parameters, which says where its argument comes from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from structbind._calls.signature import Declared
from structbind._codecs.kinds import INTEGERS
from structbind._declare.contracts import Contracts
from structbind._declare.lengths import Expression

# In the order of native/calls/forms.h, which is also the order in which steps are taken.
(
    GIVEN,
    CALLABLE,
    TOKEN,
    COUNTED,
    CAPACITY,
    ASKED,
    NUMBER_OUT,
    HANDED_OUT,
    STRUCT_OUT,
    ONE_OUT,
    SPAN_OUT,
    COPIED_OUT,
) = range(12)

NO_INDEX = -1


class Step:
    """One of C's parameters, and how the form fills it. forms.h says what the members mean.

    `kind` is None until that is decided. `value` holds the argument if it is always the same.
    """

    def __init__(self, index: int, declared: Declared) -> None:
        self.index, self.name, self.codec = index, declared.name, declared.codec
        self.label, self.contracts = declared.label, declared.contracts
        self.kind: int | None = None
        self.source = self.used = NO_INDEX
        self.value: tuple[object, ...] = ()
        self.detail: object = None
        self.is_asked = self.is_text = False

    def for_c(self) -> tuple[object, ...]:
        """What form_plan.c reads."""
        origin = self.kind, self.index, self.source, self.value, self.detail
        return *origin, self.used, self.is_asked, self.is_text

    @property
    def is_plain_void(self) -> bool:
        is_void = self.codec.kind == "pointer" and self.codec.target().kind == "void"
        return is_void and self.contracts.length is None

    @property
    def points_to_integer(self) -> bool:
        return self.codec.kind == "pointer" and self.codec.target().kind in INTEGERS

    @property
    def counted_by(self) -> str | None:
        """The parameter that can be derived from this one's length."""
        length = self.contracts.length
        scale = Expression(length).scale if isinstance(length, str) else None
        return scale[0] if scale else None


def steps_of(parameters: Sequence[Declared]) -> list[Step]:
    return [Step(index, declared) for index, declared in enumerate(parameters)]


def names_in_length(contracts: Contracts) -> Sequence[str]:
    return Expression(contracts.length).names if isinstance(contracts.length, str) else ()


def count_names(values: Iterable[Declared | None]) -> set[str]:
    """The parameters that the lengths name, with "return" if one is given by the result."""
    names: set[str] = set()
    for value in filter(None, values):
        for contracts in filter(None, (value.contracts, value.contracts.target)):
            names.update(name for name in names_in_length(contracts) if "." not in name)
            if contracts.used:
                names.add(contracts.used)
    return names
