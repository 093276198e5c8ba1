/* client/load/notation.h: the ways in which people write numbers and dates. A notation has a few
 * readings, such as day first and month first, and a value fits any number of them. */
#pragma once

#include "client/load/records.h"

#define MAX_READINGS 3
#define MAX_RESPELLED_BYTES 128

enum { READING_POINT, READING_COMMA };
enum { READING_DMY, READING_MDY, READING_YMD };

/* A value as PostgreSQL writes it, and what its first spelling said about its type. */
struct respelled {
    char text[MAX_RESPELLED_BYTES];
    uint32_t whole_digits, fraction_digits;
    bool has_exponent;
    bool is_label; /* Such as 007, +49 or $5: as a number it would lose something. */
    bool has_time, has_zone;
};

struct notation {
    const char *flag; /* Which settles the reading. */
    uint32_t reading_count;
    struct {
        const char *choice, *description;
    } readings[MAX_READINGS];
    /* False if the value, which is trimmed and not empty, does not fit the reading. */
    bool (*read)(struct field value, uint32_t reading, struct respelled *out);
};

/* An integer may have a fraction of zeros. Dates may have a time of day. */
extern const struct notation number_notation, integer_notation, date_notation;

/* Quickly: false only if the server cannot take the value for another date than was meant. */
static inline bool date_is_doubtful(struct field value) {
    return value.size > 0 && (value.size < sizeof "2000-1-1" - 1 || value.text[4] != '-' ||
                              value.text[1] < '0' || value.text[2] < '0');
}

/* The rest of a value that is being read. */
struct spelling_cursor {
    const char *next, *end;
};

/* Steps over the word if it is next, whatever its case. */
static inline bool cursor_take(struct spelling_cursor *cursor, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(cursor->end - cursor->next) < size || strncasecmp(cursor->next, word, size) != 0)
        return false;
    cursor->next += size;
    return true;
}

/* The first of the words, which end with NULL, that is next; or NULL. */
static inline const char *cursor_take_any(struct spelling_cursor *cursor,
                                          const char *const *words) {
    while (*words != NULL && !cursor_take(cursor, *words))
        words++;
    return *words;
}

static inline struct field cursor_take_digits(struct spelling_cursor *cursor) {
    const char *start = cursor->next;
    while (cursor->next < cursor->end && *cursor->next >= '0' && *cursor->next <= '9')
        cursor->next++;
    return (struct field){.text = start, .size = (uint32_t)(cursor->next - start)};
}
