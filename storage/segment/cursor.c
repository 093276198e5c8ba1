#include "storage/segment/cursor.h"

#include <stdlib.h>

#include "storage/segment/chunk.h"
#include "types/row.h"

static uint32_t column_limit(const struct segment *segment) {
    return segment ? segment->table->columns.count + VERSION_COLUMN_COUNT : 0;
}

void cursor_move(struct cursor *cursor, struct segment *segment) {
    for (uint32_t column = 0; column < column_limit(cursor->segment); column++) {
        cache_unpin(cursor->held[column].slot);
        cursor->held[column].slot = NULL;
    }
    cache_unpin(cursor->filter);
    cursor->filter = NULL;
    cursor->segment = segment;
    if (column_limit(segment) > cursor->capacity) {
        free(cursor->held);
        cursor->capacity = column_limit(segment);
        cursor->held = NEW_ARRAY(struct held_chunk, cursor->capacity);
    }
}

void cursor_release(struct cursor *cursor) {
    cursor_move(cursor, NULL);
    free(cursor->held);
    *cursor = (struct cursor){.access = cursor->access};
}

int cursor_column(struct cursor *cursor, uint32_t column, uint32_t unit, const struct vector **out,
                  struct error *err) {
    struct held_chunk *held = &cursor->held[column];
    if (!held->slot || held->unit != unit) {
        cache_unpin(held->slot);
        *held = (struct held_chunk){.unit = unit};
        PROPAGATE(segment_chunk(cursor->segment, column, unit, cursor->access, &held->slot, err));
    }
    *out = &((const struct chunk *)held->slot->item)->vector;
    return 0;
}

int cursor_value(struct cursor *cursor, uint32_t column, uint32_t row, struct value *out,
                 struct error *err) {
    const struct vector *vector;
    PROPAGATE(cursor_column(cursor, column, row / UNIT_ROWS, &vector, err));
    *out = vector_get(vector, row % UNIT_ROWS);
    return 0;
}

int cursor_key(struct cursor *cursor, uint32_t row, struct buffer *out, struct error *err) {
    const struct table_def *table = cursor->segment->table;
    ARRAY_FOR_EACH (column, &table->key) {
        struct value value;
        PROPAGATE(cursor_value(cursor, *column, row, &value, err));
        key_append(out, table->columns.items[*column].type.id, &value);
    }
    return buffer_check(out, err);
}

static inline int compare_slot(const struct vector *vector, uint32_t slot,
                               const struct value *value) {
    if (vector->type != TYPE_NUMERIC && !vector->dictionary && layout_is_integer(vector->layout)) {
        int128 integer = integer_at(vector->values, vector->layout, slot);
        return COMPARE(integer, value->integer);
    }
    struct value stored = vector_get(vector, slot);
    return value_compare(vector->type, &stored, value);
}

static inline int compare_row(struct cursor *cursor, uint32_t row, const struct key *key,
                              int *order, struct error *err) {
    const struct id_list *columns = &cursor->segment->table->key;
    *order = 0;
    for (uint32_t k = 0; k < columns->count && *order == 0; k++) {
        const struct vector *vector;
        PROPAGATE(cursor_column(cursor, columns->items[k], row / UNIT_ROWS, &vector, err));
        *order = compare_slot(vector, row % UNIT_ROWS, &key->values[k]);
    }
    return 0;
}

int cursor_seek(struct cursor *cursor, const struct key *key, uint32_t *out, struct error *err) {
    const struct footer *footer;
    PROPAGATE(segment_footer(cursor->segment, cursor->access, &footer, err));
    uint32_t unit = 0;
    while (unit + 1 < footer->unit_count &&
           key_compare(footer->first_keys[unit + 1], key->bytes) < 0)
        unit++;
    uint32_t low = unit * UNIT_ROWS, high = MIN(low + UNIT_ROWS, cursor->segment->info.row_count);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order;
        PROPAGATE(compare_row(cursor, middle, key, &order, err));
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return 0;
}

int cursor_find(struct cursor *cursor, const struct key *key, uint32_t *first, uint32_t *count,
                struct error *err) {
    struct segment *segment = cursor->segment;
    *first = *count = 0;
    if (!segment_spans(segment, key->bytes))
        return 0;
    if (!cursor->filter)
        PROPAGATE(segment_filter(segment, cursor->access, &cursor->filter, err));
    if (!filter_may_hold((struct bytes){cursor->filter->item, cursor->filter->size}, key->hash))
        return 0;
    PROPAGATE(cursor_seek(cursor, key, first, err));
    bool has_versions = segment->footer->column_count > segment->table->columns.count;
    for (int order = 0; *first + *count < segment->info.row_count && (has_versions || *count == 0);
         ++*count) {
        PROPAGATE(compare_row(cursor, *first + *count, key, &order, err));
        if (order != 0)
            break;
    }
    return 0;
}
