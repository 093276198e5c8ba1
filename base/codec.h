/* base/codec.h: bytes out through a buffer, and in through a reader. Numbers are big-endian.
 * Both have a sticky failure flag: encode or decode a whole message, then check once. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/arena.h"

/* {0} is an empty buffer. Its bytes are padded like data_alloc's. */
struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* Memory ran out, and bytes were dropped. */
};

/* Makes room for size more bytes and returns where they go, without counting them; or NULL. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_u8(struct buffer *buffer, uint8_t value);
void buffer_u16(struct buffer *buffer, uint16_t value);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_double(struct buffer *buffer, double value);
/* One to ten bytes, seven bits in each. */
void buffer_varint(struct buffer *buffer, uint64_t value);
/* A varint length, then the bytes. */
void buffer_bytes(struct buffer *buffer, const void *data, size_t size);
void buffer_string(struct buffer *buffer, const char *text);
/* Text with no length and no terminator. */
void buffer_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
/* The contents as a C string, valid until the next change. */
const char *buffer_terminate(struct buffer *buffer);
/* Drops the first size bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
MUST_CHECK int buffer_check(const struct buffer *buffer, struct error *err);
/* Empties it for another use, and frees its memory if that has grown large. */
void buffer_recycle(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

static inline struct bytes buffer_view(const struct buffer *buffer) {
    return (struct bytes){buffer->data, buffer->size};
}

/* No budget pays for a buffer. But while a thread is within a bound, its buffers grow large only if
 * the bound's budget has room for that; otherwise they fail. Bounds nest. */
struct buffer_bound {
    struct budget *budget;
    struct buffer_bound *outer;
    size_t refused_size;
};

extern _Thread_local struct buffer_bound *thread_buffer_bound;

static inline void buffer_bound_enter(struct buffer_bound *bound, struct budget *budget) {
    *bound = (struct buffer_bound){.budget = budget, .outer = thread_buffer_bound};
    thread_buffer_bound = bound;
}

/* Fails if a buffer was refused. */
MUST_CHECK static inline int buffer_bound_leave(const struct buffer_bound *bound,
                                                struct error *err) {
    thread_buffer_bound = bound->outer;
    return bound->refused_size > 0 ? budget_refuse(bound->budget, bound->refused_size, err) : 0;
}

struct reader {
    const uint8_t *next; /* Borrowed. */
    size_t left;
    bool failed; /* After one short read, every read yields zero or NULL. */
};

static inline struct reader reader_of(struct bytes bytes) {
    return (struct reader){.next = bytes.data, .left = bytes.size};
}

const uint8_t *reader_take(struct reader *reader, size_t size);
uint8_t reader_u8(struct reader *reader);
uint16_t reader_u16(struct reader *reader);
uint32_t reader_u32(struct reader *reader);
uint64_t reader_u64(struct reader *reader);
double reader_double(struct reader *reader);
uint64_t reader_varint(struct reader *reader);
/* A varint that must be below bound: an index, or a member of an enum. */
uint32_t reader_below(struct reader *reader, uint64_t bound);
/* A varint count of items that take a byte or more each, so it is safe to loop and allocate. */
uint32_t reader_count(struct reader *reader);
struct bytes reader_bytes(struct reader *reader);
/* Copies what buffer_string wrote. Yields "" on failure. */
char *reader_string(struct reader *reader, struct arena *arena);
/* True if every read succeeded and nothing is left. */
bool reader_done(const struct reader *reader);

#define DEFINE_BIG_ENDIAN(bits)                                         \
    static inline uint##bits##_t load_be##bits(const void *from) {      \
        uint##bits##_t value;                                           \
        memcpy(&value, from, sizeof value);                             \
        return be##bits##toh(value);                                    \
    }                                                                   \
    static inline void store_be##bits(void *to, uint##bits##_t value) { \
        value = htobe##bits(value);                                     \
        memcpy(to, &value, sizeof value);                               \
    }
DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)
