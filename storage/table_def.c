/* The stored and sent form of a table's definition. */
#include "storage/catalog.h"

#define TABLE_DEF_VERSION 1

static void optional_string_encode(struct buffer *out, const char *text) {
    buffer_u8(out, text != NULL);
    if (text)
        buffer_string(out, text);
}

static const char *optional_string_decode(struct reader *in, struct arena *arena) {
    return reader_u8(in) ? reader_string(in, arena) : NULL;
}

static void positions_encode(struct buffer *out, const struct id_list *positions) {
    buffer_varint(out, positions->count);
    ARRAY_FOR_EACH (position, positions)
        buffer_varint(out, *position);
}

static struct id_list positions_decode(struct reader *in, uint32_t bound, struct arena *arena) {
    struct id_list positions = {0};
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &positions, reader_below(in, bound));
    return positions;
}

static void constraints_encode(struct buffer *out, const struct table_def *table) {
    buffer_varint(out, table->uniques.count);
    ARRAY_FOR_EACH (unique, &table->uniques) {
        buffer_string(out, unique->name);
        positions_encode(out, &unique->columns);
        buffer_u8(out, unique->is_primary);
        buffer_varint(out, unique->hidden_table);
    }
    buffer_varint(out, table->checks.count);
    ARRAY_FOR_EACH (check, &table->checks) {
        buffer_string(out, check->name);
        buffer_string(out, check->sql);
    }
}

static void constraints_decode(struct reader *in, struct table_def *table, struct arena *arena) {
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct unique_def unique = {.name = reader_string(in, arena)};
        unique.columns = positions_decode(in, table->columns.count, arena);
        unique.is_primary = reader_u8(in);
        unique.hidden_table = reader_varint(in);
        ARRAY_PUSH(arena, &table->uniques, unique);
    }
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct check_def check = {.name = reader_string(in, arena)};
        check.sql = reader_string(in, arena);
        ARRAY_PUSH(arena, &table->checks, check);
    }
}

void table_def_encode(struct buffer *out, const struct table_def *table) {
    buffer_u8(out, TABLE_DEF_VERSION);
    buffer_varint(out, table->id);
    buffer_varint(out, table->version);
    buffer_varint(out, table->store_id);
    buffer_string(out, table->name);
    buffer_varint(out, table->kind);
    buffer_varint(out, table->columns.count);
    ARRAY_FOR_EACH (column, &table->columns) {
        buffer_string(out, column->name);
        type_encode(out, column->type);
        buffer_u8(out, column->not_null);
        buffer_u8(out, column->is_hidden);
        optional_string_encode(out, column->default_sql);
    }
    positions_encode(out, &table->key);
    positions_encode(out, &table->fragment_key);
    buffer_u8(out, table->fragment_key_is_chosen);
    buffer_u8(out, table->is_replicated);
    constraints_encode(out, table);
    optional_string_encode(out, table->view_sql);
    buffer_varint(out, table->depends_on.count);
    ARRAY_FOR_EACH (id, &table->depends_on)
        buffer_varint(out, *id);
}

struct table_def *table_def_decode(struct reader *in, struct arena *arena) {
    if (reader_u8(in) != TABLE_DEF_VERSION)
        in->failed = true;
    struct table_def *table = ARENA_NEW(arena, struct table_def);
    table->id = reader_varint(in);
    table->version = reader_varint(in);
    table->store_id = reader_varint(in);
    table->name = reader_string(in, arena);
    table->kind = reader_below(in, TABLE_VIEW + 1);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct column_def column = {.name = reader_string(in, arena)};
        column.type = type_decode(in);
        column.not_null = reader_u8(in);
        column.is_hidden = reader_u8(in);
        column.default_sql = optional_string_decode(in, arena);
        ARRAY_PUSH(arena, &table->columns, column);
    }
    table->key = positions_decode(in, table->columns.count, arena);
    table->fragment_key = positions_decode(in, table->columns.count, arena);
    table->fragment_key_is_chosen = reader_u8(in);
    table->is_replicated = reader_u8(in);
    constraints_decode(in, table, arena);
    table->view_sql = optional_string_decode(in, arena);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &table->depends_on, reader_varint(in));
    return in->failed ? NULL : table;
}

struct table_def *table_def_copy(const struct table_def *table, struct arena *arena) {
    struct buffer encoded = {0};
    table_def_encode(&encoded, table);
    struct reader in = reader_of(buffer_view(&encoded));
    struct table_def *copy = table_def_decode(&in, arena);
    buffer_release(&encoded);
    ASSERT(copy);
    return copy;
}
