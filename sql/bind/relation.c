/* The items of FROM that are not joins: tables, views, WITH tables, subqueries and functions. */
#include "sql/access/access.h"
#include "sql/bind/internal.h"
#include "sql/catalog/definitions.h"

static bool is_set(const char *name) {
    return name && name[0] != '\0';
}

static int fail_missing_relation(const PgQuery__RangeVar *name, struct error *err) {
    return FAIL_AT(err, name->location, SQLSTATE_UNDEFINED_TABLE,
                   "relation \"%s%s%s\" does not exist", name->schemaname,
                   is_set(name->schemaname) ? "." : "", name->relname);
}

static const struct system_view *find_system_view(const struct binder *binder,
                                                  const PgQuery__RangeVar *name) {
    const char *schema = is_set(name->schemaname) ? name->schemaname : CATALOG_SCHEMA;
    for (uint32_t i = 0; binder->system && i < binder->system->view_count; i++) {
        const struct system_view *view = binder->system->views[i];
        if (strcmp(view->schema, schema) == 0 && strcmp(view->name, name->relname) == 0)
            return view;
    }
    return NULL;
}

/* What the name meant when the view that is being bound was made. NULL outside a view. */
static const struct view_source *find_source(const struct binder *binder,
                                             const PgQuery__RangeVar *name) {
    if (!binder->view)
        return NULL;
    ARRAY_FOR_EACH (source, &binder->view->sources)
        if (strcmp(source->written_name, name->relname) == 0 &&
            strcmp(source->written_schema, name->schemaname) == 0)
            return source;
    return NULL;
}

static struct relation find_relation(const struct binder *binder, const PgQuery__RangeVar *name) {
    const struct view_source *source = find_source(binder, name);
    if (source)
        return (struct relation){.table = catalog_table(binder->catalog, source->table_id)};
    return names_find(binder->catalog, &binder->search_path, name->schemaname, name->relname,
                      binder->arena);
}

int bind_table_name(struct binder *binder, const PgQuery__RangeVar *name,
                    const struct table_def **out, struct error *err) {
    if (is_set(name->catalogname) && strcmp(name->catalogname, DATABASE_NAME) != 0)
        return FAIL_UNSUPPORTED(err, name->location, "a reference to another database");
    if (find_system_view(binder, name) || find_defined_relation(binder, name))
        return FAIL_AT(err, name->location, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a system view",
                       name->relname);
    if (strcmp(name->schemaname, CATALOG_SCHEMA) == 0 ||
        strcmp(name->schemaname, INFORMATION_SCHEMA) == 0)
        return FAIL_AT(err, name->location, SQLSTATE_UNSUPPORTED, "%s.%s is not supported",
                       name->schemaname, name->relname);
    struct relation found = find_relation(binder, name);
    const struct table_def *table = found.table;
    if (!table)
        return fail_missing_relation(name, err);
    if (found.index)
        return FAIL_AT(err, name->location, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is an index",
                       name->relname);
    if (!binder->view)
        PROPAGATE(access_require(binder->catalog, binder->search_path.role_id,
                                 catalog_table(binder->catalog, table->schema_id), RIGHT_USAGE,
                                 err));
    *out = table;
    ARRAY_FOR_EACH (known, &binder->tables)
        if (*known == table)
            return 0;
    ARRAY_PUSH(binder->arena, &binder->tables, table);
    return 0;
}

static struct scope_table *add_results(struct binder *binder, struct scope *scope, const char *name,
                                       const char *const *names, const struct id_list *columns) {
    struct scope_table *table = scope_add(binder, scope, name);
    for (uint32_t i = 0; i < columns->count; i++)
        ARRAY_PUSH(binder->arena, &table->columns,
                   {names[i], bind_column_expr(binder, columns->items[i])});
    return table;
}

static int bind_view_query(struct binder *binder, const struct table_def *view,
                           struct bound_select *out, struct error *err) {
    struct statement_list statements;
    PROPAGATE(parse_statements(view->view_sql, binder->arena, &statements, err));
    if (statements.count != 1 || !NODE_IS(statements.items[0].node, SELECT_STMT))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "view \"%s\" is not a query", view->name);
    return bind_select(binder, &(struct scope){0}, statements.items[0].node->select_stmt, out, err);
}

static int bind_view(struct binder *binder, struct scope *scope, const struct table_def *view,
                     struct logical **out, struct error *err) {
    struct bound_select select = {0};
    const struct table_def *outer_view = binder->view;
    binder->view = view;
    int rc = bind_view_query(binder, view, &select, err);
    binder->view = outer_view;
    PROPAGATE(bind_without_position(rc, err));
    for (uint32_t i = 0; i < MIN(view->columns.count, select.names.count); i++)
        select.names.items[i] = view->columns.items[i].name;
    add_results(binder, scope, view->name, select.names.items, &select.query.results);
    *out = select.query.root;
    return 0;
}

static struct logical *read_system_view(struct binder *binder, struct scope *scope,
                                        const struct system_view *view) {
    struct logical *node = logical_new(binder->arena, LOGICAL_SYSTEM_VIEW, NULL);
    struct scope_table *table = scope_add(binder, scope, view->name);
    node->system_view = view;
    for (uint32_t i = 0; i < view->column_count; i++) {
        const struct view_column *column = &view->columns[i];
        uint32_t id =
            column_table_add(&binder->columns, binder->arena, column->name, type_of(column->type));
        ARRAY_PUSH(binder->arena, &node->columns, id);
        ARRAY_PUSH(binder->arena, &table->columns, {column->name, bind_column_expr(binder, id)});
    }
    return node;
}

static int bind_common(struct binder *binder, struct scope *scope, struct common_table *common,
                       int location, struct logical **out, struct error *err) {
    struct bound_select select = {0};
    PROPAGATE(read_common_table(binder, common, location, &select, err));
    add_results(binder, scope, common->definition->ctename, select.names.items,
                &select.query.results);
    *out = select.query.root;
    return 0;
}

/* Shows a view's text the columns that the relation had, under the names that they had. */
static void restore_names(struct scope_table *table, const struct view_source *source) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        struct scope_column column = table->columns.items[i];
        uint32_t position = table->scan ? column.expr->column - table->scan->columns.items[0] : i;
        if (position < source->column_names.count && is_set(source->column_names.items[position]))
            table->columns.items[kept++] =
                (struct scope_column){source->column_names.items[position], column.expr};
    }
    table->columns.count = kept;
    table->name = source->written_name;
}

static void note_view_read(struct binder *binder, const PgQuery__RangeVar *name,
                           const struct table_def *table, const struct scope_table *added) {
    struct view_read read = {.name = name, .table = table};
    if (added->scan)
        read.columns = added->scan->columns;
    ARRAY_PUSH(binder->arena, binder->view_reads, read);
}

static int bind_defined(struct binder *binder, struct scope *scope,
                        const struct defined_relation *defined, struct logical **out,
                        struct error *err) {
    if (!defined->query) {
        *out = read_system_view(binder, scope, &defined->table);
        return 0;
    }
    struct bound_select select = {0};
    PROPAGATE(bind_without_position(
        bind_select(binder, &(struct scope){0}, defined->query, &select, err), err));
    add_results(binder, scope, defined->name, select.names.items, &select.query.results);
    *out = select.query.root;
    return 0;
}

static int bind_named(struct binder *binder, struct scope *scope, const PgQuery__RangeVar *name,
                      struct logical **out, struct error *err) {
    struct common_table *common =
        is_set(name->schemaname) ? NULL : find_common_table(scope, name->relname);
    if (common)
        return bind_common(binder, scope, common, name->location, out, err);
    const struct system_view *view = find_system_view(binder, name);
    if (view) {
        *out = read_system_view(binder, scope, view);
        return 0;
    }
    const struct defined_relation *defined = find_defined_relation(binder, name);
    if (defined)
        return bind_defined(binder, scope, defined, out, err);
    const struct table_def *table;
    PROPAGATE(bind_table_name(binder, name, &table, err));
    PROPAGATE(access_require(binder->catalog,
                             binder->view ? binder->view->owner_id : binder->search_path.role_id,
                             table, RIGHT_SELECT, err));
    if (table->is_unpopulated && !binder->view_reads)
        return FAIL(err, SQLSTATE_WRONG_STATE, "materialized view \"%s\" has not been populated",
                    table->name);
    if (table->kind == TABLE_VIEW)
        PROPAGATE(bind_view(binder, scope, table, out, err));
    else
        *out = scope_add_table(binder, scope, table, name->alias ? name->alias->aliasname : NULL)
                   ->scan;
    struct scope_table *added = scope->tables.items[scope->tables.count - 1];
    const struct view_source *source = find_source(binder, name);
    if (source)
        restore_names(added, source);
    else if (binder->view_reads)
        note_view_read(binder, name, table, added);
    return 0;
}

static int bind_derived(struct binder *binder, struct scope *scope,
                        const PgQuery__RangeSubselect *node, struct logical **out,
                        struct error *err) {
    struct scope without_tables = {.outer = scope->outer, .common_tables = scope->common_tables};
    struct bound_select select = {0};
    binder->lateral_count += node->lateral != 0;
    PROPAGATE(bind_select(binder, node->lateral ? scope : &without_tables,
                          node->subquery->select_stmt, &select, err));
    add_results(binder, scope, NULL, select.names.items, &select.query.results);
    *out = select.query.root;
    return 0;
}

/* Both methods take each row by its own chance. */
static int bind_sample(struct binder *binder, struct scope *scope,
                       const PgQuery__RangeTableSample *sample, struct logical **out,
                       struct error *err) {
    struct arena *arena = binder->arena;
    const char *method = node_string(sample->method[sample->n_method - 1]);
    if (strcmp(method, "bernoulli") != 0 && strcmp(method, "system") != 0)
        return FAIL_AT(err, sample->location, SQLSTATE_UNDEFINED_OBJECT,
                       "tablesample method %s does not exist", method);
    if (sample->repeatable)
        return FAIL_UNSUPPORTED(err, sample->location, "TABLESAMPLE with REPEATABLE");
    struct operand percent;
    PROPAGATE(bind_operand(binder, &(struct scope){.clause = "TABLESAMPLE"}, sample->args[0],
                           &percent, err));
    PROPAGATE(coerce_to_construct(binder, &percent, TYPE_FLOAT8, "TABLESAMPLE", err));
    const struct value *given = &percent.expr->constant;
    if (percent.expr->kind != EXPR_CONSTANT)
        return FAIL_UNSUPPORTED(err, percent.location, "a percentage that is not a constant");
    if (sample->n_args > 1 || given->is_null || !(given->real >= 0 && given->real <= 100))
        return FAIL(err, SQLSTATE_INVALID_TABLESAMPLE,
                    "sample percentage must be between 0 and 100");
    struct expr *chance = expr_constant(arena, type_of(TYPE_FLOAT8),
                                        (struct value){.real = given->real / 100}),
                *draw;
    PROPAGATE(bind_function(binder, "random", NULL, 0, -1, &draw, err));
    PROPAGATE(bind_relation(binder, scope, sample->relation, out, err));
    *out = logical_filter(
        arena, *out, expr_list_of(arena, expr_compare(arena, COMPARE_LESS, draw, chance), NULL));
    return 0;
}

int bind_relation(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                  struct logical **out, struct error *err) {
    const PgQuery__Alias *alias;
    if (NODE_IS(node, RANGE_TABLE_SAMPLE))
        return bind_sample(binder, scope, node->range_table_sample, out, err);
    PROPAGATE(bind_count_relation(binder, err));
    if (NODE_IS(node, RANGE_VAR)) {
        alias = node->range_var->alias;
        PROPAGATE(bind_named(binder, scope, node->range_var, out, err));
    } else if (NODE_IS(node, RANGE_SUBSELECT)) {
        alias = node->range_subselect->alias;
        PROPAGATE(bind_derived(binder, scope, node->range_subselect, out, err));
    } else if (NODE_IS(node, RANGE_FUNCTION)) {
        alias = node->range_function->alias;
        PROPAGATE(bind_table_function(binder, scope, node->range_function, out, err));
    } else {
        return FAIL_UNSUPPORTED(err, node_location(node), "XMLTABLE");
    }
    PROPAGATE(scope_apply_alias(scope->tables.items[scope->tables.count - 1], alias, err));
    return scope_check_last_name(scope, err);
}
