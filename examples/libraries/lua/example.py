"""Run a script that calls Python, read its results, and catch its errors as exceptions."""

import math
from collections.abc import Callable

from structbind_lua import api as lua

SCRIPT = """
    local strict = { __index = function(_, key) error("no setting " .. key, 0) end }
    return setmetatable({ side = root(144), tag = "a\\0b" }, strict)
"""


def root(state: lua.State) -> int:
    number = state.tonumber(1)
    if number < 0:
        state.pushstring("no root of a negative number")
        return -1
    state.pushnumber(math.sqrt(number))
    return 1


def run(state: lua.State, script: str) -> None:
    state.loadstring(script)
    state.pcall(0, 1, 0)


def error_of(action: Callable[[], object]) -> str:
    try:
        action()
    except lua.Error as error:
        return str(error)
    raise AssertionError("Lua raised no error")


with lua.State.new() as state:
    state.openlibs()
    state.guarded_push_function(root)
    state.setglobal("root")
    run(state, SCRIPT)

    state.guarded_getfield(1, "side")
    side = state.tonumber(-1)
    state.guarded_getfield(1, "tag")
    assert (side, state.tolstring(-1)) == (12, "a\0b")
    state.pop(2)

    assert "no setting colour" in error_of(lambda: state.guarded_getfield(1, "colour"))
    assert "no root of a negative number" in error_of(lambda: run(state, "return root(-1)"))
    assert state.gettop() == 1 and state.istable(1)

print(f"{lua.RELEASE} computed {side} in Python, and its errors were exceptions")
