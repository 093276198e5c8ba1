/* WITH, and WITH RECURSIVE. */
#include "sql/bind/internal.h"

static int name_results(const PgQuery__CommonTableExpr *definition, struct bound_select *select,
                        struct error *err) {
    if (definition->n_aliascolnames > select->names.count)
        return FAIL_AT(err, definition->location, SQLSTATE_INVALID_COLUMN_REFERENCE,
                       "WITH query \"%s\" has %u columns available but %zu columns specified",
                       definition->ctename, select->names.count, definition->n_aliascolnames);
    for (size_t i = 0; i < definition->n_aliascolnames; i++)
        select->names.items[i] = node_string(definition->aliascolnames[i]);
    return 0;
}

static int bind_query(struct binder *binder, struct common_table *common, struct bound_select *out,
                      struct error *err) {
    const PgQuery__CommonTableExpr *definition = common->definition;
    PROPAGATE(bind_count_relation(binder, err));
    common->state = COMMON_BINDING;
    PROPAGATE(bind_select(binder, &common->scope, definition->ctequery->select_stmt, out, err));
    common->state = COMMON_BOUND;
    return name_results(definition, out, err);
}

static int bind_first(struct binder *binder, struct common_table *common, struct error *err) {
    PROPAGATE(bind_query(binder, common, &common->select, err));
    if (column_set_is_empty(tree_free_columns(binder->arena, common->select.query.root))) {
        common->tree = ARENA_NEW(binder->arena, struct shared_tree);
        struct logical *root = common->select.query.root;
        *common->tree = (struct shared_tree){.root = root, .recursion = tree_outer_recursion(root)};
    }
    return 0;
}

static struct common_table *find_here(const struct scope *scope, const char *name) {
    ARRAY_FOR_EACH (common, &scope->common_tables)
        if (strcmp((*common)->definition->ctename, name) == 0)
            return *common;
    return NULL;
}

struct common_table *find_common_table(const struct scope *scope, const char *name) {
    struct common_table *common = NULL;
    for (; scope && !common; scope = scope->outer)
        common = find_here(scope, name);
    return common;
}

static int add_common_table(struct binder *binder, struct scope *scope,
                            const PgQuery__CommonTableExpr *definition, struct error *err) {
    if (!NODE_IS(definition->ctequery, SELECT_STMT))
        return FAIL_UNSUPPORTED(err, definition->location, "a data-modifying statement in WITH");
    if (definition->search_clause || definition->cycle_clause)
        return FAIL_UNSUPPORTED(err, definition->location, "SEARCH or CYCLE");
    if (find_here(scope, definition->ctename))
        return FAIL_AT(err, definition->location, SQLSTATE_DUPLICATE_ALIAS,
                       "WITH query name \"%s\" specified more than once", definition->ctename);
    struct common_table *common = ARENA_NEW(binder->arena, struct common_table);
    common->definition = definition;
    common->scope = (struct scope){.outer = scope->outer, .common_tables = scope->common_tables};
    ARRAY_PUSH(binder->arena, &scope->common_tables, common);
    return bind_count_relation(binder, err);
}

int bind_with(struct binder *binder, struct scope *scope, const PgQuery__WithClause *with,
              struct error *err) {
    for (size_t i = 0; with && i < with->n_ctes; i++)
        PROPAGATE(add_common_table(binder, scope, with->ctes[i]->common_table_expr, err));
    if (!with)
        return 0;
    for (uint32_t i = 0; with->recursive && i < scope->common_tables.count; i++) {
        struct common_table *common = scope->common_tables.items[i];
        common->scope.common_tables = scope->common_tables;
        common->scope.recursive_table = common;
    }
    ARRAY_FOR_EACH (common, &scope->common_tables)
        if ((*common)->state == COMMON_UNBOUND)
            PROPAGATE(bind_first(binder, *common, err));
    return 0;
}

static int fail_reference(const struct common_table *common, int location, const char *where,
                          struct error *err) {
    return FAIL_AT(err, location, SQLSTATE_INVALID_RECURSION,
                   "recursive reference to query \"%s\" must not appear %s",
                   common->definition->ctename, where);
}

static int read_working_rows(struct binder *binder, struct common_table *common, int location,
                             struct bound_select *out, struct error *err) {
    if (common->reader)
        return fail_reference(common, location, "more than once", err);
    struct logical *reader = common->reader =
        logical_new(binder->arena, LOGICAL_WORKING_ROWS, NULL);
    reader->working_rows = common->recursion_number;
    *out = (struct bound_select){.query = {.root = reader}};
    ARRAY_FOR_EACH (target, &common->first_targets) {
        ARRAY_PUSH(
            binder->arena, &reader->columns,
            column_table_add(&binder->columns, binder->arena, target->name, target->expr->type));
        ARRAY_PUSH(binder->arena, &out->names, target->name);
    }
    out->query.results = reader->columns;
    return name_results(common->definition, out, err);
}

int read_common_table(struct binder *binder, struct common_table *common, int location,
                      struct bound_select *out, struct error *err) {
    if (common->state == COMMON_IN_STEP)
        return read_working_rows(binder, common, location, out, err);
    if (common->state == COMMON_BINDING)
        return fail_reference(common, location, "outside the last term of its UNION", err);
    if (common->state == COMMON_UNBOUND)
        PROPAGATE(bind_first(binder, common, err));
    if (!common->tree)
        return bind_query(binder, common, out, err);
    *out = common->select;
    out->query.root =
        logical_read_shared(binder->arena, &binder->columns, common->tree, &out->query.results);
    out->query.results = out->query.root->columns;
    return 0;
}

/* Whether the reader is in the tree. If so, *fault says what is wrong with its place, if anything.
 */
static bool find_reader(const struct logical *node, const struct logical *reader,
                        const char **fault) {
    if (node->kind == LOGICAL_SHARED)
        return node->shared.tree->recursion != 0 &&
               find_reader(node->shared.tree->root, reader, fault);
    for (uint32_t i = 0; i < node->children.count; i++) {
        if (!find_reader(node->children.items[i], reader, fault))
            continue;
        if (node->kind == LOGICAL_AGGREGATE && node->aggregate.aggregates.count > 0)
            *fault = "under an aggregate function";
        if (node->kind == LOGICAL_JOIN &&
            (node->join.kind == JOIN_FULL || (node->join.kind != JOIN_INNER && i == 1)))
            *fault = "within an outer join, INTERSECT or EXCEPT";
        return true;
    }
    return node == reader;
}

static int check_recursion(const struct common_table *common, const PgQuery__SelectStmt *select,
                           const struct logical *step, struct error *err) {
    int location = common->definition->location;
    const char *fault = NULL;
    if (!find_reader(step, common->reader, &fault))
        fault = "within a subquery";
    if (fault)
        return fail_reference(common, location, fault, err);
    if (select->n_sort_clause > 0 || select->limit_count || select->limit_offset)
        return FAIL_UNSUPPORTED(err, location, "ORDER BY, LIMIT or OFFSET in a recursive query");
    return 0;
}

int bind_last_term(struct binder *binder, struct scope *scope, const PgQuery__SelectStmt *select,
                   struct query_block terms[2], uint32_t *recursion_number, struct error *err) {
    struct common_table *common = scope->outer ? scope->outer->recursive_table : NULL;
    if (!common || common->definition->ctequery->select_stmt != select ||
        select->op != PG_QUERY__SET_OPERATION__SETOP_UNION)
        return bind_block(binder, scope, select->rarg, &terms[1], err);
    common->first_targets = (struct target_list){0};
    ARRAY_FOR_EACH (target, &terms[0].targets) {
        struct target known = *target;
        PROPAGATE(coerce_to_known(binder, &known.expr, known.location, err));
        ARRAY_PUSH(binder->arena, &common->first_targets, known);
    }
    common->state = COMMON_IN_STEP;
    common->reader = NULL;
    common->recursion_number = binder->relation_count;
    PROPAGATE(bind_block(binder, scope, select->rarg, &terms[1], err));
    common->state = COMMON_BINDING;
    if (!common->reader)
        return 0;
    terms[0].targets = common->first_targets;
    *recursion_number = common->recursion_number;
    return check_recursion(common, select, terms[1].root, err);
}
