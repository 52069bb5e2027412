"""Lua's status codes, as exceptions."""

import structbind as sb
import structbind_lua as lua


class Error(Exception):
    """Lua code did not compile, or raised an error."""


def status(code: int, state: sb.Pointer[lua.lua_State], *rest: object) -> None:
    if code != lua.LUA_OK:
        message = lua.lua_tostring(state, -1)
        lua.lua_pop(state, 1)
        raise Error(message)
