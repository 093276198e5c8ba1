/* Segments and their parts: what is written comes back, and damage never does. */
#include <stdlib.h>

#include "storage/segment/chunk.h"
#include "storage/segment/cursor.h"
#include "storage/segment/packing.h"
#include "storage/segment/sketch.h"
#include "tests/sim/sim.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"

static const enum type_id value_types[] = {TYPE_INT8, TYPE_NUMERIC, TYPE_FLOAT8, TYPE_TEXT,
                                           TYPE_CHAR};
#define WIDTH (1 + ARRAY_COUNT(value_types))

static void draw_block(struct random *random, int64_t *values, uint32_t count, uint32_t bits) {
    uint64_t mask = bits == 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
    uint64_t base = random_next(random), form = random_below(random, 3), last = base;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t draw = random_next(random) & mask;
        if (form == 0 || (form == 1 && random_below(random, 20) == 0))
            last = base + draw;
        else if (form == 2)
            last += draw;
        values[i] = (int64_t)last;
    }
}

TEST(blocks_of_every_width_and_form_come_back) {
    static const uint32_t counts[] = {1, 2, 7, 100, VECTOR_ROWS - 1, VECTOR_ROWS};
    struct random random = {1};
    int64_t values[VECTOR_ROWS], decoded[VECTOR_ROWS];
    for (uint32_t round = 0; round < 65 * 30; round++) {
        uint32_t count = counts[random_below(&random, ARRAY_COUNT(counts))];
        struct buffer packed = {0};
        draw_block(&random, values, count, round % 65);
        block_pack(&packed, values, count);
        struct reader in = reader_of(buffer_view(&packed));
        block_unpack(&in, decoded, count);
        ck_assert(reader_done(&in) && memcmp(values, decoded, count * sizeof *values) == 0);

        in = reader_of((struct bytes){packed.data, random_below(&random, packed.size)});
        block_unpack(&in, decoded, count);
        ck_assert(in.failed);
        buffer_release(&packed);
    }
}

TEST(steps_and_runs_take_almost_no_space) {
    int64_t steps[VECTOR_ROWS], runs[VECTOR_ROWS];
    for (int64_t i = 0; i < VECTOR_ROWS; i++) {
        steps[i] = 1000000 + 32 * i;
        runs[i] = (int64_t)hash_mix((uint64_t)i / 512);
    }
    struct buffer packed = {0};
    block_pack(&packed, steps, VECTOR_ROWS);
    block_pack(&packed, runs, VECTOR_ROWS);
    ck_assert_uint_lt(packed.size, 100);
    buffer_release(&packed);
}

TEST(a_sketch_estimates_distinct_values) {
    struct arena arena = {0};
    for (uint32_t distinct = 10; distinct <= 100000; distinct *= 10) {
        struct vector vector = vector_allocate(TYPE_INT8, LAYOUT_I64, 2 * distinct, &arena);
        for (uint32_t i = 0; i < 2 * distinct; i++)
            ((int64_t *)vector.values)[i] = i / 2;
        struct sketch sketch = {0};
        sketch_add(&sketch, &vector, 2 * distinct);
        ck_assert_double_eq_tol(sketch_estimate(&sketch) / distinct, 1, 0.15);
    }
    arena_release(&arena);
}

/* A segment of sample rows, whose key is three times the row's number. */
struct written {
    struct sim *sim;
    struct disk *disk;
    struct arena arena;
    struct budget budget;
    struct cache cache;
    struct table_def table;
    struct value *values[WIDTH];
    struct buffer file;
    struct segment_info info;
};

static int write_rows(struct written *written, const uint32_t *order, uint32_t count,
                      struct error *err) {
    struct vector columns[WIDTH];
    for (uint32_t column = 0; column < WIDTH; column++) {
        struct vector vector = vector_from_values(written->table.columns.items[column].type.id,
                                                  written->values[column], count, &written->arena);
        columns[column] = vector_gather(&vector, order, count, &written->arena);
    }
    written->file.size = 0;
    return segment_write(&written->table, columns, count, &written->arena, &written->file,
                         &written->info, err);
}

static void save_file(struct written *written, size_t size) {
    struct error err;
    EXPECT_OK(disk_write(written->disk, file_name_of(FILE_SEGMENT, written->info.file_id).text,
                         (struct bytes){written->file.data, size}, &err));
}

static struct written *write_sample(uint64_t seed, uint32_t count, size_t memory_size) {
    struct error err;
    struct random random = {hash_mix(seed)};
    struct written *written = NEW(struct written);
    struct arena *arena = &written->arena;
    written->sim = sim_create(&(struct sim_options){.clusters = 1, .modules_per_cluster = 1});
    EXPECT_OK(disk_open(io_vfs(sim_spare_io(written->sim)), (const char *[]){"/a", "/b"}, 2,
                        &written->disk, &err));
    written->budget.limit = memory_size;
    cache_init(&written->cache, &written->budget);

    written->table.name = "t";
    ARRAY_PUSH(arena, &written->table.key, 0);
    ARRAY_PUSH(arena, &written->table.columns, {.name = "id", .type = {TYPE_INT8, NO_MODIFIER}});
    written->values[0] = ARENA_ARRAY(arena, struct value, count);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t row = 0; row < count; row++) {
        uint32_t other = seed % 2 ? (uint32_t)random_below(&random, row + 1) : row;
        written->values[0][row].integer = 3 * (int128)row;
        order[row] = order[other];
        order[other] = row;
    }
    for (size_t i = 0; i < ARRAY_COUNT(value_types); i++) {
        struct sample_shape shape = sample_shape(&random, value_types[i]);
        ARRAY_PUSH(arena, &written->table.columns,
                   {.name = "c", .type = {value_types[i], NO_MODIFIER}});
        written->values[i + 1] = sample_values(&random, &shape, count, arena);
    }
    EXPECT_OK(write_rows(written, order, count, &err));
    save_file(written, written->file.size);
    return written;
}

static void written_destroy(struct written *written) {
    cache_release(&written->cache);
    ck_assert_uint_eq(written->budget.used, 0);
    disk_close(written->disk);
    sim_destroy(written->sim);
    buffer_release(&written->file);
    arena_release(&written->arena);
    free(written);
}

static bool is_within(const struct column_summary *summary, enum type_id type,
                      const struct value *value) {
    if (value->is_null)
        return summary->has_nulls;
    return !summary->has_bounds || (value_compare(type, &summary->min, value) <= 0 &&
                                    value_compare(type, value, &summary->max) <= 0);
}

/* Whatever it reads must be right, down to how it prints. */
static int read_back(struct written *written, struct error *err) {
    int rc = 0;
    struct arena scratch = {0};
    struct access access = {.may_block = true};
    struct cursor cursor = {.access = &access};
    struct segment *segment =
        segment_create(&written->info, &written->table, written->disk, &written->cache);
    cursor_move(&cursor, segment);
    for (uint32_t column = 0; column < WIDTH; column++, cursor_move(&cursor, segment)) {
        enum type_id type = written->table.columns.items[column].type.id;
        for (uint32_t row = 0; row < written->info.row_count; row++) {
            struct value value;
            TRY(cursor_value(&cursor, column, row, &value, err));
            struct column_summary summary =
                segment_summary(segment, column, row - row % VECTOR_ROWS);
            arena_reset(&scratch);
            const char *expected = sample_text(type, &written->values[column][row], &scratch);
            if (strcmp(sample_text(type, &value, &scratch), expected) != 0 ||
                !is_within(&summary, type, &value))
                ck_abort_msg("row %u of column %u is not %s, or out of bounds", row, column,
                             expected);
            if (written->cache.size > written->cache.capacity)
                ck_abort_msg("the cache holds %zu bytes", (size_t)written->cache.size);
        }
    }
out:
    cursor_release(&cursor);
    segment_destroy(segment);
    arena_release(&scratch);
    return rc;
}

TEST_EACH(every_value_comes_back_in_key_order_and_within_its_bounds, 24) {
    static const uint32_t counts[] = {1, 300, VECTOR_ROWS + 1, 5000, 900, UNIT_ROWS + 1, 40};
    struct error err;
    struct written *written =
        write_sample((uint64_t)_i, counts[(size_t)_i % ARRAY_COUNT(counts)], SIZE_MAX);
    EXPECT_OK(read_back(written, &err));
    written_destroy(written);
}

TEST(a_segment_larger_than_the_cache_is_read_within_it) {
    struct error err;
    struct written *written = write_sample(2, 5 * UNIT_ROWS, 1 << 20);
    EXPECT_OK(read_back(written, &err));
    written_destroy(written);
}

TEST(present_keys_are_found_and_absent_ones_are_not) {
    struct error err;
    struct written *written = write_sample(3, UNIT_ROWS + 500, SIZE_MAX);
    struct access access = {.may_block = true};
    struct cursor cursor = {.access = &access};
    struct segment *segment =
        segment_create(&written->info, &written->table, written->disk, &written->cache);
    struct buffer bytes = {0};
    cursor_move(&cursor, segment);
    for (int64_t id = -2; id < 3 * (int64_t)written->info.row_count + 2; id++) {
        struct vector wanted =
            vector_constant(TYPE_INT8, &(struct value){.integer = id}, &written->arena);
        struct key key;
        uint32_t first, count;
        bytes.size = 0;
        key_of_row(&bytes, &written->table, &wanted, 0);
        bool is_present = id >= 0 && id % 3 == 0 && id / 3 < written->info.row_count;
        if (!key_decode(&written->table, buffer_view(&bytes), &written->arena, &key) ||
            cursor_find(&cursor, &key, &first, &count, &err) != 0 || count != is_present ||
            (is_present && first != id / 3))
            ck_abort_msg("the search for key %d went wrong", (int)id);
    }
    buffer_release(&bytes);
    cursor_release(&cursor);
    segment_destroy(segment);
    written_destroy(written);
}

TEST(a_repeated_key_is_refused_wherever_it_stands) {
    static const uint32_t places[] = {1, VECTOR_ROWS - 1, VECTOR_ROWS, VECTOR_ROWS + 1, 2999};
    struct error err;
    struct written *written = write_sample(0, 3000, SIZE_MAX);
    uint32_t order[3000];
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        for (uint32_t row = 0; row < ARRAY_COUNT(order); row++)
            order[row] = row - (row == places[i]);
        EXPECT_ERROR(write_rows(written, order, ARRAY_COUNT(order), &err),
                     SQLSTATE_UNIQUE_VIOLATION);
        ck_assert_str_eq(err.detail, arena_format(&written->arena, "Key (id)=(%u) already exists.",
                                                  3 * (places[i] - 1)));
    }
    written_destroy(written);
}

TEST(a_whole_file_of_a_newer_format_is_refused_and_not_taken_for_damage) {
    struct error err;
    struct written *written = write_sample(4, 12, SIZE_MAX);
    uint8_t *version = written->file.data + strlen("OMEGASEG");
    uint8_t *checksum = written->file.data + written->file.size - sizeof(uint64_t);
    store_be32(version, load_be32(version) + 1);
    store_be64(checksum, load_be64(checksum) + 1);
    save_file(written, written->file.size);
    EXPECT_ERROR(read_back(written, &err), SQLSTATE_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(err.message, "has format 2"));
    written_destroy(written);
}

TEST(a_change_to_any_byte_is_noticed_and_never_served) {
    struct error err;
    struct written *written = write_sample(4, 12, SIZE_MAX);
    struct file_name name = file_name_of(FILE_SEGMENT, written->info.file_id);
    uint32_t refusals = 0;
    for (size_t at = 0; at < written->file.size; at++) {
        written->file.data[at] ^= (uint8_t)(1 << at % 8);
        save_file(written, written->file.size);
        written->file.data[at] ^= (uint8_t)(1 << at % 8);
        EXPECT_ERROR(disk_verify(written->disk, name.text, NULL, &err), SQLSTATE_DATA_CORRUPTED);
        if (read_back(written, &err) != 0) {
            ck_assert_str_eq(err.sqlstate, SQLSTATE_DATA_CORRUPTED);
            refusals++;
        }
        save_file(written, at);
        EXPECT_ERROR(read_back(written, &err), SQLSTATE_DATA_CORRUPTED);
    }
    ck_assert_uint_gt(refusals, 100);
    EXPECT_OK(disk_remove(written->disk, name.text, &err));
    EXPECT_ERROR(read_back(written, &err), SQLSTATE_DATA_CORRUPTED);
    written_destroy(written);
}

TEST(versions_that_a_segment_lacks_are_an_error) {
    struct error err;
    struct written *written = write_sample(4, 12, SIZE_MAX);
    struct cache_slot *slot;
    struct segment *segment =
        segment_create(&written->info, &written->table, written->disk, &written->cache);
    EXPECT_ERROR(segment_chunk(segment, WIDTH + VERSION_MOMENT, 0,
                               &(struct access){.may_block = true}, &slot, &err),
                 SQLSTATE_DATA_CORRUPTED);
    segment_destroy(segment);
    written_destroy(written);
}

TEST(a_column_with_good_checksums_but_another_form_is_an_error) {
    struct error err;
    struct written *written = write_sample(0, 12, SIZE_MAX);
    written->table.columns.items[0].type.id = TYPE_TEXT;
    EXPECT_ERROR(read_back(written, &err), SQLSTATE_DATA_CORRUPTED);
    written_destroy(written);
}

TEST(flags_and_scales_out_of_range_make_a_vector_unsound) {
    uint8_t bytes[MEMORY_PADDING] = {0, 1, 2, 200};
    struct vector vector = {.values = bytes, .type = TYPE_NUMERIC, .scale = 2, .nulls = bytes};
    ck_assert(vector_is_sound(&vector, 2) && !vector_is_sound(&vector, 3));
    vector.nulls = NULL;
    vector.display_scales = bytes;
    ck_assert(vector_is_sound(&vector, 3) && !vector_is_sound(&vector, 4));
    vector.scale = 1;
    ck_assert(!vector_is_sound(&vector, 3));
}
