"""The text of a failure, for which OpenCL has no function."""

import structbind as sb
from structbind_cl import api

# These are negative too, and are no errors.
OTHERS = ("BUILD_NONE", "BUILD_ERROR", "BUILD_IN_PROGRESS", "DBL_", "FLT_", "HALF_")


def name(status: int, *arguments: object) -> str:
    constants = (each for each in dir(api) if each.isupper() and not each.startswith(OTHERS))
    found = (f"CL_{each}" for each in constants if getattr(api, each) == status)
    return next(found, "CL/cl.h has no name for it")


def build_log(status: int, program: api.Program, *arguments: object) -> str:
    """The compiler's messages from each of the program's devices."""
    if status not in (api.BUILD_PROGRAM_FAILURE, api.COMPILE_PROGRAM_FAILURE):
        return name(status)
    devices = sb.Pointer[sb.Pointer[api.Device]].wrap(
        api.Program.get_info(program, api.PROGRAM_DEVICES)
    )
    logs = [api.Program.get_build_info(program, each[0], api.PROGRAM_BUILD_LOG) for each in devices]
    return "\n".join([name(status), *(log.rstrip(b"\0").decode(errors="replace") for log in logs)])
