/* What a packet knows of its call, where it goes next, and its dealings with other packets. */
#include <stdio.h>

#include "packet/sandbox/internal.h"

void push_id(lua_State *lua, uint64_t id) {
    char text[24];
    snprintf(text, sizeof text, PACKET_ID, id);
    lua_pushstring(lua, text);
}

static void set_identity(lua_State *lua, uint64_t id, uint64_t family, uint64_t version,
                         const char *name) {
    push_id(lua, id);
    lua_setfield(lua, -2, "id");
    push_id(lua, family);
    lua_setfield(lua, -2, "family");
    set_integer(lua, "version", version);
    set_text(lua, "name", name);
}

static int now(lua_State *lua) {
    lua_pushnumber(lua, (double)host_now_us(sandbox_of(lua)->run->host) / 1e6);
    return 1;
}

static int send_me(lua_State *lua) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    const char *name = check_text(lua, 1);
    int module = config_find_module(run->host->config, name);
    if (module < 0 || !config_has_module(run->host->config, (uint32_t)module))
        return luaL_error(lua, "this system has no module \"%s\"", name);
    id_list_add(NULL, &run->destinations, (uint32_t)module);
    return 0;
}

static int remove_me(lua_State *lua) {
    sandbox_of(lua)->run->removes_itself = true;
    return 0;
}

static int schedule(lua_State *lua) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    if (lua_isnoneornil(lua, 1)) {
        run->due_us = 0;
        return 0;
    }
    double seconds = luaL_checknumber(lua, 1);
    luaL_argcheck(lua, seconds >= 0 && seconds <= PACKET_MOST_LIFETIME_S, 1, "out of range");
    run->due_us = host_now_us(run->host) + MAX((int64_t)(seconds * 1e6), RUN_LEAST_DELAY_US);
    return 0;
}

static int find(lua_State *lua) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    struct neighbour found;
    if (!run->neighbourhood->find(run, check_text(lua, 1), (uint64_t)luaL_optinteger(lua, 2, 0),
                                  &found)) {
        lua_pushnil(lua);
        return 1;
    }
    lua_newtable(lua);
    set_identity(lua, found.id, found.family, found.version, found.name);
    set_text(lua, "state", found.state);
    return 1;
}

static int invoke(lua_State *lua) {
    struct sandbox *sandbox = sandbox_of(lua);
    struct sandbox_run *run = sandbox->run;
    if (lua_istable(lua, 1)) {
        lua_getfield(lua, 1, "family");
        lua_replace(lua, 1);
    }
    const char *key = check_text(lua, 1);
    struct neighbour found;
    if (!run->neighbourhood->find(run, key, 0, &found))
        return luaL_error(lua, "this module has no packet \"%s\"", key);
    struct error err;
    encode_values(lua, 2, fresh(&sandbox->scratch));
    int rc = run->neighbourhood->invoke(run, found.family, buffer_view(&sandbox->scratch),
                                        fresh(&sandbox->answer), &err);
    sandbox_spend(lua, 0);
    if (rc != 0)
        sandbox_pass_on(lua, &err);
    return push_values(lua, buffer_view(&sandbox->answer));
}

void open_steering(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"now", now},
        {"send_me", send_me},
        {"remove_me", remove_me},
        {"schedule", schedule},
        {"find", find},
        {"invoke", invoke},
        {0},
    };
    const struct sandbox_run *run = sandbox_of(lua)->run;
    const struct packet *packet = run->packet;
    luaL_setfuncs(lua, functions, 0);
    set_identity(lua, packet->id, packet->charter.family, packet->version, packet->charter.name);
    set_integer(lua, "hops", packet->hops);
    set_integer(lua, "interface", PACKET_INTERFACE);
    set_text(lua, "home", packet->home);
    set_text(lua, "module", host_module_name(run->host, run->host->module));
    set_text(lua, "event", run->event);
    set_text(lua, "subject", run->subject);
}
