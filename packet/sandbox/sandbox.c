/* The Lua state: its libraries, and its limits on memory, steps and time. */
#include "packet/sandbox/internal.h"

#include <lua5.4/lualib.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/embed.h"
#include "base/log.h"
#include "packet/draft.h"

/* Few, since one instruction may compare or copy megabytes. */
#define INSTRUCTIONS_PER_CHECK 100
#define CHARGE_GRAIN ((size_t)256 << 10)
#define LONGEST_PRINT 500

EMBED_TEXT(sandbox_prelude, "packet/sandbox/prelude.lua");

static bool make_room(struct sandbox *sandbox, size_t growth) {
    sandbox->is_module_short = false;
    if (growth > ((size_t)RUN_MOST_MEMORY_MB << 20) - sandbox->memory)
        return false;
    if (sandbox->memory + growth <= sandbox->charged)
        return true;
    struct error err;
    size_t more = sandbox->memory + growth - sandbox->charged + CHARGE_GRAIN;
    sandbox->is_module_short = budget_charge(sandbox->run->host->budget, more, &err) != 0;
    sandbox->charged += sandbox->is_module_short ? 0 : more;
    return !sandbox->is_module_short;
}

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    struct sandbox *sandbox = context;
    old_size = block ? old_size : 0;
    if (size > old_size && !make_room(sandbox, size - old_size))
        return NULL;
    void *moved = NULL;
    if (size == 0)
        free(block);
    else if (!(moved = realloc(block, size)))
        return NULL;
    sandbox->memory += size - old_size;
    return moved;
}

static void note_fault(struct sandbox *sandbox, const struct error *err) {
    if (!sandbox->has_fault)
        sandbox->fault = *err;
    sandbox->has_fault = true;
}

static void note_lack_of_memory(struct sandbox *sandbox) {
    struct error err;
    if (sandbox->is_module_short)
        error_set(&err, SQLSTATE_OUT_OF_MEMORY, "the module is short of memory");
    else
        error_set(&err, SQLSTATE_LIMIT_EXCEEDED, "it needed more than %d MB of memory",
                  RUN_MOST_MEMORY_MB);
    note_fault(sandbox, &err);
}

void sandbox_raise(lua_State *lua, const struct error *err) {
    luaL_error(lua, "%s", err->message);
    UNREACHABLE();
}

void sandbox_fault(lua_State *lua, const struct error *err) {
    note_fault(sandbox_of(lua), err);
    sandbox_raise(lua, err);
}

void sandbox_pass_on(lua_State *lua, const struct error *err) {
    if (sandbox_is_module_fault(err))
        sandbox_fault(lua, err);
    sandbox_raise(lua, err);
}

bool sandbox_is_module_fault(const struct error *err) {
    return error_is(err, SQLSTATE_OUT_OF_MEMORY) || error_is(err, SQLSTATE_SHUTTING_DOWN);
}

int sandbox_check_time(void *context, struct error *err) {
    const struct sandbox *sandbox = context;
    if (*sandbox->run->is_stopping)
        return FAIL(err, SQLSTATE_SHUTTING_DOWN, "the module is stopping");
    if (io_now_us(sandbox->run->host->io) > sandbox->deadline_us)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "it ran for more than %d s", RUN_MOST_SECONDS);
    return 0;
}

void sandbox_spend(lua_State *lua, uint64_t steps) {
    struct sandbox *sandbox = sandbox_of(lua);
    struct error err;
    sandbox->run->steps += steps;
    if (sandbox->has_fault)
        sandbox_raise(lua, &sandbox->fault);
    if (sandbox->run->steps > RUN_MOST_STEPS)
        error_set(&err, SQLSTATE_LIMIT_EXCEEDED, "it ran more than %d instructions",
                  RUN_MOST_STEPS);
    else if (sandbox_check_time(sandbox, &err) == 0)
        return;
    sandbox_fault(lua, &err);
}

static void count_instructions(lua_State *lua, UNUSED lua_Debug *where) {
    sandbox_spend(lua, INSTRUCTIONS_PER_CHECK);
}

const char *check_text(lua_State *lua, int index) {
    struct bytes text = check_bytes(lua, index);
    luaL_argcheck(lua, !memchr(text.data, 0, text.size), index, "string contains zeros");
    return (const char *)text.data;
}

void set_text(lua_State *lua, const char *name, const char *text) {
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, name);
}

void set_integer(lua_State *lua, const char *name, uint64_t number) {
    lua_pushinteger(lua, (lua_Integer)number);
    lua_setfield(lua, -2, name);
}

/* Text only: Lua does not check bytecode. */
static int compile(lua_State *lua, const char *path, struct bytes code) {
    char name[PACKET_PATH_SIZE + 1];
    snprintf(name, sizeof name, "@%s", path);
    return luaL_loadbufferx(lua, (const char *)code.data, code.size, name, "t");
}

void sandbox_load(lua_State *lua, const char *path, struct bytes code) {
    sandbox_spend(lua, code.size);
    if (compile(lua, path, code) != LUA_OK)
        lua_error(lua);
}

int sandbox_check_syntax(const char *path, struct bytes code, struct error *err) {
    lua_State *lua = luaL_newstate();
    ASSERT(lua);
    int rc = compile(lua, path, code) == LUA_OK
                 ? 0
                 : FAIL(err, SQLSTATE_SYNTAX_ERROR, "%s", lua_tostring(lua, -1));
    lua_close(lua);
    return rc;
}

/* Lua's own pcall would let a packet outlive its limits. */
static int protected_call(lua_State *lua) {
    luaL_checkany(lua, 1);
    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    if (status == LUA_ERRMEM)
        note_lack_of_memory(sandbox_of(lua));
    sandbox_spend(lua, 1);
    luaL_checkstack(lua, 1, NULL);
    lua_pushboolean(lua, status == LUA_OK);
    lua_insert(lua, 1);
    return lua_gettop(lua);
}

static int print_line(lua_State *lua) {
    struct sandbox *sandbox = sandbox_of(lua);
    char line[LONGEST_PRINT] = "";
    if (sandbox->prints == RUN_MOST_PRINTS)
        return 0;
    sandbox->prints++;
    for (int i = 1, count = lua_gettop(lua); i <= count; i++) {
        size_t used = strlen(line);
        snprintf(line + used, sizeof line - used, " %s", luaL_tolstring(lua, i, NULL));
        lua_pop(lua, 1);
    }
    for (char *at = line; *at != '\0'; at++)
        if ((uint8_t)*at < ' ')
            *at = ' ';
    log_line(LOG_INFO, "packet %s:%s", sandbox->run->packet->charter.name, line);
    return 0;
}

static void open_libraries(lua_State *lua) {
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_TABLIBNAME, luaopen_table},
                                         {LUA_MATHLIBNAME, luaopen_math},
                                         {LUA_UTF8LIBNAME, luaopen_utf8},
                                         {LUA_STRLIBNAME, luaopen_string}};
    for (size_t i = 0; i < ARRAY_COUNT(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    open_patterns(lua);
    lua_register(lua, "pcall", protected_call);
    lua_register(lua, "print", print_line);
    lua_newtable(lua);
    open_items(lua);
    open_steering(lua);
    open_privileged(lua);
    lua_setglobal(lua, "omega");
    sandbox_load(lua, "sandbox", bytes_of_text(sandbox_prelude));
    lua_call(lua, 0, 0);
    lua_settop(lua, 0);
}

static int call_packet(lua_State *lua) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    open_libraries(lua);
    sandbox_load(lua, START_UP_FILE, buffer_view(&run->packet->code));
    lua_call(lua, push_values(lua, run->arguments), LUA_MULTRET);
    if (run->results)
        encode_values(lua, 1, run->results);
    return 0;
}

/* The text goes into views, so whatever is not printable ASCII is masked. */
static void note_error(struct sandbox *sandbox, lua_State *lua) {
    struct error err;
    error_set(&err, SQLSTATE_PACKET_FAILED, "%s",
              lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1)
                                               : "it raised an error that is not a string");
    for (char *at = err.message; *at != '\0'; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    note_fault(sandbox, &err);
}

int sandbox_run(struct sandbox_run *run, struct error *err) {
    const struct packet_host *host = run->host;
    struct sandbox sandbox = {
        .run = run, .deadline_us = io_now_us(host->io) + RUN_MOST_SECONDS * UINT64_C(1000000)};
    lua_State *lua = lua_newstate(allocate, &sandbox);
    int status = LUA_ERRMEM;
    if (lua) {
        *(struct sandbox **)lua_getextraspace(lua) = &sandbox;
        lua_sethook(lua, count_instructions, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
        lua_pushcfunction(lua, call_packet);
        status = lua_pcall(lua, 0, 0, 0);
    }
    if (status == LUA_ERRMEM)
        note_lack_of_memory(&sandbox);
    else if (status != LUA_OK)
        note_error(&sandbox, lua);
    if (lua)
        lua_close(lua);
    if (sandbox.sql_session)
        host->end_session(host->context, sandbox.sql_session);
    budget_refund(host->budget, sandbox.charged);
    buffer_release(&sandbox.scratch);
    buffer_release(&sandbox.answer);
    if (sandbox.has_fault)
        *err = sandbox.fault;
    return sandbox.has_fault ? -1 : 0;
}
