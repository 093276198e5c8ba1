/* The table that a statement writes, its columns, and what is stored in them. */
#include "sql/dml/statement.h"
#include "sql/exprs.h"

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

int bind_row_expression(struct binder *binder, const struct table_def *table, const char *sql,
                        bool is_condition, struct expr **out, struct error *err) {
    struct scope scope = {.clause = "a table's definition"};
    uint32_t first = binder->columns.types.count;
    scope_add_table(binder, &scope, table, NULL);
    const struct zone *zone = binder->zone;
    binder->zone = NULL; /* It must mean the same to every connection. */
    int rc = bind_expr_text(binder, &scope, sql, out, err);
    binder->zone = zone;
    PROPAGATE(rc);
    PROPAGATE(is_condition ? coerce_to_boolean(binder, out, "CHECK", -1, err)
                           : coerce_to_known(binder, out, -1, err));
    return bind_by_position(binder, out, first, scope.clause, err);
}

int bind_index_parts(struct binder *binder, const struct table_def *table,
                     const struct index_def *index, struct expr_list *out, struct error *err) {
    struct arena *arena = binder->arena;
    struct expr *predicate = NULL;
    if (index->predicate_sql)
        PROPAGATE(bind_row_expression(binder, table, index->predicate_sql, true, &predicate, err));
    for (uint32_t i = 0; i < index->columns.count; i++) {
        uint32_t column = index->columns.items[i];
        struct expr *part;
        if (column == INDEX_EXPRESSION)
            PROPAGATE(
                bind_row_expression(binder, table, index->parts.items[i].sql, false, &part, err));
        else
            part = expr_column(arena, table->columns.items[column].type, column);
        ARRAY_PUSH(arena, out, predicate ? expr_when(arena, predicate, part) : part);
    }
    return 0;
}

int bind_index_target(struct binder *binder, const struct table_def *table,
                      const struct index_def *index, struct index_target *out, struct error *err) {
    struct arena *arena = binder->arena;
    const struct table_def *hidden = catalog_table(binder->catalog, index->hidden_table);
    if (!hidden)
        return FAIL(err, SQLSTATE_STALE_PLAN, "index \"%s\" has changed", index->name);
    *out = (struct index_target){.index = index, .form = row_form_of(hidden, arena)};
    PROPAGATE(bind_index_parts(binder, table, index, &out->sources, err));
    ARRAY_FOR_EACH (column, &table->key)
        ARRAY_PUSH(arena, &out->sources,
                   expr_column(arena, table->columns.items[*column].type, *column));
    ARRAY_FOR_EACH (source, &out->sources)
        expr_columns(*source, arena, &out->reads);
    return 0;
}

int bind_generated(struct binder *binder, const struct table_def *table,
                   const struct column_def *column, struct expr **out, struct error *err) {
    PROPAGATE(bind_row_expression(binder, table, column->generated_sql, false, out, err));
    return coerce_to_column(binder, out, column, -1, err);
}

int bind_write_target(struct binder *binder, const struct table_def *table,
                      struct write_target **out, struct error *err) {
    struct write_target *target = *out = ARENA_NEW(binder->arena, struct write_target);
    target->form = row_form_of(table, binder->arena);
    ARRAY_FOR_EACH (index, &table->indexes) {
        struct index_target hidden;
        if (!index->hidden_table)
            continue;
        PROPAGATE(bind_index_target(binder, table, index, &hidden, err));
        ARRAY_PUSH(binder->arena, &target->indexes, hidden);
    }
    ARRAY_FOR_EACH (check, &table->checks) {
        struct expr *condition;
        PROPAGATE(bind_row_expression(binder, table, check->sql, true, &condition, err));
        ARRAY_PUSH(binder->arena, &target->checks, condition);
    }
    for (uint32_t i = 0; i < table->columns.count; i++) {
        struct assignment generated = {.column = i};
        if (!table->columns.items[i].generated_sql)
            continue;
        PROPAGATE(bind_generated(binder, table, &table->columns.items[i], &generated.expr, err));
        ARRAY_PUSH(binder->arena, &target->generated, generated);
    }
    return 0;
}

int bind_named_target(struct binder *binder, const PgQuery__RangeVar *name, const char *verb,
                      struct write_target **out, struct error *err) {
    const struct table_def *table;
    PROPAGATE(bind_table_name(binder, name, &table, err));
    if (table->kind == TABLE_VIEW)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot %s view \"%s\": views are not updatable",
                    verb, table->name);
    if (table_is_materialized(table))
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "cannot change materialized view \"%s\"",
                    table->name);
    if (table->kind == TABLE_SEQUENCE)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "cannot change sequence \"%s\"", table->name);
    return bind_write_target(binder, table, out, err);
}

int bind_column_name(const struct write_target *target, const char *name, int location,
                     uint32_t *position, struct error *err) {
    const struct table_def *table = target->form.table;
    int found = table_find_column(table, name);
    *position = (uint32_t)found;
    if (found >= 0)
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

struct id_list visible_columns(const struct table_def *table, struct arena *arena) {
    struct id_list positions = {0};
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (!table->columns.items[i].is_hidden)
            ARRAY_PUSH(arena, &positions, i);
    return positions;
}

int bind_default(struct binder *binder, const struct column_def *column, struct expr **out,
                 struct error *err) {
    if (!column->default_sql) {
        *out = expr_constant(binder->arena, column->type, NULL_VALUE);
        return 0;
    }
    struct scope scope = {.clause = "DEFAULT expressions"};
    struct search_path path = binder->search_path;
    binder->search_path.setting = PUBLIC_SCHEMA; /* See sql/ddl/stored_sql.h. */
    int rc = bind_expr_text(binder, &scope, column->default_sql, out, err);
    binder->search_path = path;
    PROPAGATE(rc);
    return coerce_to_column(binder, out, column, -1, err);
}

int check_assignable(const struct column_def *column, bool inserts, struct error *err) {
    if (column->identity != IDENTITY_ALWAYS && !column->generated_sql)
        return 0;
    if (inserts)
        error_set(err, SQLSTATE_GENERATED_ALWAYS,
                  "cannot insert a non-DEFAULT value into column \"%s\"", column->name);
    else
        error_set(err, SQLSTATE_GENERATED_ALWAYS, "column \"%s\" can only be updated to DEFAULT",
                  column->name);
    error_detail(err, "Column \"%s\" is %s.", column->name,
                 column->identity ? "an identity column defined as GENERATED ALWAYS"
                                  : "a generated column");
    if (inserts && column->identity)
        error_hint(err, "Use OVERRIDING SYSTEM VALUE to override.");
    return -1;
}

int bind_stored_value(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                      const struct column_def *column, struct expr **out, struct error *err) {
    if (NODE_IS(node, SET_TO_DEFAULT))
        return bind_default(binder, column, out, err);
    PROPAGATE(bind_expr(binder, scope, node, out, err));
    return coerce_to_column(binder, out, column, node_location(node), err);
}
