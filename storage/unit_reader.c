#include <stdlib.h>

#include "storage/internal.h"

/* How many units a reader that misses the cache keeps on their way from the disk. */
#define READ_AHEAD_UNITS 3

struct unit_reader {
    struct store *store;
    const struct pin *pin;
    struct id_list columns;
    struct access access;
    struct cursor cursor;
    const struct pinned_run *source;
    uint32_t unit;
    struct delta_image *image;
    struct arena missing_columns;
    uint8_t visible[UNIT_ROWS + MEMORY_PADDING];
};

struct unit_reader *unit_reader_create(struct store *store, const struct pinned_table *table,
                                       const struct id_list *columns) {
    struct unit_reader *reader = NEW(struct unit_reader);
    reader->store = store;
    reader->pin = pin_of(table);
    ARRAY_FOR_EACH (column, columns)
        ARRAY_PUSH(NULL, &reader->columns, *column);
    reader->access = waiting_access(store);
    reader->cursor.access = &reader->access;
    return reader;
}

static void read_ahead_of(struct unit_reader *reader, const struct unit *unit) {
    const struct pinned_table *table = &reader->pin->table;
    uint32_t end = table->fragment_starts[unit->fragment + 1];
    /* The caller's unit may be a copy, so it is sought. */
    uint32_t at = table->fragment_starts[unit->fragment];
    while (at < end && table->units[at].source != unit->source)
        at++;
    at += reader->unit + 1;
    for (end = MIN(end, at + READ_AHEAD_UNITS); at < end; at++)
        read_ahead(reader->store, &table->units[at], &reader->columns);
}

int unit_reader_open(struct unit_reader *reader, const struct unit *unit, const uint8_t **visible,
                     struct error *err) {
    reader->source = unit->source;
    reader->unit = unit->first_row / UNIT_ROWS;
    delta_image_release(reader->image);
    reader->image = NULL;
    arena_reset(&reader->missing_columns);
    if (!reader->pin->schema->table->is_replicated)
        reader->store->rows_scanned[unit->fragment] += unit->row_count;
    struct segment *segment = reader->source->run->segment;
    cursor_move(&reader->cursor, segment);
    const struct footer *footer;
    if (segment)
        PROPAGATE(segment_footer(segment, &reader->access, &footer, err));
    if (reader->access.misses > 0)
        read_ahead_of(reader, unit);
    reader->access.misses = 0;

    struct visibility visibility = {.rows = reader->visible};
    PROPAGATE(unit_visibility(reader->pin, unit, &reader->cursor, &visibility, err));
    *visible = visibility.is_whole ? NULL : reader->visible;
    return 0;
}

int unit_reader_column(struct unit_reader *reader, uint32_t column, struct vector *out,
                       struct error *err) {
    const struct run *run = reader->source->run;
    if (column >= reader->pin->schema->width)
        return FAIL(err, SQLSTATE_STALE_PLAN, "a column was removed during the statement");
    if (column >= reader->source->width) {
        *out = schema_missing_column(reader->pin->schema, column, &reader->missing_columns);
        return 0;
    }
    if (run->segment) {
        const struct vector *vector;
        PROPAGATE(cursor_column(&reader->cursor, column, reader->unit, &vector, err));
        segment_prefetch(run->segment, column, reader->unit);
        *out = *vector;
        return 0;
    }
    if (!reader->image)
        PROPAGATE(
            delta_image(run->delta, run->schema, reader->source->row_count, &reader->image, err));
    *out = reader->image->columns[column].vector;
    return 0;
}

void unit_reader_destroy(struct unit_reader *reader) {
    if (!reader)
        return;
    cursor_release(&reader->cursor);
    delta_image_release(reader->image);
    arena_release(&reader->missing_columns);
    free(reader->columns.items);
    free(reader);
}
