/* types/scanner.h: a cursor over text that is not terminated, for the parsers of values. */
#pragma once

#include <string.h>
#include <strings.h>

#include "base/common.h"

/* Longer runs of digits read as this. */
#define SCANNER_HUGE INT64_MAX

struct scanner {
    const char *at, *end;
};

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline size_t scanner_size(const struct scanner *in) {
    return (size_t)(in->end - in->at);
}

static inline bool scanner_done(const struct scanner *in) {
    return in->at == in->end;
}

/* Zero at the end. */
static inline char scanner_peek(const struct scanner *in) {
    return scanner_done(in) ? '\0' : *in->at;
}

static inline bool scanner_take(struct scanner *in, char expected) {
    bool found = !scanner_done(in) && *in->at == expected;
    in->at += found;
    return found;
}

static inline void scanner_skip_spaces(struct scanner *in) {
    while (is_space(scanner_peek(in)))
        in->at++;
}

/* Without the spaces around the text. */
static inline struct scanner scanner_trimmed(const char *data, size_t size) {
    struct scanner in = {data, data + size};
    scanner_skip_spaces(&in);
    while (in.end > in.at && is_space(in.end[-1]))
        in.end--;
    return in;
}

/* -1 or 1; or 0 if there is none. */
static inline int scanner_sign(struct scanner *in) {
    return scanner_take(in, '-') ? -1 : scanner_take(in, '+');
}

/* Returns how many there were. */
static inline size_t scanner_digits(struct scanner *in, int64_t *number) {
    const char *start = in->at;
    for (*number = 0; is_digit(scanner_peek(in)); in->at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *in->at - '0', number))
            *number = SCANNER_HUGE;
    return (size_t)(in->at - start);
}

/* A point and the digits after it; or 0 if there is none. */
static inline double scanner_fraction(struct scanner *in) {
    const double finest = 1e15;
    double digits = 0, unit = 1;
    if (!scanner_take(in, '.'))
        return 0;
    for (; is_digit(scanner_peek(in)); in->at++) {
        if (unit < finest) {
            digits = digits * 10 + (*in->at - '0');
            unit *= 10;
        }
    }
    return digits / unit;
}

/* A run of letters, which may be empty. */
static inline struct scanner scanner_word(struct scanner *in) {
    const char *start = in->at;
    while (is_letter(scanner_peek(in)))
        in->at++;
    return (struct scanner){start, in->at};
}

/* Whether what is left is at least so many of the word's first letters, in any case. */
static inline bool scanner_abbreviates(const struct scanner *in, const char *word, size_t least) {
    size_t size = scanner_size(in);
    return size >= least && size <= strlen(word) && strncasecmp(in->at, word, size) == 0;
}

static inline bool scanner_is(const struct scanner *in, const char *word) {
    return scanner_abbreviates(in, word, strlen(word));
}
