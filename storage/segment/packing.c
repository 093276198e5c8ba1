#include "storage/segment/packing.h"

#include "base/isa.h"
#include "types/vector.h"

enum scheme { SCHEME_FRAME, SCHEME_DELTAS, SCHEME_RUNS };

/* A value of up to this many bits lies in one word wherever in a byte it starts. */
#define WIDEST_SHIFTED 56
/* What a run's length is guessed to take, and what deltas or runs must save to be worth decoding.
 */
#define RUN_LENGTH_BITS 4
#define LEAST_SAVING_BITS 256

struct range {
    int64_t min, max;
};

struct profile {
    struct range values, differences;
    uint32_t run_count;
};

static inline int64_t difference(int64_t from, int64_t to) {
    return (int64_t)((uint64_t)to - (uint64_t)from);
}

#define DEFINE_PROFILE(name, target)                                               \
    target static struct profile name(const int64_t *values, size_t count) {       \
        int64_t min = values[0], max = min, least = INT64_MAX, most = INT64_MIN;   \
        int64_t changes = 0;                                                       \
        for (size_t i = 1; i < count; i++) {                                       \
            int64_t step = difference(values[i - 1], values[i]);                   \
            min = MIN(min, values[i]);                                             \
            max = MAX(max, values[i]);                                             \
            least = MIN(least, step);                                              \
            most = MAX(most, step);                                                \
            changes += step != 0;                                                  \
        }                                                                          \
        return (struct profile){{min, max}, {least, most}, (uint32_t)changes + 1}; \
    }
DEFINE_PROFILE(profile_portable, TARGET_PORTABLE)
DEFINE_PROFILE(profile_avx2, TARGET_AVX2)

static struct profile profile_of(const int64_t *values, size_t count) {
    return (isa_detect() >= ISA_AVX2 ? profile_avx2 : profile_portable)(values, count);
}

static uint32_t range_width(struct range range) {
    uint64_t span = (uint64_t)difference(range.min, range.max);
    uint32_t width = span == 0 ? 0 : 64 - (uint32_t)__builtin_clzll(span);
    return width > WIDEST_SHIFTED ? 64 : width;
}

static size_t packed_size(uint32_t count, uint32_t width) {
    return ((size_t)count * width + 7) / 8;
}

static inline void store_word(uint8_t *to, uint64_t word) {
    word = htole64(word);
    memcpy(to, &word, sizeof word);
}

static inline uint64_t load_word(const uint8_t *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return le64toh(word);
}

static void frame_pack(struct buffer *out, const int64_t *values, uint32_t count,
                       struct range range) {
    uint32_t width = range_width(range);
    buffer_u64(out, (uint64_t)range.min);
    buffer_u8(out, (uint8_t)width);
    uint8_t *next = buffer_reserve(out, packed_size(count, width));
    if (!next || width == 0)
        return;
    out->size += packed_size(count, width);
    if (width == 64) {
        for (size_t i = 0; i < count; i++)
            store_word(next + i * sizeof(uint64_t), (uint64_t)difference(range.min, values[i]));
        return;
    }
    uint64_t word = 0;
    for (uint32_t i = 0, bits = 0; i < count; i++) {
        word |= (uint64_t)difference(range.min, values[i]) << bits;
        store_word(next, word);
        bits += width;
        next += bits / 8;
        word >>= bits & ~7U;
        bits %= 8;
    }
}

static void frame_unpack(struct reader *in, int64_t *values, uint32_t count) {
    uint64_t base = reader_u64(in);
    uint32_t width = reader_u8(in);
    in->failed |= width > WIDEST_SHIFTED && width != 64;
    const uint8_t *packed = reader_take(in, packed_size(count, width));
    if (in->failed) {
        memset(values, 0, count * sizeof *values);
        return;
    }
    uint64_t mask = width == 64 ? UINT64_MAX : ((uint64_t)1 << width) - 1;
    for (size_t i = 0, bit = 0; i < count; i++, bit += width)
        values[i] = (int64_t)(base + (load_word(packed + bit / 8) >> bit % 8 & mask));
}

static void deltas_pack(struct buffer *out, const int64_t *values, uint32_t count,
                        struct range range) {
    int64_t differences[VECTOR_ROWS];
    ASSERT(count > 1);
    for (uint32_t i = 1; i < count; i++)
        differences[i - 1] = difference(values[i - 1], values[i]);
    buffer_u64(out, (uint64_t)values[0]);
    frame_pack(out, differences, count - 1, range);
}

static void deltas_unpack(struct reader *in, int64_t *values, uint32_t count) {
    uint64_t sum = reader_u64(in);
    values[0] = (int64_t)sum;
    frame_unpack(in, values + 1, count - 1);
    for (uint32_t i = 1; i < count; i++) {
        sum += (uint64_t)values[i];
        values[i] = (int64_t)sum;
    }
}

static void runs_pack(struct buffer *out, const int64_t *values, uint32_t count) {
    int64_t run_values[VECTOR_ROWS], lengths[VECTOR_ROWS];
    uint32_t last = 0;
    run_values[0] = values[0];
    lengths[0] = 1; /* At first, where each run ends. */
    for (uint32_t i = 1; i < count; i++) {
        last += values[i] != values[i - 1];
        run_values[last] = values[i];
        lengths[last] = i + 1;
    }
    for (uint32_t run = last; run > 0; run--)
        lengths[run] -= lengths[run - 1];
    buffer_varint(out, last);
    block_pack(out, run_values, last + 1);
    frame_pack(out, lengths, last + 1, profile_of(lengths, last + 1).values);
}

static void unpack(struct reader *in, int64_t *values, uint32_t count, enum scheme last_allowed);

static void runs_unpack(struct reader *in, int64_t *values, uint32_t count) {
    int64_t run_values[VECTOR_ROWS], lengths[VECTOR_ROWS];
    uint32_t run_count = reader_below(in, count) + 1, filled = 0;
    unpack(in, run_values, run_count, SCHEME_DELTAS);
    frame_unpack(in, lengths, run_count);
    for (uint32_t run = 0; run < run_count && (uint64_t)lengths[run] <= count - filled; run++)
        for (int64_t left = lengths[run]; left > 0; left--)
            values[filled++] = run_values[run];
    in->failed |= filled != count;
    memset(values + filled, 0, (count - filled) * sizeof *values);
}

void block_pack(struct buffer *out, const int64_t *values, uint32_t count) {
    ASSERT(count > 0 && count <= VECTOR_ROWS);
    struct profile profile = profile_of(values, count);
    uint32_t value_width = range_width(profile.values);
    uint32_t best_width = MIN(value_width, range_width(profile.differences));
    uint32_t frame_bits = count * value_width;
    uint32_t deltas_bits = count * range_width(profile.differences) + LEAST_SAVING_BITS;
    uint32_t runs_bits = profile.run_count * (best_width + RUN_LENGTH_BITS) + LEAST_SAVING_BITS;

    if (profile.run_count <= count / 2 && runs_bits < MIN(frame_bits, deltas_bits)) {
        buffer_u8(out, SCHEME_RUNS);
        runs_pack(out, values, count);
    } else if (deltas_bits < frame_bits) {
        buffer_u8(out, SCHEME_DELTAS);
        deltas_pack(out, values, count, profile.differences);
    } else {
        buffer_u8(out, SCHEME_FRAME);
        frame_pack(out, values, count, profile.values);
    }
}

static void unpack(struct reader *in, int64_t *values, uint32_t count, enum scheme last_allowed) {
    switch ((enum scheme)reader_below(in, last_allowed + 1)) {
    case SCHEME_FRAME:
        frame_unpack(in, values, count);
        break;
    case SCHEME_DELTAS:
        deltas_unpack(in, values, count);
        break;
    case SCHEME_RUNS:
        runs_unpack(in, values, count);
        break;
    }
}

void block_unpack(struct reader *in, int64_t *values, uint32_t count) {
    unpack(in, values, count, SCHEME_RUNS);
}
