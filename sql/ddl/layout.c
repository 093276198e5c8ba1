/* Where a table's rows lie: its options, its fragment key and its key. */
#include "sql/ddl/edit.h"
#include "sql/ddl/options.h"

#define ROW_ID_NAME "omega.row_id"

static int choose_fragment_key(struct table_def *table, const char *list, struct arena *arena,
                               struct error *err) {
    struct identifier_list names;
    if (!names_split(list, ',', arena, &names) || names.count == 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "fragment_key must be a list of columns, not \"%s\"", list);
    table->fragment_key_is_chosen = true;
    table->fragment_key = (struct id_list){0};
    ARRAY_FOR_EACH (name, &names) {
        int column = table_find_column(table, *name);
        if (column < 0)
            return FAIL(err, SQLSTATE_UNDEFINED_COLUMN,
                        "column \"%s\" named in fragment_key does not exist", *name);
        if (id_list_find(&table->fragment_key, (uint32_t)column) >= 0)
            return FAIL(err, SQLSTATE_DUPLICATE_COLUMN,
                        "column \"%s\" appears twice in fragment_key", *name);
        ARRAY_PUSH(arena, &table->fragment_key, (uint32_t)column);
    }
    return 0;
}

static int apply_option(struct table_def *table, const PgQuery__DefElem *option, bool resets,
                        struct arena *arena, struct error *err) {
    if (strcmp(option->defname, "fragment_key") == 0) {
        table->fragment_key_is_chosen = false;
        return resets ? 0 : choose_fragment_key(table, option_text(option->arg, arena), arena, err);
    }
    if (strcmp(option->defname, "replicated") == 0) {
        table->is_replicated = false;
        return resets ? 0 : option_boolean(option, arena, &table->is_replicated, err);
    }
    if (option_check_hint(option, err) == 0)
        return 0;
    error_hint(err, "A table takes fragment_key and replicated.");
    return -1;
}

int layout_apply_options(struct edit *edit, PgQuery__Node *const *options, size_t count,
                         bool resets, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = options[i]->def_elem;
        for (size_t k = 0; k < i; k++) {
            const PgQuery__DefElem *earlier = options[k]->def_elem;
            if (strcmp(earlier->defname, option->defname) == 0 &&
                strcmp(earlier->defnamespace, option->defnamespace) == 0)
                return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                            "parameter \"%s\" specified more than once", option->defname);
        }
        PROPAGATE(apply_option(edit->table, option, resets, edit->ddl->arena, err));
    }
    if (edit->table->is_replicated && edit->table->fragment_key_is_chosen)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                    "a replicated table is whole in every cluster, so it takes no fragment_key");
    return 0;
}

static bool holds_all(const struct id_list *list, const struct id_list *wanted) {
    ARRAY_FOR_EACH (id, wanted)
        if (id_list_find(list, *id) < 0)
            return false;
    return true;
}

void layout_settle_keys(struct table_def *table, struct arena *arena) {
    const struct index_def *primary_key = table_primary_key(table);
    if (!table->fragment_key_is_chosen) {
        table->fragment_key = (struct id_list){0};
        if (primary_key)
            ARRAY_PUSH(arena, &table->fragment_key, primary_key->columns.items[0]);
    }
    int row_id = table_row_id(table);
    if (primary_key && holds_all(&primary_key->columns, &table->fragment_key)) {
        table->key = primary_key->columns;
        if (row_id >= 0 && (uint32_t)row_id == table->columns.count - 1)
            table->columns.count--;
        else if (row_id >= 0)
            column_vacate(table, (uint32_t)row_id, arena);
        return;
    }
    if (row_id >= 0)
        return;
    table->key = (struct id_list){0};
    ARRAY_PUSH(arena, &table->key, table->columns.count);
    ARRAY_PUSH(
        arena, &table->columns,
        {.name = ROW_ID_NAME, .type = type_of(TYPE_INT8), .not_null = true, .is_hidden = true});
}

/* Look-ups use only an index that is ordered or hashed, and that starts with a column. */
bool layout_needs_hidden_table(const struct table_def *table, const struct index_def *index) {
    if (index->is_unique)
        return !index->is_primary || table_row_id(table) >= 0;
    return (!index->method || strcmp(index->method, "hash") == 0) && !index->predicate_sql &&
           index->columns.items[0] != INDEX_EXPRESSION &&
           index->columns.items[0] != table->key.items[0];
}
