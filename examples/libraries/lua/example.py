"""Run a script that calls Python, read its results, and catch its errors as exceptions."""

import math
from collections.abc import Callable

import structbind as sb
import structbind_lua as lua
from structbind_lua.checks import Error

SCRIPT = """
    local strict = { __index = function(_, key) error("no setting " .. key, 0) end }
    return setmetatable({ side = root(144), tag = "a\\0b" }, strict)
"""


def root(state: sb.Pointer[lua.lua_State]) -> int:
    number = lua.lua_tonumber(state, 1)
    if number < 0:
        lua.lua_pushstring(state, "no root of a negative number")
        return -1
    lua.lua_pushnumber(state, math.sqrt(number))
    return 1


def run(state: sb.Pointer[lua.lua_State], script: str) -> None:
    lua.luaL_loadstring(state, script)
    lua.lua_pcall(state, 0, 1, 0)


def error_of(action: Callable[[], object]) -> str:
    try:
        action()
    except Error as error:
        return str(error)
    raise AssertionError("Lua raised no error")


with lua.luaL_newstate() as state:
    lua.luaL_openlibs(state)
    lua.guarded_push_function(state, root)
    lua.lua_setglobal(state, "root")
    run(state, SCRIPT)

    lua.guarded_getfield(state, 1, "side")
    side = lua.lua_tonumber(state, -1)
    lua.guarded_getfield(state, 1, "tag")
    assert (side, lua.lua_tolstring(state, -1, sb.Pointer[sb.size_t]())) == (12, "a\0b")
    lua.lua_pop(state, 2)

    assert error_of(lambda: lua.guarded_getfield(state, 1, "colour")) == "no setting colour"
    assert error_of(lambda: run(state, "return root(-1)")) == "no root of a negative number"
    assert lua.lua_gettop(state) == 1 and lua.lua_istable(state, 1)

print(f"{lua.LUA_RELEASE} computed {side} in Python, and its errors were exceptions")
