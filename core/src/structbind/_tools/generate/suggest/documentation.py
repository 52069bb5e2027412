"""Find what a function's comment says about one parameter, in Doxygen's or gtk-doc's markup."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from structbind._tools.generate import model

_SECTION = re.compile(
    r"[@\\]param\s*(?:\[(?P<direction>[a-z, ]+)\])?\s*(?P<doxygen>\w+)"
    r"|^\s*@(?P<gtk>\w+):"
    r"|(?P<result>[@\\](?:returns?|retval|result)\b|^\s*(?:Returns?|Return value):)"
    r"|^\s*[@\\](?:note|sa|see|since|brief|details|deprecated|warning|remarks?)\b|\n\s*\n",
    re.MULTILINE,
)


class Remark(NamedTuple):
    """`direction` is Doxygen's: "in", "out", "in,out", or empty."""

    text: str = ""
    direction: str = ""


def about(function: model.Function, slot: model.Slot) -> Remark:
    name = "return" if slot is function.signature.result else slot.c_name
    return _sections(function.doc).get(name, Remark()) if name else Remark()


def general(function: model.Function) -> str:
    """What is said about no parameter in particular, nor about the result."""
    return _sections(function.doc)[""].text


@functools.cache
def _sections(doc: str) -> dict[str, Remark]:
    sections: dict[str, Remark] = {}
    name, direction, start = "", "", 0
    for mark in [*_SECTION.finditer(doc), None]:
        text = doc[start : mark.start() if mark else None]
        earlier = sections.get(name, Remark()).text
        sections[name] = Remark(" ".join([*earlier.split(), *text.split()]), direction)
        if mark:
            name = "return" if mark["result"] else mark["doxygen"] or mark["gtk"] or ""
            direction, start = (mark["direction"] or "").replace(" ", ""), mark.end()
    return sections
