"""The OpenCL C declaration of a struct, so that host and kernel share one definition."""

import itertools
import re
import sys
import textwrap
from typing import NamedTuple

import structbind as sb
from structbind_jocl_sizeof._reserved import is_member_name, is_type_name

_NUMBERS = {
    "signed": {1: "char", 2: "short", 4: "int", 8: "long"},
    "unsigned": {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"},
    "floating": {2: "half", 4: "float", 8: "double"},
}
_EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
_DEVICE_SIZED = ("size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_VECTOR_LENGTHS = (2, 3, 4, 8, 16)
_RECORDS = ("struct", "union")


def opencl_source(*types: type[sb.Struct] | type[sb.Union]) -> str:
    """OpenCL C that declares these structs or unions, and those inside them, once each.

    A kernel that is compiled after it sees the host's sizes and offsets. A field that a kernel
    cannot share raises LayoutError, which names it. No memory is touched.
    """
    if not types:
        raise TypeError("opencl_source takes at least one struct or union class")
    writer = _Writer()
    for declared in types:
        if not (isinstance(declared, type) and issubclass(declared, sb.Struct | sb.Union)):
            raise TypeError(f"opencl_source takes struct and union classes; got {declared!r}")
        record = sb.describe(declared)
        writer.declare(record, record.name)
    pragmas = "".join(f"#pragma OPENCL EXTENSION {e} : enable\n" for e in sorted(writer.extensions))
    return "\n".join(filter(None, [pragmas, *writer.typedefs.values()]))


class _Spelling(NamedTuple):
    """A type in OpenCL C: the text before and after a member's name, and its alignment there."""

    before: str
    after: str
    alignment: int


class _Writer:
    """Collects typedefs, each after those that it uses. A `path` names a field in an error."""

    def __init__(self) -> None:
        self.typedefs: dict[str, str] = {}
        self.extensions: set[str] = set()
        self._declared: set[sb.Description] = set()

    def declare(self, record: sb.Description, path: str) -> None:
        if record in self._declared:
            return
        if not is_type_name(record.name):
            raise _bad_name(record.name, path, 'give its class another with name="..."')
        typedef = f"typedef {self._define(record, record.name, path)} {record.name};\n"
        # Anonymous members share their parent's names, so paddings are numbered across them.
        numbers = itertools.count()
        typedef = re.sub(r"\b_padding\b", lambda _: f"_padding{next(numbers)}", typedef)
        if self.typedefs.setdefault(record.name, typedef) != typedef:
            raise _refusal(path, f'another type is named {record.name}; rename one with name="..."')
        self._declared.add(record)

    def _define(self, record: sb.Description, tag: str, path: str) -> str:
        """`struct tag { ... }`, with padding written out only where a kernel would differ."""
        if record.size == 0:
            raise _refusal(path, "OpenCL C has no empty struct or union")
        lines, padded_lines = [], []
        natural, natural_alignment, end = True, 1, 0
        for member in record.members:
            where = path if member.anonymous else f"{path}.{member.name}"
            if member.bit_width is not None:
                raise _refusal(where, "OpenCL C has no bitfields; use an integer and masks")
            if not member.anonymous:
                if not is_member_name(member.c_name):
                    remedy = 'give the field another with sb.Name("...")'
                    raise _bad_name(member.c_name, where, remedy)
                before, after, alignment = self._spell(member.type, member.byte_order, where)
                line = f"{before} {member.c_name}{after};"
            elif member.type.kind in _RECORDS:
                line, alignment = f"{self._define(member.type, '', where)};", member.type.alignment
            else:
                line, alignment = _padding(member.type.size), 1
            start = 0 if record.kind == "union" else end
            natural &= member.offset == start + -start % alignment
            natural_alignment = max(natural_alignment, alignment)
            lines.append(line)
            padded_lines += [_padding(member.offset - start), line]
            end = max(end, member.offset + member.type.size)

        attribute = ""
        if not natural or record.alignment < natural_alignment:
            # The alignment rounds the size up, so the tail needs no padding.
            lines, attribute = padded_lines, f"__attribute__((packed, aligned({record.alignment})))"
        elif record.alignment > natural_alignment:
            attribute = f"__attribute__((aligned({record.alignment})))"
        head = " ".join(filter(None, [record.kind, attribute, tag]))
        body = textwrap.indent("\n".join(filter(None, lines)), "    ")
        return f"{head} {{\n{body}\n}}"

    def _spell(self, part: sb.Description, byte_order: str | None, path: str) -> _Spelling:
        if part.kind in _RECORDS:
            self.declare(part, path)
            return _Spelling(part.name, "", part.alignment)
        if part.element is None:
            return _Spelling(self._number(part, byte_order, path), "", part.size)
        element = self._spell(part.element, byte_order, path)
        if part.kind == "vector":
            if part.length not in _VECTOR_LENGTHS:
                raise _refusal(path, f"a vector has 2, 3, 4, 8 or 16 elements; got {part.length}")
            return _Spelling(f"{element.before}{part.length}", "", part.size)
        if not part.length:
            raise _refusal(path, "OpenCL C has no flexible or empty arrays; give it a length")
        return element._replace(after=f"[{part.length}]{element.after}")

    def _number(self, part: sb.Description, byte_order: str | None, path: str) -> str:
        if part.kind == "pointer":
            raise _refusal(path, "a host pointer means nothing on a device; use an index")
        if part.kind == "bool":
            raise _refusal(path, "the device chooses the size of bool; use cl_bool or cl_uchar")
        if part.name in _DEVICE_SIZED:
            raise _refusal(path, f"the device chooses the size of {part.name}; use cl_ulong")
        if part.name == "long double":
            raise _refusal(path, "OpenCL C has no long double; use cl_double")
        if part.size > 1 and byte_order not in (None, sys.byteorder):
            raise _refusal(path, f"it is {byte_order}-endian; a kernel would not swap its bytes")
        name = _NUMBERS[part.kind][part.size]
        if name in _EXTENSIONS:
            self.extensions.add(_EXTENSIONS[name])
        return name


def _padding(size: int) -> str:
    return f"uchar _padding[{size}];" if size else ""


def _bad_name(name: str, path: str, remedy: str) -> sb.LayoutError:
    return _refusal(path, f"{name!r} cannot be a name in OpenCL C; {remedy}")


def _refusal(path: str, reason: str) -> sb.LayoutError:
    return sb.LayoutError(f"{path} cannot be shared with a kernel: {reason}")
