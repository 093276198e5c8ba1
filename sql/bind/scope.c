/* Resolving the names of columns. */
#include "sql/bind/internal.h"

struct scope_table *scope_add(struct binder *binder, struct scope *scope, const char *name) {
    struct scope_table *table = ARENA_NEW(binder->arena, struct scope_table);
    table->name = name;
    ARRAY_PUSH(binder->arena, &scope->tables, table);
    return table;
}

struct scope_table *scope_add_table(struct binder *binder, struct scope *scope,
                                    const struct table_def *table, const char *alias) {
    struct scope_table *added = scope_add(binder, scope, alias ? alias : table->name);
    added->scan = logical_scan(binder->arena, &binder->columns, table);
    added->scan->scan.indexes = binder->sees_latest ? binder->catalog : NULL;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const struct column_def *column = &table->columns.items[i];
        uint32_t id = added->scan->columns.items[i];
        if (!column->is_hidden)
            ARRAY_PUSH(binder->arena, &added->columns,
                       {column->name, bind_column_expr(binder, id)});
        if (alias)
            binder->columns.names.items[id] =
                arena_format(binder->arena, "%s.%s", alias, column->name);
    }
    return added;
}

int scope_apply_alias(struct scope_table *table, const PgQuery__Alias *alias, struct error *err) {
    if (!alias)
        return 0;
    table->name = alias->aliasname;
    if (alias->n_colnames > table->columns.count)
        return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "table \"%s\" has %u columns available but %zu columns specified", table->name,
                    table->columns.count, alias->n_colnames);
    for (size_t i = 0; i < alias->n_colnames; i++)
        table->columns.items[i].name = node_string(alias->colnames[i]);
    return 0;
}

static bool is_named(const struct scope_table *table, const char *name) {
    return table->name && strcmp(table->name, name) == 0;
}

int scope_check_last_name(const struct scope *scope, struct error *err) {
    const char *name = scope->tables.items[scope->tables.count - 1]->name;
    for (uint32_t i = 0; name && i + 1 < scope->tables.count; i++)
        if (is_named(scope->tables.items[i], name))
            return FAIL(err, SQLSTATE_DUPLICATE_ALIAS, "table name \"%s\" specified more than once",
                        name);
    return 0;
}

/* What a search for a column has found. */
struct match {
    const struct scope_table *table;
    const struct scope_column *column;
    uint32_t count;
};

static void match_in_table(const struct scope_table *table, const char *name, struct match *match) {
    ARRAY_FOR_EACH (column, &table->columns)
        if (strcmp(column->name, name) == 0)
            *match = (struct match){table, column, match->count + 1};
}

static bool shows_columns(const struct scope_table *table) {
    return !table->needs_qualifier && !table->is_out_of_reach;
}

static struct match match_in_scope(const struct scope *scope, const char *name) {
    struct match match = {0};
    ARRAY_FOR_EACH (table, &scope->tables)
        if (shows_columns(*table))
            match_in_table(*table, name, &match);
    return match;
}

bool scope_has_column(const struct scope *scope, const char *name) {
    return match_in_scope(scope, name).count > 0;
}

/* Moves *scope out to the one that has the table. */
static const struct scope_table *find_table(struct scope **scope, const char *name) {
    for (; *scope; *scope = (*scope)->outer)
        ARRAY_FOR_EACH (table, &(*scope)->tables)
            if (is_named(*table, name) && !(*table)->is_out_of_reach)
                return *table;
    return NULL;
}

static int fail_missing_table(const struct scope *scope, const char *name, int location,
                              struct error *err) {
    bool exists = false;
    for (; scope; scope = scope->outer)
        ARRAY_FOR_EACH (table, &scope->tables)
            exists |= is_named(*table, name) ||
                      ((*table)->scan && strcmp((*table)->scan->scan.table->name, name) == 0);
    return FAIL_AT(err, location, SQLSTATE_UNDEFINED_TABLE, "%s FROM-clause entry for table \"%s\"",
                   exists ? "invalid reference to" : "missing", name);
}

/* A view's text was checked when it was made, and its tables may have moved since. */
static bool is_in_schema(const struct binder *binder, const struct scope_table *table,
                         const char *name) {
    if (!table->scan || binder->view)
        return true;
    const struct table_def *schema = names_find_schema(binder->catalog, &binder->search_path, name);
    return schema && schema->id == table->scan->scan.table->schema_id;
}

/* The table that all but the last part of the reference name. */
static int resolve_qualifier(const struct binder *binder, struct scope **scope,
                             const PgQuery__ColumnRef *reference, const struct scope_table **out,
                             struct error *err) {
    const struct scope *innermost = *scope;
    size_t count = reference->n_fields;
    const char *name = node_string(reference->fields[count - 2]);
    if (count > 3)
        return FAIL_UNSUPPORTED(err, reference->location, "a column name with a database");
    *out = find_table(scope, name);
    bool is_schema_wrong =
        *out && count == 3 && !is_in_schema(binder, *out, node_string(reference->fields[0]));
    if (!*out || is_schema_wrong)
        return fail_missing_table(innermost, name, reference->location, err);
    return 0;
}

void bind_note_use(struct binder *binder, const struct expr *expr) {
    if (binder->view_reads)
        expr_add_columns(binder->arena, expr, &binder->view_reads->used);
}

static struct expr *refer(struct binder *binder, struct scope *scope,
                          const struct scope_table *table, const struct scope_column *column,
                          int location) {
    struct id_list read = {0};
    bind_note_use(binder, column->expr);
    expr_columns(column->expr, binder->arena, &read);
    ARRAY_FOR_EACH (id, &read)
        ARRAY_PUSH(binder->arena, &scope->references, {*id, table->name, column->name, location});
    return column->expr;
}

static int fail_missing_column(struct scope *scope, const PgQuery__ColumnRef *reference,
                               const char *name, struct error *err) {
    if (reference->n_fields > 1)
        return FAIL_AT(err, reference->location, SQLSTATE_UNDEFINED_COLUMN,
                       "column %s.%s does not exist",
                       node_string(reference->fields[reference->n_fields - 2]), name);
    if (find_table(&scope, name))
        return FAIL_UNSUPPORTED(err, reference->location, "a whole row as a value");
    return FAIL_AT(err, reference->location, SQLSTATE_UNDEFINED_COLUMN,
                   "column \"%s\" does not exist", name);
}

int bind_column_reference(struct binder *binder, struct scope *scope,
                          const PgQuery__ColumnRef *reference, struct expr **out,
                          struct error *err) {
    const char *name = node_string(reference->fields[reference->n_fields - 1]);
    if (!name)
        return FAIL_UNSUPPORTED(err, reference->location, "a whole row as a value");
    struct match match = {0};
    struct scope *owner = scope;
    if (reference->n_fields > 1) {
        const struct scope_table *table;
        PROPAGATE(resolve_qualifier(binder, &owner, reference, &table, err));
        match_in_table(table, name, &match);
    } else {
        while (owner && (match = match_in_scope(owner, name)).count == 0)
            owner = owner->outer;
    }
    if (match.count == 0 && reference->n_fields == 1) {
        owner = scope;
        const struct scope_table *table = find_table(&owner, name);
        if (table && table->is_scalar)
            match = (struct match){table, table->columns.items, 1};
    }
    if (match.count == 0)
        return fail_missing_column(scope, reference, name, err);
    if (match.count > 1)
        return FAIL_AT(err, reference->location, SQLSTATE_AMBIGUOUS_COLUMN,
                       "column reference \"%s\" is ambiguous", name);
    *out = refer(binder, owner, match.table, match.column, reference->location);
    return 0;
}

bool is_star(const PgQuery__Node *node) {
    return NODE_IS(node, COLUMN_REF) &&
           NODE_IS(node->column_ref->fields[node->column_ref->n_fields - 1], A_STAR);
}

static void expand(struct binder *binder, struct scope *scope, const struct scope_table *table,
                   int location, struct target_list *out) {
    ARRAY_FOR_EACH (column, &table->columns)
        ARRAY_PUSH(binder->arena, out,
                   {column->name, refer(binder, scope, table, column, location), location, NULL});
}

int bind_star(struct binder *binder, struct scope *scope, const PgQuery__ColumnRef *reference,
              struct target_list *out, struct error *err) {
    if (reference->n_fields > 1) {
        const struct scope_table *table;
        PROPAGATE(resolve_qualifier(binder, &scope, reference, &table, err));
        expand(binder, scope, table, reference->location, out);
        return 0;
    }
    if (scope->tables.count == 0)
        return FAIL_AT(err, reference->location, SQLSTATE_SYNTAX_ERROR,
                       "SELECT * with no tables specified is not valid");
    ARRAY_FOR_EACH (table, &scope->tables)
        if (shows_columns(*table))
            expand(binder, scope, *table, reference->location, out);
    return 0;
}
