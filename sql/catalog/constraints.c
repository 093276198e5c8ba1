/* The listings of indexes and constraints. */
#include "sql/catalog/describe.h"

/* The flags of pg_index.indoption. */
enum { OPTION_DESCENDING = 1, OPTION_NULLS_FIRST = 2 };

static const struct view_column indexes_columns[] = {
    {"oid", TYPE_OID},
    {"table_oid", TYPE_OID},
    {"key_count", TYPE_INT2},
    {"is_unique", TYPE_BOOL},
    {"is_primary", TYPE_BOOL},
    {"columns", TYPE_INT2VECTOR},
    {"options", TYPE_INT2VECTOR},
    {"expressions", TYPE_TEXT},
    {"predicate", TYPE_TEXT},
    {"definition", TYPE_TEXT},
    {"pretty_definition", TYPE_TEXT},
};

static void list_index(struct lister *lister, const struct table_def *table,
                       const struct index_def *index) {
    struct arena *arena = lister->arena;
    struct id_list numbers = column_numbers(table, &index->columns, arena), options = {0};
    ARRAY_FOR_EACH (position, &index->included)
        ARRAY_PUSH(arena, &numbers, column_number(table, *position));
    const char *expressions = NULL;
    ARRAY_FOR_EACH (part, &index->parts) {
        ARRAY_PUSH(arena, &options,
                   (part->is_descending ? OPTION_DESCENDING : 0U) |
                       (part->nulls_first ? OPTION_NULLS_FIRST : 0U));
        if (part->sql)
            expressions =
                expressions ? arena_format(arena, "%s, %s", expressions, part->sql) : part->sql;
    }
    emit_integer(lister, index->id);
    emit_integer(lister, table->id);
    emit_integer(lister, index->columns.count);
    emit_integer(lister, index->is_unique);
    emit_integer(lister, index->is_primary);
    emit_numbers(lister, &numbers);
    emit_numbers(lister, &options);
    emit_text(lister, expressions);
    emit_text(lister, index->predicate_sql);
    emit_text(lister, describe_index(lister, table, index, false));
    emit_text(lister, describe_index(lister, table, index, true));
    emit_row(lister);
}

static void list_indexes(struct lister *lister) {
    FOR_EACH_DEFINITION(table, lister)
    ARRAY_FOR_EACH (index, &table->indexes)
        list_index(lister, table, index);
}

DEFINE_LISTING(indexes);

static const struct view_column constraints_columns[] = {
    {"oid", TYPE_OID},
    {"name", TYPE_NAME},
    {"schema_oid", TYPE_OID},
    {"kind", TYPE_LETTER},
    {"table_oid", TYPE_OID},
    {"index_oid", TYPE_OID},
    {"columns", TYPE_INT2_ARRAY},
    {"is_validated", TYPE_BOOL},
    {"check_sql", TYPE_TEXT},
    {"definition", TYPE_TEXT},
    {"pretty_definition", TYPE_TEXT},
    {"comment", TYPE_TEXT},
    {"parent_oid", TYPE_OID},
    {"parent_columns", TYPE_INT2_ARRAY},
    {"on_update", TYPE_LETTER},
    {"on_delete", TYPE_LETTER},
    {"match", TYPE_LETTER},
    {"is_deferrable", TYPE_BOOL},
    {"is_deferred", TYPE_BOOL},
};

struct listed_constraint {
    uint64_t oid, index_oid;
    const char *name, *check_sql, *definition, *pretty_definition, *comment;
    char kind;
    struct id_list columns;
    bool is_unvalidated;
    const struct foreign_key_def *foreign_key;
};

static void put_columns(struct lister *lister, const struct table_def *table,
                        const struct id_list *positions) {
    struct id_list numbers = column_numbers(table, positions, lister->arena);
    if (numbers.count > 0)
        emit_numbers(lister, &numbers);
    else
        emit_null(lister);
}

static void put_reference(struct lister *lister, const struct foreign_key_def *key) {
    static const char actions[KEY_ACTION_COUNT] = {[KEY_NO_ACTION] = 'a',
                                                   [KEY_RESTRICT] = 'r',
                                                   [KEY_CASCADE] = 'c',
                                                   [KEY_SET_NULL] = 'n',
                                                   [KEY_SET_DEFAULT] = 'd'};
    bool is_key = key->parent_id != 0;
    emit_integer(lister, key->parent_id);
    put_columns(lister, catalog_table(lister->catalog, key->parent_id), &key->parent_columns);
    emit_letter(lister, is_key ? actions[key->on_update] : ' ');
    emit_letter(lister, is_key ? actions[key->on_delete] : ' ');
    emit_letter(lister, !is_key ? ' ' : key->matches_full ? 'f' : 's');
    emit_integer(lister, key->is_deferrable);
    emit_integer(lister, key->is_deferred);
}

static void list_constraint(struct lister *lister, const struct table_def *table,
                            const struct listed_constraint *constraint) {
    emit_integer(lister, constraint->oid);
    emit_text(lister, constraint->name);
    emit_integer(lister, table->schema_id);
    emit_letter(lister, constraint->kind);
    emit_integer(lister, table->id);
    emit_integer(lister, constraint->index_oid);
    put_columns(lister, table, &constraint->columns);
    emit_integer(lister, !constraint->is_unvalidated);
    emit_text(lister, constraint->check_sql);
    emit_text(lister, constraint->definition);
    emit_text(lister, constraint->pretty_definition ?: constraint->definition);
    emit_text(lister, constraint->comment);
    put_reference(lister, constraint->foreign_key ?: &(struct foreign_key_def){0});
    emit_row(lister);
}

static struct id_list checked_columns(const struct lister *lister, const struct table_def *table,
                                      const struct check_def *check) {
    struct binder binder = {
        .arena = lister->arena, .catalog = lister->catalog, .system = lister->system};
    struct scope scope = {.clause = "check constraints"};
    const struct id_list *ids = &scope_add_table(&binder, &scope, table, NULL)->scan->columns;
    struct id_list read = {0}, positions = {0};
    struct expr *condition = NULL;
    struct error err;
    if (bind_expr_text(&binder, &scope, check->sql, &condition, &err) == 0)
        expr_columns(condition, lister->arena, &read);
    ARRAY_FOR_EACH (id, &read)
        ARRAY_PUSH(lister->arena, &positions, (uint32_t)id_list_find(ids, *id));
    return positions;
}

static void list_constraints_of(struct lister *lister, const struct table_def *table) {
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->constraint_id != 0)
            list_constraint(lister, table,
                            &(struct listed_constraint){
                                .oid = index->constraint_id,
                                .index_oid = index->id,
                                .name = index->name,
                                .kind = index->is_primary ? 'p' : 'u',
                                .columns = index->columns,
                                .definition = describe_key(lister, table, index),
                                .comment = index->constraint_comment,
                            });
    ARRAY_FOR_EACH (check, &table->checks)
        list_constraint(lister, table,
                        &(struct listed_constraint){
                            .oid = check->id,
                            .name = check->name,
                            .kind = 'c',
                            .columns = checked_columns(lister, table, check),
                            .is_unvalidated = check->is_unvalidated,
                            .check_sql = check->sql,
                            .definition = describe_check(lister, check, false),
                            .pretty_definition = describe_check(lister, check, true),
                            .comment = check->comment,
                        });
    ARRAY_FOR_EACH (key, &table->foreign_keys)
        list_constraint(lister, table,
                        &(struct listed_constraint){
                            .oid = key->id,
                            .index_oid = key->parent_index_id,
                            .name = key->name,
                            .kind = 'f',
                            .columns = key->columns,
                            .is_unvalidated = key->is_unvalidated,
                            .definition = describe_foreign_key(lister, table, key),
                            .comment = key->comment,
                            .foreign_key = key,
                        });
}

static void list_constraints(struct lister *lister) {
    FOR_EACH_DEFINITION(table, lister)
    list_constraints_of(lister, table);
}

DEFINE_LISTING(constraints);
