/* The functions on a packet's own repository. */
#include "packet/sandbox/internal.h"

#define BYTES_PER_STEP 64

static struct repository *own_repository(lua_State *lua) {
    return &sandbox_of(lua)->run->packet->repository;
}

/* What item_ref gave may stand for a path. */
static const char *check_path(lua_State *lua, int index) {
    if (lua_istable(lua, index)) {
        lua_pushliteral(lua, "path");
        lua_rawget(lua, index);
        lua_replace(lua, index);
    }
    return check_text(lua, index);
}

/* Pushes the names in the folder, and returns how many there are. */
static lua_Integer push_names(lua_State *lua, const char *folder) {
    const struct repository *repository = own_repository(lua);
    size_t skipped = folder[0] == '\0' ? 0 : strlen(folder) + 1, last_size = 0;
    const char *last = "";
    lua_Integer count = 0;
    sandbox_spend(lua, repository->items.count);
    lua_newtable(lua);
    ARRAY_FOR_EACH (item, &repository->items) {
        if (!item_is_under(item, folder))
            continue;
        const char *name = item->path + skipped;
        size_t size = strcspn(name, "/");
        if (size == last_size && memcmp(name, last, size) == 0)
            continue;
        last = name;
        last_size = size;
        lua_pushlstring(lua, name, size);
        lua_rawseti(lua, -2, ++count);
    }
    return count;
}

static int item_ref(lua_State *lua) {
    const char *path = lua_isnoneornil(lua, 1) ? "" : check_path(lua, 1);
    const struct item *item = repository_find(own_repository(lua), path);
    lua_newtable(lua);
    set_text(lua, "path", path);
    set_text(lua, "kind", item ? item_kind_names[item->kind] : "folder");
    if (item) {
        set_integer(lua, "version", item->version);
        set_integer(lua, "size", item->content->size);
        set_text(lua, "origin", item->origin);
    } else if (push_names(lua, path) > 0 || path[0] == '\0') {
        lua_setfield(lua, -2, "names");
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

static int get_item(lua_State *lua) {
    const struct item *item = repository_find(own_repository(lua), check_path(lua, 1));
    sandbox_spend(lua, item ? item->content->size / BYTES_PER_STEP : 0);
    if (!item)
        lua_pushnil(lua);
    else if (item->kind == ITEM_ROWS)
        push_rows(lua, item_bytes(item));
    else if (item->kind == ITEM_QUERY)
        push_query_rows(lua, (const char *)item->content->data, 2);
    else
        push_bytes(lua, item_bytes(item));
    return 1;
}

static void refuse_code(lua_State *lua, const struct item *item) {
    if (item && item->kind == ITEM_CODE)
        luaL_error(lua, "\"%s\" is signed code, which a packet cannot change or copy", item->path);
}

static void store(lua_State *lua, const char *path, enum item_kind kind, struct bytes bytes) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    struct error err;
    sandbox_spend(lua, own_repository(lua)->items.count + bytes.size / BYTES_PER_STEP);
    if (repository_put(own_repository(lua), path, kind, bytes,
                       host_module_name(run->host, run->host->module), &run->has_changed,
                       &err) != 0)
        sandbox_pass_on(lua, &err);
}

static bool is_reference(lua_State *lua, int index) {
    lua_pushliteral(lua, "path");
    bool has_path = lua_rawget(lua, index) == LUA_TSTRING;
    lua_pop(lua, 1);
    return has_path;
}

static int put_item(lua_State *lua) {
    static const char *const names[] = {"file", "query", "packet", NULL};
    static const enum item_kind kinds[] = {ITEM_FILE, ITEM_QUERY, ITEM_PACKET};
    const char *path = check_path(lua, 1);
    refuse_code(lua, repository_find(own_repository(lua), path));
    if (!lua_istable(lua, 2)) {
        store(lua, path, kinds[luaL_checkoption(lua, 3, "file", names)], check_bytes(lua, 2));
    } else if (is_reference(lua, 2)) {
        const struct item *source = repository_find(own_repository(lua), check_path(lua, 2));
        if (!source)
            return luaL_argerror(lua, 2, "it refers to no item");
        refuse_code(lua, source);
        store(lua, path, source->kind, item_bytes(source));
    } else {
        struct buffer *rows = fresh(&sandbox_of(lua)->scratch);
        encode_rows(lua, 2, rows);
        store(lua, path, ITEM_ROWS, buffer_view(rows));
    }
    return 0;
}

static int delete_item(lua_State *lua) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    const char *path = check_path(lua, 1);
    const struct item *item = repository_find(own_repository(lua), path);
    refuse_code(lua, item);
    if (item && run->packet->charter.gathers)
        store(lua, path, ITEM_DELETED, (struct bytes){0});
    else if (item)
        repository_drop(own_repository(lua), item);
    run->has_changed |= item != NULL;
    lua_pushboolean(lua, item != NULL);
    return 1;
}

static int launch(lua_State *lua, const struct item *item) {
    struct sandbox_run *run = sandbox_of(lua)->run;
    struct error err;
    uint64_t family;
    int rc = run->neighbourhood->launch(run, item_bytes(item), &family, &err);
    sandbox_spend(lua, item->content->size / BYTES_PER_STEP);
    if (rc != 0)
        sandbox_pass_on(lua, &err);
    push_id(lua, family);
    return 1;
}

static int execute_item(lua_State *lua) {
    const char *path = check_path(lua, 1);
    const struct item *item = repository_find(own_repository(lua), path);
    if (item && item->kind == ITEM_PACKET)
        return launch(lua, item);
    if (!item || item->kind != ITEM_CODE)
        return luaL_error(lua, "\"%s\" is neither code nor a packet", path);
    sandbox_load(lua, path, item_bytes(item));
    lua_replace(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

static int push_converted(lua_State *lua, bool compresses) {
    struct bytes bytes = check_bytes(lua, 1);
    struct buffer *out = fresh(&sandbox_of(lua)->scratch);
    struct error err;
    if ((compresses ? packet_compress(bytes, out, &err)
                    : packet_decompress(bytes, (size_t)RUN_MOST_MEMORY_MB << 20, out, &err)) != 0)
        sandbox_raise(lua, &err);
    sandbox_spend(lua, (bytes.size + out->size) / BYTES_PER_STEP);
    push_bytes(lua, buffer_view(out));
    return 1;
}

static int compress_text(lua_State *lua) {
    return push_converted(lua, true);
}

static int decompress_text(lua_State *lua) {
    return push_converted(lua, false);
}

void open_items(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"item_ref", item_ref},          {"get_item", get_item},
        {"put_item", put_item},          {"delete_item", delete_item},
        {"execute_item", execute_item},  {"compress", compress_text},
        {"decompress", decompress_text}, {0},
    };
    luaL_setfuncs(lua, functions, 0);
}
