#include "net/frame.h"

#include "base/hash.h"
#include "net/message.h"

#define VERSION 1

enum {
    CHECKSUM_OFFSET = 4,
    VERSION_OFFSET = 12,
    TYPE_OFFSET = 13,
    LAMPORT_OFFSET = 14,
    VECTOR_OFFSET = 22,
};

static uint64_t checksum(const uint8_t *frame, size_t size) {
    return hash_memory(frame + VERSION_OFFSET, size - VERSION_OFFSET);
}

size_t frame_begin(struct buffer *out) {
    size_t start = out->size;
    if (buffer_reserve(out, FRAME_HEADER_SIZE))
        out->size += FRAME_HEADER_SIZE;
    return start;
}

void frame_end(struct buffer *out, size_t start, const struct frame *frame) {
    size_t size = out->size - start;
    out->failed |= size > MESSAGE_MAX_SIZE;
    if (out->failed)
        return;
    uint8_t *header = out->data + start;
    store_be32(header, (uint32_t)(size - FRAME_HEADER_SIZE));
    header[VERSION_OFFSET] = VERSION;
    header[TYPE_OFFSET] = (uint8_t)frame->type;
    store_be64(header + LAMPORT_OFFSET, frame->lamport_time);
    store_be64(header + VECTOR_OFFSET, frame->vector_entry);
    store_be64(header + CHECKSUM_OFFSET, checksum(header, size));
}

size_t frame_size(const uint8_t header[FRAME_HEADER_SIZE]) {
    return FRAME_HEADER_SIZE + (size_t)load_be32(header);
}

int frame_decode(struct bytes bytes, struct frame *out, struct error *err) {
    const uint8_t *header = bytes.data;
    if (load_be64(header + CHECKSUM_OFFSET) != checksum(header, bytes.size))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "a frame has a wrong checksum");
    if (header[VERSION_OFFSET] != VERSION)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "a frame has version %u, not %d",
                    header[VERSION_OFFSET], VERSION);
    if (header[TYPE_OFFSET] >= MESSAGE_TYPE_COUNT)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "a frame has the unknown type %u",
                    header[TYPE_OFFSET]);
    *out = (struct frame){.type = header[TYPE_OFFSET],
                          .lamport_time = load_be64(header + LAMPORT_OFFSET),
                          .vector_entry = load_be64(header + VECTOR_OFFSET),
                          .body = {header + FRAME_HEADER_SIZE, bytes.size - FRAME_HEADER_SIZE}};
    return 0;
}
