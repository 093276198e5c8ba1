/* The functions that need a permission. */
#include "packet/sandbox/internal.h"

#define MOST_PARAMETERS 100

static const struct packet_host *permitted_host(lua_State *lua, enum permission permission) {
    const struct sandbox_run *run = sandbox_of(lua)->run;
    if (!(run->packet->charter.permissions & 1u << permission))
        luaL_error(lua, "the packet lacks the permission \"%s\"", permission_names[permission]);
    sandbox_spend(lua, 0);
    return run->host;
}

static struct bytes fetch_report(lua_State *lua, enum permission permission, enum report report) {
    const struct packet_host *host = permitted_host(lua, permission);
    struct buffer *answer = fresh(&sandbox_of(lua)->answer);
    struct error err;
    host->report(host->context, report, answer);
    if (buffer_check(answer, &err) != 0)
        sandbox_fault(lua, &err);
    return buffer_view(answer);
}

static int members(lua_State *lua) {
    push_rows(lua, fetch_report(lua, PERMISSION_MEMBERS, REPORT_MEMBERS));
    return 1;
}

static int statistics(lua_State *lua) {
    push_rows(lua, fetch_report(lua, PERMISSION_STATISTICS, REPORT_STATISTICS));
    return 1;
}

static int settings(lua_State *lua) {
    push_rows(lua, fetch_report(lua, PERMISSION_STATISTICS, REPORT_SETTINGS));
    return 1;
}

static int read_log(lua_State *lua) {
    push_bytes(lua, fetch_report(lua, PERMISSION_LOG, REPORT_LOG));
    return 1;
}

static const char *check_parameter(lua_State *lua, int index) {
    if (lua_isboolean(lua, index))
        return lua_toboolean(lua, index) ? "true" : "false";
    return lua_isnil(lua, index) ? NULL : check_text(lua, index);
}

void push_query_rows(lua_State *lua, const char *sql, int first) {
    const struct packet_host *host = permitted_host(lua, PERMISSION_SQL);
    struct sandbox *sandbox = sandbox_of(lua);
    const char *parameters[MOST_PARAMETERS];
    struct packet_query query = {sql, parameters, 0, sandbox_check_time, sandbox};
    for (int i = first; i <= lua_gettop(lua); i++) {
        luaL_argcheck(lua, query.parameter_count < MOST_PARAMETERS, i, "too many parameters");
        parameters[query.parameter_count++] = check_parameter(lua, i);
    }
    struct error err;
    int rc =
        host->query(host->context, &sandbox->sql_session, &query, fresh(&sandbox->answer), &err);
    sandbox_spend(lua, 0);
    if (rc != 0)
        luaL_error(lua, "%s (SQLSTATE %s)", err.message, err.sqlstate);
    push_rows(lua, buffer_view(&sandbox->answer));
}

static int sql(lua_State *lua) {
    push_query_rows(lua, check_text(lua, 1), 2);
    return 1;
}

static int change_setting(lua_State *lua) {
    const struct packet_host *host = permitted_host(lua, PERMISSION_SETTINGS);
    struct error err;
    if (host->change_setting(host->context, check_text(lua, 1),
                             lua_isnoneornil(lua, 2) ? "" : check_text(lua, 2),
                             sandbox_of(lua)->run->packet->charter.signed_us, &err) != 0)
        sandbox_raise(lua, &err);
    return 0;
}

void open_privileged(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"members", members},
        {"statistics", statistics},
        {"settings", settings},
        {"log", read_log},
        {"sql", sql},
        {"set", change_setting},
        {0},
    };
    luaL_setfuncs(lua, functions, 0);
}
