/* Bounds the tree's depth from the tokens. Within a bracket or a CASE, each operator or keyword may
 * add a level until a separator starts a new item of a flat list. */
#include "sql/parse_depth.h"

#include "sql/parse_aside.h"

#define MAX_DEPTH 1000
/* Shorter text cannot overflow the stack, and is spared the cost of scanning. */
#define UNCHECKED_SIZE 2000

#define TOKEN(name) PG_QUERY__TOKEN__##name

struct level {
    uint32_t chained;   /* Joins and set operations, which nest across separators. */
    uint32_t operators; /* Since the last separator. */
    uint32_t inner;     /* The deepest closed level since then. */
    uint32_t deepest;   /* Of the items before it. */
    uint32_t open_betweens;
};

struct guard {
    struct level levels[MAX_DEPTH + 2];
    uint32_t top;
};

static uint32_t level_depth(const struct level *level) {
    return level->chained + MAX(level->deepest, level->operators + level->inner);
}

static void separate(struct level *level) {
    level->deepest = MAX(level->deepest, level->operators + level->inner);
    level->operators = level->inner = 0;
}

static void close_level(struct guard *guard) {
    if (guard->top == 0)
        return;
    uint32_t depth = level_depth(&guard->levels[guard->top--]) + 1;
    struct level *parent = &guard->levels[guard->top];
    parent->inner = MAX(parent->inner, depth);
}

static void take_token(struct guard *guard, int token) {
    struct level *level = &guard->levels[guard->top];
    switch (token) {
    case '(':
    case '[':
    case TOKEN(CASE):
        guard->levels[++guard->top] = (struct level){0};
        break;
    case ')':
    case ']':
    case TOKEN(END_P):
        close_level(guard);
        break;
    case ';':
        if (guard->top == 0)
            *level = (struct level){0};
        break;
    case TOKEN(UNION):
    case TOKEN(INTERSECT):
    case TOKEN(EXCEPT):
    case TOKEN(JOIN):
        level->chained++;
        separate(level);
        break;
    case TOKEN(BETWEEN):
        level->open_betweens++;
        level->operators++;
        break;
    case TOKEN(AND):
        if (level->open_betweens > 0)
            level->open_betweens--;
        else
            separate(level);
        break;
    case ',':
    case TOKEN(OR):
    case TOKEN(WHEN):
        separate(level);
        break;
    case TOKEN(IDENT):
    case TOKEN(ICONST):
    case TOKEN(FCONST):
    case TOKEN(SCONST):
    case TOKEN(PARAM):
    case '.':
        break;
    default:
        level->operators++;
    }
}

static bool is_comment(int token) {
    return token == TOKEN(SQL_COMMENT) || token == TOKEN(C_COMMENT);
}

static int check_tokens(const PgQuery__ScanResult *scan, struct guard *guard, struct error *err) {
    bool follows_dot = false;
    for (size_t i = 0; i < scan->n_tokens; i++) {
        int token = (int)scan->tokens[i]->token;
        if (is_comment(token))
            continue;
        bool is_name = follows_dot && scan->tokens[i]->keyword_kind != 0;
        take_token(guard, is_name ? TOKEN(IDENT) : token);
        follows_dot = token == '.';
        if (guard->top + level_depth(&guard->levels[guard->top]) > MAX_DEPTH) {
            error_set(err, SQLSTATE_TOO_COMPLEX, "statement is nested too deeply");
            error_detail(err, "Expressions, joins and set operations may nest %d deep.", MAX_DEPTH);
            error_at(err, scan->tokens[i]->start);
            return -1;
        }
    }
    return 0;
}

int parse_check_depth(const char *text, size_t size, struct error *err) {
    if (size < UNCHECKED_SIZE)
        return 0;
    int rc = 0;
    struct arena arena = {0};
    PgQueryScanResult result = pg_query_scan(text);
    if (!result.error) {
        ProtobufCAllocator allocator = parse_aside_allocator(&arena, size);
        const PgQuery__ScanResult *scan = pg_query__scan_result__unpack(
            &allocator, result.pbuf.len, (const uint8_t *)result.pbuf.data);
        rc =
            scan ? check_tokens(scan, ARENA_NEW(&arena, struct guard), err) : parse_aside_fail(err);
    }
    pg_query_free_scan_result(result);
    arena_release(&arena);
    return rc;
}
