/* Rows are no values in Omega. These are the places that take ROW(...) or a whole table all the
 * same, each as a function of its fields. */
#include "sql/bind/internal.h"

/* As t.* does; and t, unless a column has that name. */
static bool names_whole_table(const struct scope *scope, const PgQuery__Node *node) {
    if (!NODE_IS(node, COLUMN_REF) || node->column_ref->n_fields != 1 || is_star(node))
        return is_star(node);
    const char *name = node_string(node->column_ref->fields[0]);
    bool is_table = false;
    for (; scope; scope = scope->outer) {
        if (scope_has_column(scope, name))
            return false;
        ARRAY_FOR_EACH (table, &scope->tables)
            is_table |= (*table)->name && strcmp((*table)->name, name) == 0;
    }
    return is_table;
}

bool is_row(const struct scope *scope, const PgQuery__Node *node) {
    return NODE_IS(node, ROW_EXPR) || names_whole_table(scope, node);
}

static int bind_fields(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                       struct target_list *out, struct error *err) {
    if (NODE_IS(node, ROW_EXPR)) {
        struct operand_list fields = {0};
        PROPAGATE(bind_operands(binder, scope, node->row_expr->args, node->row_expr->n_args,
                                &fields, err));
        ARRAY_FOR_EACH (field, &fields)
            ARRAY_PUSH(binder->arena, out,
                       {arena_format(binder->arena, "f%u", out->count + 1), field->expr,
                        field->location, NULL});
        return 0;
    }
    PgQuery__Node star = {.node_case = PG_QUERY__NODE__NODE_A_STAR};
    PgQuery__ColumnRef all = *node->column_ref;
    PgQuery__Node *fields[] = {all.fields[0], &star};
    if (!is_star(node)) {
        all.fields = fields;
        all.n_fields = ARRAY_COUNT(fields);
    }
    return bind_star(binder, scope, &all, out, err);
}

int bind_row_as_json(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                     struct expr **out, struct error *err) {
    *out = NULL;
    if (!is_row(scope, node))
        return 0;
    struct target_list fields = {0};
    struct operand_list parts = {0};
    PROPAGATE(bind_fields(binder, scope, node, &fields, err));
    ARRAY_FOR_EACH (field, &fields) {
        ARRAY_PUSH(binder->arena, &parts, {expr_text(binder->arena, field->name), -1});
        ARRAY_PUSH(binder->arena, &parts, {field->expr, field->location});
    }
    return bind_function(binder, "json of row", parts.items, parts.count, node_location(node), out,
                         err);
}

int bind_row_fields(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                    struct operand_list *out, struct error *err) {
    struct target_list fields = {0};
    *out = (struct operand_list){0};
    if (!names_whole_table(scope, node))
        return bind_row(binder, scope, node, out, err);
    PROPAGATE(bind_fields(binder, scope, node, &fields, err));
    ARRAY_FOR_EACH (field, &fields)
        ARRAY_PUSH(binder->arena, out, {field->expr, field->location});
    return 0;
}

/* A column of the named table that is NULL only where an outer join found no row of it. Only a
 * stored table has one. */
static struct expr *sign_of_row(struct binder *binder, struct scope *scope,
                                const PgQuery__ColumnRef *reference) {
    const char *name = node_string(reference->fields[0]);
    for (; scope && name; scope = scope->outer) {
        ARRAY_FOR_EACH (table, &scope->tables) {
            const struct logical *scan = (*table)->scan;
            if ((*table)->name && strcmp((*table)->name, name) == 0)
                return scan ? bind_column_expr(binder,
                                               scan->columns.items[scan->scan.table->key.items[0]])
                            : NULL;
        }
    }
    return NULL;
}

int bind_row_as(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                const char *function, struct expr **out, struct error *err) {
    struct operand_list fields;
    int location = node_location(node);
    PROPAGATE(bind_row_fields(binder, scope, node, &fields, err));
    PROPAGATE(bind_function(binder, function, fields.items, fields.count, location, out, err));
    if (NODE_IS(node, ROW_EXPR))
        return 0;
    struct expr *sign = sign_of_row(binder, scope, node->column_ref);
    if (!sign)
        return FAIL_UNSUPPORTED(err, location, "a whole row of a view or a subquery in this place");
    *out =
        expr_when(binder->arena, expr_not(binder->arena, expr_is_null(binder->arena, sign)), *out);
    return 0;
}

int bind_key(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
             struct expr **out, struct error *err) {
    return is_row(scope, node) ? bind_row_as(binder, scope, node, "key of row", out, err)
                               : bind_expr(binder, scope, node, out, err);
}
