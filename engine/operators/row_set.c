#include "engine/operators/row_set.h"

#include <stdlib.h>

void row_set_init(struct row_set *set, const struct plan *plan, const struct id_list *ids,
                  struct budget *budget) {
    *set = (struct row_set){.ids = ids, .columns = NEW_ARRAY(struct builder, ids->count)};
    for (uint32_t i = 0; i < ids->count; i++) {
        builder_init(&set->columns[i], plan->column_types.items[ids->items[i]].id, budget);
        set->columns[i].keeps_codes = true;
    }
}

int row_set_append(struct row_set *set, struct batch *batch, const uint32_t *rows, uint32_t count,
                   struct error *err) {
    if (count > INT32_MAX - set->count)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "cannot hold over %d rows at once", INT32_MAX);
    for (uint32_t i = 0; i < set->ids->count; i++) {
        uint32_t id = set->ids->items[i];
        if (rows)
            batch_column(batch, id);
        const struct batch_column *column = &batch->columns[id];
        PROPAGATE(builder_append(&set->columns[i], &column->source, rows ? rows : column->rows,
                                 count, err));
    }
    set->count += count;
    return 0;
}

size_t row_set_text_size(const struct row_set *set, const struct batch *batch, const uint32_t *rows,
                         uint32_t count) {
    size_t size = 0;
    ARRAY_FOR_EACH (id, set->ids) {
        const struct batch_column *column = &batch->columns[*id];
        const struct text *texts = column->source.values;
        if (column->source.layout != LAYOUT_TEXT || column->source.is_constant)
            continue;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t row = rows ? rows[i] : i;
            size += texts[column->rows ? column->rows[row] : row].size;
        }
    }
    return size;
}

void row_set_show(const struct row_set *set, struct batch *batch, uint32_t start,
                  const uint32_t *rows) {
    for (uint32_t i = 0; i < set->ids->count; i++)
        batch->columns[set->ids->items[i]] =
            (struct batch_column){vector_slice(&set->columns[i].vector, start), rows};
}

size_t row_set_size(const struct row_set *set) {
    size_t size = 0;
    for (uint32_t i = 0; i < set->ids->count; i++)
        size += builder_used_size(&set->columns[i]);
    return size;
}

void row_set_clear(struct row_set *set) {
    for (uint32_t i = 0; i < set->ids->count; i++)
        builder_clear(&set->columns[i]);
    set->count = 0;
}

void row_set_free_memory(struct row_set *set) {
    for (uint32_t i = 0; i < set->ids->count; i++) {
        builder_release(&set->columns[i]);
        set->columns[i].keeps_codes = true;
    }
    set->count = 0;
}

void row_set_release(struct row_set *set) {
    for (uint32_t i = 0; set->columns && i < set->ids->count; i++)
        builder_release(&set->columns[i]);
    free(set->columns);
    *set = (struct row_set){0};
}
