#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "storage/envelope.h"
#include "storage/key.h"
#include "storage/segment/chunk.h"
#include "storage/segment/dictionary.h"
#include "storage/segment/format.h"
#include "storage/segment/sample.h"
#include "storage/segment/sketch.h"
#include "types/integers.h"
#include "types/sort.h"

#define LEAST_SAMPLE_ROWS 64
#define ROWS_PER_SAMPLE_ROW 256

void segment_info_encode(struct buffer *out, const struct segment_info *info) {
    buffer_u64(out, info->file_id);
    buffer_varint(out, info->fragment);
    buffer_varint(out, info->row_count);
    buffer_varint(out, info->size);
    buffer_bytes(out, info->min_key.data, info->min_key.size);
    buffer_bytes(out, info->max_key.data, info->max_key.size);
}

struct segment_info segment_info_decode(struct reader *in) {
    struct segment_info info = {.file_id = reader_u64(in)};
    info.fragment = reader_below(in, UINT32_MAX);
    info.row_count = reader_below(in, UINT32_MAX);
    info.size = reader_varint(in);
    info.min_key = reader_bytes(in);
    info.max_key = reader_bytes(in);
    in->failed |= info.row_count == 0;
    return info;
}

static void bound_integers(const struct vector *block, uint32_t count, struct block_bounds *out) {
    int128 min = INT128_MAX, max = INT128_MIN;
    if (out->null_count == 0)
        integers_bounds(block->values, block->layout, count, &min, &max);
    for (uint32_t i = 0; out->null_count > 0 && i < count; i++) {
        int128 integer = integer_at(block->values, block->layout, i);
        min = block->nulls[i] ? min : MIN(min, integer);
        max = block->nulls[i] ? max : MAX(max, integer);
    }
    out->is_known = min >= INT64_MIN && max <= INT64_MAX;
    out->min = (int64_t)min;
    out->max = (int64_t)max;
}

static void bound_doubles(const struct vector *block, uint32_t count, struct block_bounds *out) {
    const double *reals = block->values;
    double min = NAN, max = -INFINITY; /* NaN is the greatest. */
    for (uint32_t i = 0; i < count; i++) {
        if (vector_is_null(block, i))
            continue;
        min = reals[i] < min || isnan(min) ? reals[i] : min;
        max = reals[i] > max || isnan(reals[i]) ? reals[i] : max;
    }
    out->is_known = true;
    memcpy(&out->min, &min, sizeof min);
    memcpy(&out->max, &max, sizeof max);
}

static void bounds_encode(struct buffer *footer, const struct vector *column, uint32_t row_count) {
    buffer_u8(footer, column->scale);
    for (uint32_t start = 0; start < row_count; start += VECTOR_ROWS) {
        uint32_t count = MIN(row_count - start, VECTOR_ROWS);
        struct vector block = vector_slice(column, start);
        struct block_bounds bounds = {0};
        for (uint32_t i = 0; block.nulls && i < count; i++)
            bounds.null_count += block.nulls[i];
        if (layout_is_integer(block.layout))
            bound_integers(&block, count, &bounds);
        else if (block.layout == LAYOUT_DOUBLE)
            bound_doubles(&block, count, &bounds);
        buffer_varint(footer, bounds.null_count);
        buffer_u8(footer, bounds.is_known);
        if (bounds.is_known) {
            buffer_varint(footer, (uint64_t)bounds.min);
            buffer_varint(footer, (uint64_t)bounds.max - (uint64_t)bounds.min);
        }
    }
}

static void column_encode(struct envelope_writer *writer, const struct vector *column,
                          uint32_t row_count, struct arena *scratch, struct sketch *sketch) {
    struct vector stored = dictionary_code(column, row_count, scratch);
    sketch_add(sketch, &stored, row_count);
    if (stored.dictionary)
        chunk_encode(&writer->part, &stored.dictionary->entries, stored.dictionary->count);
    envelope_end_part(writer);
    for (uint32_t start = 0; start < row_count; start += UNIT_ROWS) {
        struct vector unit = vector_slice(&stored, start);
        chunk_encode(&writer->part, &unit, MIN(row_count - start, UNIT_ROWS));
        envelope_end_part(writer);
    }
}

/* True if half the integers in the key's range are keys, so that a filter would add little. */
static bool keys_are_dense(const struct table_def *table, const struct vector *columns,
                           uint32_t row_count) {
    const struct vector *key = &columns[table->key.items[0]];
    return table->key.count == 1 && key->layout <= LAYOUT_I64 &&
           key->max - key->min < 2 * (int128)row_count;
}

static void sample_encode(struct buffer *out, const struct table_def *table,
                          const struct vector *columns, uint32_t column_count, uint32_t row_count,
                          struct arena *scratch) {
    uint32_t width = table->columns.count;
    struct type *types = ARENA_ARRAY(scratch, struct type, width);
    struct value *values = ARENA_ARRAY(scratch, struct value, width);
    uint32_t count = MIN(row_count, MAX(LEAST_SAMPLE_ROWS, row_count / ROWS_PER_SAMPLE_ROW));
    struct random random = {row_count};
    struct buffer row = {0};
    for (uint64_t i = 0; i < count; i++) { /* One from each of count equal ranges. */
        uint64_t first = i * row_count / count, end = (i + 1) * row_count / count;
        uint32_t chosen = (uint32_t)(first + random_below(&random, end - first));
        if (column_count > width && vector_get(&columns[width + VERSION_FLAGS], chosen).integer)
            continue;
        for (uint32_t c = 0; c < width; c++) {
            types[c] = table->columns.items[c].type;
            values[c] = vector_get(&columns[c], chosen);
        }
        row.size = 0;
        sample_row_encode(&row, types, values, width);
        buffer_bytes(out, row.data, row.size);
    }
    out->failed |= row.failed;
    buffer_release(&row);
}

static struct bytes key_in_arena(const struct table_def *table, const struct vector *columns,
                                 uint32_t row, struct arena *arena) {
    struct buffer key = {0};
    key_of_row(&key, table, columns, row);
    struct bytes copy = {arena_copy(arena, key.data, key.size), key.size};
    buffer_release(&key);
    return copy;
}

int segment_encode(const struct table_def *table, const struct vector *columns,
                   uint32_t column_count, uint32_t row_count, struct arena *arena,
                   struct buffer *file, struct segment_info *info, struct error *err) {
    struct arena scratch = {.budget = arena->budget};
    struct sketch *sketches = NEW_ARRAY(struct sketch, column_count);
    struct envelope_writer writer = envelope_start(file, FILE_SEGMENT);
    struct buffer footer = {0};
    buffer_varint(&footer, column_count);
    for (uint32_t c = 0; c < column_count; c++) {
        column_encode(&writer, &columns[c], row_count, &scratch, &sketches[c]);
        bounds_encode(&footer, &columns[c], row_count);
        arena_reset(&scratch);
    }
    if (!keys_are_dense(table, columns, row_count)) {
        uint64_t *hashes = arena_take(&scratch, row_count * sizeof *hashes);
        key_hash_rows(table, columns, row_count, hashes);
        filter_encode(&writer.part, hashes, row_count);
    }
    envelope_end_part(&writer);
    buffer_put(&writer.part, sketches, table->columns.count * sizeof *sketches);
    sample_encode(&writer.part, table, columns, column_count, row_count, &scratch);
    envelope_end_part(&writer);
    for (uint32_t start = 0; start < row_count; start += UNIT_ROWS) {
        struct bytes key = key_in_arena(table, columns, start, &scratch);
        buffer_bytes(&footer, key.data, key.size);
    }

    file->failed |= footer.failed;
    int rc = envelope_finish(&writer, buffer_view(&footer), err);
    info->row_count = row_count;
    info->size = file->size;
    info->min_key = key_in_arena(table, columns, 0, arena);
    info->max_key = key_in_arena(table, columns, row_count - 1, arena);
    buffer_release(&footer);
    free(sketches);
    arena_release(&scratch);
    return rc;
}

/* The usual load: its keys are integers that only rise, so there is nothing to sort or check. */
static bool keys_plainly_rise(const struct table_def *table, const struct vector *columns,
                              uint32_t row_count) {
    ARRAY_FOR_EACH (column, &table->key)
        if (columns[*column].layout > LAYOUT_I64)
            return false;
    for (uint32_t start = 0; start + 1 < row_count; start += VECTOR_ROWS) {
        uint32_t pairs = MIN(row_count - 1 - start, VECTOR_ROWS);
        int64_t values[VECTOR_ROWS + 1];
        uint8_t rises[VECTOR_ROWS] = {0};
        for (uint32_t k = table->key.count; k-- > 0;) {
            struct vector block = vector_slice(&columns[table->key.items[k]], start);
            integers_copy(values, LAYOUT_I64, block.values, block.layout, NULL, pairs + 1);
            for (uint32_t i = 0; i < pairs; i++)
                rises[i] = (values[i] < values[i + 1]) | ((values[i] == values[i + 1]) & rises[i]);
        }
        if (memchr(rises, 0, pairs))
            return false;
    }
    return true;
}

/* Points *columns at a copy in key order, unless they are in it already. */
static int sort_by_key(const struct table_def *table, const struct vector **columns,
                       uint32_t row_count, struct arena *scratch, struct error *err) {
    struct sort_key *keys = ARENA_ARRAY(scratch, struct sort_key, table->key.count);
    for (uint32_t k = 0; k < table->key.count; k++)
        keys[k].vector = &(*columns)[table->key.items[k]];
    uint32_t *order = arena_take(scratch, row_count * sizeof *order), in_place = 0;
    PROPAGATE(sort_rows(keys, table->key.count, row_count, scratch->budget, order, err));
    while (in_place < row_count && order[in_place] == in_place)
        in_place++;
    if (in_place == row_count)
        return 0;
    struct vector *sorted = ARENA_ARRAY(scratch, struct vector, table->columns.count);
    for (uint32_t c = 0; c < table->columns.count; c++)
        sorted[c] = vector_gather(&(*columns)[c], order, row_count, scratch);
    *columns = sorted;
    return 0;
}

static bool repeats_key_before(const struct table_def *table, const struct vector *columns,
                               uint32_t row) {
    ARRAY_FOR_EACH (column, &table->key) {
        struct sort_key key = {.vector = &columns[*column]};
        if (sort_key_compare(&key, row, key.vector, row - 1) != 0)
            return false;
    }
    return true;
}

static int check_distinct(const struct table_def *table, const struct vector *columns,
                          uint32_t row_count, struct arena *scratch, struct error *err) {
    uint64_t *hashes = arena_take(scratch, row_count * sizeof *hashes);
    key_hash_rows(table, columns, row_count, hashes);
    for (uint32_t row = 1; row < row_count; row++) {
        if (UNLIKELY(hashes[row] == hashes[row - 1]) && repeats_key_before(table, columns, row)) {
            key_report_duplicate(err, table, columns, row);
            return -1;
        }
    }
    return 0;
}

int segment_write(const struct table_def *table, const struct vector *columns, uint32_t row_count,
                  struct arena *arena, struct buffer *file, struct segment_info *info,
                  struct error *err) {
    ASSERT(row_count > 0 && row_count <= SEGMENT_MAX_ROWS && table->key.count > 0);
    int rc = 0;
    struct arena scratch = {.budget = arena->budget};
    if (!keys_plainly_rise(table, columns, row_count)) {
        TRY(sort_by_key(table, &columns, row_count, &scratch, err));
        TRY(check_distinct(table, columns, row_count, &scratch, err));
    }
    TRY(segment_encode(table, columns, table->columns.count, row_count, arena, file, info, err));
out:
    arena_release(&scratch);
    return rc;
}
