#include "engine/write/index_table.h"

#include "engine/expr/program.h"

static void place_beside_owner(struct table_def *table, const struct table_def *owner,
                               uint32_t part_count, struct arena *arena) {
    ARRAY_PUSH(arena, &table->key, 0);
    for (uint32_t i = 0; i < owner->key.count; i++)
        ARRAY_PUSH(arena, &table->key, part_count + i);
    if (table_row_id(owner) >= 0) {
        table->columns.items[part_count].is_hidden = true;
        return;
    }
    ARRAY_FOR_EACH (column, &owner->fragment_key)
        ARRAY_PUSH(arena, &table->fragment_key,
                   part_count + (uint32_t)id_list_find(&owner->key, *column));
}

struct table_def *index_table_define(const struct table_def *owner, const struct index_def *index,
                                     const struct column_def *parts, struct arena *arena) {
    struct table_def *table = ARENA_NEW(arena, struct table_def);
    *table = (struct table_def){.kind = TABLE_HIDDEN,
                                .schema_id = owner->schema_id,
                                .name = index->name,
                                .is_replicated = owner->is_replicated};
    uint32_t part_count = index->columns.count;
    for (uint32_t i = 0; i < part_count + owner->key.count; i++) {
        const struct column_def *source =
            i < part_count ? &parts[i] : &owner->columns.items[owner->key.items[i - part_count]];
        ARRAY_PUSH(arena, &table->columns, {.name = source->name, .type = source->type});
    }
    if (!index->is_unique)
        place_beside_owner(table, owner, part_count, arena);
    for (uint32_t i = 0; index->is_unique && i < part_count; i++) {
        ARRAY_PUSH(arena, &table->key, i);
        ARRAY_PUSH(arena, &table->fragment_key, i);
    }
    ARRAY_FOR_EACH (column, &table->key)
        table->columns.items[*column].not_null = true;
    return table;
}

int index_entry(const struct index_target *index, const struct value *row, struct arena *arena,
                struct value *out, bool *exists, struct error *err) {
    for (uint32_t i = 0; i < index->sources.count; i++)
        PROPAGATE(expr_evaluate(index->sources.items[i], row, NULL, arena, &out[i], err));
    *exists = true;
    ARRAY_FOR_EACH (column, &index->form.table->key)
        *exists &= !out[*column].is_null;
    return 0;
}

int index_entries(const struct index_target *index, const struct vector *columns, uint32_t width,
                  uint32_t count, enum isa isa, struct arena *arena, struct vector *out,
                  struct error *err) {
    struct batch batch;
    batch_init(&batch, width, arena, arena);
    batch.count = count;
    ARRAY_FOR_EACH (column, &index->reads)
        batch_set(&batch, *column, columns[*column]);
    struct program *program = program_compile(index->sources.items, index->sources.count,
                                              &(struct program_context){.isa = isa}, arena);
    return program_run(program, &batch, out, err);
}
