/* engine/expr/functions/bits.h: what bit_and, bit_or and bit_xor are made from. As the bytes of a
 * value, bits are this struct; or for a single row, just its integer. */
#pragma once

#include "types/value.h"

enum { BITS_AND, BITS_OR, BITS_XOR, BIT_OPERATION_COUNT };

struct bits {
    int64_t results[BIT_OPERATION_COUNT];
};

static inline struct bits bits_of(const struct text *bytes) {
    struct bits bits = {0};
    memcpy(&bits, text_data(bytes), MIN(bytes->size, sizeof bits));
    if (bytes->size < sizeof bits)
        bits.results[BITS_OR] = bits.results[BITS_XOR] = bits.results[BITS_AND];
    return bits;
}
