/* string.find, match, gmatch and gsub, as Lua's manual describes them, on the counted matcher. */
#include <ctype.h>

#include "packet/sandbox/matcher.h"

struct search {
    struct pattern_matcher matcher;
    bool is_anchored;
    size_t next;       /* Where the next try starts. */
    size_t start, end; /* Of the last match. */
};

/* The subject and the pattern are the first two arguments. */
static struct search begin_search(lua_State *lua, lua_Integer from, bool may_anchor) {
    struct search search = {{lua, check_bytes(lua, 1), check_bytes(lua, 2), .steps = 0},
                            .end = NO_MATCH};
    struct bytes *pattern = &search.matcher.pattern;
    lua_Integer size = (lua_Integer)search.matcher.subject.size;
    search.next = (size_t)(from > 0 ? from - 1 : from == 0 || from < -size ? 0 : size + from);
    search.is_anchored = may_anchor && pattern->data[0] == '^';
    pattern->data += search.is_anchored;
    pattern->size -= search.is_anchored;
    return search;
}

/* An empty match just after another match does not count. */
static bool find_next(struct search *search) {
    while (search->next <= search->matcher.subject.size) {
        size_t start = search->next, end = matcher_try(&search->matcher, start);
        bool is_found = end != NO_MATCH && end != search->end;
        search->next = search->is_anchored ? NO_MATCH : is_found ? end : start + 1;
        if (is_found) {
            search->start = start;
            search->end = end;
            return true;
        }
    }
    return false;
}

static struct bytes slice(const struct search *search, size_t start, size_t end) {
    return (struct bytes){search->matcher.subject.data + start, end - start};
}

/* In a pattern with no capture, the first is the whole match. */
static void push_capture(lua_State *lua, const struct search *search, uint32_t number) {
    const struct capture *capture = &search->matcher.captures[number];
    if (number == 0 && search->matcher.capture_count == 0)
        push_bytes(lua, slice(search, search->start, search->end));
    else if (number >= search->matcher.capture_count || capture->kind == CAPTURE_OPEN)
        luaL_error(lua, "the pattern does not make capture %d", (int)number + 1);
    else if (capture->kind == CAPTURE_POSITION)
        lua_pushinteger(lua, (lua_Integer)capture->start + 1);
    else
        push_bytes(lua, slice(search, capture->start, capture->end));
}

static int push_captures(lua_State *lua, const struct search *search, uint32_t least) {
    uint32_t count = MAX(search->matcher.capture_count, least);
    luaL_checkstack(lua, (int)count + 1, NULL);
    for (uint32_t i = 0; i < count; i++)
        push_capture(lua, search, i);
    return (int)count;
}

static bool find_plain(struct search *search) {
    struct bytes subject = search->matcher.subject, text = search->matcher.pattern;
    const uint8_t *found = search->next > subject.size
                               ? NULL
                               : memmem(subject.data + search->next, subject.size - search->next,
                                        text.data, text.size);
    search->start = found ? (size_t)(found - subject.data) : 0;
    search->end = search->start + text.size;
    return found != NULL;
}

static int find(lua_State *lua) {
    bool is_plain = lua_toboolean(lua, 4);
    struct search search = begin_search(lua, luaL_optinteger(lua, 3, 1), !is_plain);
    struct bytes pattern = check_bytes(lua, 2);
    is_plain |= strcspn((const char *)pattern.data, "^$*+?.([%-") == pattern.size;
    if (!(is_plain ? find_plain(&search) : find_next(&search))) {
        lua_pushnil(lua);
        return 1;
    }
    lua_pushinteger(lua, (lua_Integer)search.start + 1);
    lua_pushinteger(lua, (lua_Integer)search.end);
    return 2 + push_captures(lua, &search, 0);
}

static int match(lua_State *lua) {
    struct search search = begin_search(lua, luaL_optinteger(lua, 3, 1), true);
    if (find_next(&search))
        return push_captures(lua, &search, 1);
    lua_pushnil(lua);
    return 1;
}

static int continue_gmatch(lua_State *lua) {
    struct search *search = lua_touserdata(lua, lua_upvalueindex(3));
    return find_next(search) ? push_captures(lua, search, 1) : 0;
}

/* The closure keeps the two strings alive. */
static int gmatch(lua_State *lua) {
    struct search search = begin_search(lua, luaL_optinteger(lua, 3, 1), false);
    lua_settop(lua, 2);
    *(struct search *)lua_newuserdatauv(lua, sizeof search, 0) = search;
    lua_pushcclosure(lua, continue_gmatch, 3);
    return 1;
}

static void add_slice(luaL_Buffer *out, const struct search *search, size_t start, size_t end) {
    luaL_addlstring(out, (const char *)search->matcher.subject.data + start, end - start);
}

static void add_template(lua_State *lua, const struct search *search, luaL_Buffer *out) {
    struct bytes text = check_bytes(lua, 3);
    sandbox_spend(lua, text.size);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '%' || text.data[++i] == '%') {
            luaL_addchar(out, (char)text.data[i]);
        } else if (text.data[i] == '0') {
            add_slice(out, search, search->start, search->end);
        } else if (isdigit(text.data[i])) {
            push_capture(lua, search, (uint32_t)(text.data[i] - '1'));
            luaL_addvalue(out);
        } else {
            luaL_error(lua, "in a replacement, %% must be followed by a digit or %%");
        }
    }
}

static void add_computed(lua_State *lua, const struct search *search, luaL_Buffer *out) {
    if (lua_istable(lua, 3)) {
        push_capture(lua, search, 0);
        lua_gettable(lua, 3);
    } else {
        lua_pushvalue(lua, 3);
        lua_call(lua, push_captures(lua, search, 1), 1);
    }
    sandbox_spend(lua, 1);
    if (lua_isstring(lua, -1)) {
        luaL_addvalue(out);
        return;
    }
    if (lua_toboolean(lua, -1))
        luaL_error(lua, "a %s cannot be a replacement", luaL_typename(lua, -1));
    lua_pop(lua, 1);
    add_slice(out, search, search->start, search->end);
}

static int gsub(lua_State *lua) {
    struct search search = begin_search(lua, 1, true);
    bool is_computed = lua_istable(lua, 3) || lua_isfunction(lua, 3);
    luaL_argexpected(lua, is_computed || lua_isstring(lua, 3), 3, "string, function or table");
    lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER), count = 0;
    size_t copied = 0;
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    for (; count < most && find_next(&search); count++, copied = search.end) {
        add_slice(&out, &search, copied, search.start);
        (is_computed ? add_computed : add_template)(lua, &search, &out);
    }
    add_slice(&out, &search, copied, search.matcher.subject.size);
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}

void open_patterns(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"find", find}, {"match", match}, {"gmatch", gmatch}, {"gsub", gsub}, {0}};
    luaL_setfuncs(lua, functions, 0);
}
