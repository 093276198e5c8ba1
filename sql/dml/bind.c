/* Binding UPDATE, DELETE, SELECT with a locking clause, and RETURNING. */
#include "sql/dml/statement.h"

static struct column_origin origin_of(const struct dml *dml, const struct expr *expr) {
    if (expr->kind != EXPR_COLUMN)
        return (struct column_origin){0};
    if (dml->target && expr->column - dml->first_returned < dml->target->form.column_count)
        return origin_at(dml->target->form.table, expr->column - dml->first_returned);
    return origin_find(dml->binder, dml->source, expr->column);
}

static void add_result(struct dml *dml, const char *name, struct expr *expr) {
    struct arena *arena = dml->binder->arena;
    ARRAY_PUSH(arena, &dml->returning, expr);
    ARRAY_PUSH(arena, &dml->description.columns,
               (struct dml_column){arena_string(arena, name), expr->type, origin_of(dml, expr)});
}

int bind_returning(struct dml *dml, struct scope *scope, PgQuery__Node *const *items, size_t count,
                   struct error *err) {
    struct target_list targets = {0};
    dml->description.returns_rows = count > 0;
    scope->clause = "RETURNING";
    PROPAGATE(bind_targets(dml->binder, scope, items, count, &targets, err));
    ARRAY_FOR_EACH (target, &targets) {
        PROPAGATE(coerce_to_known(dml->binder, &target->expr, target->location, err));
        PROPAGATE(bind_name_result(dml->binder, &target->expr, err));
        add_result(dml, target->name, target->expr);
    }
    return 0;
}

/* The value may be the part of `(a, b) = ...` that goes to this column. */
static int bind_assigned(struct binder *binder, struct scope *scope, const PgQuery__Node *value,
                         const struct column_def *column, struct expr **out, struct error *err) {
    const PgQuery__MultiAssignRef *part =
        NODE_IS(value, MULTI_ASSIGN_REF) ? value->multi_assign_ref : NULL;
    if (part && NODE_IS(part->source, SUB_LINK)) {
        PROPAGATE(check_assignable(column, false, err));
        PROPAGATE(bind_subquery_field(binder, scope, part, out, err));
        return coerce_to_column(binder, out, column, node_location(part->source), err);
    }
    if (part && !NODE_IS(part->source, ROW_EXPR))
        return FAIL_UNSUPPORTED(err, node_location(part->source),
                                "setting several columns from anything but a list or a subquery");
    if (part && part->source->row_expr->n_args != (size_t)part->ncolumns)
        return FAIL_AT(err, node_location(part->source), SQLSTATE_SYNTAX_ERROR,
                       "number of columns does not match number of values");
    value = part ? part->source->row_expr->args[part->colno - 1] : value;
    if (!NODE_IS(value, SET_TO_DEFAULT))
        PROPAGATE(check_assignable(column, false, err));
    return bind_stored_value(binder, scope, value, column, out, err);
}

int bind_set_list(struct binder *binder, struct scope *scope, const struct write_target *target,
                  PgQuery__Node *const *items, size_t count, struct assignment_list *out,
                  struct error *err) {
    scope->clause = "UPDATE";
    for (size_t i = 0; i < count; i++) {
        const PgQuery__ResTarget *item = items[i]->res_target;
        struct assignment assignment;
        PROPAGATE(bind_column_name(target, item->name, item->location, &assignment.column, err));
        if (item->n_indirection > 0)
            return FAIL_UNSUPPORTED(err, item->location, "assigning to a part of a column");
        const struct column_def *column = &target->form.table->columns.items[assignment.column];
        PROPAGATE(bind_assigned(binder, scope, item->val, column, &assignment.expr, err));
        ARRAY_FOR_EACH (earlier, out)
            if (earlier->column == assignment.column)
                return FAIL(err, SQLSTATE_SYNTAX_ERROR,
                            "multiple assignments to same column \"%s\"", item->name);
        ARRAY_PUSH(binder->arena, out, assignment);
    }
    return 0;
}

/* What UPDATE and DELETE have in common. */
struct search {
    const char *verb;
    const PgQuery__WithClause *with;
    const PgQuery__RangeVar *relation;
    PgQuery__Node *const *from;
    size_t from_count;
    const PgQuery__Node *where;
};

/* The target becomes the scope's first table. */
static int bind_search(struct dml *dml, struct scope *scope, struct search search,
                       struct error *err) {
    struct binder *binder = dml->binder;
    PROPAGATE(bind_with(binder, scope, search.with, err));
    PROPAGATE(bind_named_target(binder, search.relation, search.verb, &dml->target, err));
    dml->source =
        scope_add_table(binder, scope, dml->target->form.table, alias_of(search.relation))->scan;
    dml->first_returned = dml->source->columns.items[0];
    dml->may_repeat_rows = search.from_count > 0;
    ARRAY_PUSH(binder->arena, &dml->found,
               (struct found_rows){.target = dml->target, .scan = dml->source});
    PROPAGATE(bind_from(binder, scope, search.from, search.from_count, &dml->source, err));
    return bind_where(binder, scope, search.where, &dml->source, err);
}

static int bind_update(struct dml *dml, const PgQuery__UpdateStmt *update, struct error *err) {
    struct binder *binder = dml->binder;
    struct scope *scope = ARENA_NEW(binder->arena, struct scope);
    PROPAGATE(bind_search(dml, scope,
                          (struct search){"update", update->with_clause, update->relation,
                                          update->from_clause, update->n_from_clause,
                                          update->where_clause},
                          err));
    PROPAGATE(bind_set_list(binder, scope, dml->target, update->target_list, update->n_target_list,
                            &dml->values, err));
    uint32_t first_old = dml->first_returned;
    dml->first_returned = binder->columns.types.count;
    ARRAY_FOR_EACH (column, &dml->found.items[0].scan->columns)
        column_table_copy(&binder->columns, binder->arena, *column);
    ARRAY_FOR_EACH (column, &scope->tables.items[0]->columns)
        column->expr = column_table_expr(&binder->columns, binder->arena,
                                         column->expr->column - first_old + dml->first_returned);
    return bind_returning(dml, scope, update->returning_list, update->n_returning_list, err);
}

static int bind_delete(struct dml *dml, const PgQuery__DeleteStmt *delete, struct error *err) {
    struct scope *scope = ARENA_NEW(dml->binder->arena, struct scope);
    PROPAGATE(bind_search(dml, scope,
                          (struct search){"delete from", delete->with_clause, delete->relation,
                                          delete->using_clause, delete->n_using_clause,
                                          delete->where_clause},
                          err));
    return bind_returning(dml, scope, delete->returning_list, delete->n_returning_list, err);
}

static int bind_locking_select(struct dml *dml, const PgQuery__SelectStmt *statement,
                               struct error *err) {
    struct binder *binder = dml->binder;
    struct bound_select select;
    PROPAGATE(bind_select(binder, NULL, statement, &select, err));
    PROPAGATE(bind_name_results(binder, &select, err));
    dml->source = select.query.root;
    dml->description.returns_rows = true;
    for (uint32_t i = 0; i < select.names.count; i++)
        add_result(
            dml, select.names.items[i],
            column_table_expr(&binder->columns, binder->arena, select.query.results.items[i]));
    ARRAY_FOR_EACH (locked, &binder->locked_scans) {
        struct write_target *target = ARENA_NEW(binder->arena, struct write_target);
        target->form = row_form_of(locked->scan->scan.table, binder->arena);
        ARRAY_PUSH(binder->arena, &dml->found,
                   (struct found_rows){target, locked->scan, locked->lock, locked->is_nowait});
    }
    return 0;
}

bool dml_handles(const PgQuery__Node *statement) {
    return NODE_IS(statement, INSERT_STMT) || NODE_IS(statement, UPDATE_STMT) ||
           NODE_IS(statement, DELETE_STMT) ||
           (NODE_IS(statement, SELECT_STMT) && statement->select_stmt->n_locking_clause > 0);
}

static int bind_statement(struct dml *dml, const PgQuery__Node *statement, struct error *err) {
    switch (statement->node_case) {
    case PG_QUERY__NODE__NODE_INSERT_STMT:
        dml->description.kind = DML_INSERT;
        return bind_insert(dml, statement->insert_stmt, err);
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
        dml->description.kind = DML_UPDATE;
        return bind_update(dml, statement->update_stmt, err);
    case PG_QUERY__NODE__NODE_DELETE_STMT:
        dml->description.kind = DML_DELETE;
        return bind_delete(dml, statement->delete_stmt, err);
    default:
        ASSERT(NODE_IS(statement, SELECT_STMT));
        dml->description.kind = DML_SELECT;
        return bind_locking_select(dml, statement->select_stmt, err);
    }
}

int dml_bind(struct binder *binder, const PgQuery__Node *statement, struct dml **out,
             struct error *err) {
    struct dml *dml = *out = ARENA_NEW(binder->arena, struct dml);
    struct view_reads reads = {0};
    dml->binder = binder;
    binder->view_reads = &reads;
    int rc = bind_statement(dml, statement, err);
    binder->view_reads = NULL;
    return rc == 0 ? dml_check_rights(dml, reads.used, err) : rc;
}

const struct dml_description *dml_describe(const struct dml *dml) {
    return &dml->description;
}
