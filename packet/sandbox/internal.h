/* What the sandbox's files share. Lua's errors leave by longjmp, so a function that Lua calls owns
 * nothing: what it needs for a moment goes in the scratch buffers. */
#pragma once

#include <lua5.4/lauxlib.h>

#include "packet/sandbox.h"

struct sandbox {
    struct sandbox_run *run;
    size_t memory, charged; /* In use, and charged to the module's budget. */
    bool is_module_short;   /* The last refusal of memory was the budget's. */
    uint64_t deadline_us;
    uint32_t prints;
    void *sql_session;
    struct buffer scratch, answer;
    bool has_fault; /* Nothing catches a fault: the call is over. */
    struct error fault;
};

static inline struct sandbox *sandbox_of(lua_State *lua) {
    return *(struct sandbox **)lua_getextraspace(lua);
}

/* Empties the buffer. */
static inline struct buffer *fresh(struct buffer *buffer) {
    buffer_release(buffer);
    return buffer;
}

static inline void push_bytes(lua_State *lua, struct bytes bytes) {
    lua_pushlstring(lua, (const char *)bytes.data, bytes.size);
}

static inline struct bytes check_bytes(lua_State *lua, int index) {
    size_t size;
    const char *data = luaL_checklstring(lua, index, &size);
    return (struct bytes){(const uint8_t *)data, size};
}

/* A string with no zero in it. */
const char *check_text(lua_State *lua, int index);
void push_id(lua_State *lua, uint64_t id);
/* These set a field of the table on top. */
void set_text(lua_State *lua, const char *name, const char *text);
void set_integer(lua_State *lua, const char *name, uint64_t number);

/* Counts work, and faults if the call has run out of steps or time. */
void sandbox_spend(lua_State *lua, uint64_t steps);
/* Fails if the call has run out of time, or the module is stopping. */
MUST_CHECK int sandbox_check_time(void *sandbox, struct error *err);
/* Raises an error that pcall catches. */
_Noreturn void sandbox_raise(lua_State *lua, const struct error *err);
_Noreturn void sandbox_fault(lua_State *lua, const struct error *err);
/* Faults if the failure was the module's, and otherwise raises it. */
_Noreturn void sandbox_pass_on(lua_State *lua, const struct error *err);
/* Pushes the code as a function. */
void sandbox_load(lua_State *lua, const char *path, struct bytes code);

/* Each adds its functions to the table on top: the first to string, the others to omega. */
void open_patterns(lua_State *lua);
void open_items(lua_State *lua);
void open_steering(lua_State *lua);
void open_privileged(lua_State *lua);

/* Runs the SQL, whose parameters are the values from first to the top, and pushes its rows. */
void push_query_rows(lua_State *lua, const char *sql, int first);
void push_rows(lua_State *lua, struct bytes rows);
void encode_rows(lua_State *lua, int index, struct buffer *out);
/* The values from first to the top, for another Lua state. */
void encode_values(lua_State *lua, int first, struct buffer *out);
/* Returns how many it pushed. */
int push_values(lua_State *lua, struct bytes values);
