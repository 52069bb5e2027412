"""Read gcc's `access` and `malloc(free)` attributes, which libclang drops.

They are taken from the output of the compiler's own preprocessor.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from structbind._tools.generate import model

_BOUNDARY = re.compile(r"[;{}]")
_CALLED = re.compile(r"([\w$]+)\s*\)?\s*\(")
_ATTRIBUTE = re.compile(r"__attribute(?:__)?\s*\(\s*\(|gnu(?:__)?::")
_ACCESS = re.compile(
    r"\b_*access_*\s*\(\s*_*(read_only|write_only|read_write)_*\s*,\s*(\d+)\s*,\s*(\d+)\s*\)"
)
_MALLOC = re.compile(
    r"(?:[(,]|::)\s*_*malloc_*\s*\(\s*(?:__builtin_)?([\w$]+)\s*(?:,\s*(\d+)\s*)?\)"
)


def apply(
    preprocessed: str,
    functions: list[model.Function],
    deallocator: Callable[[str], model.Function | model.Variable | None],
) -> None:
    by_name = {function.c_name: function for function in functions if not function.wrapper}
    frees: dict[model.Function, set[tuple[str, str]]] = {}
    for function, text in _declarations(preprocessed, by_name):
        parameters = dict(enumerate(function.signature.parameters, 1))
        for _, pointer, size in _ACCESS.findall(text):
            slot, count = parameters.get(int(pointer)), parameters.get(int(size))
            if slot and count and model.pointee(slot.type) and model.is_integer(count.type):
                slot.contract = replace(slot.contract, length=count)
        found = _MALLOC.findall(text)
        frees.setdefault(function, set()).update((name, index or "1") for name, index in found)
    for function, ways in frees.items():
        # With a choice, as of free or reallocarray, the program may well take the other.
        if len(ways) == 1 and (free := deallocator(min(ways)[0])) and free is not function:
            result = function.signature.result
            # Like realloc, a function that takes such a pointer may free it, or give it back.
            taken = [
                model.pointee(slot.type)
                for slot in function.signature.parameters
                if _is_mutable(slot)
            ]
            if model.can_free(free, result.type) and model.pointee(result.type) not in taken:
                result.contract = replace(result.contract, owned=free)


def _is_mutable(parameter: model.Slot) -> bool:
    pointer = model.resolved(parameter.type)
    return isinstance(pointer, model.Pointer) and not pointer.const


def _declarations(
    preprocessed: str, functions: dict[str, model.Function]
) -> Iterator[tuple[model.Function, str]]:
    """Each declaration that has attributes, from the first of them on."""
    for text in _BOUNDARY.split(preprocessed):
        if ("access" in text or "malloc" in text) and (first := _ATTRIBUTE.search(text)):
            plain = _MALLOC.sub("", _ACCESS.sub("", text))
            names = (name for name in _CALLED.findall(plain) if name in functions)
            if name := next(names, None):
                yield functions[name], text[first.start() :]
