"""Finding the `ai.onnx.contrib` domain that onnxruntime-extensions has added to some options.

The runtime refuses a second domain of one name, so Python operators must join that one. No function
lists the domains of a SessionOptions. They are a `std::vector` inside it, which every C++ library
lays out as three pointers, and which is found by adding known domains to new options. Nothing is
written, and nothing here runs unless an operator is declared in this domain.
"""

import functools

import structbind as sb
from structbind_onnxruntime._c_api.prototypes import DomainPointer, Options
from structbind_onnxruntime._c_api.runtime import api, edit_options, require

CONTRIB = "ai.onnx.contrib"

_Words = sb.Pointer[sb.uintptr_t]
_WORD = sb.sizeof(sb.uintptr_t)
_MOST_WORDS = 256
# A domain starts with its name, and a `std::string` holds so short a text within itself.
_NAME_BYTES = 4 * _WORD


def foreign_contrib_domain(options: Options) -> DomainPointer | None:
    """None if the options have no such domain, or if this runtime is laid out in another way."""
    if (place := _place_of_domains()) is None:
        return None
    addresses = filter(_is_contrib, _vector(options, place))
    return next(map(DomainPointer.from_address, addresses), None)


@functools.cache
def _place_of_domains() -> int | None:
    """At which word of a SessionOptions its vector of domains starts."""
    found = []

    def look(options: Options) -> None:
        known = [api().new_domain(CONTRIB).address for _ in range(3)]
        for address in known:
            api().AddCustomOpDomain(options, DomainPointer.from_address(address))
        for place in range(_MOST_WORDS):
            start, end, limit = _words(options.address + place * _WORD, 3)
            is_vector_of_three = start and end == start + 3 * _WORD and end <= limit < end + 64
            if is_vector_of_three and _vector(options, place) == known and _is_contrib(known[0]):
                found.append(place)
                break

    edit_options(require("onnxruntime").SessionOptions(), look)
    return found[0] if found else None


def _vector(options: Options, place: int) -> list[int]:
    start, end = _words(options.address + place * _WORD, 2)
    return _words(start, (end - start) // _WORD) if start else []


def _words(address: int, count: int) -> list[int]:
    return list(_Words.from_address(address).sized(count))


def _is_contrib(domain: int) -> bool:
    name = bytes(sb.Pointer[sb.uint8].from_address(domain).sized(_NAME_BYTES))
    return f"{CONTRIB}\0".encode() in name
