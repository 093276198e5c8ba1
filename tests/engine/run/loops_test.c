#include "base/hash.h"
#include "engine/operators/listing.h"
#include "engine/operators/loops.h"
#include "tests/support/unit.h"
#include "types/integers.h"

static enum isa isa_of_case(int number) {
    return MIN((enum isa)(number % ISA_COUNT), isa_detect());
}

TEST_EACH(every_instruction_set_gives_what_a_plain_loop_does, 96) {
    struct random random = {(uint64_t)_i};
    struct arena arena = {0};
    enum isa isa = isa_of_case(_i);
    uint32_t count = 1 + (uint32_t)random_below(&random, VECTOR_ROWS);
    uint64_t rarity = 1 + random_below(&random, 40);
    struct vector keys =
        vector_allocate(TYPE_INT8, (enum layout)(_i / ISA_COUNT % 4), count, &arena);
    struct key_range range = {.min = -64, .span = 127, .shift = (uint32_t)(_i / ISA_COUNT / 4 % 2)};
    range.slot_count = 128 >> range.shift;
    uint32_t bits[5] = {0}, rows[VECTOR_ROWS + ROWS_SLACK], slots[VECTOR_ROWS];
    for (uint32_t word = 0; word < range.slot_count / 32; word++)
        bits[word] = (uint32_t)random_next(&random);
    uint8_t *mask = arena_take(&arena, count);
    uint32_t set = 0;
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        int key = (int)random_below(&random, 256) - 128;
        integer_set(keys.values, keys.layout, i, key);
        mask[i] = random_below(&random, rarity) == 0;
        set += mask[i];
        sum += mask[i] ? key : 0;
    }

    ck_assert_uint_eq(mask_count(isa, mask, count), set);
    ck_assert_int_eq(sum_integers(isa, &keys, mask, count), sum);
    ck_assert_uint_eq(mask_to_rows(isa, mask, count, 100, rows), set);
    for (uint32_t i = 0; i < set; i++)
        ck_assert(mask[rows[i] - 100] && (i == 0 || rows[i] > rows[i - 1]));

    uint8_t *tested = arena_copy(&arena, mask, count);
    keys_to_slots(isa, &range, &keys, count, slots);
    test_bits(isa, bits, slots, count, tested);
    for (uint32_t i = 0; i < count; i++) {
        int offset = (int)integer_at(keys.values, keys.layout, i) + 64;
        uint32_t slot =
            offset < 0 || offset > 127 ? range.slot_count : (uint32_t)offset >> range.shift;
        ck_assert(slots[i] == slot && tested[i] == (mask[i] && bits[slot / 32] >> slot % 32 & 1));
    }
    arena_release(&arena);
}

TEST_EACH(sums_of_the_largest_32_bit_integers_are_exact, 3 * ISA_COUNT) {
    static const int32_t extremes[] = {INT32_MIN, INT32_MAX, -1};
    struct arena arena = {0};
    enum isa isa = isa_of_case(_i);
    struct vector values = vector_allocate(TYPE_INT4, LAYOUT_I32, VECTOR_ROWS, &arena);
    int64_t value = extremes[_i / ISA_COUNT];
    uint8_t *mask = memset(arena_take(&arena, VECTOR_ROWS), 1, VECTOR_ROWS);
    mask[7] = 0;
    integers_fill(values.values, LAYOUT_I32, value, VECTOR_ROWS);
    ck_assert_int_eq(sum_integers(isa, &values, NULL, VECTOR_ROWS), value * VECTOR_ROWS);
    ck_assert_int_eq(sum_integers(isa, &values, mask, VECTOR_ROWS), value * (VECTOR_ROWS - 1));
    arena_release(&arena);
}

TEST_EACH(bands_of_any_layout_and_extent_list_the_rows_that_are_in_all, 200) {
    static const int64_t largest[] = {INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX};
    struct random random = {hash_mix((uint64_t)_i)};
    struct arena arena = {0};
    uint32_t count = 1 + (uint32_t)random_below(&random, VECTOR_ROWS),
             band_count = 1 + (uint32_t)_i % 3;
    uint8_t *is_in_all = memset(arena_take(&arena, count), 1, count);
    struct band bands[MOST_BANDS];
    for (struct band *band = bands; band < bands + band_count; band++) {
        enum layout layout = (enum layout)random_below(&random, LAYOUT_I64 + 1);
        int64_t most = largest[layout];
        int64_t points[] = {-most - 1, -most, -1, 0, 1, most - 1, most};
        void *values = vector_allocate(TYPE_INT8, layout, count, &arena).values;
        size_t low = random_below(&random, ARRAY_COUNT(points));
        size_t high = low + random_below(&random, ARRAY_COUNT(points) - low);
        *band = (struct band){values, layout, points[low], points[high]};
        for (uint32_t i = 0; i < count; i++) {
            size_t point = random_below(&random, ARRAY_COUNT(points));
            integer_set(values, layout, i, points[point]);
            is_in_all[i] &= point >= low && point <= high;
        }
    }
    uint32_t rows[VECTOR_ROWS + ROWS_SLACK], expected[VECTOR_ROWS + ROWS_SLACK];
    uint32_t found = mask_to_rows(ISA_PORTABLE, is_in_all, count, 0, expected);
    enum isa isa = isa_of_case(_i / 3);
    ck_assert_uint_eq(bands_to_rows(isa, bands, band_count, count, rows), found);
    ck_assert_mem_eq(rows, expected, found * sizeof *rows);
    arena_release(&arena);
}
