/* What a packet's code can and cannot do. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>

#include "tests/packet/world.h"

#define STEPS "more than 50000000 instructions"
#define MEMORY "more than 32 MB of memory"
/* Uses up most of the steps at once, so that a test need not run them all. */
#define NEARLY_SPENT \
    "do local long = ('x'):rep(1000000) for _ = 1, 49 do ('a'):gsub('a', long) end end "

static const char *const runaways[][2] = {
    {NEARLY_SPENT "while true do end", STEPS},
    {NEARLY_SPENT "while true do pcall(function() while true do end end) end", STEPS},
    {NEARLY_SPENT "local function spin() while true do end end xpcall(spin, spin)", STEPS},
    {NEARLY_SPENT "local function spin() while true do end end "
                  "local x <close> = setmetatable({}, {__close = spin}) spin()",
     STEPS},
    {"setmetatable({}, {__gc = function() while true do end end})", "may not use __gc"},
    {NEARLY_SPENT "string.find(('a'):rep(5000), '.-.-.-.-.-.-b')", STEPS},
    {NEARLY_SPENT "table.move({}, 1, 1 << 60, 2)", STEPS},
    {NEARLY_SPENT "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 1)",
     STEPS},
    {NEARLY_SPENT "table.sort(setmetatable({}, {__len = function() return 1 << 30 end, "
                  "__index = rawlen, __newindex = rawlen}))",
     STEPS},
    {"assert(string.rep('', 1 << 60) == '') error('done')", "done"},
    {"local t = {} while true do t[#t + 1] = ('x'):rep(100000) end", MEMORY},
    {"while true do pcall(string.rep, 'x', 1 << 30) end", MEMORY},
    {"local function f() return 1 + f() end f()", MEMORY},
    {"local function f() return ('a'):gsub('a', f) end f()", "stack overflow"},
    {"omega.execute_item('again.lua')", "stack overflow"},
    {"for i = 1, 100 do omega.put_item('i' .. i, i .. ('x'):rep(1 << 20)) end", "at most 16 MB"},
    {"omega.put_item('again.lua', '')", "signed code"},
    {"omega.delete_item('again.lua')", "signed code"},
    {"omega.put_item('copy', omega.item_ref('again.lua'))", "signed code"},
    {"omega.put_item('new.lua', '') omega.execute_item('new.lua')", "neither code nor a packet"},
    {"omega.log()", "lacks the permission \"log\""},
    {"omega.members()", "lacks the permission \"members\""},
    {"omega.statistics()", "lacks the permission \"statistics\""},
    {"omega.set('threads', 1)", "lacks the permission \"settings\""},
    {"omega.decompress('\\200\\1junk')", "damaged"},
    {"omega.schedule(0 / 0)", "out of range"},
    {"error({})", "not a string"},
    {"error('\\255\\n', 0)", ": ??"},
};

TEST_EACH(a_packet_that_breaks_a_rule_becomes_a_zombie, ARRAY_COUNT(runaways)) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    struct packet draft = make_draft(NAMED("p"), runaways[_i][0]);
    EXPECT_OK(
        draft_add(&draft, "again.lua", bytes_of_text("omega.execute_item('again.lua')"), &err));
    const char *row = listing(&world, 0, issue_draft(&world, &draft));
    ck_assert_msg(strstr(row, "zombie v1: ") && strstr(row, runaways[_i][1]), "%s", row);
    world_end(&world);
}

TEST(the_sandbox_has_these_names_and_no_others) {
    struct world world;
    world_start(&world, 1, 1);
    issue(&world, NAMED("p"),
          "local names = {} for name in pairs(_G) do table.insert(names, name) end "
          "table.sort(names) assert(not ('').dump) omega.sql(table.concat(names, ' '))");
    ck_assert_str_eq(
        diary(&world),
        "c0m0 _G _VERSION assert error getmetatable ipairs math next omega pairs pcall "
        "print rawequal rawget rawlen rawset select setmetatable string table tonumber "
        "tostring type utf8 xpcall");
    world_end(&world);
}

TEST(items_hold_text_rows_queries_and_code) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    struct packet draft = make_draft(
        NAMED("p"),
        "local o = omega \n"
        "o.put_item('d/e/text', 'a\\0b') assert(o.get_item('d/e/text') == 'a\\0b')\n"
        "local ref = o.item_ref('d/e/text')\n"
        "assert(ref.kind == 'file' and ref.size == 3 and ref.origin == 'c0m0' and ref.version == 1)\n"
        "o.put_item('d/e/link', ref) assert(o.delete_item(ref) and not o.delete_item(ref))\n"
        "assert(o.get_item('d/e/link') == 'a\\0b' and not o.get_item(ref) and not o.item_ref(ref))\n"
        "o.put_item('d/rows', {columns = {'a', 'b'}, {a = 1, b = '2'}, {a = 0.5}, {b = false}})\n"
        "local r = o.get_item('d/rows')\n"
        "assert(#r == 3 and r[1].a == 1 and r[1].b == '2' and r[2].a == 0.5 and r[3].b == false)\n"
        "assert(r[2].b == nil and r.columns[2] == 'b')\n"
        "assert(table.concat(o.item_ref('d').names, ' ') == 'e rows' and #o.item_ref().names == 3)\n"
        "assert(o.get_item('q.sql', 7)[1].parameter == '7')\n"
        "o.put_item('made', 'second', 'query') o.get_item('made')\n"
        "assert(o.execute_item('twice.lua', 21) == 42)\n"
        "local long = ('ab'):rep(5000)\n"
        "assert(#o.compress(long) < 200 and o.decompress(o.compress(long)) == long)\n"
        "assert(o.decompress(o.compress('')) == '')");
    EXPECT_OK(draft_add(&draft, "q.sql", bytes_of_text("first"), &err));
    EXPECT_OK(draft_add(&draft, "twice.lua", bytes_of_text("return 2 * ..."), &err));
    ck_assert_str_eq(listing(&world, 0, issue_draft(&world, &draft)), "asleep v2");
    ck_assert_str_eq(diary(&world), "c0m0 first; c0m0 second");
    world_end(&world);
}

/* Reports what the functions that the sandbox replaces give, on seeded random input. Only whether
 * a call fails is compared, since the messages differ. */
static const char comparison[] =
    "math.randomseed(%d) local out, random = {}, math.random\n"
    "local function note(ok, ...) local all = table.pack(...)\n"
    "  for i = 1, all.n do all[i] = tostring(all[i]) end\n"
    "  out[#out + 1] = ok and table.concat(all, ',') or 'error' end\n"
    "local function join(parts, most) local s = ''\n"
    "  for _ = 1, random(0, most) do s = s .. parts[random(#parts)] end return s end\n"
    "local parts = {'a', 'b', '.', '%%a', '%%D', '%%s', '[ab]', '[^a]', '[%%d-]', '[]a-c]', '*', '+',\n"
    "  '-', '?', '(', ')', '()', '(a*)', '(.)', '^', '$', '%%1', '%%b()', '%%f[%%w]', '%%(', '%%', '['}\n"
    "for _ = 1, 600 do\n"
    "  local s, p = join({'a', 'a', 'b', '1', ' ', '(', ')', '-', ']'}, 8), join(parts, 4)\n"
    "  local at = random(-10, 10)\n"
    "  note(pcall(string.find, s, p)) note(pcall(string.find, s, p, at, at %% 2 == 0))\n"
    "  note(pcall(string.match, s, p)) note(pcall(string.gsub, s, p, '<%%0%%1%%%%>'))\n"
    "  note(pcall(string.gsub, s, p, {a = 1, b = false}, 2))\n"
    "  note(pcall(string.gsub, s, p, function(...) return select('#', ...) end))\n"
    "  note(pcall(function() local t = ''\n"
    "    for a, b in s:gmatch(p, at) do t = t .. a .. '/' .. tostring(b) end return t end))\n"
    "  local t = {} for i = 1, random(0, 5) do t[i] = random(9) end\n"
    "  note(pcall(table.insert, t, random(0, 6), 0)) note(pcall(table.remove, t, random(0, 6)))\n"
    "  note(pcall(table.remove, t)) note(pcall(table.concat, t, '+', random(2), random(0, 3)))\n"
    "  table.sort(t, at > 0 and function(a, b) return a > b end or nil)\n"
    "  note(true, table.unpack(table.move(t, random(3), random(4), random(3)), 1, 7))\n"
    "end\n"
    "local text = table.concat(out, '\\n') if omega then omega.sql(text) end return text";

TEST_EACH(replaced_library_functions_agree_with_luas_own, 4) {
    struct world world;
    world_start(&world, 1, 1);
    const char *code = arena_format(&world.arena, comparison, _i);
    ck_assert_str_eq(listing(&world, 0, issue(&world, NAMED("p"), code)), "asleep v1");
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    ck_assert_msg(!luaL_dostring(lua, code), "%s", lua_tostring(lua, -1));
    const char *expected = lua_tostring(lua, -1), *actual = diary(&world) + strlen("c0m0 ");
    size_t same = 0;
    while (expected[same] != '\0' && expected[same] == actual[same])
        same++;
    ck_assert_msg(expected[same] == actual[same], "at byte %zu: %.40s, not %.40s", same,
                  actual + same, expected + same);
    lua_close(lua);
    world_end(&world);
}
