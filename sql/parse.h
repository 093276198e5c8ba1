/* sql/parse.h: SQL text to libpg_query's tree. Only long-lived threads with 8 MiB of stack may
 * parse: the library leaks a pthread key for each thread, and it recurses on the tree. */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "base/array.h"

struct parsed_statement {
    const PgQuery__Node *node;
    uint32_t start, size; /* Its bytes in the text, without the semicolon. */
};

struct statement_list {
    ARRAY_FIELDS(struct parsed_statement);
};

/* Refuses text that is not UTF-8 or that nests too deeply. The trees live in the arena, and their
 * locations are byte offsets in the text. */
MUST_CHECK int parse_statements(const char *text, struct arena *arena, struct statement_list *out,
                                struct error *err);
/* One expression, such as a stored default. */
MUST_CHECK int parse_expression(const char *text, struct arena *arena, const PgQuery__Node **out,
                                struct error *err);

/* As in NODE_IS(node, SELECT_STMT). */
#define NODE_IS(node, kind) ((node)->node_case == PG_QUERY__NODE__NODE_##kind)

/* The text of a String node, or NULL if it is another kind. */
const char *node_string(const PgQuery__Node *node);
/* The parser's name for the node's kind, such as "GroupingSet". */
const char *node_kind_name(const PgQuery__Node *node);
/* Where the expression starts, or -1. */
int node_location(const PgQuery__Node *node);

/* FAIL, with the position of a node's location. */
#define FAIL_AT(err, location, ...) (error_set(err, __VA_ARGS__), error_at(err, location), -1)
/* Refuses a feature by name, as in FAIL_UNSUPPORTED(err, location, "WITH RECURSIVE"). */
#define FAIL_UNSUPPORTED(err, location, feature) \
    FAIL_AT(err, location, SQLSTATE_UNSUPPORTED, "%s is not supported", feature)

static inline void error_at(struct error *err, int location) {
    err->position = location + 1;
}

/* Makes protobuf-c unpack into the arena. */
ProtobufCAllocator parse_allocator(struct arena *arena);
