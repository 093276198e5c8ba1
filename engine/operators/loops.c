#include "engine/operators/loops.h"

#ifdef __x86_64__
#include <immintrin.h>
#define HAS_INTRINSICS 1
#else
#define HAS_INTRINSICS 0
#endif

#define BODY static inline __attribute__((always_inline))
#define LIST(...) __VA_ARGS__

/* Builds name##_body for each instruction set, and name, which picks one. */
#define DISPATCH(result, name, parameters, arguments, give)              \
    TARGET_PORTABLE static result name##_portable parameters {           \
        give name##_body arguments;                                      \
    }                                                                    \
    TARGET_AVX2 static result name##_avx2 parameters {                   \
        give name##_body arguments;                                      \
    }                                                                    \
    result name(enum isa isa, LIST parameters) {                         \
        give(isa >= ISA_AVX2 ? name##_avx2 : name##_portable) arguments; \
    }

static uint32_t mask_count_portable(const uint8_t *mask, uint32_t count) {
    uint32_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += mask[i];
    return total;
}

static void test_bits_portable(const uint32_t *bits, const uint32_t *slots, uint32_t count,
                               uint8_t *mask) {
    for (uint32_t i = 0; i < count; i++)
        mask[i] &= (uint8_t)(bits[slots[i] / 32] >> (slots[i] % 32));
}

static bool look_up_portable(const uint32_t *table, const uint32_t *slots, uint32_t count,
                             uint32_t *out) {
    bool has_zero = false;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = table[slots[i]];
        has_zero |= out[i] == 0;
    }
    return has_zero;
}

#if HAS_INTRINSICS
#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define STORE(address, value) _mm256_storeu_si256((__m256i *)(address), value)

TARGET_AVX2 static uint32_t mask_count_avx2(const uint8_t *mask, uint32_t count) {
    __m256i bytes = _mm256_setzero_si256(); /* No byte can reach 256 in VECTOR_ROWS rows. */
    uint32_t i = 0;
    for (; i + 32 <= count; i += 32)
        bytes = _mm256_add_epi8(bytes, LOAD(mask + i));
    __m256i sums = _mm256_sad_epu8(bytes, _mm256_setzero_si256());
    return (uint32_t)(sums[0] + sums[1] + sums[2] + sums[3]) +
           mask_count_portable(mask + i, count - i);
}

TARGET_AVX2 static inline __m256i eight_bits(const uint32_t *bits, const uint32_t *slots) {
    __m256i slot = LOAD(slots);
    __m256i words = _mm256_i32gather_epi32((const int *)bits, _mm256_srli_epi32(slot, 5), 4);
    words = _mm256_srlv_epi32(words, _mm256_and_si256(slot, _mm256_set1_epi32(31)));
    return _mm256_and_si256(words, _mm256_set1_epi32(1));
}

TARGET_AVX2 static void test_bits_avx2(const uint32_t *bits, const uint32_t *slots, uint32_t count,
                                       uint8_t *mask) {
    const __m256i unshuffle = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    uint32_t i = 0;
    for (; i + 32 <= count; i += 32) {
        const uint32_t *from = slots + i;
        __m256i low = _mm256_packs_epi32(eight_bits(bits, from), eight_bits(bits, from + 8));
        __m256i high = _mm256_packs_epi32(eight_bits(bits, from + 16), eight_bits(bits, from + 24));
        __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), unshuffle);
        STORE(mask + i, _mm256_and_si256(LOAD(mask + i), bytes));
    }
    test_bits_portable(bits, slots + i, count - i, mask + i);
}

TARGET_AVX2 static bool look_up_avx2(const uint32_t *table, const uint32_t *slots, uint32_t count,
                                     uint32_t *out) {
    __m256i zeros = _mm256_setzero_si256();
    uint32_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m256i found = _mm256_i32gather_epi32((const int *)table, LOAD(slots + i), 4);
        zeros = _mm256_or_si256(zeros, _mm256_cmpeq_epi32(found, _mm256_setzero_si256()));
        STORE(out + i, found);
    }
    bool has_zero = look_up_portable(table, slots + i, count - i, out + i);
    return has_zero || !_mm256_testz_si256(zeros, zeros);
}

#define PICK(name) (isa >= ISA_AVX2 ? name##_avx2 : name##_portable)
#else
#define PICK(name) ((void)isa, name##_portable)
#endif

uint32_t mask_count(enum isa isa, const uint8_t *mask, uint32_t count) {
    return PICK(mask_count)(mask, count);
}

void test_bits(enum isa isa, const uint32_t *bits, const uint32_t *slots, uint32_t count,
               uint8_t *mask) {
    PICK(test_bits)(bits, slots, count, mask);
}

bool look_up(enum isa isa, const uint32_t *table, const uint32_t *slots, uint32_t count,
             uint32_t *out) {
    return PICK(look_up)(table, slots, count, out);
}

void list_by_place(const uint32_t *places, uint32_t count, uint32_t place_count, uint32_t *rows,
                   uint32_t *ends) {
    memset(ends, 0, (place_count + 2) * sizeof *ends);
    for (uint32_t i = 0; i < count; i++)
        ends[places[i] + 1]++;
    for (uint32_t place = 1; place <= place_count; place++)
        ends[place] += ends[place - 1];
    for (uint32_t i = 0; i < count; i++)
        rows[ends[places[i]]++] = i;
}

/* Subtracting wraps, so a key below the range lands above it. */
#define SLOTS_LOOP(key_type, word)                                                                \
    for (uint32_t i = 0; i < count; i++) {                                                        \
        word offset = (word)((const key_type *)keys->values)[i] - (word)limits.min;               \
        slots[i] =                                                                                \
            offset <= (word)limits.span ? (uint32_t)(offset >> limits.shift) : limits.slot_count; \
    }
#define SLOTS_CASE(layout, key_type)           \
    case layout:                               \
        if (layout <= LAYOUT_I32 && is_narrow) \
            SLOTS_LOOP(key_type, uint32_t)     \
        else                                   \
            SLOTS_LOOP(key_type, uint64_t)     \
        break;

BODY void keys_to_slots_body(const struct key_range *range, const struct vector *source,
                             uint32_t count, uint32_t *restrict slots) {
    const struct key_range limits = *range;
    const struct vector copy = *source, *keys = &copy;
    bool is_narrow = limits.min >= INT32_MIN && limits.min + (int128)limits.span <= INT32_MAX;
    switch (keys->layout) {
        FOR_NARROW_LAYOUTS(SLOTS_CASE)
    default:
        UNREACHABLE();
    }
    if (keys->nulls)
        for (uint32_t i = 0; i < count; i++)
            slots[i] = keys->nulls[i] ? limits.slot_count : slots[i];
}
DISPATCH(void, keys_to_slots,
         (const struct key_range *range, const struct vector *keys, uint32_t count,
          uint32_t *slots),
         (range, keys, count, slots), )

BODY uint32_t count_bits_before_body(const uint32_t *bits, uint32_t word_count,
                                     uint32_t *restrict before) {
    uint32_t total = 0;
    for (uint32_t i = 0; i < word_count; i++) {
        before[i] = total;
        total += (uint32_t)__builtin_popcount(bits[i]);
    }
    return total;
}
DISPATCH(uint32_t, count_bits_before, (const uint32_t *bits, uint32_t word_count, uint32_t *before),
         (bits, word_count, before), return )

BODY void rank_bits_body(const uint32_t *bits, const uint32_t *before, const uint32_t *slots,
                         const uint32_t *rows, uint32_t count, uint32_t *ranks) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = slots[rows ? rows[i] : i];
        uint32_t earlier = bits[slot / 32] & ((1U << (slot % 32)) - 1);
        ranks[i] = before[slot / 32] + (uint32_t)__builtin_popcount(earlier);
    }
}
DISPATCH(void, rank_bits,
         (const uint32_t *bits, const uint32_t *before, const uint32_t *slots, const uint32_t *rows,
          uint32_t count, uint32_t *ranks),
         (bits, before, slots, rows, count, ranks), )

BODY void add_digit_body(const struct vector *keys, int64_t min, uint32_t stride, uint32_t count,
                         uint32_t *restrict slots) {
    const void *values = keys->values;
#define DIGIT_CASE(layout, key_type)                                                        \
    case layout:                                                                            \
        for (uint32_t i = 0; i < count; i++)                                                \
            slots[i] += ((uint32_t)((const key_type *)values)[i] - (uint32_t)min) * stride; \
        break;
    switch (keys->layout) {
        FOR_NARROW_LAYOUTS(DIGIT_CASE)
    default:
        UNREACHABLE();
    }
}
DISPATCH(void, add_digit,
         (const struct vector *keys, int64_t min, uint32_t stride, uint32_t count, uint32_t *slots),
         (keys, min, stride, count, slots), )

BODY void clear_where_body(const uint8_t *flags, uint8_t flag, uint32_t count,
                           uint32_t *restrict numbers) {
    for (uint32_t i = 0; i < count; i++)
        numbers[i] &= -(uint32_t)(flags[i] != flag);
}
DISPATCH(void, clear_where, (const uint8_t *flags, uint8_t flag, uint32_t count, uint32_t *numbers),
         (flags, flag, count, numbers), )

BODY void spread_over_lanes_body(const uint32_t *groups, uint32_t count, uint32_t *restrict cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = groups[i] * LANES + i % LANES;
}
DISPATCH(void, spread_over_lanes, (const uint32_t *groups, uint32_t count, uint32_t *cells),
         (groups, count, cells), )

#define SUM_LOOP(type, total_type)                          \
    {                                                       \
        const type *slots = values->values;                 \
        total_type total = 0;                               \
        if (mask) {                                         \
            for (uint32_t i = 0; i < count; i++)            \
                total += (type)(slots[i] & -(type)mask[i]); \
        } else {                                            \
            for (uint32_t i = 0; i < count; i++)            \
                total += slots[i];                          \
        }                                                   \
        return total;                                       \
    }

/* Stays in 32-bit lanes: the sum of the high halves cannot overflow, and the sum that wraps then
 * gives that of the low halves. */
BODY int64_t sum_in_halves(const int32_t *slots, const uint8_t *mask, uint32_t count) {
    uint32_t wrapped = 0;
    int32_t high = 0;
    for (uint32_t i = 0; i < count; i++) {
        int32_t slot = mask ? slots[i] & (int8_t)-mask[i] : slots[i];
        wrapped += (uint32_t)slot;
        high += slot >> 16;
    }
    return (int64_t)high * (1 << 16) + (wrapped - ((uint32_t)high << 16));
}

BODY int64_t sum_integers_body(const struct vector *values, const uint8_t *mask, uint32_t count) {
    switch (values->layout) {
    case LAYOUT_I8:
        SUM_LOOP(int8_t, int32_t)
    case LAYOUT_I16:
        SUM_LOOP(int16_t, int32_t)
    case LAYOUT_I32:
        return sum_in_halves(values->values, mask, count);
    case LAYOUT_I64:
        SUM_LOOP(int64_t, int64_t)
    default:
        UNREACHABLE();
    }
}
DISPATCH(int64_t, sum_integers, (const struct vector *values, const uint8_t *mask, uint32_t count),
         (values, mask, count), return )
