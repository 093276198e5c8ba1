#include "engine/operators/key_filter.h"

bool key_filter_suits(enum type_id type) {
    return type_info(type)->layout <= LAYOUT_I64 && type != TYPE_NUMERIC;
}

int key_filter_build(struct key_filter *filter, enum isa isa, const struct vector *keys,
                     uint32_t count, uint32_t shift, uint32_t slot_limit, struct arena *arena,
                     struct error *err) {
    *filter = (struct key_filter){0};
    if (keys->layout > LAYOUT_I64)
        return 0;
    struct vector tight = *keys;
    vector_tighten(&tight, count);
    int128 min = tight.min & -((int128)1 << shift), span = tight.max - min;
    if (span >> shift >= slot_limit)
        return 0;
    filter->range =
        (struct key_range){(int64_t)min, (uint64_t)span, shift, (uint32_t)(span >> shift) + 1};

    size_t size = key_filter_word_count(filter) * sizeof(uint32_t);
    uint32_t *bits = arena_alloc(arena, size, err);
    if (!bits)
        return -1;
    memset(bits, 0, size);
    uint32_t set_count = 0, outside = filter->range.slot_count;
    bits[outside / 32] |= 1U << (outside % 32); /* So that NULLs are not counted. */
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t slots[VECTOR_ROWS], part = MIN(count - start, VECTOR_ROWS);
        struct vector slice = vector_slice(keys, start);
        keys_to_slots(isa, &filter->range, &slice, part, slots);
        for (uint32_t i = 0; i < part; i++) {
            uint32_t word = bits[slots[i] / 32], bit = 1U << (slots[i] % 32);
            set_count += (word & bit) == 0;
            bits[slots[i] / 32] = word | bit;
        }
    }
    bits[outside / 32] &= ~(1U << (outside % 32));
    filter->bits = bits;
    filter->set_count = set_count;
    return 0;
}

void key_filter_test(const struct key_filter *filter, enum isa isa, const struct vector *keys,
                     uint32_t count, struct arena *scratch, uint32_t *slots, uint8_t *mask) {
    struct vector flat = vector_flatten(keys, count, scratch);
    if (flat.layout > LAYOUT_I64)
        flat = vector_to_layout(&flat, count, LAYOUT_I64, scratch);
    keys_to_slots(isa, &filter->range, &flat, count, slots);
    test_bits(isa, filter->bits, slots, count, mask);
}
