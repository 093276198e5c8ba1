#include "sql/catalog/describe.h"

static const char *keep_text(struct buffer *text, struct arena *arena) {
    const char *kept = arena_string(arena, buffer_terminate(text));
    buffer_release(text);
    return kept;
}

static const char *column_list(const struct table_def *table, const struct id_list *positions,
                               struct arena *arena) {
    struct buffer text = {0};
    ARRAY_FOR_EACH (position, positions)
        buffer_format(&text, "%s%s", text.size > 0 ? ", " : "",
                      names_quote(table->columns.items[*position].name, arena));
    return keep_text(&text, arena);
}

static const char *included_clause(const struct table_def *table, const struct index_def *index,
                                   struct arena *arena) {
    if (index->included.count == 0)
        return "";
    return arena_format(arena, " INCLUDE (%s)", column_list(table, &index->included, arena));
}

const char *index_method(const struct index_def *index) {
    return index->method ?: "btree";
}

static bool is_call(const char *sql, struct arena *arena) {
    const PgQuery__Node *node = NULL;
    struct error err;
    return parse_expression(sql, arena, &node, &err) == 0 && NODE_IS(node, FUNC_CALL);
}

const char *describe_index_part(const struct lister *lister, const struct table_def *table,
                                const struct index_def *index, uint32_t part) {
    uint32_t position = part < index->columns.count
                            ? index->columns.items[part]
                            : index->included.items[part - index->columns.count];
    if (position != INDEX_EXPRESSION)
        return names_quote(table->columns.items[position].name, lister->arena);
    const char *sql = index->parts.items[part].sql;
    return is_call(sql, lister->arena) ? sql : arena_format(lister->arena, "(%s)", sql);
}

static const char *order_words(const struct index_part *part) {
    if (part->is_descending)
        return part->nulls_first ? " DESC" : " DESC NULLS LAST";
    return part->nulls_first ? " NULLS FIRST" : "";
}

const char *describe_index(const struct lister *lister, const struct table_def *table,
                           const struct index_def *index, bool is_pretty) {
    struct arena *arena = lister->arena;
    struct buffer text = {0};
    buffer_format(&text, "CREATE %sINDEX %s ON %s USING %s (", index->is_unique ? "UNIQUE " : "",
                  names_quote(index->name, arena),
                  is_pretty ? shown_name(lister, table) : qualified_name(lister, table),
                  index_method(index));
    for (uint32_t i = 0; i < index->columns.count; i++)
        buffer_format(&text, "%s%s%s", i > 0 ? ", " : "",
                      describe_index_part(lister, table, index, i),
                      order_words(&index->parts.items[i]));
    buffer_format(&text, ")%s", included_clause(table, index, arena));
    if (index->predicate_sql)
        buffer_format(&text, is_pretty ? " WHERE %s" : " WHERE (%s)", index->predicate_sql);
    return keep_text(&text, arena);
}

const char *describe_key(const struct lister *lister, const struct table_def *table,
                         const struct index_def *index) {
    struct arena *arena = lister->arena;
    return arena_format(arena, "%s (%s)%s", index->is_primary ? "PRIMARY KEY" : "UNIQUE",
                        column_list(table, &index->columns, arena),
                        included_clause(table, index, arena));
}

const char *describe_check(const struct lister *lister, const struct check_def *check,
                           bool is_pretty) {
    return arena_format(lister->arena, is_pretty ? "CHECK (%s)%s" : "CHECK ((%s))%s", check->sql,
                        check->is_unvalidated ? " NOT VALID" : "");
}

const char *describe_foreign_key(const struct lister *lister, const struct table_def *table,
                                 const struct foreign_key_def *key) {
    static const char *const actions[KEY_ACTION_COUNT] = {[KEY_RESTRICT] = "RESTRICT",
                                                          [KEY_CASCADE] = "CASCADE",
                                                          [KEY_SET_NULL] = "SET NULL",
                                                          [KEY_SET_DEFAULT] = "SET DEFAULT"};
    struct arena *arena = lister->arena;
    const struct table_def *parent = catalog_table(lister->catalog, key->parent_id);
    struct buffer text = {0};
    buffer_format(&text, "FOREIGN KEY (%s) REFERENCES %s(%s)%s",
                  column_list(table, &key->columns, arena), shown_name(lister, parent),
                  column_list(parent, &key->parent_columns, arena),
                  key->matches_full ? " MATCH FULL" : "");
    if (actions[key->on_update])
        buffer_format(&text, " ON UPDATE %s", actions[key->on_update]);
    if (actions[key->on_delete])
        buffer_format(&text, " ON DELETE %s", actions[key->on_delete]);
    buffer_format(&text, "%s%s%s", key->is_deferrable ? " DEFERRABLE" : "",
                  key->is_deferred ? " INITIALLY DEFERRED" : "",
                  key->is_unvalidated ? " NOT VALID" : "");
    return keep_text(&text, arena);
}
