/* The hashes of the new keys go into a set, and the other rows that could equal one probe it. Only
 * equal hashes make anyone look at the keys themselves. */
#include "storage/key_check.h"

#include <stdlib.h>

#include "storage/internal.h"

/* More new rows than this are checked in several passes, each for a share of the hashes. */
#define ROWS_PER_PASS (1024 * 1024)

struct checked_unit {
    const struct unit *unit;
    bool is_new;
};

struct check {
    const struct table_def *table;
    struct unit_reader *reader;
    struct arena arena;
    ARRAY(struct checked_unit) units; /* The new ones first. */
    uint64_t new_rows;

    struct vector *columns; /* Of the open unit. */
    const uint8_t *visible;
    uint64_t *hashes;

    uint64_t *set; /* 0 is an empty bucket. */
    size_t bucket_count;
};

static bool is_new(const struct pin *pin, const struct run *run, uint64_t since_index) {
    const struct stamp *stamp = run_load_stamp(run);
    return stamp && stamp->txn_id == pin->point.txn_id && stamp->index > since_index;
}

/* Whether the run's keys could meet those of another, where one of the two is new. */
static bool may_collide(const struct pin *pin, const struct pinned_run *run,
                        const struct pinned_run *first, const struct pinned_run *last,
                        uint64_t since_index) {
    for (const struct pinned_run *other = first; other <= last; other++) {
        const struct run *a = run->run, *b = other->run;
        if (a != b && (is_new(pin, a, since_index) || is_new(pin, b, since_index)) &&
            (a->delta || b->delta || segments_overlap(a->segment, b->segment)))
            return true;
    }
    return false;
}

static void choose_units(struct check *check, const struct pin *pin, uint32_t fragment,
                         uint64_t since_index, bool wants_new) {
    const struct unit *first = &pin->table.units[pin->table.fragment_starts[fragment]];
    const struct unit *end = &pin->table.units[pin->table.fragment_starts[fragment + 1]];
    bool is_chosen = false;
    for (const struct unit *unit = first; unit < end; unit++) {
        const struct pinned_run *run = unit->source;
        if (unit->first_row == 0)
            is_chosen = is_new(pin, run->run, since_index) == wants_new &&
                        may_collide(pin, run, first->source, end[-1].source, since_index);
        if (is_chosen)
            ARRAY_PUSH(&check->arena, &check->units, {unit, wants_new});
        check->new_rows += is_chosen && wants_new ? unit->row_count : 0;
    }
}

static int open_unit(struct check *check, const struct unit *unit, struct error *err) {
    PROPAGATE(unit_reader_open(check->reader, unit, &check->visible, err));
    ARRAY_FOR_EACH (column, &check->table->key)
        PROPAGATE(unit_reader_column(check->reader, *column, &check->columns[*column], err));
    key_hash_rows(check->table, check->columns, unit->row_count, check->hashes);
    for (uint32_t row = 0; row < unit->row_count; row++)
        check->hashes[row] = !check->visible || check->visible[row] ? check->hashes[row] | 1 : 0;
    return 0;
}

static bool has_key(const struct buffer *keys, struct bytes key) {
    for (struct reader in = reader_of(buffer_view(keys)); in.left > 0 && !in.failed;)
        if (key_compare(reader_bytes(&in), key) == 0)
            return true;
    return false;
}

static int compare_keys_with_hash(struct check *check, uint64_t hash, struct error *err) {
    int rc = 0;
    struct buffer keys = {0}, key = {0};
    ARRAY_FOR_EACH (checked, &check->units) {
        TRY(open_unit(check, checked->unit, err));
        for (uint32_t row = 0; row < checked->unit->row_count; row++) {
            if (check->hashes[row] != hash)
                continue;
            key.size = 0;
            key_of_row(&key, check->table, check->columns, row);
            if (has_key(&keys, buffer_view(&key))) {
                key_report_duplicate(err, check->table, check->columns, row);
                TRY(-1);
            }
            buffer_bytes(&keys, key.data, key.size);
        }
    }
out:
    buffer_release(&keys);
    buffer_release(&key);
    return rc;
}

static int check_unit(struct check *check, const struct checked_unit *checked, uint64_t pass,
                      uint64_t pass_count, struct error *err) {
    PROPAGATE(open_unit(check, checked->unit, err));
    size_t mask = check->bucket_count - 1;
    for (uint32_t row = 0; row < checked->unit->row_count; row++) {
        uint64_t hash = check->hashes[row];
        if (hash == 0 || (hash >> 32) * pass_count >> 32 != pass)
            continue;
        size_t bucket = hash >> 1 & mask;
        while (check->set[bucket] != 0 && check->set[bucket] != hash)
            bucket = (bucket + 1) & mask;
        if (UNLIKELY(check->set[bucket] == hash)) {
            PROPAGATE(compare_keys_with_hash(check, hash, err));
            PROPAGATE(open_unit(check, checked->unit, err));
        } else if (checked->is_new) {
            check->set[bucket] = hash;
        }
    }
    return 0;
}

int store_check_keys(struct store *store, const struct pinned_table *table, uint32_t fragment,
                     uint64_t since_index, struct error *err) {
    int rc = 0;
    const struct pin *pin = pin_of(table);
    struct check check = {.table = pin->schema->table, .arena.budget = store->budget};
    choose_units(&check, pin, fragment, since_index, true);
    if (check.new_rows == 0)
        goto out;
    choose_units(&check, pin, fragment, since_index, false);
    check.reader = unit_reader_create(store, table, &check.table->key);
    check.columns = ARENA_ARRAY(&check.arena, struct vector, pin->schema->width);
    check.hashes = ARENA_ARRAY(&check.arena, uint64_t, UNIT_ROWS);

    uint64_t pass_count = (check.new_rows + ROWS_PER_PASS - 1) / ROWS_PER_PASS;
    for (check.bucket_count = 1; check.bucket_count < 2 * check.new_rows / pass_count;)
        check.bucket_count *= 2;
    check.set = arena_alloc(&check.arena, check.bucket_count * sizeof *check.set, err);
    TRY(check.set ? 0 : -1);
    for (uint64_t pass = 0; pass < pass_count; pass++) {
        memset(check.set, 0, check.bucket_count * sizeof *check.set);
        ARRAY_FOR_EACH (checked, &check.units)
            TRY(check_unit(&check, checked, pass, pass_count, err));
    }
out:
    unit_reader_destroy(check.reader);
    arena_release(&check.arena);
    return rc;
}
