"""Whether the names and the functions in one value's contracts suit the rest of its signature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from structbind import _native
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import INTEGERS, without_enum
from structbind._declare.contracts import NO_LENDER, Contracts
from structbind._declare.lengths import Expression, find_integer
from structbind._errors import CallError, LayoutError
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from structbind._calls.signature import Declared


def check_contracts(
    value: Declared, parameters: Sequence[Declared], result: Declared | None, is_type: bool
) -> None:
    others = {each.name: each for each in parameters if each is not value}
    _check_value(value.codec, value.contracts, others, len(parameters))
    contracts = value.contracts
    if contracts.target is not None:
        _check_value(value.codec.element, contracts.target, others, len(parameters))
    for each in contracts, contracts.target or contracts:
        if each.borrowed not in (None, NO_LENDER):
            _check_lender("sb.Borrowed", each.borrowed, others, result)
        for marker, helper in (
            ("sb.Owned", each.owned),
            ("retain=", each.retain),
            ("message=", each.message),
        ):
            if isinstance(helper, str) and not is_type:
                raise LayoutError(
                    f"{marker} takes a function that is declared above it; only a function type "
                    f"can name a member of its table, such as {helper!r}"
                )
    if contracts.used == "return":
        if result is None or result.codec.kind not in INTEGERS:
            raise LayoutError('used="return" needs a result that is an integer')
    elif contracts.used is not None:
        count = _other("used=", contracts.used, others).codec
        if count.kind != "pointer" or count.target().kind not in INTEGERS:
            raise LayoutError(f"used= names a pointer to an integer; {contracts.used} is {count}")
    if contracts.kept_by == "return":
        if result is None or result.codec.kind == "string" or result.contracts.owned is None:
            raise LayoutError('sb.Kept(by="return") needs a result that is a pointer with sb.Owned')
    elif contracts.kept_by is not None:
        _check_object("sb.Kept", contracts.kept_by, others)
    if contracts.consumed_by is not None:
        _check_lender("sb.Consumed", contracts.consumed_by, others, result)
    if contracts.consumed_by not in (None, "return"):
        _check_object("sb.Consumed", contracts.consumed_by, others)
    _check_recorded(value, others)
    if contracts.until == "called" and value.codec.kind != "function":
        raise LayoutError(f'until="called" applies to a function; got {value.codec}')
    if contracts.until not in (None, "called", "replaced"):
        notice = _other("until=", contracts.until, others).codec
        if notice.kind != "function":
            raise LayoutError(
                f'until= takes "replaced", "called" or a function; {contracts.until} is {notice}'
            )
        notice.check_callback()  # type: ignore[attr-defined]


def find_count(text: str, name: str, parameters: Mapping[str, Declared]) -> tuple[Codec, int]:
    """The integer that a name in sb.Length stands for, and its offset in its argument's value."""
    parameter, *members = name.split(".")
    codec = parameters[parameter].codec
    try:
        return find_integer(codec.target() if codec.kind == "pointer" else codec, members)
    except LayoutError as error:
        raise LayoutError(f"sb.Length({text!r}) {error}") from None


def find_member(
    path: str, parameters: Mapping[str, Declared], marker: str = "sb.Borrowed"
) -> _native.Field | None:
    """The pointer field that a marker names after a dot, if it names one."""
    name, dot, member = path.partition(".")
    if not dot:
        return None
    codec = parameters[name].codec
    struct = codec.target() if codec.kind == "pointer" else codec
    for field in struct.fields:
        if field.name == member and field.codec.kind == "pointer":
            return field
    hint = did_you_mean(member, [field.name for field in struct.fields])
    raise LayoutError(f"{marker} names {member!r}, which is no pointer in {struct}{hint}")


def _check_recorded(value: Declared, others: Mapping[str, Declared]) -> None:
    by, at = value.contracts.recorded_by, value.contracts.recorded_at
    if by is None:
        return
    if by.startswith(f"{value.name}."):
        find_member(by, {value.name: value}, "sb.Recorded")
    elif (user := _other("sb.Recorded", by, others).codec).kind != "pointer":
        raise LayoutError(f"sb.Recorded names a pointer as by=; {by} is {user}")
    if at is not None and (place := _other("sb.Recorded", at, others).codec).kind not in INTEGERS:
        raise LayoutError(f"sb.Recorded names an integer as at=; {at} is {place}")


def _check_value(
    codec: Codec, contracts: Contracts, others: Mapping[str, Declared], count: int
) -> None:
    if isinstance(contracts.length, str):
        for name in Expression(contracts.length).names:
            _other("sb.Length", name.partition(".")[0], others)
            find_count(contracts.length, name, others)
    if contracts.length is not None and codec.element and codec.element.kind == "opaque":
        raise LayoutError(
            f"sb.Length does not apply to a pointer to {codec.element}, which is opaque"
        )
    if contracts.length_function is not None:
        signature = contracts.length_function._codec.signature
        gives_integer = signature.returned and signature.returned.codec.kind in INTEGERS
        if len(signature.declared) != count or not gives_integer:
            raise LayoutError(
                f"sb.Length takes a function of the same parameters that gives an integer; "
                f"got {signature}, which is {contracts.length_function._codec}"
            )
    if contracts.borrowed not in (None, NO_LENDER, "return"):
        lender = _other("sb.Borrowed", contracts.borrowed.partition(".")[0], others).codec
        if not (lender.holds_pointers or lender.kind in INTEGERS):
            raise LayoutError(f"sb.Borrowed names a pointer; {contracts.borrowed} is {lender}")
        find_member(contracts.borrowed, others)
    for marker, helper in ("sb.Owned", contracts.owned), ("retain=", contracts.retain):
        if isinstance(helper, _native.Function):
            _check_helper(marker, helper, codec)
    raises = contracts.raises
    if contracts.condition is not None and not (
        isinstance(raises, type) and issubclass(raises, CallError)
    ):
        raise LayoutError(f"raises= takes a subclass of sb.CallError; got {raises!r}")
    if isinstance(contracts.message, _native.Function):
        _check_message(contracts.message, codec)


def _other(marker: str, name: str, others: Mapping[str, Declared]) -> Declared:
    if name not in others:
        hint = did_you_mean(name, list(others)) or f"; the others are {', '.join(others) or 'none'}"
        raise LayoutError(f"{marker} names {name!r}, which is no other parameter{hint}")
    return others[name]


def _check_object(marker: str, name: str, others: Mapping[str, Declared]) -> None:
    holder = _other(marker, name, others)
    if holder.codec.kind != "pointer" and not holder.contracts.is_id:
        raise LayoutError(f"{marker} names a pointer or an sb.Id; {name} is {holder.codec}")


def _check_lender(
    marker: str, name: str, others: Mapping[str, Declared], result: Declared | None
) -> None:
    """What the call itself gives can have parts only if it is one owner."""
    if name == "return":
        given = None if result is None else (result.codec, result.contracts)
    elif (output := others.get(name)) and (target := output.contracts.target):
        if target.owned is None and target.borrowed is None:
            return
        given = (output.codec.target(), target) if output.contracts.length in (None, 1) else None
    else:
        return
    if not given or given[0].kind == "string" or given[1].owned is None:
        raise LayoutError(
            f"{marker} names {name!r}, which must then be one pointer or sb.Id with sb.Owned"
        )


def _unfilled(helper: _native.Function) -> list[Codec]:
    """The types of the parameters that have no default, and that no pointer of a call can fill."""
    return [
        each.codec
        for each in helper._codec.signature.parameters
        if not hasattr(each, "default")
        and (
            each.codec.kind != "pointer"
            or (each.codec.element and each.codec.element.kind == "void")
        )
    ]


def _check_helper(marker: str, helper: _native.Function, subject: Codec) -> None:
    def takes_subject(codec: Codec) -> bool:
        if subject.kind in INTEGERS:
            return codec.kind in INTEGERS
        return codec.kind in ("pointer", "string", *INTEGERS) and codec.size == HOST.pointer_size

    signature, unfilled = helper._codec.signature, _unfilled(helper)
    has_place = any(takes_subject(each.codec) for each in signature.parameters)
    if not helper or not has_place or len(unfilled) > 1 or not all(map(takes_subject, unfilled)):
        raise LayoutError(
            f"{marker} takes a function of one pointer or sb.Id, whose other parameters are typed "
            f"pointers or have defaults; got {signature}, which is {helper._codec}"
        )


def _check_message(helper: _native.Function, status: Codec) -> None:
    unfilled = _unfilled(helper)
    is_number = without_enum(status).kind in INTEGERS | {"bool"}
    suits = all((without_enum(codec).kind in INTEGERS) == is_number for codec in unfilled)
    if helper._codec.signature.returned is None or len(unfilled) > 1 or not suits:
        raise LayoutError(
            "message= takes a function that gives text, of the status and of typed pointers; "
            f"got {helper._codec.signature}, which is {helper._codec}"
        )
