#include "engine/write/unique_table.h"

struct table_def *unique_table_define(const struct table_def *owner,
                                      const struct unique_def *unique, struct arena *arena) {
    struct table_def *table = ARENA_NEW(arena, struct table_def);
    table->kind = TABLE_HIDDEN;
    table->is_replicated = owner->is_replicated;
    for (uint32_t i = 0; i < unique->columns.count + owner->key.count; i++) {
        const struct column_def *source =
            &owner->columns.items[unique_table_source(owner, unique, i)];
        ARRAY_PUSH(
            arena, &table->columns,
            (struct column_def){.name = source->name, .type = source->type, .not_null = true});
    }
    for (uint32_t i = 0; i < unique->columns.count; i++) {
        ARRAY_PUSH(arena, &table->key, i);
        ARRAY_PUSH(arena, &table->fragment_key, i);
    }
    return table;
}

bool unique_table_row(const struct table_def *owner, const struct unique_def *unique,
                      const struct value *owner_row, struct value *out) {
    for (uint32_t i = 0; i < unique->columns.count + owner->key.count; i++) {
        out[i] = owner_row[unique_table_source(owner, unique, i)];
        if (out[i].is_null && i < unique->columns.count)
            return false;
    }
    return true;
}
