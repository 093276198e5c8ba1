/* Estimates come from the segments' footers and digests, and from the deltas themselves. They count
 * uncommitted rows too, so a transaction plans well on what it has just loaded. */
#include "storage/statistics.h"

#include <stdlib.h>

#include "storage/internal.h"
#include "storage/segment/sample.h"
#include "storage/segment/sketch.h"

#define SAMPLE_ROWS 1024
/* They are gathered again after changes to one in so many rows, and a few more. */
#define STALE_DIVISOR 10
#define STALE_SLACK_ROWS 500

struct shared_statistics {
    struct table_statistics statistics;
    atomic_uint references;
    struct schema *schema;
    uint64_t changed_rows; /* The table's count of them, when these were gathered. */
    struct arena arena;
};

/* A pin of all that is applied, for a thread that may wait; and the visible rows of its runs. */
struct survey {
    struct store *store;
    uint64_t store_id, txn_id;
    struct pinned_table *table; /* NULL if the store id is unknown. */
    uint64_t changed_rows;
    struct fragment_size *fragments;
    uint64_t *run_rows;
    uint64_t row_count;
};

static void survey_pin(void *argument, struct completion *completion) {
    struct survey *survey = argument;
    const struct table *table = table_find(survey->store, survey->store_id);
    struct read_point point = {READ_NEWEST, READ_NEWEST, survey->txn_id};
    int rc =
        table ? store_pin(survey->store, survey->store_id, &point, &survey->table, completion->err)
              : 0;
    survey->changed_rows = table ? table->changed_rows : 0;
    for (uint32_t i = 0; survey->table && i < survey->table->unit_count; i++) {
        const struct unit *unit = &survey->table->units[i];
        const struct run *run = ((const struct pinned_run *)unit->source)->run;
        if (unit->first_row == 0)
            survey->fragments[unit->fragment].bytes +=
                run->delta ? run->delta->arena.size : run->segment->info.size;
    }
    complete(completion, rc);
}

static void survey_unpin(void *argument, struct completion *completion) {
    struct survey *survey = argument;
    store_unpin(survey->store, survey->table);
    complete(completion, 0);
}

static int survey_start(struct survey *survey, struct error *err) {
    memset(survey->fragments, 0, survey->store->fragment_count * sizeof *survey->fragments);
    PROPAGATE(io_call(survey->store->io, survey_pin, survey, err));
    if (!survey->table)
        return 0;
    int rc = 0;
    const struct pin *pin = pin_of(survey->table);
    struct access access = waiting_access(survey->store);
    struct cursor cursor = {.access = &access};
    uint8_t rows[UNIT_ROWS];
    survey->run_rows = NEW_ARRAY(uint64_t, pin->run_count);
    for (uint32_t i = 0; i < pin->table.unit_count; i++) {
        const struct unit *unit = &pin->table.units[i];
        const struct pinned_run *run = unit->source;
        struct visibility visibility = {.rows = rows};
        cursor_move(&cursor, run->run->segment);
        TRY(unit_visibility(pin, unit, &cursor, &visibility, err));
        uint32_t count = visibility.is_whole ? unit->row_count : 0;
        for (uint32_t row = 0; !visibility.is_whole && row < unit->row_count; row++)
            count += rows[row];
        survey->run_rows[run - pin->runs] += count;
        survey->fragments[unit->fragment].row_count += count;
        survey->row_count += count;
    }
out:
    cursor_release(&cursor);
    return rc;
}

/* Passes on the outcome of the work that used it. */
static int survey_end(struct survey *survey, int rc, struct error *err) {
    struct error unpin_err;
    free(survey->run_rows);
    if (survey->table &&
        io_call(survey->store->io, survey_unpin, survey, rc == 0 ? err : &unpin_err) != 0)
        return -1;
    return rc;
}

int store_fragment_sizes(struct store *store, uint64_t store_id, struct fragment_size *out,
                         struct error *err) {
    struct survey survey = {store, store_id, .fragments = out};
    return survey_end(&survey, survey_start(&survey, err), err);
}

struct gatherer {
    const struct schema *schema;
    struct access access;
    struct arena *arena; /* The result's. */
    struct arena scratch;
    struct column_statistics *columns; /* At first, null_fraction counts NULLs. */
    struct sketch *sketches;
    uint64_t stored_rows;
    ARRAY(struct bytes) offered; /* The rows that the current run offers for the sample. */
    ARRAY(struct bytes) sample;
};

static void widen_bounds(struct gatherer *gatherer, uint32_t column, const struct value *min,
                         const struct value *max) {
    struct column_statistics *statistics = &gatherer->columns[column];
    enum type_id type = gatherer->schema->types[column].id;
    if (min->is_null)
        return;
    if (statistics->min.is_null || value_compare(type, min, &statistics->min) < 0)
        statistics->min = *min;
    if (statistics->max.is_null || value_compare(type, max, &statistics->max) > 0)
        statistics->max = *max;
}

static int gather_segment(struct gatherer *gatherer, const struct run *run, uint32_t width,
                          struct error *err) {
    struct segment *segment = run->segment;
    struct cache_slot *digest;
    PROPAGATE(segment_digest(segment, &gatherer->access, &digest, err));
    struct reader in = reader_of(
        (struct bytes){arena_copy(&gatherer->scratch, digest->item, digest->size), digest->size});
    cache_unpin(digest);
    const struct footer *footer = segment->footer;
    for (uint32_t column = 0; column < run->schema->width; column++) {
        const struct sketch *sketch = (const void *)reader_take(&in, sizeof *sketch);
        if (column >= width)
            continue;
        if (sketch)
            sketch_merge(&gatherer->sketches[column], sketch);
        for (uint32_t block = 0; block < footer->block_count; block++) {
            struct column_summary summary = segment_summary(segment, column, block * VECTOR_ROWS);
            if (summary.has_bounds)
                widen_bounds(gatherer, column, &summary.min, &summary.max);
            gatherer->columns[column].null_fraction +=
                footer->bounds[column * footer->block_count + block].null_count;
        }
    }
    while (in.left > 0 && !in.failed)
        ARRAY_PUSH(&gatherer->scratch, &gatherer->offered, reader_bytes(&in));
    gatherer->stored_rows += segment->info.row_count;
    return 0;
}

static int gather_delta(struct gatherer *gatherer, const struct pinned_run *run, uint32_t width,
                        struct error *err) {
    struct delta_image *image;
    PROPAGATE(delta_image(run->run->delta, run->run->schema, run->row_count, &image, err));
    for (uint32_t column = 0; column < width; column++)
        sketch_add(&gatherer->sketches[column], &image->columns[column].vector, run->row_count);
    for (uint32_t row = 0; row < run->row_count; row++) {
        const struct version *version = delta_version(run->run->delta, row);
        if (version->row_size == 0 || version->stamp->timestamp == TIMESTAMP_ABORTED)
            continue;
        ARRAY_PUSH(&gatherer->scratch, &gatherer->offered, version_row(version));
        gatherer->stored_rows++;
        for (uint32_t column = 0; column < width; column++) {
            const struct vector *vector = &image->columns[column].vector;
            struct value value = vector_get(vector, row);
            gatherer->columns[column].null_fraction += value.is_null;
            if (vector->layout <= LAYOUT_DOUBLE)
                widen_bounds(gatherer, column, &value, &value);
        }
    }
    delta_image_release(image);
    return 0;
}

/* For the columns from this one on, which a run of so many rows lacks. */
static void gather_missing(struct gatherer *gatherer, uint32_t column, uint64_t row_count) {
    for (; column < gatherer->schema->width; column++) {
        struct vector vector = schema_missing_column(gatherer->schema, column, &gatherer->scratch);
        struct value value = vector_get(&vector, 0);
        sketch_add(&gatherer->sketches[column], &vector, 1);
        gatherer->columns[column].null_fraction += value.is_null ? (double)row_count : 0;
        if (vector.layout <= LAYOUT_DOUBLE)
            widen_bounds(gatherer, column, &value, &value);
    }
}

/* Keeps the first width columns of the row. */
static int add_to_sample(struct gatherer *gatherer, const struct schema *schema, uint32_t width,
                         struct bytes row, struct error *err) {
    int rc = 0;
    struct buffer cut = {0};
    struct value *values = ARENA_ARRAY(&gatherer->scratch, struct value, schema->width);
    TRY(schema_decode_row(schema, row, values, err));
    sample_row_encode(&cut, schema->types, values, width);
    TRY(buffer_check(&cut, err));
    ARRAY_PUSH(gatherer->arena, &gatherer->sample,
               {arena_copy(gatherer->arena, cut.data, cut.size), cut.size});
out:
    buffer_release(&cut);
    return rc;
}

/* Each run gives the sample its share of the rows, evenly spaced, as far as it has them. */
static int gather_runs(struct gatherer *gatherer, const struct survey *survey, struct error *err) {
    const struct pin *pin = pin_of(survey->table);
    uint64_t wanted = MIN(survey->row_count, SAMPLE_ROWS), rows_before = 0;
    for (uint32_t i = 0; i < pin->run_count; i++) {
        const struct pinned_run *run = &pin->runs[i];
        if (survey->run_rows[i] == 0)
            continue;
        arena_reset(&gatherer->scratch);
        memset(&gatherer->offered, 0, sizeof gatherer->offered);
        uint32_t width = shared_width(run->run->schema->table, gatherer->schema->table);
        uint64_t stored_before = gatherer->stored_rows;
        PROPAGATE(run->run->delta ? gather_delta(gatherer, run, width, err)
                                  : gather_segment(gatherer, run->run, width, err));
        gather_missing(gatherer, width, gatherer->stored_rows - stored_before);
        uint64_t taken_before = rows_before * wanted / survey->row_count;
        rows_before += survey->run_rows[i];
        uint64_t share = rows_before * wanted / survey->row_count - taken_before;
        share = MIN(share, gatherer->offered.count);
        for (uint64_t k = 0; k < share; k++) {
            struct bytes row =
                gatherer->offered.items[(2 * k + 1) * gatherer->offered.count / (2 * share)];
            PROPAGATE(add_to_sample(gatherer, run->run->schema, width, row, err));
        }
    }
    return 0;
}

static int finish_columns(struct gatherer *gatherer, uint64_t row_count, struct error *err) {
    const struct schema *schema = gatherer->schema;
    uint32_t count = gatherer->sample.count;
    struct value *rows =
        ARENA_ARRAY(&gatherer->scratch, struct value, (size_t)count * schema->width);
    struct value *values = ARENA_ARRAY(&gatherer->scratch, struct value, count);
    for (size_t i = 0; i < count; i++)
        PROPAGATE(
            schema_decode_row(schema, gatherer->sample.items[i], &rows[i * schema->width], err));
    for (uint32_t column = 0; column < schema->width; column++) {
        struct column_statistics *statistics = &gatherer->columns[column];
        bool is_key = schema->table->key.count == 1 && schema->table->key.items[0] == column;
        double distinct = is_key ? (double)row_count : sketch_estimate(&gatherer->sketches[column]);
        statistics->null_fraction /= (double)MAX(gatherer->stored_rows, 1);
        statistics->distinct_count =
            MIN(distinct, (double)row_count * (1 - statistics->null_fraction));
        for (size_t i = 0; i < count; i++)
            values[i] = rows[i * schema->width + column];
        statistics->sample =
            vector_from_values(schema->types[column].id, values, count, gatherer->arena);
    }
    return 0;
}

static int gather(struct store *store, const struct table_def *table,
                  struct shared_statistics *shared, struct error *err) {
    int rc = 0;
    struct arena *arena = &shared->arena;
    struct schema *schema = shared->schema = schema_create(table);
    struct survey survey = {store, table->store_id, ANY_TXN,
                            .fragments = NEW_ARRAY(struct fragment_size, store->fragment_count)};
    struct gatherer gatherer = {schema, waiting_access(store), arena,
                                .columns =
                                    ARENA_ARRAY(arena, struct column_statistics, schema->width),
                                .sketches = NEW_ARRAY(struct sketch, schema->width)};
    for (uint32_t column = 0; column < schema->width; column++)
        gatherer.columns[column].min = gatherer.columns[column].max = NULL_VALUE;
    TRY(survey_start(&survey, err));
    if (survey.table)
        TRY(gather_runs(&gatherer, &survey, err));
    TRY(finish_columns(&gatherer, survey.row_count, err));
    uint64_t *fragment_rows = ARENA_ARRAY(arena, uint64_t, store->fragment_count);
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++)
        fragment_rows[fragment] = survey.fragments[fragment].row_count;
    shared->statistics = (struct table_statistics){survey.row_count, fragment_rows,
                                                   gatherer.sample.count, gatherer.columns};
    shared->changed_rows = survey.changed_rows;
out:
    arena_release(&gatherer.scratch);
    free(gatherer.sketches);
    free(survey.fragments);
    return survey_end(&survey, rc, err);
}

static struct table_statistics *retain_if_fresh(struct store *store,
                                                const struct table_def *definition) {
    pthread_mutex_lock(&store->lock);
    const struct table *table = table_find(store, definition->store_id);
    struct shared_statistics *shared = table ? (struct shared_statistics *)table->statistics : NULL;
    uint64_t rows = shared ? shared->statistics.row_count : 0;
    bool is_fresh = shared && have_same_columns(shared->schema->table, definition) &&
                    table->changed_rows - shared->changed_rows <=
                        rows / STALE_DIVISOR + MIN(rows, STALE_SLACK_ROWS);
    if (is_fresh)
        shared->references++;
    pthread_mutex_unlock(&store->lock);
    return is_fresh ? &shared->statistics : NULL;
}

static void remember(struct store *store, uint64_t store_id, struct shared_statistics *shared) {
    pthread_mutex_lock(&store->lock);
    struct table *table = table_find(store, store_id);
    if (table) {
        statistics_release(table->statistics);
        table->statistics = &shared->statistics;
        shared->references++;
    }
    pthread_mutex_unlock(&store->lock);
}

int store_statistics(struct store *store, const struct table_def *table,
                     struct table_statistics **out, struct error *err) {
    if ((*out = retain_if_fresh(store, table)))
        return 0;
    struct shared_statistics *shared = NEW(struct shared_statistics);
    shared->references = 1;
    shared->arena.budget = store->budget;
    if (gather(store, table, shared, err) != 0) {
        statistics_release(&shared->statistics);
        return -1;
    }
    remember(store, table->store_id, shared);
    *out = &shared->statistics;
    return 0;
}

void statistics_release(struct table_statistics *statistics) {
    struct shared_statistics *shared = (struct shared_statistics *)statistics;
    if (!shared || --shared->references > 0)
        return;
    schema_release(shared->schema);
    arena_release(&shared->arena);
    free(shared);
}
