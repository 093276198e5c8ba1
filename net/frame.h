/* net/frame.h: how a message lies on the wire.
 *
 *   size of the body (4) | checksum of all that follows (8) | version (1) | type (1) |
 *   Lamport time (8) | the sender's entry of its vector clock (8) | body
 */
#pragma once

#include "base/codec.h"

#define FRAME_HEADER_SIZE 30

struct frame {
    uint32_t type;
    uint64_t lamport_time, vector_entry;
    struct bytes body;
};

/* Leaves room for a header, and returns where the frame starts. The body is appended next. */
size_t frame_begin(struct buffer *out);
/* Fills in the header. The frame's body field is ignored. */
void frame_end(struct buffer *out, size_t start, const struct frame *frame);
/* The size of the whole frame that has this header. */
size_t frame_size(const uint8_t header[FRAME_HEADER_SIZE]);
/* Takes a whole frame. The body is borrowed from it. */
MUST_CHECK int frame_decode(struct bytes bytes, struct frame *out, struct error *err);
