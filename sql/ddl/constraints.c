/* Adding and finding constraints. */
#include "sql/ddl/edit.h"
#include "sql/ddl/stored_sql.h"

static struct constraint search(struct table_def *table, const char *name) {
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->constraint_id && strcmp(index->name, name) == 0)
            return (struct constraint){.index = index};
    ARRAY_FOR_EACH (check, &table->checks)
        if (strcmp(check->name, name) == 0)
            return (struct constraint){.check = check};
    ARRAY_FOR_EACH (key, &table->foreign_keys)
        if (strcmp(key->name, name) == 0)
            return (struct constraint){.foreign_key = key};
    return (struct constraint){0};
}

bool constraint_exists(const struct table_def *table, const char *name) {
    struct constraint found = search((struct table_def *)table, name);
    return found.index || found.check || found.foreign_key;
}

int constraint_find(struct table_def *table, const char *name, struct constraint *out,
                    struct error *err) {
    *out = search(table, name);
    if (out->index || out->check || out->foreign_key)
        return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_OBJECT,
                "constraint \"%s\" of relation \"%s\" does not exist", name, table->name);
}

int constraint_name(struct edit *edit, const char *written, const struct id_list *columns,
                    const char *label, const char **out, struct error *err) {
    const struct table_def *table = edit->table;
    *out = written;
    if (written[0] != '\0' && constraint_exists(table, written))
        return FAIL(err, SQLSTATE_DUPLICATE_OBJECT,
                    "constraint \"%s\" for relation \"%s\" already exists", written, table->name);
    if (written[0] != '\0')
        return 0;
    const char *names = "";
    for (uint32_t i = 0; columns && i < columns->count; i++)
        names = arena_format(edit->ddl->arena, "%s%s%s", names, i > 0 ? "_" : "",
                             table->columns.items[columns->items[i]].name);
    *out = relation_choose_name(edit->ddl, table, names, label);
    return 0;
}

int constraint_read_columns(const struct table_def *table, PgQuery__Node *const *names,
                            size_t count, const char *what, struct arena *arena,
                            struct id_list *out, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        const char *name = node_string(names[i]);
        int column = table_find_column(table, name);
        if (column < 0)
            return FAIL(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" %s does not exist", name,
                        what);
        if (id_list_find(out, (uint32_t)column) >= 0)
            return FAIL(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" appears twice in a key",
                        name);
        ARRAY_PUSH(arena, out, (uint32_t)column);
    }
    return 0;
}

static void make_primary(struct table_def *table, struct index_def *index) {
    index->is_primary = true;
    ARRAY_FOR_EACH (position, &index->columns)
        table->columns.items[*position].not_null = true;
}

/* USING INDEX. */
static int adopt_index(struct edit *edit, const PgQuery__Constraint *constraint,
                       struct error *err) {
    struct index_def *index = NULL;
    ARRAY_FOR_EACH (candidate, &edit->table->indexes)
        index = strcmp(candidate->name, constraint->indexname) == 0 ? candidate : index;
    if (!index)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "index \"%s\" does not exist",
                    constraint->indexname);
    if (index->constraint_id)
        return FAIL(err, SQLSTATE_WRONG_STATE,
                    "index \"%s\" is already associated with a constraint", index->name);
    if (!index_is_key(index))
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE,
                    "\"%s\" is not a unique index of whole columns", index->name);
    if (constraint->conname[0] != '\0' && strcmp(constraint->conname, index->name) != 0) {
        PROPAGATE(constraint_name(edit, constraint->conname, NULL, "", &index->name, err));
        PROPAGATE(relation_claim_name(edit->ddl, edit->table->schema_id, index->name, err));
    }
    if (constraint->contype == CONSTRAINT_KIND(PRIMARY))
        make_primary(edit->table, index);
    return ddl_new_id(edit->ddl, &index->constraint_id, err);
}

static int add_unique(struct edit *edit, const PgQuery__Constraint *constraint, int column,
                      struct error *err) {
    struct arena *arena = edit->ddl->arena;
    struct table_def *table = edit->table;
    bool is_primary = constraint->contype == CONSTRAINT_KIND(PRIMARY);
    if (constraint->nulls_not_distinct)
        return FAIL_UNSUPPORTED(err, constraint->location, "NULLS NOT DISTINCT");
    if (constraint->deferrable)
        return FAIL_UNSUPPORTED(err, constraint->location, "a deferrable unique constraint");
    if (is_primary && table_primary_key(table))
        return FAIL_AT(err, constraint->location, SQLSTATE_INVALID_TABLE_DEFINITION,
                       "multiple primary keys for table \"%s\" are not allowed", table->name);
    if (constraint->indexname[0] != '\0')
        return adopt_index(edit, constraint, err);

    struct index_def index = {.is_unique = true};
    if (column != TABLE_CONSTRAINT)
        ARRAY_PUSH(arena, &index.columns, (uint32_t)column);
    PROPAGATE(constraint_read_columns(table, constraint->keys, constraint->n_keys, "named in key",
                                      arena, &index.columns, err));
    PROPAGATE(constraint_read_columns(table, constraint->including, constraint->n_including,
                                      "named in key", arena, &index.included, err));
    while (index.parts.count < index.columns.count)
        ARRAY_PUSH(arena, &index.parts, {0});
    if (is_primary)
        make_primary(table, &index);
    PROPAGATE(constraint_name(edit, constraint->conname, is_primary ? NULL : &index.columns,
                              is_primary ? "pkey" : "key", &index.name, err));
    return index_add(edit, &index, true, err);
}

static int add_check(struct edit *edit, const PgQuery__Constraint *constraint, struct error *err) {
    struct check_def check = {.is_unvalidated = constraint->skip_validation && !edit->is_empty};
    struct id_list columns = {0};
    PROPAGATE(stored_expression(edit->ddl, edit->table, constraint->raw_expr, STORED_CHECK,
                                &check.sql, &columns, err));
    PROPAGATE(constraint_name(edit, constraint->conname, columns.count == 1 ? &columns : NULL,
                              "check", &check.name, err));
    PROPAGATE(ddl_new_id(edit->ddl, &check.id, err));
    ARRAY_PUSH(edit->ddl->arena, &edit->table->checks, check);
    return 0;
}

static int add_one(struct edit *edit, const PgQuery__Constraint *constraint, int column,
                   enum constraint_phase phase, struct error *err) {
    if ((constraint->contype == CONSTRAINT_KIND(FOREIGN)) != (phase == FOREIGN_KEYS))
        return 0;
    switch (constraint->contype) {
    case CONSTRAINT_KIND(PRIMARY):
    case CONSTRAINT_KIND(UNIQUE):
        return add_unique(edit, constraint, column, err);
    case CONSTRAINT_KIND(FOREIGN):
        return foreign_key_add(edit, constraint, column, err);
    case CONSTRAINT_KIND(EXCLUSION):
        return FAIL_UNSUPPORTED(err, constraint->location, "EXCLUDE");
    default:
        if (constraint->deferrable)
            return FAIL_AT(err, constraint->location, SQLSTATE_SYNTAX_ERROR,
                           "misplaced DEFERRABLE clause");
        return constraint->contype == CONSTRAINT_KIND(CHECK) ? add_check(edit, constraint, err) : 0;
    }
}

/* On a column, the parser gives DEFERRABLE and its kin as constraints that follow their own. */
static bool take_attribute(PgQuery__Constraint *constraint, PgQuery__ConstrType kind) {
    constraint->initdeferred |= kind == CONSTRAINT_KIND(ATTR_DEFERRED);
    constraint->deferrable |= kind == CONSTRAINT_KIND(ATTR_DEFERRABLE) || constraint->initdeferred;
    return kind >= CONSTRAINT_KIND(ATTR_DEFERRABLE) && kind <= CONSTRAINT_KIND(ATTR_IMMEDIATE);
}

int constraints_add(struct edit *edit, const PgQuery__Node *element, enum constraint_phase phase,
                    struct error *err) {
    if (NODE_IS(element, CONSTRAINT))
        return add_one(edit, element->constraint, TABLE_CONSTRAINT, phase, err);
    if (!NODE_IS(element, COLUMN_DEF))
        return 0;
    const PgQuery__ColumnDef *column = element->column_def;
    int position = table_find_column(edit->table, column->colname);
    for (size_t i = 0; i < column->n_constraints;) {
        PgQuery__Constraint constraint = *column->constraints[i++]->constraint;
        take_attribute(&constraint, constraint.contype); /* One that follows nothing is refused. */
        while (i < column->n_constraints &&
               take_attribute(&constraint, column->constraints[i]->constraint->contype))
            i++;
        PROPAGATE(add_one(edit, &constraint, position, phase, err));
    }
    return 0;
}
