/* The table that a statement writes, its columns, and what is stored in them. */
#include "sql/dml/statement.h"

struct expr *expr_by_position(struct expr *expr, uint32_t first, struct arena *arena) {
    if (expr->kind == EXPR_PARAMETER) /* Shared, since the binder may yet renumber it. */
        return expr;
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    if (expr->kind == EXPR_COLUMN)
        copy->column -= first;
    copy->arguments = (struct expr_list){0};
    ARRAY_FOR_EACH (argument, &expr->arguments)
        ARRAY_PUSH(arena, &copy->arguments, expr_by_position(*argument, first, arena));
    return copy;
}

int bind_by_position(struct binder *binder, struct expr **expr, uint32_t first, const char *clause,
                     struct error *err) {
    if (expr_has_subquery(*expr))
        return FAIL(err, SQLSTATE_UNSUPPORTED, "a subquery in %s is not supported", clause);
    *expr = expr_by_position(*expr, first, binder->arena);
    return 0;
}

static int bind_checks(struct binder *binder, struct write_target *target, struct error *err) {
    const struct table_def *table = target->form.table;
    if (table->checks.count == 0)
        return 0;
    struct scope scope = {.clause = "check constraints"};
    uint32_t first = scope_add_table(binder, &scope, table, NULL)->scan->columns.items[0];
    ARRAY_FOR_EACH (check, &table->checks) {
        struct expr *expr;
        PROPAGATE(bind_expr_text(binder, &scope, check->sql, &expr, err));
        PROPAGATE(coerce_to_boolean(binder, &expr, "CHECK", -1, err));
        PROPAGATE(bind_by_position(binder, &expr, first, "a check constraint", err));
        ARRAY_PUSH(binder->arena, &target->checks, expr);
    }
    return 0;
}

int bind_write_target(struct binder *binder, const struct table_def *table,
                      struct write_target **out, struct error *err) {
    struct write_target *target = *out = ARENA_NEW(binder->arena, struct write_target);
    target->form = row_form_of(table, binder->arena);
    ARRAY_FOR_EACH (unique, &table->uniques) {
        if (!unique->hidden_table)
            continue;
        const struct table_def *hidden = catalog_table(binder->catalog, unique->hidden_table);
        if (!hidden)
            return FAIL(err, SQLSTATE_STALE_PLAN, "constraint \"%s\" has changed", unique->name);
        ARRAY_PUSH(binder->arena, &target->uniques,
                   (struct unique_target){unique, row_form_of(hidden, binder->arena)});
    }
    return bind_checks(binder, target, err);
}

int bind_named_target(struct binder *binder, const PgQuery__RangeVar *name, const char *verb,
                      struct write_target **out, struct error *err) {
    const struct table_def *table;
    PROPAGATE(bind_table_name(binder, name, &table, err));
    if (table->kind == TABLE_VIEW)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot %s view \"%s\": views are not updatable",
                    verb, table->name);
    return bind_write_target(binder, table, out, err);
}

int bind_column_name(const struct write_target *target, const char *name, int location,
                     uint32_t *position, struct error *err) {
    const struct table_def *table = target->form.table;
    for (*position = 0; *position < target->form.visible_count; ++*position)
        if (strcmp(table->columns.items[*position].name, name) == 0)
            return 0;
    return FAIL_AT(err, location, SQLSTATE_UNDEFINED_COLUMN,
                   "column \"%s\" of relation \"%s\" does not exist", name, table->name);
}

int bind_listed_column(struct binder *binder, const struct write_target *target, const char *name,
                       int location, struct id_list *positions, struct error *err) {
    uint32_t position;
    PROPAGATE(bind_column_name(target, name, location, &position, err));
    if (id_list_find(positions, position) >= 0)
        return FAIL_AT(err, location, SQLSTATE_DUPLICATE_COLUMN,
                       "column \"%s\" specified more than once", name);
    ARRAY_PUSH(binder->arena, positions, position);
    return 0;
}

int bind_default(struct binder *binder, const struct column_def *column, struct expr **out,
                 struct error *err) {
    if (!column->default_sql) {
        *out = expr_constant(binder->arena, column->type, NULL_VALUE);
        return 0;
    }
    struct scope scope = {.clause = "DEFAULT expressions"};
    PROPAGATE(bind_expr_text(binder, &scope, column->default_sql, out, err));
    return coerce_to_column(binder, out, column, -1, err);
}

int bind_stored_value(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                      const struct column_def *column, struct expr **out, struct error *err) {
    if (NODE_IS(node, SET_TO_DEFAULT))
        return bind_default(binder, column, out, err);
    PROPAGATE(bind_expr(binder, scope, node, out, err));
    return coerce_to_column(binder, out, column, node_location(node), err);
}
