"""The words that OpenCL C keeps for itself."""

import re

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RESERVED = re.compile(
    r"""
    auto | break | case | const | continue | default | do | else | enum | extern | for | goto
    | if | inline | register | restrict | return | signed | sizeof | static | struct | switch
    | typedef | union | unsigned | void | volatile | while | true | false | vec_step | pipe
    | kernel | global | local | constant | private | generic | read_only | write_only | read_write
    | (u?char | u?short | u?int | u?long | half | float | double | bool) (2 | 3 | 4 | 8 | 16)?
    | size_t | ptrdiff_t | u?intptr_t | event_t | sampler_t | image[123]d\w*_t
    | NULL | NAN | INFINITY | MAXFLOAT | HUGE_VALF?
    | _(Alignas | Alignof | Atomic | Bool | Complex | Generic | Noreturn | Pragma | Static_assert)
    | __\w*                     # C leaves these to the compiler.
    | _padding\d*               # opencl_source writes these.
    """,
    re.VERBOSE,
)


def is_usable_name(name: str) -> bool:
    """Whether a struct or a member can have this name, with no effect on the source around it."""
    return bool(_IDENTIFIER.fullmatch(name)) and not _RESERVED.fullmatch(name)
