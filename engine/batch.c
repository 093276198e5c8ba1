#include "engine/batch.h"

/* How many compositions of row numbers are remembered: one for each joined table, or so. */
#define REMEMBERED 8

void batch_init(struct batch *batch, uint32_t column_count, struct arena *arena,
                struct arena *scratch) {
    /* Not zeroed: a plan may have many columns, of which one operator sets few. */
    *batch = (struct batch){
        .columns = arena_take(arena, column_count * sizeof(struct batch_column)),
        .column_count = column_count,
        .arena = scratch,
    };
}

const struct vector *batch_column(struct batch *batch, uint32_t column) {
    struct batch_column *held = &batch->columns[column];
    if (held->rows) {
        held->source = vector_gather(&held->source, held->rows, batch->count, batch->arena);
        held->rows = NULL;
    }
    return &held->source;
}

void batch_select(struct batch *out, const struct batch *in, const struct id_list *columns,
                  const uint32_t *rows, uint32_t count) {
    const uint32_t *earlier[REMEMBERED] = {0}, *composed[REMEMBERED] = {0};
    size_t made = 0;
    ARRAY_FOR_EACH (id, columns) {
        struct batch_column column = in->columns[*id];
        if (!column.rows) {
            column.rows = rows;
        } else {
            size_t slot = 0;
            while (slot < REMEMBERED && earlier[slot] != column.rows)
                slot++;
            if (slot == REMEMBERED) {
                uint32_t *both = arena_take(out->arena, count * sizeof *both);
                slots_copy(both, column.rows, LAYOUT_I32, rows, count);
                slot = made++ % REMEMBERED;
                earlier[slot] = column.rows;
                composed[slot] = both;
            }
            column.rows = composed[slot];
        }
        out->columns[*id] = column;
    }
    out->count = count;
}

void batch_slice(struct batch *out, const struct batch *in, const struct id_list *columns,
                 uint32_t start, uint32_t most) {
    ARRAY_FOR_EACH (id, columns) {
        struct batch_column column = in->columns[*id];
        if (column.rows)
            column.rows += start;
        else
            column.source = vector_slice(&column.source, start);
        out->columns[*id] = column;
    }
    out->count = MIN(in->count - start, most);
}
