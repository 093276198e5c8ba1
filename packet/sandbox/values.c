/* Lua values as bytes: rows, and what packets pass to each other. */
#include <stdio.h>

#include "packet/rows.h"
#include "packet/sandbox/internal.h"

#define DEEPEST_TABLE 16
#define LONGEST_NUMBER 64

enum tag { TAG_NIL, TAG_FALSE, TAG_TRUE, TAG_INTEGER, TAG_FLOAT, TAG_STRING, TAG_TABLE };

static void check_encoded(lua_State *lua, const struct buffer *out, size_t most, const char *what) {
    struct error err;
    if (buffer_check(out, &err) != 0)
        sandbox_fault(lua, &err);
    if (out->size > most)
        luaL_error(lua, "%s take more than %d MB", what, (int)(most >> 20));
}

static void encode_value(lua_State *lua, int index, int depth, struct buffer *out);

static void encode_table(lua_State *lua, int index, int depth, struct buffer *out) {
    if (depth == DEEPEST_TABLE)
        luaL_error(lua, "tables that are passed may nest %d deep", DEEPEST_TABLE);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    buffer_u8(out, TAG_TABLE);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        encode_value(lua, lua_gettop(lua) - 1, depth + 1, out);
        encode_value(lua, lua_gettop(lua), depth + 1, out);
    }
    buffer_u8(out, TAG_NIL);
}

static void encode_value(lua_State *lua, int index, int depth, struct buffer *out) {
    int type = lua_type(lua, index);
    if (type == LUA_TNIL) {
        buffer_u8(out, TAG_NIL);
    } else if (type == LUA_TBOOLEAN) {
        buffer_u8(out, lua_toboolean(lua, index) ? TAG_TRUE : TAG_FALSE);
    } else if (lua_isinteger(lua, index)) {
        buffer_u8(out, TAG_INTEGER);
        buffer_u64(out, (uint64_t)lua_tointeger(lua, index));
    } else if (type == LUA_TNUMBER) {
        buffer_u8(out, TAG_FLOAT);
        buffer_double(out, lua_tonumber(lua, index));
    } else if (type == LUA_TSTRING) {
        struct bytes text = check_bytes(lua, index);
        buffer_u8(out, TAG_STRING);
        buffer_bytes(out, text.data, MIN(text.size, RUN_MOST_PASSED));
    } else if (type == LUA_TTABLE) {
        encode_table(lua, index, depth, out);
    } else {
        luaL_error(lua, "a %s cannot be passed to another packet", lua_typename(lua, type));
    }
    check_encoded(lua, out, RUN_MOST_PASSED, "the values that are passed");
}

void encode_values(lua_State *lua, int first, struct buffer *out) {
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    for (int i = first, last = lua_gettop(lua); i <= last; i++)
        encode_value(lua, i, 0, out);
    sandbox_spend(lua, out->size);
}

/* The bytes are encode_value's, from this process. */
static void push_value(lua_State *lua, struct reader *in) {
    luaL_checkstack(lua, 3, NULL);
    enum tag tag = reader_u8(in);
    switch (tag) {
    case TAG_NIL:
        lua_pushnil(lua);
        break;
    case TAG_FALSE:
    case TAG_TRUE:
        lua_pushboolean(lua, tag == TAG_TRUE);
        break;
    case TAG_INTEGER:
        lua_pushinteger(lua, (lua_Integer)reader_u64(in));
        break;
    case TAG_FLOAT:
        lua_pushnumber(lua, reader_double(in));
        break;
    case TAG_STRING:
        push_bytes(lua, reader_bytes(in));
        break;
    case TAG_TABLE:
        lua_newtable(lua);
        for (push_value(lua, in); !lua_isnil(lua, -1); push_value(lua, in)) {
            push_value(lua, in);
            lua_rawset(lua, -3);
        }
        lua_pop(lua, 1);
        break;
    }
}

int push_values(lua_State *lua, struct bytes values) {
    int count = 0;
    for (struct reader in = reader_of(values); in.left > 0; count++)
        push_value(lua, &in);
    return count;
}

/* A number that Lua cannot read, such as NaN, stays a string. */
static void push_cell(lua_State *lua, struct cell cell) {
    char digits[LONGEST_NUMBER];
    if (cell.kind == CELL_NUMBER && cell.text.size > 0 && cell.text.size < sizeof digits) {
        *(char *)mempcpy(digits, cell.text.data, cell.text.size) = '\0';
        if (lua_stringtonumber(lua, digits) != 0)
            return;
    }
    if (cell.kind == CELL_NULL)
        lua_pushnil(lua);
    else if (cell.kind == CELL_BOOLEAN)
        lua_pushboolean(lua, cell.text.size == 1 && cell.text.data[0] == 't');
    else
        push_bytes(lua, cell.text);
}

void push_rows(lua_State *lua, struct bytes rows) {
    sandbox_spend(lua, rows.size / 4);
    struct reader in = reader_of(rows);
    uint32_t count = reader_below(&in, ROWS_MOST_COLUMNS + 1);
    lua_newtable(lua);
    lua_newtable(lua);
    int list = lua_gettop(lua) - 1, names = list + 1;
    for (uint32_t i = 1; i <= count; i++) {
        push_bytes(lua, reader_bytes(&in));
        lua_rawseti(lua, names, i);
    }
    for (lua_Integer row = 1; count > 0 && in.left > 0 && !in.failed; row++) {
        lua_newtable(lua);
        for (uint32_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, names, i);
            push_cell(lua, rows_read_cell(&in));
            lua_rawset(lua, -3);
        }
        lua_rawseti(lua, list, row);
    }
    if (!reader_done(&in))
        luaL_error(lua, "the rows are malformed");
    lua_setfield(lua, list, "columns");
}

/* Pops the value. */
static void encode_cell(lua_State *lua, struct buffer *out) {
    int type = lua_type(lua, -1);
    if (type == LUA_TNIL) {
        rows_put_text(out, NULL);
    } else if (type == LUA_TBOOLEAN) {
        rows_put_cell(out, CELL_BOOLEAN, lua_toboolean(lua, -1) ? "t" : "f", 1);
    } else if (type == LUA_TNUMBER || type == LUA_TSTRING) {
        struct bytes text = check_bytes(lua, -1);
        rows_put_cell(out, type == LUA_TNUMBER ? CELL_NUMBER : CELL_TEXT, (const char *)text.data,
                      text.size);
    } else {
        luaL_error(lua, "a row cannot hold a %s", lua_typename(lua, type));
    }
    lua_pop(lua, 1);
    check_encoded(lua, out, PACKET_MOST_CONTENT, "the rows");
}

/* Every access is raw, so that no code of the packet's runs while the buffer is in use. */
void encode_rows(lua_State *lua, int index, struct buffer *out) {
    lua_pushliteral(lua, "columns");
    if (lua_rawget(lua, index) != LUA_TTABLE || lua_rawlen(lua, -1) > ROWS_MOST_COLUMNS)
        luaL_error(lua, "rows need a field \"columns\" with up to %d names", ROWS_MOST_COLUMNS);
    int names = lua_gettop(lua);
    uint32_t count = (uint32_t)lua_rawlen(lua, names);
    buffer_varint(out, count);
    for (uint32_t i = 1; i <= count; i++, lua_pop(lua, 1)) {
        if (lua_rawgeti(lua, names, i) != LUA_TSTRING)
            luaL_error(lua, "a column's name must be a string");
        struct bytes name = check_bytes(lua, -1);
        buffer_bytes(out, name.data, name.size);
        check_encoded(lua, out, PACKET_MOST_CONTENT, "the rows");
    }
    for (lua_Integer row = 1; lua_rawgeti(lua, index, row) != LUA_TNIL; row++, lua_pop(lua, 1)) {
        if (!lua_istable(lua, -1))
            luaL_error(lua, "a row must be a table");
        for (uint32_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, names, i);
            lua_rawget(lua, -2);
            encode_cell(lua, out);
        }
        sandbox_spend(lua, 1 + count);
    }
    lua_settop(lua, names - 1);
}
