#include "sql/parse.h"

#include "sql/parse_aside.h"
#include "sql/parse_depth.h"
#include "sql/parse_size.h"
#include "types/format.h"

static void *allocate(void *arena, size_t size) {
    return arena_take(arena, size);
}

static void leave_to_arena(void *arena UNUSED, void *pointer UNUSED) {
}

ProtobufCAllocator parse_allocator(struct arena *arena) {
    return (ProtobufCAllocator){.alloc = allocate, .free = leave_to_arena, .allocator_data = arena};
}

/* The library counts characters from 1, and gives 0 for no position. */
static int location_of_character(const char *text, int position) {
    if (position <= 0)
        return -1;
    int offset = 0;
    for (int seen = 0; text[offset] != '\0'; offset++) {
        bool starts_character = (text[offset] & 0xc0) != 0x80;
        if (starts_character && ++seen == position)
            break;
    }
    return offset;
}

/* The library drops the SQLSTATE, so the few that are not syntax errors go by their words. */
static const char *sqlstate_of_message(const char *message) {
    if (strstr(message, "memory exhausted"))
        return SQLSTATE_TOO_COMPLEX;
    if (strstr(message, "invalid byte sequence"))
        return SQLSTATE_INVALID_ENCODING;
    if (strstr(message, "not implemented") || strstr(message, "not yet implemented"))
        return SQLSTATE_UNSUPPORTED;
    return SQLSTATE_SYNTAX_ERROR;
}

static int parse_tree(const char *text, size_t size, struct arena *arena,
                      PgQuery__ParseResult **out, struct error *err) {
    int rc = 0;
    PgQueryProtobufParseResult result;
    PROPAGATE(parse_aside(text, size, &result, err));
    if (result.error) {
        TRY(FAIL_AT(err, location_of_character(text, result.error->cursorpos),
                    sqlstate_of_message(result.error->message), "%s", result.error->message));
    }
    ProtobufCAllocator allocator = parse_aside_allocator(arena, size);
    *out = pg_query__parse_result__unpack(&allocator, result.parse_tree.len,
                                          (const uint8_t *)result.parse_tree.data);
    if (!*out)
        TRY(parse_aside_fail(err));
out:
    pg_query_free_protobuf_parse_result(result);
    return rc;
}

int parse_statements(const char *text, struct arena *arena, struct statement_list *out,
                     struct error *err) {
    size_t size = strlen(text);
    PgQuery__ParseResult *tree;
    PROPAGATE(utf8_validate(text, size, err));
    size_t charged;
    PROPAGATE(parse_reserve(text, size, arena->budget, &charged, err));
    int rc = parse_check_depth(text, size, err);
    if (rc == 0)
        rc = parse_tree(text, size, arena, &tree, err);
    budget_refund(arena->budget, charged);
    PROPAGATE(rc);
    *out = (struct statement_list){0};
    for (size_t i = 0; i < tree->n_stmts; i++) {
        const PgQuery__RawStmt *raw = tree->stmts[i];
        uint32_t start = (uint32_t)raw->stmt_location;
        uint32_t length = raw->stmt_len > 0 ? (uint32_t)raw->stmt_len : (uint32_t)size - start;
        ARRAY_PUSH(arena, out, {raw->stmt, start, length});
    }
    return 0;
}

int parse_expression(const char *text, struct arena *arena, const PgQuery__Node **out,
                     struct error *err) {
    struct statement_list list;
    PROPAGATE(parse_statements(arena_format(arena, "SELECT (%s\n)", text), arena, &list, err));
    if (list.count != 1 || list.items[0].node->select_stmt->n_target_list != 1)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "\"%s\" is not one expression", text);
    *out = list.items[0].node->select_stmt->target_list[0]->res_target->val;
    return 0;
}

const char *node_string(const PgQuery__Node *node) {
    return NODE_IS(node, STRING) ? node->string->sval : NULL;
}

/* Every kind of node is a message, so any member of the union leads to its descriptor. */
static const ProtobufCMessage *node_message(const PgQuery__Node *node) {
    return node->node_case == PG_QUERY__NODE__NODE__NOT_SET ? &node->base : &node->alias->base;
}

const char *node_kind_name(const PgQuery__Node *node) {
    return node_message(node)->descriptor->short_name;
}

static int leftmost(int location, const PgQuery__Node *operand) {
    int other = node_location(operand);
    return other >= 0 && (location < 0 || other < location) ? other : location;
}

int node_location(const PgQuery__Node *node) {
    if (!node)
        return -1;
    const ProtobufCMessage *message = node_message(node);
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, "location");
    int32_t location = -1;
    if (field)
        memcpy(&location, (const char *)message + field->offset, sizeof location);
    if (NODE_IS(node, A_EXPR))
        return leftmost(location, node->a_expr->lexpr);
    if (NODE_IS(node, TYPE_CAST))
        return leftmost(location, node->type_cast->arg);
    if (NODE_IS(node, BOOL_EXPR))
        return leftmost(location, node->bool_expr->args[0]);
    if (NODE_IS(node, NULL_TEST))
        return leftmost(location, node->null_test->arg);
    return location;
}
