/* storage/segment/packing.h: the light encodings of a block of up to VECTOR_ROWS integers. The
 * smallest of three is used, and a block decodes on its own:
 *
 *   frame   the least value, a width, and each value's distance from it in that many bits
 *   deltas  the first value, then a frame of the differences between neighbours
 *   runs    the number of runs of equal values, a block of their values, a frame of their lengths
 */
#pragma once

#include "base/codec.h"

void block_pack(struct buffer *out, const int64_t *values, uint32_t count);
/* The reader's bytes are padded. Fails the reader if they are malformed. */
void block_unpack(struct reader *in, int64_t *values, uint32_t count);
