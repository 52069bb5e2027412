/* Lua reports an error with longjmp, which must never cross Python's frames. These two guards keep
 * the jump inside C: one for Python calling Lua, and one for Lua calling Python. */

#include <lua.h>

static int get_field(lua_State *L) {
    lua_getfield(L, 1, lua_touserdata(L, 2));
    return 1;
}

/* As lua_getfield, but an error in a metamethod becomes a status and a message on the stack.
 * lua_pcall holds the setjmp. */
int guarded_getfield(lua_State *L, int index, const char *key) {
    index = lua_absindex(L, index);
    lua_pushcfunction(L, get_field);
    lua_pushvalue(L, index);
    lua_pushlightuserdata(L, (void *)key);
    return lua_pcall(L, 2, 1, 0);
}

static int call_then_raise(lua_State *L) {
    int results = lua_tocfunction(L, lua_upvalueindex(1))(L);
    return results < 0 ? lua_error(L) : results;
}

/* As lua_pushcfunction. To raise an error, the function pushes a message and returns -1. */
void guarded_push_function(lua_State *L, lua_CFunction function) {
    lua_pushcfunction(L, function);
    lua_pushcclosure(L, call_then_raise, 1);
}
