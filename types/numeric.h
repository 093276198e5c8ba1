/* types/numeric.h: exact decimal arithmetic on values that are not NULL, with PostgreSQL's result
 * scales. A result is wide only if it must be, and then lives in the arena. out may be an
 * argument. Any thread may call these. */
#pragma once

#include "types/value.h"

extern const int128 powers_of_ten[NUMERIC_MAX_DIGITS + 1];

/* A double holds every integer below the first, and every power of ten up to the second. */
#define DOUBLE_EXACT_LIMIT ((int128)1 << 53)
#define DOUBLE_EXACT_POWER 22

enum numeric_class {
    NUMERIC_MINUS_INFINITY,
    NUMERIC_FINITE,
    NUMERIC_INFINITY,
    NUMERIC_NAN,
};

enum rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP };

/* Both are below 10^38, and the divisor is not 0. */
int128 rounded_quotient(int128 dividend, int128 divisor, enum rounding rounding);

/* A numeric's modifier holds its precision and its scale, which may be negative. */
static inline int32_t numeric_modifier(int precision, int scale) {
    return (precision << 16 | (scale & 0x7ff)) + MODIFIER_BIAS;
}

static inline int numeric_modifier_precision(int32_t modifier) {
    return (modifier - MODIFIER_BIAS) >> 16;
}

static inline int numeric_modifier_scale(int32_t modifier) {
    return (((modifier - MODIFIER_BIAS) & 0x7ff) ^ 0x400) - 0x400;
}

/* Whether a narrow numeric may hold this integer. */
static inline bool numeric_is_narrow(int128 integer) {
    return integer < powers_of_ten[NUMERIC_MAX_DIGITS] &&
           integer > -powers_of_ten[NUMERIC_MAX_DIGITS];
}

static inline uint128 magnitude_of(int128 integer) {
    return integer < 0 ? -(uint128)integer : (uint128)integer;
}

/* What a slot of a numeric vector with LAYOUT_TEXT means. Borrows the text if it is wide. */
struct value numeric_from_text(const struct text *text);
struct text numeric_to_text(const struct value *value, struct arena *arena);
/* integer / 10^scale, for any integer. */
struct value numeric_from_scaled(int128 integer, uint8_t scale, struct arena *arena);
/* Reads a number with no spaces around it. Returns MALFORMED if it is not one. */
MUST_CHECK int numeric_parse(const char *data, size_t size, struct arena *arena, struct value *out,
                             struct error *err);

/* Holds the text of any narrow numeric, with padding. */
#define NUMERIC_TEXT_ROOM (NUMERIC_MAX_DIGITS + sizeof "-0." + MEMORY_PADDING)
/* Like numeric_to_text, but borrows the room. */
struct text numeric_spell(const struct value *value, char room[static NUMERIC_TEXT_ROOM]);

/* NaN or an infinity. */
struct value numeric_special(enum numeric_class class);
enum numeric_class numeric_classify(const struct value *value);
/* -1, 0 or 1. NaN counts as positive. */
int numeric_sign(const struct value *value);
/* The digits that it prints after the point. */
int numeric_scale(const struct value *value);
int numeric_compare(const struct value *a, const struct value *b);
struct value numeric_negate(const struct value *value, struct arena *arena);

typedef int numeric_operator(const struct value *a, const struct value *b, struct arena *arena,
                             struct value *out, struct error *err);
MUST_CHECK numeric_operator numeric_add, numeric_subtract, numeric_multiply, numeric_divide,
    numeric_modulo;
/* The quotient without its fraction. */
MUST_CHECK numeric_operator numeric_divide_whole;

/* To so many digits after the point, or before it if scale is negative. */
MUST_CHECK int numeric_round(const struct value *value, int scale, enum rounding rounding,
                             struct arena *arena, struct value *out, struct error *err);
/* Rounds to the modifier's scale, and fails if the precision is exceeded. */
MUST_CHECK int numeric_apply_modifier(struct value *value, int32_t modifier, struct arena *arena,
                                      struct error *err);
/* The nearest double, or an infinity if it is too large. */
double numeric_to_double(const struct value *value);

/* Results have at least 16 significant digits. */
typedef int numeric_function(const struct value *value, struct arena *arena, struct value *out,
                             struct error *err);
MUST_CHECK numeric_function numeric_sqrt, numeric_exp, numeric_ln;
MUST_CHECK numeric_operator numeric_power;
/* The logarithm of b to the base a. */
MUST_CHECK numeric_operator numeric_log;
