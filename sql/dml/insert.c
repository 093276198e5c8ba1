/* Binding INSERT. */
#include "sql/dml/statement.h"
#include "sql/exprs.h"

struct insertion {
    struct dml *dml;
    struct binder *binder;
    const PgQuery__InsertStmt *insert;
    const struct table_def *table;
    struct scope *scope;      /* It has only the WITH clause's tables. */
    struct id_list positions; /* Of the columns that are given values. */
    struct expr **row;        /* By position; NULL for the others. */
};

static const struct column_def *given_column(const struct insertion *insertion, size_t index) {
    return &insertion->table->columns.items[insertion->positions.items[index]];
}

static int bind_column_list(struct insertion *insertion, struct error *err) {
    const PgQuery__InsertStmt *insert = insertion->insert;
    const struct write_target *target = insertion->dml->target;
    for (size_t i = 0; i < insert->n_cols; i++) {
        const PgQuery__ResTarget *item = insert->cols[i]->res_target;
        PROPAGATE(bind_listed_column(insertion->binder, target, item->name, item->location,
                                     &insertion->positions, err));
        if (item->n_indirection > 0)
            return FAIL_UNSUPPORTED(err, item->location, "assigning to a part of a column");
    }
    if (insert->n_cols == 0)
        insertion->positions = visible_columns(insertion->table, insertion->binder->arena);
    return 0;
}

/* values locates the mistake, and may be NULL. */
static int check_width(const struct insertion *insertion, size_t width,
                       PgQuery__Node *const *values, struct error *err) {
    size_t wanted = insertion->positions.count;
    if (width > wanted)
        return FAIL_AT(err, values ? node_location(values[wanted]) : -1, SQLSTATE_SYNTAX_ERROR,
                       "INSERT has more expressions than target columns");
    if (width < insertion->insert->n_cols)
        return FAIL_AT(err, insertion->insert->cols[width]->res_target->location,
                       SQLSTATE_SYNTAX_ERROR, "INSERT has more target columns than expressions");
    return 0;
}

#define OVERRIDING(name) PG_QUERY__OVERRIDING_KIND__OVERRIDING_##name

static int check_given(const struct insertion *insertion, size_t index, struct error *err) {
    const struct column_def *column = given_column(insertion, index);
    bool overrides = column->identity && insertion->insert->override != OVERRIDING(NOT_SET);
    return overrides ? 0 : check_assignable(column, true, err);
}

static int bind_cells(struct insertion *insertion, const PgQuery__SelectStmt *values, size_t width,
                      struct expr_list *cells, struct error *err) {
    insertion->scope->clause = "VALUES";
    for (size_t row = 0; row < values->n_values_lists; row++) {
        const PgQuery__List *list = values->values_lists[row]->list;
        if (list->n_items != width)
            return FAIL_AT(err, node_location(list->items[0]), SQLSTATE_SYNTAX_ERROR,
                           "VALUES lists must all be the same length");
        for (size_t i = 0; i < width; i++) {
            struct expr *cell;
            if (!NODE_IS(list->items[i], SET_TO_DEFAULT))
                PROPAGATE(check_given(insertion, i, err));
            PROPAGATE(bind_stored_value(insertion->binder, insertion->scope, list->items[i],
                                        given_column(insertion, i), &cell, err));
            ARRAY_PUSH(insertion->binder->arena, cells, cell);
        }
    }
    return 0;
}

/* Cells with subqueries need the planner, so each row becomes a SELECT of a UNION ALL. */
static void values_to_append(struct binder *binder, struct logical *node) {
    struct arena *arena = binder->arena;
    struct expr_list cells = node->values.cells;
    *node = (struct logical){.kind = LOGICAL_APPEND, .columns = node->columns};
    memset(&node->append_sources, 0, sizeof node->append_sources);
    for (uint32_t cell = 0; cell < cells.count;) {
        struct assignment_list projections = {0};
        struct id_list sources = {0};
        ARRAY_FOR_EACH (column, &node->columns) {
            uint32_t id = column_table_copy(&binder->columns, arena, *column);
            ARRAY_PUSH(arena, &projections, (struct assignment){id, cells.items[cell++]});
            ARRAY_PUSH(arena, &sources, id);
        }
        ARRAY_PUSH(arena, &node->children,
                   logical_project(arena, logical_one_row(arena), projections));
        ARRAY_PUSH(arena, &node->append_sources, sources);
    }
}

static int bind_value_rows(struct insertion *insertion, const PgQuery__SelectStmt *values,
                           struct error *err) {
    struct binder *binder = insertion->binder;
    const PgQuery__List *first = values->values_lists[0]->list;
    struct expr_list cells = {0};
    PROPAGATE(check_width(insertion, first->n_items, first->items, err));
    PROPAGATE(bind_cells(insertion, values, first->n_items, &cells, err));
    if (values->n_values_lists == 1) {
        for (uint32_t i = 0; i < cells.count; i++)
            insertion->row[insertion->positions.items[i]] = cells.items[i];
        return 0;
    }

    struct logical *node = logical_new(binder->arena, LOGICAL_VALUES, NULL);
    node->values.row_count = (uint32_t)values->n_values_lists;
    node->values.cells = cells;
    for (size_t i = 0; i < first->n_items; i++) {
        const struct column_def *column = given_column(insertion, i);
        uint32_t id = column_table_add(&binder->columns, binder->arena, column->name, column->type);
        ARRAY_PUSH(binder->arena, &node->columns, id);
        insertion->row[insertion->positions.items[i]] =
            expr_column(binder->arena, column->type, id);
    }
    bool has_subquery = false;
    ARRAY_FOR_EACH (cell, &cells)
        has_subquery |= expr_has_subquery(*cell);
    if (has_subquery)
        values_to_append(binder, node);
    insertion->dml->source = node;
    return 0;
}

static int bind_query_rows(struct insertion *insertion, const PgQuery__SelectStmt *query,
                           struct error *err) {
    struct binder *binder = insertion->binder;
    uint32_t count = insertion->positions.count;
    struct type *wanted = ARENA_ARRAY(binder->arena, struct type, count);
    for (uint32_t i = 0; i < count; i++)
        wanted[i] = given_column(insertion, i)->type;
    if (query->n_locking_clause > 0)
        return FAIL_UNSUPPORTED(err, -1, "a locking clause in INSERT");
    struct bound_select select;
    PROPAGATE(bind_select_as(binder, insertion->scope, query, wanted, count, &select, err));
    PROPAGATE(check_width(insertion, select.query.results.count, NULL, err));
    for (uint32_t i = 0; i < select.query.results.count; i++) {
        struct expr **value = &insertion->row[insertion->positions.items[i]];
        PROPAGATE(check_given(insertion, i, err));
        *value = column_table_expr(&binder->columns, binder->arena, select.query.results.items[i]);
        PROPAGATE(coerce_to_column(binder, value, given_column(insertion, i), -1, err));
    }
    insertion->dml->source = select.query.root;
    return 0;
}

static bool is_bare_values(const PgQuery__SelectStmt *select) {
    return select->n_values_lists > 0 && select->n_sort_clause == 0 && !select->limit_count &&
           !select->limit_offset && !select->with_clause && select->n_locking_clause == 0;
}

static int bind_rows(struct insertion *insertion, struct error *err) {
    struct dml *dml = insertion->dml;
    struct arena *arena = insertion->binder->arena;
    const PgQuery__Node *query = insertion->insert->select_stmt;
    insertion->row = ARENA_ARRAY(arena, struct expr *, dml->target->form.column_count);
    if (query && is_bare_values(query->select_stmt))
        PROPAGATE(bind_value_rows(insertion, query->select_stmt, err));
    else if (query)
        PROPAGATE(bind_query_rows(insertion, query->select_stmt, err));
    dml->is_one_row = !dml->source;
    if (dml->is_one_row)
        dml->source = logical_one_row(arena);

    for (uint32_t i = 0; i < dml->target->form.column_count; i++) {
        const struct column_def *column = &insertion->table->columns.items[i];
        if (!insertion->row[i] ||
            (column->identity && insertion->insert->override == OVERRIDING(USER_VALUE)))
            PROPAGATE(bind_default(insertion->binder, column, &insertion->row[i], err));
        ARRAY_PUSH(arena, &dml->values, (struct assignment){i, insertion->row[i]});
    }
    return 0;
}

/* Column references in these are by position. */
struct conflict_target {
    struct expr_list parts;
    struct expr_list conditions;
};

static int bind_conflict_target(const struct insertion *insertion,
                                const PgQuery__InferClause *infer, struct conflict_target *out,
                                struct error *err) {
    struct binder *binder = insertion->binder;
    struct scope scope = {.clause = "index expressions"};
    struct logical *rows =
        scope_add_table(binder, &scope, insertion->table, alias_of(insertion->insert->relation))
            ->scan;
    uint32_t first = rows->columns.items[0];
    for (size_t i = 0; i < infer->n_index_elems; i++) {
        const PgQuery__IndexElem *element = infer->index_elems[i]->index_elem;
        struct expr *part;
        uint32_t position;
        if (element->expr) {
            PROPAGATE(bind_expr(binder, &scope, element->expr, &part, err));
            PROPAGATE(bind_by_position(binder, &part, first, "a conflict target", err));
        } else {
            PROPAGATE(bind_column_name(insertion->dml->target, element->name, infer->location,
                                       &position, err));
            part = expr_column(binder->arena, insertion->table->columns.items[position].type,
                               position);
        }
        ARRAY_PUSH(binder->arena, &out->parts, part);
    }
    PROPAGATE(bind_where(binder, &scope, infer->where_clause, &rows, err));
    if (rows->kind == LOGICAL_FILTER)
        out->conditions = rows->filters;
    ARRAY_FOR_EACH (condition, &out->conditions)
        PROPAGATE(bind_by_position(binder, condition, first, "a conflict target", err));
    return 0;
}

static bool has_all(const struct expr_list *list, const struct expr_list *wanted) {
    ARRAY_FOR_EACH (expr, wanted)
        if (!expr_list_has(list, *expr))
            return false;
    return true;
}

static int index_fits(const struct insertion *insertion, const struct index_def *index,
                      const struct conflict_target *target, bool *out, struct error *err) {
    struct binder *binder = insertion->binder;
    struct index_def whole = *index;
    struct expr_list parts = {0}, conditions = {0};
    whole.predicate_sql = NULL;
    PROPAGATE(bind_index_parts(binder, insertion->table, &whole, &parts, err));
    if (index->predicate_sql) {
        struct expr *predicate;
        PROPAGATE(bind_row_expression(binder, insertion->table, index->predicate_sql, true,
                                      &predicate, err));
        conjuncts_add(binder->arena, &conditions, predicate);
    }
    *out = has_all(&parts, &target->parts) && has_all(&target->parts, &parts) &&
           has_all(&target->conditions, &conditions);
    return 0;
}

static int bind_arbiters(const struct insertion *insertion, const PgQuery__InferClause *infer,
                         struct conflict_clause *out, struct error *err) {
    const struct table_def *table = insertion->table;
    struct conflict_target target = {0};
    if (infer)
        PROPAGATE(bind_conflict_target(insertion, infer, &target, err));
    ARRAY_FOR_EACH (index, &table->indexes) {
        bool fits = !infer || (index->constraint_id && strcmp(infer->conname, index->name) == 0);
        if (target.parts.count > 0)
            PROPAGATE(index_fits(insertion, index, &target, &fits, err));
        if (!fits || !index->is_unique)
            continue;
        ARRAY_PUSH(insertion->binder->arena, &out->arbiters, index);
        if (infer)
            return 0;
    }
    if (infer && target.parts.count == 0)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT,
                    "constraint \"%s\" for table \"%s\" does not exist", infer->conname,
                    table->name);
    if (infer)
        return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "there is no unique or exclusion constraint matching the ON CONFLICT "
                    "specification");
    return 0;
}

static int bind_conflict_update(const struct insertion *insertion,
                                const PgQuery__OnConflictClause *clause, struct row_update *out,
                                struct error *err) {
    struct binder *binder = insertion->binder;
    struct scope scope = {.outer = insertion->scope};
    struct logical *found =
        scope_add_table(binder, &scope, insertion->table, alias_of(insertion->insert->relation))
            ->scan;
    uint32_t first = found->columns.items[0];
    scope_add_table(binder, &scope, insertion->table, "excluded");
    PROPAGATE(bind_set_list(binder, &scope, insertion->dml->target, clause->target_list,
                            clause->n_target_list, &out->assignments, err));
    PROPAGATE(bind_where(binder, &scope, clause->where_clause, &found, err));
    if (found->kind == LOGICAL_FILTER)
        out->filters = found->filters;
    ARRAY_FOR_EACH (assignment, &out->assignments)
        PROPAGATE(bind_by_position(binder, &assignment->expr, first, "ON CONFLICT", err));
    ARRAY_FOR_EACH (filter, &out->filters)
        PROPAGATE(bind_by_position(binder, filter, first, "ON CONFLICT", err));
    return 0;
}

static int bind_conflict(const struct insertion *insertion, const PgQuery__OnConflictClause *clause,
                         struct error *err) {
    struct conflict_clause *conflict = ARENA_NEW(insertion->binder->arena, struct conflict_clause);
    insertion->dml->conflict = conflict;
    conflict->updates = clause->action == PG_QUERY__ON_CONFLICT_ACTION__ONCONFLICT_UPDATE;
    if (conflict->updates && !clause->infer)
        return FAIL_AT(err, clause->location, SQLSTATE_SYNTAX_ERROR,
                       "ON CONFLICT DO UPDATE requires inference specification or constraint name");
    if (conflict->updates)
        PROPAGATE(bind_conflict_update(insertion, clause, &conflict->update, err));
    return bind_arbiters(insertion, clause->infer, conflict, err);
}

int bind_insert(struct dml *dml, const PgQuery__InsertStmt *insert, struct error *err) {
    struct binder *binder = dml->binder;
    struct insertion insertion = {.dml = dml,
                                  .binder = binder,
                                  .insert = insert,
                                  .scope = ARENA_NEW(binder->arena, struct scope)};
    PROPAGATE(bind_with(binder, insertion.scope, insert->with_clause, err));
    PROPAGATE(bind_named_target(binder, insert->relation, "insert into", &dml->target, err));
    insertion.table = dml->target->form.table;
    PROPAGATE(bind_column_list(&insertion, err));
    PROPAGATE(bind_rows(&insertion, err));
    if (insert->on_conflict_clause)
        PROPAGATE(bind_conflict(&insertion, insert->on_conflict_clause, err));

    struct scope_table *inserted =
        scope_add_table(binder, insertion.scope, insertion.table, alias_of(insert->relation));
    dml->first_returned = inserted->scan->columns.items[0];
    PROPAGATE(bind_returning(dml, insertion.scope, insert->returning_list, insert->n_returning_list,
                             err));
    /* Only the upsert knows which rows are written, so it evaluates these itself. */
    for (uint32_t i = 0; dml->conflict && i < dml->returning.count; i++)
        PROPAGATE(bind_by_position(binder, &dml->returning.items[i], dml->first_returned,
                                   "the RETURNING list of ON CONFLICT", err));
    return 0;
}
