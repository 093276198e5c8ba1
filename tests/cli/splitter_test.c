#include "cli/shell/splitter.h"

#include "tests/support/unit.h"

static const struct {
    const char *script, *statements;
} cases[] = {
    {"a; b ;;\n\nc", "[a][b ][c]"},
    {"a\n b;", "[a\n b]"},
    {"a ';''' \";\"; b", "[a ';''' \";\"][b]"},
    {"a '\\'; E'\\';'''; date'\\'; b", "[a '\\'][E'\\';'''][date'\\'][b]"},
    {"a $x$ $$;\n $x$; b$c$ $1; d", "[a $x$ $$;\n $x$][b$c$ $1][d]"},
    {"-- ;\n/* /* ; */\n; */ a -- ';\n; -- end", "[a -- ';\n]"},
    {"a (b; c); d", "[a (b; c)][d]"},
    {"a; 'b;", "[a]['b;]"},
    {"a; /* b", "[a][/*]"},
};

TEST_EACH(statements_end_at_semicolons_that_nothing_hides, ARRAY_COUNT(cases)) {
    struct arena arena = {0};
    struct statement_splitter splitter = {0};
    const char *found = "";
    for (char *rest = arena_string(&arena, cases[_i].script); rest != NULL;) {
        splitter_add_line(&splitter, strsep(&rest, "\n"));
        for (const char *sql; (sql = splitter_next(&splitter)) != NULL;)
            found = arena_format(&arena, "%s[%s]", found, sql);
    }
    const char *last = splitter_rest(&splitter);
    if (last != NULL)
        found = arena_format(&arena, "%s[%s]", found, last);
    ck_assert_str_eq(found, cases[_i].statements);
    splitter_release(&splitter);
    arena_release(&arena);
}
