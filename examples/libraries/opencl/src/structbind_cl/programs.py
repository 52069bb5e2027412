"""A program's binaries, which OpenCL writes to memory that the caller provides for each."""

import structbind as sb
import structbind_cl as c
from structbind_cl import api


def binaries(program: api.Program) -> list[bytes]:
    """One for each of the program's devices. It is empty where nothing is built."""
    sizes = sb.Pointer[sb.size_t].wrap(program.get_info(api.PROGRAM_BINARY_SIZES))
    rooms = [sb.Pointer[sb.c_uchar](size) for size in sizes]
    table = sb.Pointer[sb.Pointer[sb.c_uchar]](rooms)
    size = len(table) * sb.sizeof(sb.VoidPtr)
    c.clGetProgramInfo(program, api.PROGRAM_BINARIES, size, table, None)
    return [bytes(room) for room in rooms]


def refuse_binaries(program: api.Program, param_name: int) -> None:
    if param_name == api.PROGRAM_BINARIES:
        raise ValueError(
            "get_info has no room for PROGRAM_BINARIES; use structbind_cl.programs.binaries"
        )
