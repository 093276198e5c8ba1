#include "sql/dml/keyed_plan.h"

#include "engine/expr/function.h"
#include "sql/dml/statement.h"

/* False if the expression has a subquery. */
static bool add_by_position(struct arena *arena, struct expr_list *out, struct expr *expr,
                            uint32_t first) {
    if (expr_has_subquery(expr))
        return false;
    ARRAY_PUSH(arena, out, expr_by_position(expr, first, arena));
    return true;
}

/* The scan under a tree of nothing else but filters, which become the program's; or NULL. */
static const struct logical *take_filters(struct keyed_plan *plan, const struct logical *node,
                                          struct arena *arena) {
    if (node->kind == LOGICAL_SCAN)
        return node;
    const struct logical *scan =
        node->kind == LOGICAL_FILTER ? take_filters(plan, node->children.items[0], arena) : NULL;
    for (uint32_t i = 0; scan && i < node->filters.count; i++)
        if (!add_by_position(arena, &plan->program.update.filters, node->filters.items[i],
                             scan->columns.items[0]))
            return NULL;
    return scan;
}

static bool is_column(const struct expr *expr, uint32_t position) {
    if (expr->kind == EXPR_CAST && expr->type.id == TYPE_TEXT &&
        expr->arguments.items[0]->type.id == TYPE_VARCHAR)
        expr = expr->arguments.items[0];
    return expr->kind == EXPR_COLUMN && expr->column == position;
}

/* What the filter says that the column equals, if that is known before the row is. */
static struct expr *value_of_column(const struct expr *filter, uint32_t position,
                                    struct arena *arena) {
    if (filter->kind != EXPR_COMPARE || filter->comparison != COMPARE_EQUAL)
        return NULL;
    for (int side = 0; side < 2; side++) {
        struct expr *column = filter->arguments.items[side],
                    *value = filter->arguments.items[!side];
        struct id_list read = {0};
        expr_columns(value, arena, &read);
        if (is_column(column, position) && read.count == 0 && !expr_is_volatile(value) &&
            (value->type.id == column->type.id || type_is_integer(value->type.id)))
            return value;
    }
    return NULL;
}

/* Moves an equality for each column of the key from the filters to the values. */
static bool take_key(struct keyed_plan *plan, struct arena *arena) {
    struct expr_list *filters = &plan->program.update.filters;
    ARRAY_FOR_EACH (position, &plan->program.target.form.table->key) {
        struct expr *value = NULL;
        uint32_t kept = 0;
        ARRAY_FOR_EACH (filter, filters)
            if (value || !(value = value_of_column(*filter, *position, arena)))
                filters->items[kept++] = *filter;
        filters->count = kept;
        if (!value)
            return false;
        ARRAY_PUSH(arena, &plan->values, (struct assignment){*position, value});
    }
    return true;
}

static bool plan_select(struct keyed_plan *plan, const struct dml *dml, struct arena *arena) {
    const struct logical *node = dml->source;
    struct assignment_list projections = {0};
    if (node->kind == LOGICAL_PROJECT) {
        projections = node->projections;
        node = node->children.items[0];
    }
    const struct logical *scan = take_filters(plan, node, arena);
    if (!scan)
        return false;
    plan->program.target.form = row_form_of(scan->scan.table, arena);
    plan->kind = KEYED_READ;
    ARRAY_FOR_EACH (found, &dml->found) {
        if (found->is_nowait)
            return false;
        plan->kind = found->lock == ROW_LOCK_SHARE ? KEYED_LOCK_SHARED : KEYED_WRITE;
    }
    ARRAY_FOR_EACH (result, &dml->returning) {
        struct expr *expr = *result;
        ARRAY_FOR_EACH (projection, &projections)
            expr = projection->column == (*result)->column ? projection->expr : expr;
        if (!add_by_position(arena, &plan->returning, expr, scan->columns.items[0]))
            return false;
    }
    return take_key(plan, arena);
}

static bool changes_identity(const struct keyed_program *program) {
    ARRAY_FOR_EACH (assignment, &program->update.assignments)
        if (target_watches(&program->target, assignment->column))
            return true;
    return false;
}

/* A program runs on the coordinator's communication thread, where nothing can be cancelled and
 * there are no sequences. So it may call only what takes about as long as reading its arguments. */
static bool is_quick(const struct expr *expr) {
    static const char *const names[] = {
        "+",   "-",     "*",     "/",        "%",     "&",     "|",      "||",
        "abs", "round", "least", "greatest", "lower", "upper", "length", "char_length"};
    bool is_named = expr->kind != EXPR_CALL;
    for (size_t i = 0; !is_named && i < ARRAY_COUNT(names); i++)
        is_named = strcmp(expr->function->name, names[i]) == 0;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (!is_quick(*argument))
            return false;
    return is_named;
}

static bool suits_coordinator(const struct keyed_program *program) {
    bool suits = true;
    ARRAY_FOR_EACH (assignment, &program->update.assignments)
        suits &= is_quick(assignment->expr);
    ARRAY_FOR_EACH (filter, &program->update.filters)
        suits &= is_quick(*filter);
    ARRAY_FOR_EACH (check, &program->target.checks)
        suits &= is_quick(*check);
    return suits;
}

static bool plan_insert(struct keyed_plan *plan, const struct dml *dml) {
    struct keyed_program *program = &plan->program;
    plan->values = dml->values;
    plan->kind = dml->target->form.has_row_id ? KEYED_APPEND : KEYED_WRITE;
    program->action = KEYED_ACTION_REFUSE;
    if (dml->conflict) {
        program->action = dml->conflict->updates ? KEYED_ACTION_UPDATE : KEYED_ACTION_NOTHING;
        program->update = dml->conflict->update;
    }
    return dml->is_one_row && dml->target->indexes.count == 0 &&
           dml->target->form.table->foreign_keys.count == 0;
}

static bool plan_change(struct keyed_plan *plan, const struct dml *dml, struct arena *arena) {
    struct keyed_program *program = &plan->program;
    const struct logical *scan = take_filters(plan, dml->source, arena);
    bool deletes = dml->description.kind == DML_DELETE;
    if (!scan || (deletes &&
                  (dml->target->indexes.count > 0 || dml->target->form.table->children.count > 0)))
        return false;
    plan->kind = KEYED_WRITE;
    program->action = deletes ? KEYED_ACTION_DELETE : KEYED_ACTION_UPDATE;
    ARRAY_FOR_EACH (value, &dml->values) {
        struct expr *expr = expr_by_position(value->expr, scan->columns.items[0], arena);
        ARRAY_PUSH(arena, &program->update.assignments, (struct assignment){value->column, expr});
    }
    return take_key(plan, arena);
}

static bool encode_program(struct keyed_plan *plan, struct arena *arena) {
    struct keyed_program *program = &plan->program;
    /* Otherwise a plain INSERT would send its values twice. */
    if (program->action == KEYED_ACTION_UPDATE || program->action == KEYED_ACTION_DELETE) {
        ARRAY_FOR_EACH (type, &plan->binder->parameter_types)
            ARRAY_PUSH(arena, &program->parameter_types, *type);
        ARRAY_FOR_EACH (call, &plan->binder->calls)
            ARRAY_PUSH(arena, &program->parameter_types, call->function->result);
    }
    struct buffer encoded = {0};
    keyed_program_encode(&encoded, program);
    bool is_whole = !encoded.failed;
    if (is_whole)
        plan->encoded_program =
            (struct bytes){arena_copy(arena, encoded.data, encoded.size), encoded.size};
    buffer_release(&encoded);
    return is_whole;
}

static bool plan_write(struct keyed_plan *plan, const struct dml *dml, struct arena *arena) {
    plan->program.target = *dml->target;
    plan->program.returns_row = dml->description.returns_rows;
    if (dml->target->generated.count > 0 && dml->description.kind != DML_DELETE)
        return false;
    ARRAY_FOR_EACH (value, &dml->values)
        if (expr_has_subquery(value->expr))
            return false;
    ARRAY_FOR_EACH (expr, &dml->returning)
        if (!add_by_position(arena, &plan->returning, *expr,
                             dml->conflict ? 0 : dml->first_returned))
            return false;
    bool is_keyed = dml->description.kind == DML_INSERT ? plan_insert(plan, dml)
                                                        : plan_change(plan, dml, arena);
    return is_keyed && !changes_identity(&plan->program) && suits_coordinator(&plan->program) &&
           encode_program(plan, arena);
}

static bool is_worth_binding(const PgQuery__Node *node) {
    if (!NODE_IS(node, SELECT_STMT))
        return dml_handles(node);
    const PgQuery__SelectStmt *select = node->select_stmt;
    return select->n_from_clause == 1 && NODE_IS(select->from_clause[0], RANGE_VAR) &&
           select->where_clause && select->n_group_clause == 0 && select->n_sort_clause == 0;
}

const struct keyed_plan *keyed_plan_make(struct binder *binder, const char *text) {
    struct arena *arena = binder->arena;
    struct statement_list statements = {0};
    struct dml *dml;
    struct error ignored;
    if (parse_statements(text, arena, &statements, &ignored) != 0 || statements.count != 1 ||
        !is_worth_binding(statements.items[0].node) ||
        dml_bind(binder, statements.items[0].node, &dml, &ignored) != 0 ||
        bind_finish(binder, &ignored) != 0 || binder->tables.count != 1)
        return NULL;

    struct keyed_plan *plan = ARENA_NEW(arena, struct keyed_plan);
    plan->binder = binder;
    if (!(dml->target ? plan_write(plan, dml, arena) : plan_select(plan, dml, arena)))
        return NULL;
    ARRAY_FOR_EACH (expr, &plan->returning)
        plan->returning_may_fail |= (*expr)->kind != EXPR_COLUMN;
    plan->statement = (struct keyed_statement){.description = dml->description,
                                               .locks = plan->kind != KEYED_READ,
                                               .parameter_types = binder->parameter_types.items,
                                               .parameter_count = binder->parameter_types.count};
    return plan;
}
