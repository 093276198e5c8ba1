/* Merging runs by key, in bounded memory. Of each key it keeps the versions that a snapshot at or
 * above the horizon could see: all down to the newest that was committed at or below it. */
#include <stdlib.h>

#include "storage/merge/merge.h"
#include "storage/merge/source.h"

/* An output ends at the first new key after it has so many rows. */
#define OUTPUT_ROWS (8 * UNIT_ROWS)

/* Rows of one unit of one source that are on their way to the output. */
struct pending_rows {
    struct merge_source *source;
    uint32_t unit, count;
    uint32_t rows[VECTOR_ROWS];
    int64_t versions[VERSION_COLUMN_COUNT][VECTOR_ROWS];
};

struct stamp_number {
    struct hash_link by_id;
    uint32_t number;
};

struct merger {
    struct merge *merge;
    struct merge_tools *tools;
    const struct schema *schema;
    bool may_replace;

    struct merge_source *sources;
    struct merge_source **heap; /* By key, and then the newest first. */
    uint32_t heap_count;
    struct buffer key;
    bool key_has_rows, key_is_finished;

    struct pending_rows pending;
    struct builder *columns; /* The table's, then the version columns. */
    uint32_t row_count;
    bool is_full;
    struct merge_output output;
    struct hash_table stamp_numbers;
    struct arena scratch;
};

static bool comes_before(const struct merge_source *a, const struct merge_source *b) {
    int order = key_compare(a->key, b->key);
    return order != 0 ? order < 0 : a > b;
}

static void sift_down(struct merger *merger, uint32_t at) {
    struct merge_source **heap = merger->heap, *sinking = heap[at];
    for (uint32_t child; (child = 2 * at + 1) < merger->heap_count; at = child) {
        child += child + 1 < merger->heap_count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static int copy_pending(struct merger *merger, struct error *err) {
    struct pending_rows *pending = &merger->pending;
    uint32_t width = merger->schema->width;
    size_t size = 0;
    if (pending->count == 0)
        return 0;
    uint32_t held = shared_width(pending->source->input->run->schema->table, merger->schema->table);
    for (uint32_t column = 0; column < width; column++) {
        struct vector missing;
        const struct vector *vector = &missing;
        if (column < held)
            PROPAGATE(source_column(pending->source, column, pending->unit, &vector, err));
        else
            missing = schema_missing_column(merger->schema, column, &merger->scratch);
        PROPAGATE(
            builder_append(&merger->columns[column], vector, pending->rows, pending->count, err));
        size += builder_size(&merger->columns[column]);
    }
    for (uint32_t column = 0; column < VERSION_COLUMN_COUNT; column++) {
        struct vector vector = {pending->versions[column], .type = TYPE_INT8, .layout = LAYOUT_I64};
        vector_tighten(&vector, pending->count);
        PROPAGATE(
            builder_append(&merger->columns[width + column], &vector, NULL, pending->count, err));
    }
    pending->count = 0;
    merger->is_full = size >= merger->tools->output_size;
    return 0;
}

static int end_output(struct merger *merger, struct error *err) {
    int rc = 0;
    struct merge_tools *tools = merger->tools;
    struct merge_output *output = &merger->output;
    struct buffer file = {0};
    TRY(copy_pending(merger, err));
    if (merger->row_count == 0)
        goto out;
    uint32_t width = merger->schema->width, all = width + VERSION_COLUMN_COUNT;
    struct vector *vectors = ARENA_ARRAY(&merger->scratch, struct vector, all);
    for (uint32_t column = 0; column < all; column++)
        vectors[column] = merger->columns[column].vector;
    output->info.file_id = random_next(&tools->file_ids);
    output->info.fragment = merger->merge->fragment;
    output->versions.may_replace = merger->may_replace;
    TRY(segment_encode(merger->schema->table, vectors, output->versions.has_versions ? all : width,
                       merger->row_count, tools->arena, &file, &output->info, err));
    TRY(disk_write(tools->disk, file_name_of(FILE_SEGMENT, output->info.file_id).text,
                   buffer_view(&file), err));
    ARRAY_PUSH(tools->arena, &merger->merge->outputs, *output);

    *output = (struct merge_output){0};
    for (uint32_t column = 0; column < all; column++)
        builder_release(&merger->columns[column]);
    merger->row_count = 0;
    merger->is_full = false;
    hash_table_release(&merger->stamp_numbers);
    merger->stamp_numbers = (struct hash_table){0};
    arena_reset(&merger->scratch);
out:
    buffer_release(&file);
    return rc;
}

/* The value of the column VERSION_MOMENT. */
static int64_t stored_moment(struct merger *merger, struct moment moment) {
    struct merge_output *output = &merger->output;
    if (!moment.stamp) {
        output->versions.newest_timestamp =
            MAX(output->versions.newest_timestamp, moment.timestamp);
        return (int64_t)moment.timestamp;
    }
    struct stamp_number *known =
        HASH_TABLE_FIND(&merger->stamp_numbers, moment.stamp->id, struct stamp_number, by_id);
    if (!known) {
        known = ARENA_NEW(&merger->scratch, struct stamp_number);
        known->number = output->stamp_ids.count;
        hash_table_insert(&merger->stamp_numbers, &known->by_id, moment.stamp->id);
        ARRAY_PUSH(merger->tools->arena, &output->stamp_ids, moment.stamp->id);
    }
    return -1 - (int64_t)known->number;
}

static int keep(struct merger *merger, struct merge_source *source, struct moment moment,
                bool is_delete, struct error *err) {
    struct pending_rows *pending = &merger->pending;
    uint32_t row = source_row(source);
    if (pending->source != source || pending->unit != row / UNIT_ROWS ||
        pending->count == VECTOR_ROWS)
        PROPAGATE(copy_pending(merger, err));
    int64_t stored = stored_moment(merger, moment);
    int64_t flags =
        (is_delete ? VERSION_IS_DELETE : 0) | (merger->key_has_rows ? VERSION_IS_OLDER : 0);
    pending->source = source;
    pending->unit = row / UNIT_ROWS;
    pending->rows[pending->count] = row % UNIT_ROWS;
    pending->versions[VERSION_MOMENT][pending->count] = stored;
    pending->versions[VERSION_FLAGS][pending->count++] = flags;
    merger->output.versions.has_versions |= stored != 0 || flags != 0;
    merger->output.versions.dead_rows += flags != 0;
    merger->row_count++;
    merger->key_has_rows = true;
    return 0;
}

static int take_version(struct merger *merger, struct merge_source *source, struct error *err) {
    if (key_compare(source->key, buffer_view(&merger->key)) != 0) {
        if (merger->is_full || merger->row_count >= OUTPUT_ROWS)
            PROPAGATE(end_output(merger, err));
        merger->key.size = 0;
        buffer_put(&merger->key, source->key.data, source->key.size);
        merger->key_has_rows = merger->key_is_finished = false;
    }
    struct moment moment;
    bool is_delete;
    PROPAGATE(source_version(source, &moment, &is_delete, err));
    if (merger->key_is_finished || moment_is_aborted(moment))
        return 0;
    if (!moment.stamp && moment.timestamp <= merger->tools->horizon) {
        merger->key_is_finished = true;
        moment.timestamp = 0;
        if (is_delete && merger->merge->is_bottom)
            return 0;
    }
    return keep(merger, source, moment, is_delete, err);
}

static int merge_sources(struct merger *merger, struct error *err) {
    for (uint32_t at = merger->heap_count; at-- > 0;)
        sift_down(merger, at);
    while (merger->heap_count > 0) {
        struct merge_source *source = merger->heap[0];
        PROPAGATE(take_version(merger, source, err));
        PROPAGATE(source_advance(source, err));
        if (source->position == source->input->row_count) {
            PROPAGATE(copy_pending(merger, err));
            merge_source_close(source);
            merger->heap[0] = merger->heap[--merger->heap_count];
        }
        sift_down(merger, 0);
    }
    PROPAGATE(buffer_check(&merger->key, err));
    return end_output(merger, err);
}

int merge_write(struct merge *merge, struct merge_tools *tools, struct error *err) {
    struct merger *merger = NEW(struct merger);
    /* The newest input has every column that is still in use. */
    const struct schema *schema = merge->inputs.items[merge->inputs.count - 1].run->schema;
    uint32_t column_count = schema->width + VERSION_COLUMN_COUNT;
    merger->merge = merge;
    merger->tools = tools;
    merger->schema = schema;
    merger->sources = NEW_ARRAY(struct merge_source, merge->inputs.count);
    merger->heap = NEW_ARRAY(struct merge_source *, merge->inputs.count);
    merger->columns = NEW_ARRAY(struct builder, column_count);
    for (uint32_t column = 0; column < column_count; column++)
        builder_init(&merger->columns[column],
                     column < schema->width ? schema->types[column].id : TYPE_INT8, NULL);
    ARRAY_FOR_EACH (input, &merge->inputs) {
        merger->heap[merger->heap_count] = &merger->sources[merger->heap_count];
        merge_source_open(merger->heap[merger->heap_count++], input, tools->access);
        merger->may_replace |= !merge->is_bottom && run_may_replace(input->run);
    }

    merge->outputs.count = 0;
    int rc = merge_sources(merger, err);

    for (uint32_t i = 0; i < merge->inputs.count; i++)
        merge_source_close(&merger->sources[i]);
    for (uint32_t column = 0; column < column_count; column++)
        builder_release(&merger->columns[column]);
    hash_table_release(&merger->stamp_numbers);
    arena_release(&merger->scratch);
    buffer_release(&merger->key);
    free(merger->columns);
    free(merger->heap);
    free(merger->sources);
    free(merger);
    return rc;
}
