/* The constraints and defaults of sql/ddl/definition.h. */
#include "sql/ddl/definition.h"

#define CONSTRAINT_KIND(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name

static const struct index_def *find_primary_key(const struct table_def *table) {
    ARRAY_FOR_EACH (unique, &table->indexes)
        if (unique->is_primary)
            return unique;
    return NULL;
}

bool definition_has_constraint(const struct table_def *table, const char *name) {
    ARRAY_FOR_EACH (unique, &table->indexes)
        if (strcmp(unique->name, name) == 0)
            return true;
    ARRAY_FOR_EACH (check, &table->checks)
        if (strcmp(check->name, name) == 0)
            return true;
    return false;
}

static size_t cut_at_character(const char *text, size_t size) {
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    return size;
}

/* As in "orders_day_check". To fit, the longer of the first two parts gives way. */
static const char *join_name(const char *table, const char *columns, const char *label,
                             struct arena *arena) {
    size_t table_size = strlen(table), columns_size = strlen(columns);
    size_t room = MAX_NAME_SIZE - strlen(label) - (columns_size > 0 ? 2 : 1);
    while (table_size + columns_size > room)
        --*(table_size > columns_size ? &table_size : &columns_size);
    return arena_format(arena, "%.*s%s%.*s_%s", (int)cut_at_character(table, table_size), table,
                        columns_size > 0 ? "_" : "", (int)cut_at_character(columns, columns_size),
                        columns, label);
}

/* The name that was written, or else the one that PostgreSQL would choose. */
static int name_constraint(const struct binder *binder, const struct table_def *table,
                           const PgQuery__Constraint *constraint, const char *columns,
                           const char *label, const char **out, struct error *err) {
    *out = constraint->conname;
    if (**out != '\0' && definition_has_constraint(table, *out))
        return FAIL(err, SQLSTATE_DUPLICATE_OBJECT,
                    "constraint \"%s\" for relation \"%s\" already exists", *out, table->name);
    if (**out != '\0')
        return 0;
    *out = join_name(table->name, columns, label, binder->arena);
    for (uint32_t n = 1; definition_has_constraint(table, *out) ||
                         catalog_find(binder->catalog, table->schema_id, *out);
         n++)
        *out = join_name(table->name, columns, arena_format(binder->arena, "%s%u", label, n),
                         binder->arena);
    return 0;
}

static int read_key_columns(const struct table_def *table, const PgQuery__Constraint *constraint,
                            struct arena *arena, struct id_list *out, struct error *err) {
    for (size_t i = 0; i < constraint->n_keys; i++) {
        const char *name = node_string(constraint->keys[i]);
        int column = table_find_column(table, name);
        if (column < 0)
            return FAIL_AT(err, constraint->location, SQLSTATE_UNDEFINED_COLUMN,
                           "column \"%s\" named in key does not exist", name);
        if (id_list_find(out, (uint32_t)column) >= 0)
            return FAIL_AT(err, constraint->location, SQLSTATE_DUPLICATE_COLUMN,
                           "column \"%s\" appears twice in a key", name);
        ARRAY_PUSH(arena, out, (uint32_t)column);
    }
    return 0;
}

static int add_unique(const struct binder *binder, struct table_def *table,
                      const PgQuery__Constraint *constraint, int column, struct error *err) {
    struct arena *arena = binder->arena;
    struct index_def unique = {.is_unique = true,
                               .is_primary = constraint->contype == CONSTRAINT_KIND(PRIMARY)};
    if (constraint->nulls_not_distinct)
        return FAIL_UNSUPPORTED(err, constraint->location, "NULLS NOT DISTINCT");
    if (constraint->indexname[0] != '\0')
        return FAIL_UNSUPPORTED(err, constraint->location, "USING INDEX");
    if (constraint->n_including > 0)
        return FAIL_UNSUPPORTED(err, constraint->location, "INCLUDE");
    if (unique.is_primary && find_primary_key(table))
        return FAIL_AT(err, constraint->location, SQLSTATE_INVALID_TABLE_DEFINITION,
                       "multiple primary keys for table \"%s\" are not allowed", table->name);
    if (column != TABLE_CONSTRAINT)
        ARRAY_PUSH(arena, &unique.columns, (uint32_t)column);
    PROPAGATE(read_key_columns(table, constraint, arena, &unique.columns, err));

    const char *names = "";
    ARRAY_FOR_EACH (position, &unique.columns) {
        struct column_def *key_column = &table->columns.items[*position];
        ARRAY_PUSH(arena, &unique.parts, {0});
        if (unique.is_primary)
            key_column->not_null = true;
        else
            names = arena_format(arena, "%s%s%s", names, names[0] ? "_" : "", key_column->name);
    }
    PROPAGATE(name_constraint(binder, table, constraint, names, unique.is_primary ? "pkey" : "key",
                              &unique.name, err));
    ARRAY_PUSH(arena, &table->indexes, unique);
    return 0;
}

/* A stored expression takes no parameters, so it gets a binder of its own. */
static struct binder binder_like(const struct binder *binder) {
    return (struct binder){
        .arena = binder->arena, .catalog = binder->catalog, .system = binder->system};
}

static int bind_stored(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                       struct expr **out, struct error *err) {
    PROPAGATE(bind_expr(binder, scope, node, out, err));
    if (expr_has_subquery(*out))
        return FAIL_AT(err, node_location(node), SQLSTATE_UNSUPPORTED, "cannot use subquery in %s",
                       scope->clause);
    return 0;
}

static int add_check(const struct binder *outer, struct table_def *table,
                     const PgQuery__Constraint *constraint, struct error *err) {
    struct binder binder = binder_like(outer);
    struct scope scope = {.clause = "check constraints"};
    struct expr *condition = NULL;
    scope_add_table(&binder, &scope, table, NULL);
    PROPAGATE(bind_stored(&binder, &scope, constraint->raw_expr, &condition, err));
    PROPAGATE(
        coerce_to_boolean(&binder, &condition, "CHECK", node_location(constraint->raw_expr), err));

    struct id_list columns = {0};
    expr_columns(condition, binder.arena, &columns);
    const char *column_name =
        columns.count == 1 ? binder.columns.names.items[columns.items[0]] : "";
    struct check_def check = {0};
    PROPAGATE(name_constraint(outer, table, constraint, column_name, "check", &check.name, err));
    PROPAGATE(deparse_expression(constraint->raw_expr, binder.arena, &check.sql, err));
    ARRAY_PUSH(binder.arena, &table->checks, check);
    return 0;
}

int definition_set_default(const struct binder *outer, struct column_def *column,
                           const PgQuery__Node *expression, struct error *err) {
    column->default_sql = NULL;
    if (!expression)
        return 0;
    struct binder binder = binder_like(outer);
    struct scope scope = {.clause = "DEFAULT expressions"};
    struct expr *value = NULL;
    if (bind_stored(&binder, &scope, expression, &value, err) != 0) {
        if (!error_is(err, SQLSTATE_UNDEFINED_COLUMN))
            return -1;
        int location = err->position - 1;
        return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED,
                       "cannot use column reference in DEFAULT expression");
    }
    PROPAGATE(coerce_to_column(&binder, &value, column, node_location(expression), err));
    return deparse_expression(expression, binder.arena, &column->default_sql, err);
}

static int add_column_property(const struct binder *binder, const struct table_def *table,
                               struct column_def *column, const PgQuery__Constraint *constraint,
                               struct error *err) {
    if (constraint->contype == CONSTRAINT_KIND(NOTNULL)) {
        column->not_null = true;
        return 0;
    }
    if (column->default_sql)
        return FAIL_AT(err, constraint->location, SQLSTATE_SYNTAX_ERROR,
                       "multiple default values specified for column \"%s\" of table \"%s\"",
                       column->name, table->name);
    return definition_set_default(binder, column, constraint->raw_expr, err);
}

int definition_add_constraint(const struct binder *binder, struct table_def *table,
                              const PgQuery__Constraint *constraint, int column,
                              struct error *err) {
    if (constraint->deferrable)
        return FAIL_UNSUPPORTED(err, constraint->location, "DEFERRABLE");
    if (constraint->skip_validation)
        return FAIL_UNSUPPORTED(err, constraint->location, "NOT VALID");
    switch (constraint->contype) {
    case CONSTRAINT_KIND(NULL):
    case CONSTRAINT_KIND(ATTR_NOT_DEFERRABLE):
    case CONSTRAINT_KIND(ATTR_IMMEDIATE):
        return 0;
    case CONSTRAINT_KIND(NOTNULL):
    case CONSTRAINT_KIND(DEFAULT):
        return add_column_property(binder, table, &table->columns.items[column], constraint, err);
    case CONSTRAINT_KIND(CHECK):
        return add_check(binder, table, constraint, err);
    case CONSTRAINT_KIND(PRIMARY):
    case CONSTRAINT_KIND(UNIQUE):
        return add_unique(binder, table, constraint, column, err);
    case CONSTRAINT_KIND(FOREIGN):
        return FAIL_UNSUPPORTED(err, constraint->location, "FOREIGN KEY");
    case CONSTRAINT_KIND(EXCLUSION):
        return FAIL_UNSUPPORTED(err, constraint->location, "EXCLUDE");
    case CONSTRAINT_KIND(IDENTITY):
    case CONSTRAINT_KIND(GENERATED):
        return FAIL_UNSUPPORTED(err, constraint->location, "GENERATED");
    default:
        return FAIL_UNSUPPORTED(err, constraint->location, "DEFERRABLE");
    }
}
