/* The definition of a column. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"
#include "sql/ddl/stored_sql.h"
#include "sql/dml/statement.h"
#include "sql/parse_tree.h"

int column_check_type(const char *name, struct type type, struct error *err) {
    if (type.id == TYPE_VOID || type.id == TYPE_UNKNOWN)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" has pseudo-type %s",
                    name, type_info(type.id)->name);
    return 0;
}

int column_append(struct table_def *table, const char *name, struct type type, struct arena *arena,
                  struct error *err) {
    if (table->columns.count >= MAX_TABLE_COLUMNS)
        return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "tables can have at most %d columns",
                    MAX_TABLE_COLUMNS);
    if (table_find_column(table, name) >= 0)
        return FAIL(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", name);
    PROPAGATE(column_check_type(name, type, err));
    ARRAY_PUSH(arena, &table->columns, {.name = name, .type = type});
    return 0;
}

void column_vacate(struct table_def *table, uint32_t position, struct arena *arena) {
    struct column_def *column = &table->columns.items[position];
    *column = (struct column_def){.name = arena_format(arena, "omega.dropped_%u", position + 1),
                                  .type = column->type,
                                  .is_hidden = true,
                                  .is_dropped = true,
                                  .addition_id = column->addition_id};
}

/* The integer type behind serial and its kin, or TYPE_UNKNOWN. */
static enum type_id serial_type(const PgQuery__TypeName *name) {
    static const struct {
        const char *name;
        enum type_id type;
    } serials[] = {{"smallserial", TYPE_INT2}, {"serial2", TYPE_INT2},   {"serial", TYPE_INT4},
                   {"serial4", TYPE_INT4},     {"bigserial", TYPE_INT8}, {"serial8", TYPE_INT8}};
    if (name->n_names != 1 || name->n_typmods > 0 || name->n_array_bounds > 0)
        return TYPE_UNKNOWN;
    for (size_t i = 0; i < ARRAY_COUNT(serials); i++)
        if (strcmp(node_string(name->names[0]), serials[i].name) == 0)
            return serials[i].type;
    return TYPE_UNKNOWN;
}

int column_read_type(const PgQuery__ColumnDef *definition, struct type *out, struct error *err) {
    const PgQuery__CollateClause *clause = definition->coll_clause;
    const char *collation = clause ? node_string(clause->collname[clause->n_collname - 1]) : "C";
    if (strcmp(collation, "C") != 0 && strcmp(collation, "POSIX") != 0 &&
        strcmp(collation, "default") != 0)
        return FAIL_AT(err, clause->location, SQLSTATE_UNSUPPORTED,
                       "collation \"%s\" is not supported: text sorts by its bytes", collation);
    return bind_type_name(definition->type_name, out, err);
}

int column_set_default(struct ddl *ddl, struct column_def *column, const PgQuery__Node *expression,
                       struct error *err) {
    column->default_sql = NULL;
    column->sequence_id = 0;
    if (!expression)
        return 0;
    struct binder binder = ddl_binder(ddl);
    struct scope scope = {.clause = "DEFAULT expressions"};
    struct expr *value = NULL;
    if (bind_expr(&binder, &scope, expression, &value, err) != 0) {
        if (!error_is(err, SQLSTATE_UNDEFINED_COLUMN))
            return -1;
        int location = err->position - 1;
        return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED,
                       "cannot use column reference in DEFAULT expression");
    }
    if (expr_has_subquery(value))
        return FAIL_AT(err, node_location(expression), SQLSTATE_UNSUPPORTED,
                       "cannot use subquery in DEFAULT expression");
    PROPAGATE(coerce_to_column(&binder, &value, column, node_location(expression), err));
    PROPAGATE(stored_default(ddl, expression, &column->default_sql, &column->sequence_id, err));
    if (column->sequence_id == 0)
        return 0;
    /* The lock keeps the sequence from being dropped before the default can be seen. */
    return txn_lock_table(ddl->txn, ddl_table(ddl, column->sequence_id), LOCK_INTENT_SHARED, err);
}

int column_add_sequence(struct edit *edit, uint32_t position, PgQuery__Node *const *options,
                        size_t count, struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct column_def *column = &edit->table->columns.items[position];
    PgQuery__RangeVar name = PG_QUERY__RANGE_VAR__INIT;
    name.relname = (char *)relation_choose_name(ddl, edit->table, column->name, "seq");
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = options[i]->def_elem;
        if (strcmp(option->defname, "sequence_name") == 0)
            PROPAGATE(relation_read_name(option->arg->list->items, option->arg->list->n_items,
                                         &name, err));
    }
    name.schemaname = (char *)ddl_table(ddl, edit->table->schema_id)->name;
    struct table_def *sequence;
    PROPAGATE(relation_start(ddl, &name, TABLE_SEQUENCE, false, &sequence, err));
    sequence->owner_id = edit->table->owner_id;
    sequence->sequence = (struct sequence_def){
        .type = column->type.id, .owner_table = edit->table->id, .owner_column = position};
    PROPAGATE(sequence_create(ddl, sequence, options, count, err));
    column->not_null = true;
    column->sequence_id = sequence->id;
    return stored_next_value(ddl, sequence, &column->default_sql, err);
}

int column_add_identity(struct edit *edit, uint32_t position, const PgQuery__Constraint *constraint,
                        struct error *err) {
    struct column_def *column = &edit->table->columns.items[position];
    if (!type_is_integer(column->type.id))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "identity column type must be smallint, integer, or bigint");
    column->identity = constraint->generated_when[0] == 'a' ? IDENTITY_ALWAYS : IDENTITY_BY_DEFAULT;
    return column_add_sequence(edit, position, constraint->options, constraint->n_options, err);
}

static int add_property(struct edit *edit, uint32_t position, const PgQuery__Constraint *constraint,
                        struct error *err) {
    struct column_def *column = &edit->table->columns.items[position];
    PgQuery__ConstrType kind = constraint->contype;
    column->not_null |= kind == CONSTRAINT_KIND(NOTNULL);
    if (kind != CONSTRAINT_KIND(DEFAULT) && kind != CONSTRAINT_KIND(IDENTITY) &&
        kind != CONSTRAINT_KIND(GENERATED))
        return 0;
    if (column->default_sql || column->generated_sql)
        return FAIL_AT(err, constraint->location, SQLSTATE_SYNTAX_ERROR,
                       "multiple default values specified for column \"%s\" of table \"%s\"",
                       column->name, edit->table->name);
    if (kind == CONSTRAINT_KIND(GENERATED))
        return deparse_expression(constraint->raw_expr, edit->ddl->arena, &column->generated_sql,
                                  err);
    if (kind == CONSTRAINT_KIND(IDENTITY))
        return column_add_identity(edit, position, constraint, err);
    return column_set_default(edit->ddl, column, constraint->raw_expr, err);
}

int column_check_generation(struct edit *edit, struct column_def *column, struct error *err) {
    struct ddl *ddl = edit->ddl;
    const PgQuery__Node *formula;
    struct id_list read = {0};
    if (!column->generated_sql)
        return 0;
    PROPAGATE(parse_expression(column->generated_sql, ddl->arena, &formula, err));
    if (stored_expression(ddl, edit->table, formula, STORED_GENERATION, &column->generated_sql,
                          &read, err) != 0) {
        error_at(err, -1);
        return -1;
    }
    ARRAY_FOR_EACH (position, &read)
        if (edit->table->columns.items[*position].generated_sql)
            return FAIL(err, SQLSTATE_INVALID_OBJECT_DEFINITION,
                        "cannot use generated column \"%s\" in column generation expression",
                        edit->table->columns.items[*position].name);
    struct binder binder = ddl_binder(ddl);
    struct expr *value;
    return bind_generated(&binder, edit->table, column, &value, err);
}

int column_define(struct edit *edit, const PgQuery__ColumnDef *definition, struct error *err) {
    struct table_def *table = edit->table;
    uint32_t position = table->columns.count;
    struct type type = type_of(serial_type(definition->type_name));
    bool is_serial = type.id != TYPE_UNKNOWN, says_null = false;
    if (!is_serial)
        PROPAGATE(column_read_type(definition, &type, err));
    PROPAGATE(column_append(table, definition->colname, type, edit->ddl->arena, err));
    if (is_serial)
        PROPAGATE(column_add_sequence(edit, position, NULL, 0, err));
    for (size_t i = 0; i < definition->n_constraints; i++) {
        const PgQuery__Constraint *constraint = definition->constraints[i]->constraint;
        says_null |= constraint->contype == CONSTRAINT_KIND(NULL);
        PROPAGATE(add_property(edit, position, constraint, err));
    }
    if (says_null && table->columns.items[position].not_null)
        return FAIL_AT(err, definition->location, SQLSTATE_SYNTAX_ERROR,
                       "conflicting NULL/NOT NULL declarations for column \"%s\" of table \"%s\"",
                       definition->colname, table->name);
    return 0;
}
