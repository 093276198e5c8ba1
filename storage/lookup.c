/* Finding one key's row: in each run from the newest to the oldest, until a version is seen. */
#include <stdlib.h>

#include "storage/operation.h"
#include "types/row.h"

struct search {
    const struct table_def *table; /* NULL if the row is not wanted. */
    struct bytes key_bytes;
    struct key key; /* Decoded when a segment first needs it. */
    struct read_point point;
    struct cursor *cursor;
    struct arena *arena;
    struct buffer *row;
    bool is_found;
    struct found_row found;
};

/* A search of one segment, repeated in the background only to cache what it reads. That stays
 * pinned through the completion, so that asking again gets further. */
struct parked_search {
    struct operation operation;
    struct run *run;
    struct search search;
    struct cursor cursor;
    struct arena arena;
    struct buffer row;
};

static void search_delta(struct search *search, const struct delta *delta) {
    for (uint16_t at = delta_find(delta, search->key_bytes);
         at != NO_VERSION && !search->is_found;) {
        const struct version *version = delta_version(delta, at);
        struct moment moment = moment_of(version->stamp);
        search->is_found = moment_is_seen(moment, &search->point);
        if (search->is_found)
            search->found =
                (struct found_row){.row = version_row(version), .timestamp = moment.timestamp};
        at = version->previous;
    }
}

static int read_row(struct search *search, const struct schema *schema, uint32_t row,
                    struct error *err) {
    uint32_t width = search->table ? shared_width(schema->table, search->table) : schema->width;
    struct value *values = arena_take(search->arena, width * sizeof *values);
    for (uint32_t column = 0; column < width; column++)
        PROPAGATE(cursor_value(search->cursor, column, row, &values[column], err));
    buffer_recycle(search->row);
    row_encode(search->row, schema->types, values, width);
    search->found.row = buffer_view(search->row);
    return buffer_check(search->row, err);
}

static int search_segment(struct search *search, const struct run *run, struct error *err) {
    uint32_t first, count, flags;
    if (!search->key.values)
        PROPAGATE(
            schema_decode_key(run->schema, search->key_bytes, search->arena, &search->key, err));
    cursor_move(search->cursor, run->segment);
    PROPAGATE(cursor_find(search->cursor, &search->key, &first, &count, err));
    for (uint32_t row = first; row < first + count; row++) {
        struct moment moment;
        PROPAGATE(run_read_version(run, search->cursor, row, &moment, &flags, err));
        if (moment_is_seen(moment, &search->point)) {
            search->is_found = true;
            search->found.timestamp = moment.timestamp;
            return flags & VERSION_IS_DELETE ? 0 : read_row(search, run->schema, row, err);
        }
    }
    return 0;
}

static int parked_work(struct operation *operation) {
    struct parked_search *parked = (struct parked_search *)operation;
    return search_segment(&parked->search, parked->run, &operation->err);
}

static void parked_release(struct operation *operation) {
    struct parked_search *parked = (struct parked_search *)operation;
    cursor_release(&parked->cursor);
    arena_release(&parked->arena);
    buffer_release(&parked->row);
    run_release(parked->run);
}

static void park(struct store *store, const struct search *search, struct run *run,
                 struct completion *completion) {
    struct parked_search *parked = NEW(struct parked_search);
    struct bytes key = search->key_bytes;
    parked->operation = (struct operation){
        .work = parked_work, .release = parked_release, .completion = completion};
    parked->run = run_retain(run);
    parked->cursor.access = &parked->operation.access;
    parked->search = (struct search){
        .key_bytes = {arena_copy(&parked->arena, key.data, key.size), key.size},
        .point = search->point,
        .cursor = &parked->cursor,
        .arena = &parked->arena,
        .row = &parked->row,
    };
    operation_submit(store, &parked->operation);
}

int store_lookup(struct store *store, const struct row_key *key, const struct read_point *point,
                 struct completion *completion, struct found_row *out, struct error *err) {
    struct table *table;
    PROPAGATE(table_for_reading(store, key->store_id, point, &table, err));
    ASSERT(key->fragment < store->fragment_count);
    if (point->index < store->departed_indexes[key->fragment] &&
        !table->schema->table->is_replicated)
        return FAIL(err, SQLSTATE_STALE_PLAN, "the fragment has moved to another cluster");
    arena_reset(&store->lookup_arena);
    struct search search = {.table = table->schema->table,
                            .key_bytes = key->key,
                            .point = *point,
                            .cursor = &store->lookup_cursor,
                            .arena = &store->lookup_arena,
                            .row = &store->found_row};
    const struct run_list *runs = &table->fragments[key->fragment];
    int rc = 0;
    for (uint32_t i = runs->count; i-- > 0 && rc == 0 && !search.is_found;) {
        struct run *run = runs->items[i];
        if (!run_is_live(run))
            continue;
        if (run->delta)
            search_delta(&search, run->delta);
        else if (segment_spans(run->segment, key->key))
            rc = search_segment(&search, run, err);
        if (rc == WOULD_BLOCK)
            park(store, &search, run, completion);
    }
    cursor_move(search.cursor, NULL);
    *out = rc == WOULD_BLOCK ? (struct found_row){.is_parked = true} : search.found;
    return rc == WOULD_BLOCK ? 0 : rc;
}
