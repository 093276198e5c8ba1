/* Checking a table's rows against a constraint that is new. */
#include <stdio.h>

#include "sql/dml/feed.h"
#include "sql/dml/statement.h"
#include "sql/exprs.h"

static int report(void *fault, const struct value *row UNUSED, struct error *err) {
    *err = *(const struct error *)fault;
    return -1;
}

/* Fails with fault if the condition is false for a row. */
static int require(const struct dml_context *context, const struct table_def *table,
                   const char *sql, uint32_t non_null_column, struct error *fault,
                   struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = context->write.budget};
    struct binder binder = dml_binder(context, &arena);
    /* As the first scan, its columns' ids are their positions. */
    struct logical *scan = logical_scan(&arena, &binder.columns, table);
    struct expr *breach;
    if (sql) {
        TRY(bind_row_expression(&binder, table, sql, true, &breach, err));
        breach = expr_not(&arena, breach);
    } else {
        breach = expr_is_null(&arena, column_table_expr(&binder.columns, &arena, non_null_column));
    }
    struct expr_list results = expr_list_of(&arena, expr_boolean(&arena, true), NULL);
    TRY(feed_first_row(context, &binder,
                       logical_filter(&arena, scan, expr_list_of(&arena, breach, NULL)), &results,
                       (struct row_listener){report, fault}, err));
out:
    arena_release(&arena);
    return rc;
}

int dml_check_not_null(const struct dml_context *context, const struct table_def *table,
                       uint32_t column, struct error *err) {
    struct error fault;
    error_set(&fault, SQLSTATE_NOT_NULL_VIOLATION,
              "column \"%s\" of relation \"%s\" contains null values",
              table->columns.items[column].name, table->name);
    return require(context, table, NULL, column, &fault, err);
}

int dml_check_constraint(const struct dml_context *context, const struct table_def *table,
                         const struct check_def *check, struct error *err) {
    struct error fault;
    error_set(&fault, SQLSTATE_CHECK_VIOLATION,
              "check constraint \"%s\" of relation \"%s\" is violated by some row", check->name,
              table->name);
    snprintf(fault.constraint, sizeof fault.constraint, "%s", check->name);
    return require(context, table, check->sql, 0, &fault, err);
}
