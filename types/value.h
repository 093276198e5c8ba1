/* types/value.h: one SQL value. Its type is known from where it stands. */
#pragma once

#include "types/type.h"

#define TEXT_INLINE_SIZE 12

/* A view of bytes. Up to 12 lie in the view itself, followed by zeros; longer ones are borrowed,
 * and their first four are repeated in prefix. Borrowed bytes are padded (base/memory.h). */
struct text {
    uint32_t size;
    char prefix[4];
    union {
        char rest[8];
        const char *pointer;
    };
};

struct interval {
    int64_t micros;
    int32_t days, months;
};

/* A numeric of up to this many digits, and at most as many after the point, is integer / 10^scale.
 * Any other is wide: the text that PostgreSQL prints for it, such as "NaN". */
#define NUMERIC_MAX_DIGITS 38

struct value {
    union {
        int128 integer;
        double real;
        struct interval interval;
        struct text text;
    };
    bool is_null;
    bool is_wide;
    uint8_t scale;
};

#define NULL_VALUE ((struct value){.is_null = true})

/* What a parser returns, with err untouched, for text that does not spell a value of its type. */
#define MALFORMED 1

static inline const char *text_data(const struct text *text) {
    return text->size <= TEXT_INLINE_SIZE ? (const char *)text + sizeof text->size : text->pointer;
}

/* Borrows data if it is long. */
static inline struct text text_of(const char *data, size_t size) {
    struct text text = {.size = (uint32_t)size};
    if (size > TEXT_INLINE_SIZE) {
        memcpy(text.prefix, data, sizeof text.prefix);
        text.pointer = data;
    } else if (size > 0) {
        memcpy((char *)&text + sizeof text.size, data, size);
    }
    return text;
}

static inline bool text_equal(const struct text *a, const struct text *b) {
    if (memcmp(a, b, 8) != 0)
        return false;
    if (a->size <= TEXT_INLINE_SIZE)
        return memcmp(a->rest, b->rest, 8) == 0;
    return a->pointer == b->pointer || memcmp(a->pointer, b->pointer, a->size) == 0;
}

/* The most bytes of one value, as in PostgreSQL. */
#define TEXT_MAX_SIZE ((1 << 30) - 5)

/* Moves what the buffer holds into the arena, and releases the buffer. */
MUST_CHECK int text_from_buffer(struct buffer *buffer, struct arena *arena, struct text *out,
                                struct error *err);
/* Fails if a buffer that is to become a value has run out of memory, or outgrown any value. */
MUST_CHECK int text_check_buffer(const struct buffer *buffer, struct error *err);

static inline void buffer_put_text(struct buffer *out, const struct text *text) {
    buffer_put(out, text_data(text), text->size);
}

static inline bool text_is(const struct text *text, const char *string) {
    return text->size == strlen(string) && memcmp(text_data(text), string, text->size) == 0;
}

/* By bytes. */
int text_compare(const struct text *a, const struct text *b);
/* Without trailing spaces. */
struct text text_trim_padding(const struct text *text);

/* The order of ORDER BY, for values that are not NULL: NaN is above all, and equals itself. */
int value_compare(enum type_id type, const struct value *a, const struct value *b);
/* The bytes of a value that is held as text, and 0 for any other. */
size_t value_text_size(enum type_id type, const struct value *value);
/* Copies what the value borrows into the arena. */
struct value value_copy(enum type_id type, const struct value *value, struct arena *arena);
/* Omega's own compact form, NULL included. A decoded value borrows the reader's bytes. */
void value_encode(struct buffer *out, enum type_id type, const struct value *value);
struct value value_decode(struct reader *in, enum type_id type);
