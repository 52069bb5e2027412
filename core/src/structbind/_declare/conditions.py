"""The condition of an `sb.Fails`, such as "< 0". It is parsed here, and tested in C."""

from __future__ import annotations

from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES, INTEGERS, without_enum
from structbind._errors import LayoutError

_OPERATORS = "not in", "in", "==", "!=", "<=", ">=", "<", ">"
_MOST_VALUES = 1000


def parse_condition(text: object, status: Codec) -> tuple[tuple[int, ...], bool, bool]:
    """The values that fail; whether they are a range's two ends; and whether it is all others."""
    operator, numbers = _split(text)
    low, high = _range_of(status)
    values = []
    for number in numbers:
        # As C converts it: -1 is all ones in an unsigned type, and 0x80000000 is INT_MIN in an int.
        if not -(high - low + 1) // 2 <= number <= high - low:
            raise LayoutError(f"sb.Fails({text!r}) has {number}, which {status} cannot be")
        values.append((number - low) % (high - low + 1) + low)
    if operator in ("in", "not in", "==", "!="):
        return tuple(values), False, operator in ("not in", "!=")
    (bound,) = values
    first, last = {
        "<": (low, bound - 1),
        "<=": (low, bound),
        ">": (bound + 1, high),
        ">=": (bound, high),
    }[operator]
    if first > last or (first, last) == (low, high):
        outcome = "never" if first > last else "always"
        raise LayoutError(f"sb.Fails({text!r}) is {outcome} true, as {status} is {low} to {high}")
    return (first, last), True, False


def _split(text: object) -> tuple[str, list[int]]:
    words = " ".join(text.split()) if isinstance(text, str) and len(text) < 100_000 else ""
    for operator in _OPERATORS:
        if words.startswith(operator):
            rest = words.removeprefix(operator).strip()
            is_list = operator.endswith("in") and rest[:1] + rest[-1:] == "()"
            parts = rest[1:-1].strip().removesuffix(",").split(",") if is_list else [rest]
            try:
                if is_list == operator.endswith("in") and len(parts) <= _MOST_VALUES:
                    return operator, [int(part.replace(" ", ""), 0) for part in parts]
            except ValueError:
                break
    raise LayoutError(
        'sb.Fails takes a comparison with integers, such as "< 0" or "not in (0, 100)"; '
        f"got {text!r:.80}"
    )


def _range_of(status: Codec) -> tuple[int, int]:
    kind = without_enum(status).kind
    if kind == "bool":
        return 0, 1
    if kind not in INTEGERS | ADDRESSES:
        raise LayoutError(f"sb.Fails applies to an integer, an enum or a pointer; got {status}")
    count = 1 << 8 * status.size
    return (-count // 2, count // 2 - 1) if kind.startswith("int") else (0, count - 1)
