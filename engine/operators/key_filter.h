/* engine/operators/key_filter.h: a bitmap of the integer keys on a join's build side. Scans below
 * the join use it to drop rows that cannot match, and the join to find those that do. */
#pragma once

#include "engine/operators/loops.h"

struct key_filter {
    struct key_range range;
    /* A bit for each slot, and a clear one for the rest; or NULL if the keys are too sparse. With
     * no shift it is exact. */
    uint32_t *bits;
    uint32_t set_count;
};

static inline uint32_t key_filter_word_count(const struct key_filter *filter) {
    return filter->range.slot_count / 32 + 1;
}

/* Whether the values of this type are integers that equal only themselves. */
bool key_filter_suits(enum type_id type);
/* Leaves filter->bits NULL if the keys need more than slot_limit slots. */
MUST_CHECK int key_filter_build(struct key_filter *filter, enum isa isa, const struct vector *keys,
                                uint32_t count, uint32_t shift, uint32_t slot_limit,
                                struct arena *arena, struct error *err);
/* Finds the slots of a batch's keys, and clears the mask for those whose bit is clear. */
void key_filter_test(const struct key_filter *filter, enum isa isa, const struct vector *keys,
                     uint32_t count, struct arena *scratch, uint32_t *slots, uint8_t *mask);
