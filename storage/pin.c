/* The units of a table at a read point, and which of their rows it sees. */
#include <stdlib.h>

#include "storage/internal.h"

/* This depends only on the log up to the point's index, so every module finds the same. */
static uint32_t rows_at(const struct run *run, const struct read_point *point) {
    if (point->index < run->added_index || point->index >= run->retired_index)
        return 0;
    if (run->delta)
        return delta_count_at(run->delta, point->index);
    const struct stamp *load = run_load_stamp(run);
    uint64_t timestamp = load ? stamp_timestamp_at(load, point->index) : 0;
    bool is_seen = load && timestamp == TIMESTAMP_PENDING ? stamp_is_own(load, point)
                                                          : timestamp <= point->timestamp;
    return is_seen ? run_row_count(run) : 0;
}

static void pin_fragment(struct pin *pin, const struct run_list *runs, uint32_t fragment,
                         struct unit *units) {
    uint32_t first = pin->run_count;
    ARRAY_FOR_EACH (run, runs) {
        uint32_t rows = rows_at(*run, &pin->point);
        if (rows == 0)
            continue;
        struct pinned_run *pinned = &pin->runs[pin->run_count++];
        *pinned =
            (struct pinned_run){.run = run_retain(*run),
                                .row_count = rows,
                                .width = shared_width((*run)->schema->table, pin->schema->table)};
        for (uint32_t row = 0; row < rows; row += UNIT_ROWS)
            units[pin->table.unit_count++] =
                (struct unit){fragment, row, MIN(rows - row, UNIT_ROWS), pinned};
    }
    const struct pinned_run *replacer = NULL;
    for (uint32_t i = pin->run_count; i-- > first;) {
        pin->runs[i].next_replacer = replacer;
        replacer = run_may_replace(pin->runs[i].run) ? &pin->runs[i] : replacer;
    }
}

/* Merges have taken the point's runs from the table, but an earlier pin may still have them. */
static int share_pin(struct store *store, const struct table *table, const struct read_point *point,
                     struct pinned_table **out, struct error *err) {
    LIST_FOR_EACH (pin, &store->pins, struct pin, link) {
        if (pin->store_id == table->by_id.hash && pin->point.index == point->index &&
            pin->point.timestamp == point->timestamp && pin->point.txn_id == point->txn_id) {
            pin->references++;
            *out = &pin->table;
            return 0;
        }
    }
    return FAIL(err, SQLSTATE_SNAPSHOT_TOO_OLD,
                "table \"%s\" was merged after the statement's read point",
                table->schema->table->name);
}

int store_pin(struct store *store, uint64_t store_id, const struct read_point *point,
              struct pinned_table **out, struct error *err) {
    struct table *table;
    PROPAGATE(table_for_reading(store, store_id, point, &table, err));
    if (point->index < table->oldest_index)
        return share_pin(store, table, point, out, err);
    size_t run_count = 0, unit_count = 0;
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
        run_count += table->fragments[fragment].count;
        ARRAY_FOR_EACH (run, &table->fragments[fragment])
            unit_count += count_units(run_row_count(*run));
    }
    struct pin *pin = NEW(struct pin);
    struct unit *units = NEW_ARRAY(struct unit, unit_count);
    uint32_t *starts = NEW_ARRAY(uint32_t, store->fragment_count + 1);
    *pin = (struct pin){.table = {.units = units, .fragment_starts = starts},
                        .references = 1,
                        .store_id = store_id,
                        .point = *point,
                        .schema = schema_retain(table->schema),
                        .runs = NEW_ARRAY(struct pinned_run, run_count)};
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
        pin_fragment(pin, &table->fragments[fragment], fragment, units);
        starts[fragment + 1] = pin->table.unit_count;
    }
    list_append(&store->pins, &pin->link);
    *out = &pin->table;
    return 0;
}

void store_unpin(struct store *store, struct pinned_table *table) {
    struct pin *pin = CONTAINER_OF(table, struct pin, table);
    if (--pin->references > 0)
        return;
    list_remove(&store->pins, &pin->link);
    for (uint32_t i = 0; i < pin->run_count; i++)
        run_release(pin->runs[i].run);
    schema_release(pin->schema);
    free((void *)table->units);
    free((void *)table->fragment_starts);
    free(pin->runs);
    free(pin);
}

struct column_summary unit_summary(const struct unit *unit, uint32_t column, uint32_t row) {
    const struct pinned_run *pinned = unit->source;
    const struct segment *segment = pinned->run->segment;
    return segment && column < pinned->width
               ? segment_summary(segment, column, unit->first_row + row)
               : (struct column_summary){.has_nulls = true};
}

int unit_visibility(const struct pin *pin, const struct unit *unit, struct cursor *cursor,
                    struct visibility *visibility, struct error *err) {
    const struct pinned_run *pinned = unit->source;
    const struct run *run = pinned->run;
    uint32_t number = unit->first_row / UNIT_ROWS;
    visibility->count = unit->row_count;
    if (run->delta) {
        delta_find_visible(run->delta, unit->row_count, &pin->point, visibility->rows);
        visibility->is_whole = !memchr(visibility->rows, 0, unit->row_count);
    } else {
        PROPAGATE(run_hide_unseen(run, cursor, number, &pin->point, visibility->rows,
                                  &visibility->is_whole, err));
    }
    return hide_replaced(pinned, number, &pin->point, cursor->access, visibility, err);
}
