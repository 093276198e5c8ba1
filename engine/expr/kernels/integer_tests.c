/* engine/expr/kernels/integer_tests.c: tests on integers, in the layouts that they come in. */
#include "engine/expr/kernels/integer_tests.h"

#include "engine/expr/kernels/lanes.h"
#include "types/numeric.h"

#if HAS_LANES
/* A block is the rows whose mask fills a register. */
#define BLOCK_ROWS LANES_SIZE

enum lane_operation { LANE_EQUAL, LANE_GREATER, LANE_OUTSIDE, LANE_ABSENT };

struct lane_test {
    enum lane_operation operation;
    enum layout of_a, of_b;
    const char *a, *b;
    __m256i bias, limit; /* For LANE_OUTSIDE. */
    __m256i bits;        /* For LANE_ABSENT: one for each of 128 codes, in both halves. */
};

/* All ones in each lane for which the operation holds. */
SPECIALISED_AVX2 __m256i test_lanes(const struct lane_test *test, size_t row) {
    enum layout layout = MAX(test->of_a, test->of_b);
    __m256i a = lanes_load(test->a + (row << test->of_a), test->of_a, layout);
    if (test->operation == LANE_OUTSIDE)
        return LANES_OF(cmpgt, layout, LANES_OF(add, layout, a, test->bias), test->limit);
    if (test->operation == LANE_ABSENT) {
        const __m256i single_bits = _mm256_set1_epi64x((long long)0x8040201008040201);
        __m256i byte = _mm256_and_si256(_mm256_srli_epi16(a, 3), _mm256_set1_epi8(0xf));
        __m256i bit = _mm256_and_si256(_mm256_shuffle_epi8(test->bits, byte),
                                       _mm256_shuffle_epi8(single_bits, a));
        return _mm256_cmpeq_epi8(bit, _mm256_setzero_si256());
    }
    __m256i b = lanes_load(test->b + (row << test->of_b), test->of_b, layout);
    return test->operation == LANE_EQUAL ? LANES_OF(cmpeq, layout, a, b)
                                         : LANES_OF(cmpgt, layout, a, b);
}

SPECIALISED_AVX2 __m256i test_eight(const struct lane_test *test, size_t row) {
    if (MAX(test->of_a, test->of_b) == LAYOUT_I32)
        return test_lanes(test, row);
    return UNPACK_HALVES(_mm256_packs_epi32(test_lanes(test, row), test_lanes(test, row + 4)));
}

SPECIALISED_AVX2 __m256i test_block(const struct lane_test *test, size_t row) {
    enum layout layout = MAX(test->of_a, test->of_b);
    if (layout == LAYOUT_I8)
        return test_lanes(test, row);
    if (layout == LAYOUT_I16)
        return UNPACK_HALVES(_mm256_packs_epi16(test_lanes(test, row), test_lanes(test, row + 16)));
    __m256i low = _mm256_packs_epi32(test_eight(test, row), test_eight(test, row + 8));
    __m256i high = _mm256_packs_epi32(test_eight(test, row + 16), test_eight(test, row + 24));
    return _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* A scan takes turns between columns, too briefly for the processor to see each as a stream. */
SPECIALISED void prefetch_next_batch(const char *values, enum layout layout, size_t row) {
    for (size_t offset = 0; offset < (size_t)BLOCK_ROWS << layout; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(values + ((row + VECTOR_ROWS) << layout) + offset, 0, 2);
}

/* The last block overlaps the one before, which does no harm, so there must be a whole one. */
SPECIALISED_AVX2 void test_blocks(const struct lane_test *test, bool is_negated, uint8_t *mask,
                                  size_t count) {
    __m256i inversion = _mm256_set1_epi8((char)-is_negated);
    for (size_t row = 0, last = count - BLOCK_ROWS;; row = MIN(row + BLOCK_ROWS, last)) {
        prefetch_next_batch(test->a, test->of_a, row);
        __m256i holds = _mm256_xor_si256(test_block(test, row), inversion);
        __m256i *block = (__m256i *)(mask + row);
        _mm256_storeu_si256(block, _mm256_and_si256(_mm256_loadu_si256(block), holds));
        if (row == last)
            break;
    }
}

/* The bias moves the range to the bottom of the lane, where one comparison tests both ends. */
SPECIALISED_AVX2 void range_lanes(enum layout layout, const void *values, struct range range,
                                  uint8_t *mask, size_t count) {
    int128 bottom = -((int128)1 << (8 * layout_size(layout) - 1));
    struct lane_test test = {LANE_OUTSIDE,
                             layout,
                             layout,
                             values,
                             .bias = lanes_repeat(bottom - range.low, layout),
                             .limit = lanes_repeat(bottom + range.high - range.low, layout)};
    test_blocks(&test, !range.is_negated, mask, count);
}

TARGET_AVX2 static void range_avx2(const struct vector *vector, struct range range, uint8_t *mask,
                                   size_t count) {
    WITH_LAYOUT(range_lanes, vector->layout, vector->values, range, mask, count);
}

SPECIALISED_AVX2 void pair_lanes(enum layout of_b, enum layout of_a, enum lane_operation operation,
                                 bool is_negated, const void *a, const void *b, uint8_t *mask,
                                 size_t count) {
    test_blocks(&(struct lane_test){operation, of_a, of_b, .a = a, .b = b}, is_negated, mask,
                count);
}

SPECIALISED_AVX2 void pair_with_a(enum layout of_a, enum basic_test test, bool is_negated,
                                  const void *a, const struct vector *b, uint8_t *mask,
                                  size_t count) {
    if (test == TEST_EQUAL)
        WITH_LAYOUT(pair_lanes, b->layout, of_a, LANE_EQUAL, is_negated, a, b->values, mask, count);
    else
        WITH_LAYOUT(pair_lanes, b->layout, of_a, LANE_GREATER, is_negated, a, b->values, mask,
                    count);
}

TARGET_AVX2 static void pair_avx2(enum basic_test test, bool is_negated, const struct vector *a,
                                  const struct vector *b, uint8_t *mask, size_t count) {
    WITH_LAYOUT(pair_with_a, a->layout, test, is_negated, a->values, b, mask, count);
}

TARGET_AVX2 static void lookup_avx2(const void *codes, const uint8_t *table, size_t table_size,
                                    bool wanted, uint8_t *mask, size_t count) {
    int32_t words[4] = {0};
    for (size_t i = 0; i < ARRAY_COUNT(words) && i * LANES_SIZE < table_size; i++)
        words[i] = _mm256_movemask_epi8(
            _mm256_slli_epi16(lanes_load(table + i * LANES_SIZE, LAYOUT_I8, LAYOUT_I8), 7));
    struct lane_test test = {
        LANE_ABSENT, LAYOUT_I8, LAYOUT_I8, codes,
        .bits = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)words))};
    test_blocks(&test, wanted, mask, count);
}

static bool has_lanes(const struct kernel_run *run, enum layout layout) {
    return run->isa >= ISA_AVX2 && run->count >= BLOCK_ROWS && layout != LAYOUT_I128;
}
#endif

#define RANGE_CASE(layout, type)                                                            \
    case layout:                                                                            \
        for (size_t i = 0; i < count; i++) {                                                \
            type slot = ((const type *)values)[i];                                          \
            mask[i] &= ((slot >= (type)range.low) & (slot <= (type)range.high)) ^ negation; \
        }                                                                                   \
        break;

TARGET_PORTABLE static void range_portable(const void *values, enum layout layout,
                                           struct range range, uint8_t *restrict mask,
                                           size_t count) {
    uint8_t negation = range.is_negated;
    switch (layout) {
        FOR_INTEGER_LAYOUTS(RANGE_CASE)
    default:
        UNREACHABLE();
    }
}

void test_range(const struct kernel_run *run, const struct vector *vector, struct range range,
                uint8_t *mask) {
    int128 min = vector->min, max = vector->max;
    if (vector->is_constant)
        min = max = integer_at(vector->values, vector->layout, 0);
    range.low = MAX(range.low, min);
    range.high = MIN(range.high, max);
    bool is_empty = range.low > range.high;
    if (is_empty || (range.low == min && range.high == max)) {
        if (is_empty != range.is_negated)
            memset(mask, 0, run->count);
        return;
    }
#if HAS_LANES
    if (has_lanes(run, vector->layout)) {
        range_avx2(vector, range, mask, run->count);
        return;
    }
#endif
    range_portable(vector->values, vector->layout, range, mask, run->count);
}

struct range range_of(uint8_t scale, enum comparison comparison, const struct value *constant) {
    /* The nearest slots at or below the constant, and at or above it. */
    int128 below = constant->integer, above = below;
    if (constant->scale < scale) {
        if (__builtin_mul_overflow(below, powers_of_ten[scale - constant->scale], &below))
            below = constant->integer < 0 ? INT128_MIN + 1 : INT128_MAX - 1;
        above = below;
    } else if (constant->scale > scale) {
        int128 unit = powers_of_ten[constant->scale - scale], rest = below % unit;
        below = below / unit - (rest < 0);
        above = below + (rest != 0);
    }
    switch (comparison) {
    case COMPARE_LESS:
        return (struct range){INT128_MIN, above - 1, false};
    case COMPARE_LESS_EQUAL:
        return (struct range){INT128_MIN, below, false};
    case COMPARE_GREATER:
        return (struct range){below + 1, INT128_MAX, false};
    case COMPARE_GREATER_EQUAL:
        return (struct range){above, INT128_MAX, false};
    default:
        return (struct range){above, below, !comparison_holds(comparison, 0)};
    }
}

#define PAIR_LOOP(type, operator)      \
    for (size_t i = 0; i < count; i++) \
    mask[i] &= (((const type *)a)[i] operator((const type *)b)[i]) ^ negation
#define PAIR_CASE(layout, type)  \
    case layout:                 \
        if (test == TEST_EQUAL)  \
            PAIR_LOOP(type, ==); \
        else                     \
            PAIR_LOOP(type, >);  \
        break;

TARGET_PORTABLE static void pair_portable(enum basic_test test, uint8_t negation,
                                          enum layout layout, const void *a, const void *b,
                                          uint8_t *restrict mask, size_t count) {
    switch (layout) {
        FOR_INTEGER_LAYOUTS(PAIR_CASE)
    default:
        UNREACHABLE();
    }
}

void test_integers(const struct kernel_run *run, enum basic_test test, bool is_negated,
                   const struct vector *a, const struct vector *b, uint8_t *mask) {
    enum layout layout = MAX(a->layout, b->layout);
#if HAS_LANES
    if (has_lanes(run, layout)) {
        pair_avx2(test, is_negated, a, b, mask, run->count);
        return;
    }
#endif
    pair_portable(test, is_negated, layout,
                  vector_to_layout(a, run->count, layout, run->arena).values,
                  vector_to_layout(b, run->count, layout, run->arena).values, mask, run->count);
}

SPECIALISED void lookup_portable(enum layout layout, const void *codes, const uint8_t *table,
                                 uint8_t unwanted, uint8_t *restrict mask, size_t count) {
    for (size_t i = 0; i < count; i++)
        mask[i] &= table[(size_t)integer_at(codes, layout, i)] ^ unwanted;
}

void test_lookup(const struct kernel_run *run, const struct vector *codes, const uint8_t *table,
                 bool wanted, uint8_t *mask) {
#if HAS_LANES
    if (codes->layout == LAYOUT_I8 && has_lanes(run, LAYOUT_I8)) {
        lookup_avx2(codes->values, table, (size_t)codes->max + 1, wanted, mask, run->count);
        return;
    }
#endif
    WITH_LAYOUT(lookup_portable, codes->layout, codes->values, table, !wanted, mask, run->count);
}
