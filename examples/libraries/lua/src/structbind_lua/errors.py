"""Lua leaves the text of an error on its stack."""

import structbind as sb
import structbind_lua as c


def pop(status: int, state: sb.Pointer[c.lua_State], *rest: object) -> str:
    message = c.lua_tostring(state, -1)
    c.lua_pop(state, 1)
    return message or "no message"
