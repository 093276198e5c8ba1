#include "sql/ddl/definition.h"

#include <ctype.h>

#include "sql/ddl/options.h"

#define ROW_ID_NAME "omega.row_id"

int definition_add_column(struct table_def *table, const char *name, struct type type,
                          struct arena *arena, struct error *err) {
    if (table->columns.count >= MAX_TABLE_COLUMNS)
        return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "tables can have at most %d columns",
                    MAX_TABLE_COLUMNS);
    if (table_find_column(table, name) >= 0)
        return FAIL(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", name);
    if (type.id == TYPE_VOID || type.id == TYPE_UNKNOWN)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" has pseudo-type %s",
                    name, type_info(type.id)->name);
    ARRAY_PUSH(arena, &table->columns, {.name = name, .type = type});
    return 0;
}

/* Takes the next name of a list such as 'a, "B"', folded to lower case unless it is quoted. */
static const char *next_listed_name(const char **list, struct arena *arena) {
    const char *next = *list + strspn(*list, " ");
    char *name = arena_take(arena, strlen(next) + 1), *end = name;
    for (bool is_quoted = false; *next != '\0' && (is_quoted || !strchr(", ", *next)); next++) {
        if (*next != '"')
            *end++ = is_quoted ? *next : (char)tolower((uint8_t)*next);
        else if (is_quoted && next[1] == '"')
            *end++ = *next++;
        else
            is_quoted = !is_quoted;
    }
    *end = '\0';
    *list = next + strspn(next, " ");
    return name;
}

static int choose_fragment_key(struct table_def *table, const char *list, struct arena *arena,
                               struct error *err) {
    table->fragment_key_is_chosen = true;
    for (const char *next = list;; next++) {
        const char *name = next_listed_name(&next, arena);
        if (name[0] == '\0' || (*next != ',' && *next != '\0'))
            return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                        "fragment_key must be a list of columns, not \"%s\"", list);
        int column = table_find_column(table, name);
        if (column < 0)
            return FAIL(err, SQLSTATE_UNDEFINED_COLUMN,
                        "column \"%s\" named in fragment_key does not exist", name);
        if (id_list_find(&table->fragment_key, (uint32_t)column) >= 0)
            return FAIL(err, SQLSTATE_DUPLICATE_COLUMN,
                        "column \"%s\" appears twice in fragment_key", name);
        ARRAY_PUSH(arena, &table->fragment_key, (uint32_t)column);
        if (*next == '\0')
            return 0;
    }
}

static int apply_option(struct table_def *table, const PgQuery__DefElem *option,
                        struct arena *arena, struct error *err) {
    if (strcmp(option->defname, "fragment_key") == 0)
        return choose_fragment_key(table, option_text(option->arg, arena), arena, err);
    if (strcmp(option->defname, "replicated") == 0)
        return option_boolean(option, arena, &table->is_replicated, err);
    if (strcmp(option->defname, "fillfactor") == 0)
        return 0;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "unrecognized parameter \"%s\"", option->defname);
    error_hint(err, "A table takes fragment_key and replicated.");
    return -1;
}

int definition_apply_options(struct table_def *table, PgQuery__Node *const *options, size_t count,
                             struct arena *arena, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = options[i]->def_elem;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options[earlier]->def_elem->defname, option->defname) == 0)
                return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                            "parameter \"%s\" specified more than once", option->defname);
        PROPAGATE(apply_option(table, option, arena, err));
    }
    if (table->is_replicated && table->fragment_key_is_chosen)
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

void definition_settle_keys(struct table_def *table, struct arena *arena) {
    const struct id_list *primary_key = NULL;
    ARRAY_FOR_EACH (unique, &table->indexes)
        if (unique->is_primary)
            primary_key = &unique->columns;

    if (!table->fragment_key_is_chosen) {
        table->fragment_key = (struct id_list){0};
        if (primary_key)
            ARRAY_PUSH(arena, &table->fragment_key, primary_key->items[0]);
    }
    if (table->columns.count > 0 && table->columns.items[table->columns.count - 1].is_hidden)
        table->columns.count--;
    if (primary_key && holds_all(primary_key, &table->fragment_key)) {
        table->key = *primary_key;
        return;
    }
    table->key = (struct id_list){0};
    ARRAY_PUSH(arena, &table->key, table->columns.count);
    ARRAY_PUSH(
        arena, &table->columns,
        {.name = ROW_ID_NAME, .type = type_of(TYPE_INT8), .not_null = true, .is_hidden = true});
}

bool definition_needs_hidden_table(const struct table_def *table, const struct index_def *unique) {
    return !unique->is_primary || !holds_all(&unique->columns, &table->key);
}
