#include "base/codec.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 192
#define KEPT_CAPACITY (256 * 1024)
#define SLACK_SHARE 64
#define VARINT_MAX_SIZE 10

_Thread_local struct buffer_bound *thread_buffer_bound;

static bool is_within_bound(size_t capacity) {
    struct buffer_bound *bound = thread_buffer_bound;
    struct error ignored;
    if (capacity <= KEPT_CAPACITY || !bound ||
        budget_check_room(bound->budget, capacity, &ignored) == 0)
        return true;
    bound->refused_size = capacity;
    return false;
}

static bool grow(struct buffer *buffer, size_t size) {
    if (size > SIZE_MAX / 4)
        return false;
    /* The slack keeps the few bytes that follow a large value from doubling it. */
    size_t needed = buffer->size + size;
    size_t capacity = MAX(MAX(buffer->capacity * 2, FIRST_CAPACITY), needed + needed / SLACK_SHARE);
    if (!is_within_bound(capacity))
        return false;
    heap_announce(capacity);
    uint8_t *data = realloc(buffer->data, capacity + MEMORY_PADDING);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size) {
    if (UNLIKELY(!buffer->data || size > buffer->capacity - buffer->size))
        buffer->failed = buffer->failed || !grow(buffer, size);
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

static inline void put(struct buffer *buffer, const void *data, size_t size) {
    uint8_t *to = buffer_reserve(buffer, size);
    if (to) {
        memcpy(to, data, size);
        buffer->size += size;
    }
}

void buffer_put(struct buffer *buffer, const void *data, size_t size) {
    if (size > 0)
        put(buffer, data, size);
}

void buffer_u8(struct buffer *buffer, uint8_t value) {
    put(buffer, &value, 1);
}

#define DEFINE_FIXED(bits)                                             \
    void buffer_u##bits(struct buffer *buffer, uint##bits##_t value) { \
        value = htobe##bits(value);                                    \
        put(buffer, &value, sizeof value);                             \
    }                                                                  \
    uint##bits##_t reader_u##bits(struct reader *reader) {             \
        const uint8_t *bytes = reader_take(reader, (bits) / 8);        \
        return bytes ? load_be##bits(bytes) : 0;                       \
    }
DEFINE_FIXED(16)
DEFINE_FIXED(32)
DEFINE_FIXED(64)

void buffer_double(struct buffer *buffer, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    buffer_u64(buffer, bits);
}

void buffer_varint(struct buffer *buffer, uint64_t value) {
    uint8_t *to = buffer_reserve(buffer, VARINT_MAX_SIZE);
    if (!to)
        return;
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    buffer->size = (size_t)(to - buffer->data);
}

void buffer_bytes(struct buffer *buffer, const void *data, size_t size) {
    buffer_varint(buffer, size);
    buffer_put(buffer, data, size);
}

void buffer_string(struct buffer *buffer, const char *text) {
    buffer_bytes(buffer, text, strlen(text));
}

void buffer_text(struct buffer *buffer, const char *text) {
    buffer_put(buffer, text, strlen(text));
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    for (size_t needed = 1; buffer_reserve(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        needed =
            (size_t)vsnprintf((char *)buffer->data + buffer->size, room, format, arguments) + 1;
        va_end(arguments);
        if (needed <= room) {
            buffer->size += needed - 1;
            return;
        }
    }
}

const char *buffer_terminate(struct buffer *buffer) {
    uint8_t *end = buffer_reserve(buffer, 1);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)buffer->data;
}

void buffer_consume(struct buffer *buffer, size_t size) {
    ASSERT(size <= buffer->size);
    buffer->size -= size;
    if (size > 0 && buffer->size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

int buffer_check(const struct buffer *buffer, struct error *err) {
    return buffer->failed ? FAIL(err, SQLSTATE_OUT_OF_MEMORY, "out of memory") : 0;
}

void buffer_recycle(struct buffer *buffer) {
    buffer->size = 0;
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
}

void buffer_release(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

const uint8_t *reader_take(struct reader *reader, size_t size) {
    reader->failed |= size > reader->left;
    if (reader->failed)
        return NULL;
    const uint8_t *taken = reader->next;
    if (size > 0) {
        reader->left -= size;
        reader->next += size;
    }
    return taken;
}

uint8_t reader_u8(struct reader *reader) {
    const uint8_t *byte = reader_take(reader, 1);
    return byte ? *byte : 0;
}

double reader_double(struct reader *reader) {
    uint64_t bits = reader_u64(reader);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint64_t reader_varint(struct reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_u8(reader);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return reader->failed ? 0 : value;
    }
    reader->failed = true;
    return 0;
}

uint32_t reader_below(struct reader *reader, uint64_t bound) {
    uint64_t value = reader_varint(reader);
    reader->failed |= value >= bound || value > UINT32_MAX;
    return reader->failed ? 0 : (uint32_t)value;
}

uint32_t reader_count(struct reader *reader) {
    uint32_t count = reader_below(reader, UINT32_MAX);
    reader->failed |= count > reader->left;
    return reader->failed ? 0 : count;
}

struct bytes reader_bytes(struct reader *reader) {
    size_t size = reader_varint(reader);
    const uint8_t *data = reader_take(reader, size);
    return (struct bytes){data, data ? size : 0};
}

char *reader_string(struct reader *reader, struct arena *arena) {
    struct bytes bytes = reader_bytes(reader);
    char *text = arena_new(arena, bytes.size + 1, 1);
    return bytes.size > 0 ? memcpy(text, bytes.data, bytes.size) : text;
}

bool reader_done(const struct reader *reader) {
    return !reader->failed && reader->left == 0;
}
