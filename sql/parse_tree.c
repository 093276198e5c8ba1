#include "sql/parse_tree.h"

#include <pg_query.h>
#include <string.h>

/* The messages that a field of a message holds. */
struct children {
    ProtobufCMessage **items;
    size_t count;
};

/* Each of a oneof's fields lies at the same place, and only one of them is set. */
static bool is_set(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    uint32_t chosen = field->id;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        memcpy(&chosen, (const char *)message + field->quantifier_offset, sizeof chosen);
    return chosen == field->id;
}

static struct children children_in(const ProtobufCMessage *message,
                                   const ProtobufCFieldDescriptor *field) {
    struct children children = {(ProtobufCMessage **)((char *)message + field->offset), 0};
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || !is_set(message, field))
        return children;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        children.count = *children.items != NULL;
        return children;
    }
    memcpy(&children.count, (const char *)message + field->quantifier_offset,
           sizeof children.count);
    children.items = *(ProtobufCMessage ***)children.items;
    return children;
}

static bool is_node(const ProtobufCMessage *message) {
    return message->descriptor == &pg_query__node__descriptor;
}

static void visit_message(ProtobufCMessage *message, node_visitor *visit, void *context) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        struct children children = children_in(message, &message->descriptor->fields[i]);
        for (size_t k = 0; k < children.count; k++)
            visit_message(children.items[k], visit, context);
    }
    if (is_node(message))
        visit((PgQuery__Node *)message, context);
}

void tree_visit(const PgQuery__Node *root, node_visitor *visit, void *context) {
    visit_message((ProtobufCMessage *)&root->base, visit, context);
}

static bool messages_equal(const ProtobufCMessage *a, const ProtobufCMessage *b);

/* A raw tree's other fields are strings, and numbers of 32 bits. */
static bool fields_equal(const ProtobufCMessage *a, const ProtobufCMessage *b,
                         const ProtobufCFieldDescriptor *field) {
    const char *left = (const char *)a + field->offset, *right = (const char *)b + field->offset;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return strcmp(*(char *const *)left, *(char *const *)right) == 0;
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return strcmp(field->name, "location") == 0 || memcmp(left, right, sizeof(int32_t)) == 0;
    struct children ours = children_in(a, field), theirs = children_in(b, field);
    bool is_equal = ours.count == theirs.count;
    for (size_t k = 0; is_equal && k < ours.count; k++)
        is_equal = messages_equal(ours.items[k], theirs.items[k]);
    return is_equal;
}

static bool messages_equal(const ProtobufCMessage *a, const ProtobufCMessage *b) {
    for (unsigned i = 0; i < a->descriptor->n_fields; i++)
        if (!fields_equal(a, b, &a->descriptor->fields[i]))
            return false;
    return true;
}

bool trees_equal(const PgQuery__Node *a, const PgQuery__Node *b) {
    return messages_equal(&a->base, &b->base);
}

/* The library leaves out some brackets that precedence needs, as in `(a OR b) IS NULL`. But it
 * writes a row of one field as that field in brackets. */

static bool is_infix_call(const PgQuery__Node *node) {
    return NODE_IS(node, FUNC_CALL) &&
           node->func_call->funcformat == PG_QUERY__COERCION_FORM__COERCE_SQL_SYNTAX;
}

static void put_in_brackets(PgQuery__Node **slot, struct arena *arena) {
    PgQuery__RowExpr row = PG_QUERY__ROW_EXPR__INIT;
    row.row_format = PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST;
    row.args = arena_copy(arena, slot, sizeof(PgQuery__Node *));
    row.n_args = 1;
    PgQuery__Node wrapper = PG_QUERY__NODE__INIT;
    wrapper.node_case = PG_QUERY__NODE__NODE_ROW_EXPR;
    wrapper.row_expr = arena_copy(arena, &row, sizeof row);
    *slot = arena_copy(arena, &wrapper, sizeof wrapper);
}

static void bracket(PgQuery__Node **slot, struct arena *arena) {
    const PgQuery__Node *node = *slot;
    if (node && (NODE_IS(node, A_EXPR) || NODE_IS(node, BOOL_EXPR) || NODE_IS(node, NULL_TEST) ||
                 NODE_IS(node, BOOLEAN_TEST) || NODE_IS(node, COLLATE_CLAUSE) ||
                 (NODE_IS(node, SUB_LINK) && node->sub_link->testexpr) || is_infix_call(node)))
        put_in_brackets(slot, arena);
}

static void bracket_all(PgQuery__Node **slots, size_t count, struct arena *arena) {
    for (size_t i = 0; i < count; i++)
        bracket(&slots[i], arena);
}

static void bracket_operands(PgQuery__Node *node, void *arena) {
    if (NODE_IS(node, A_EXPR)) {
        PgQuery__Node **right = &node->a_expr->rexpr;
        bracket(&node->a_expr->lexpr, arena);
        bracket(right, arena);
        if (*right && NODE_IS(*right, LIST))
            bracket_all((*right)->list->items, (*right)->list->n_items, arena);
    } else if (NODE_IS(node, BOOL_EXPR)) {
        bracket_all(node->bool_expr->args, node->bool_expr->n_args, arena);
    } else if (is_infix_call(node)) {
        bracket_all(node->func_call->args, node->func_call->n_args, arena);
    } else if (NODE_IS(node, NULL_TEST)) {
        bracket(&node->null_test->arg, arena);
    } else if (NODE_IS(node, BOOLEAN_TEST)) {
        bracket(&node->boolean_test->arg, arena);
    } else if (NODE_IS(node, SUB_LINK)) {
        bracket(&node->sub_link->testexpr, arena);
    } else if (NODE_IS(node, TYPE_CAST)) {
        bracket(&node->type_cast->arg, arena);
    } else if (NODE_IS(node, COLLATE_CLAUSE)) {
        bracket(&node->collate_clause->arg, arena);
    } else if (NODE_IS(node, A_INDIRECTION)) {
        put_in_brackets(&node->a_indirection->arg, arena);
    }
}

static int print_statement(const PgQuery__Node *statement, struct arena *arena, const char **out,
                           struct error *err) {
    PgQuery__RawStmt raw = PG_QUERY__RAW_STMT__INIT, *statements = &raw;
    PgQuery__ParseResult tree = PG_QUERY__PARSE_RESULT__INIT;
    raw.stmt = (PgQuery__Node *)statement;
    tree.version = PG_VERSION_NUM;
    tree.n_stmts = 1;
    tree.stmts = &statements;
    uint8_t *packed = arena_take(arena, pg_query__parse_result__get_packed_size(&tree));
    size_t size = pg_query__parse_result__pack(&tree, packed);

    int rc = 0;
    PgQueryDeparseResult result =
        pg_query_deparse_protobuf((PgQueryProtobuf){.len = (unsigned)size, .data = (char *)packed});
    if (result.error)
        rc = FAIL(err, SQLSTATE_UNSUPPORTED, "cannot store this SQL: %s", result.error->message);
    else
        *out = arena_string(arena, result.query);
    pg_query_free_deparse_result(result);
    return rc;
}

static bool reads_back(const char *text, const PgQuery__Node *statement, struct arena *arena) {
    struct statement_list list;
    struct error ignored;
    return parse_statements(text, arena, &list, &ignored) == 0 && list.count == 1 &&
           trees_equal(list.items[0].node, statement);
}

static PgQuery__Node *tree_copy(const PgQuery__Node *root, struct arena *arena) {
    uint8_t *packed = arena_take(arena, protobuf_c_message_get_packed_size(&root->base));
    size_t size = protobuf_c_message_pack(&root->base, packed);
    ProtobufCAllocator allocator = parse_allocator(arena);
    return (PgQuery__Node *)protobuf_c_message_unpack(root->base.descriptor, &allocator, size,
                                                      packed);
}

int deparse_statement(const PgQuery__Node *statement, struct arena *arena, const char **out,
                      struct error *err) {
    PROPAGATE(print_statement(statement, arena, out, err));
    if (reads_back(*out, statement, arena))
        return 0;
    PgQuery__Node *bracketed = tree_copy(statement, arena);
    tree_visit(bracketed, bracket_operands, arena);
    PROPAGATE(print_statement(bracketed, arena, out, err));
    if (reads_back(*out, statement, arena))
        return 0;
    error_set(err, SQLSTATE_UNSUPPORTED, "cannot store this SQL without changing its meaning");
    error_detail(err, "It would be stored as: %s", *out);
    return -1;
}

int deparse_expression(const PgQuery__Node *expression, struct arena *arena, const char **out,
                       struct error *err) {
    struct statement_list list;
    PROPAGATE(parse_statements("SELECT NULL", arena, &list, err));
    ASSERT(list.count == 1);
    list.items[0].node->select_stmt->target_list[0]->res_target->val = (PgQuery__Node *)expression;
    PROPAGATE(deparse_statement(list.items[0].node, arena, out, err));
    *out += strlen("SELECT ");
    return 0;
}
