/* engine/operators/loops.h: the inner loops of operators, each in a portable and an AVX2 form.
 * A mask has a byte for each row, 0 or 1. Masks and sums have at most VECTOR_ROWS rows. */
#pragma once

#include "base/isa.h"
#include "types/vector.h"

uint32_t mask_count(enum isa isa, const uint8_t *mask, uint32_t count);

/* Lists rows by their places, each at most place_count, and gives where each place's rows end.
 * ends has place_count + 2 items. */
void list_by_place(const uint32_t *places, uint32_t count, uint32_t place_count, uint32_t *rows,
                   uint32_t *ends);

/* Integers from min to min + span, of which each 2^shift in a row share a slot. */
struct key_range {
    int64_t min;
    uint64_t span;
    uint32_t shift;
    uint32_t slot_count; /* Also the slot of every other key. */
};

/* keys is flat, and at most 64 bits wide. A NULL gets the slot of a key that is out of range. */
void keys_to_slots(enum isa isa, const struct key_range *range, const struct vector *keys,
                   uint32_t count, uint32_t *slots);
/* Clears mask[i] unless bit slots[i] is set. */
void test_bits(enum isa isa, const uint32_t *bits, const uint32_t *slots, uint32_t count,
               uint8_t *mask);
/* Fills before[i] with the number of bits set in the words before i, and returns the total. */
uint32_t count_bits_before(enum isa isa, const uint32_t *bits, uint32_t word_count,
                           uint32_t *before);
/* ranks[i] is the number of bits set before bit slots[rows[i]], or slots[i] if rows is NULL: then
 * ranks may be slots. */
void rank_bits(enum isa isa, const uint32_t *bits, const uint32_t *before, const uint32_t *slots,
               const uint32_t *rows, uint32_t count, uint32_t *ranks);

/* slots[i] += (keys[i] - min) * stride, for flat integers or codes of at most 64 bits. */
void add_digit(enum isa isa, const struct vector *keys, int64_t min, uint32_t stride,
               uint32_t count, uint32_t *slots);
/* Sets numbers[i] to 0 wherever flags[i] equals flag. */
void clear_where(enum isa isa, const uint8_t *flags, uint8_t flag, uint32_t count,
                 uint32_t *numbers);
/* out[i] = table[slots[i]]. Returns whether any of them is 0. */
bool look_up(enum isa isa, const uint32_t *table, const uint32_t *slots, uint32_t count,
             uint32_t *out);

/* With few groups, consecutive rows would wait for each other's update of one sum. So each group
 * gets this many cells, which rows use in turn. */
#define LANES 8
void spread_over_lanes(enum isa isa, const uint32_t *groups, uint32_t count, uint32_t *cells);

/* The sum of flat integers that cannot overflow it, over the rows of the mask if there is one. */
int64_t sum_integers(enum isa isa, const struct vector *values, const uint8_t *mask,
                     uint32_t count);
