/* types/decimal.h: finite numerics of any size, on GMP: the slow path behind types/numeric.h. */
#pragma once

#include <gmp.h>

#include "types/numeric.h"

/* PostgreSQL's limits: on any numeric, and on the scale that it chooses for an inexact result. */
#define DECIMAL_MAX_WHOLE_DIGITS 131072
#define DECIMAL_MAX_SCALE 16383
#define DECIMAL_MAX_CHOSEN_SCALE 1000
#define DECIMAL_SIGNIFICANT_DIGITS 16
/* PostgreSQL keeps digits in groups, which shows in the scales that it chooses. */
#define DECIMAL_GROUP_DIGITS 4

/* digits / 10^scale. */
struct decimal {
    mpz_t digits;
    int scale;
};

/* The leading group of a number's digits, and the power of 10,000 that it counts. */
struct leading_group {
    int weight;
    uint32_t digits;
};

/* Each of these two makes a decimal, which decimal_finish or decimal_release ends. */
void decimal_of(struct decimal *decimal, const struct value *finite);
/* Of digits with a sign and a point, or without. */
void decimal_of_text(struct decimal *decimal, const char *data, size_t size);
void decimal_release(struct decimal *decimal);
MUST_CHECK int decimal_finish(struct decimal *decimal, struct arena *arena, struct value *out,
                              struct error *err);
MUST_CHECK int decimal_fail_overflow(struct error *err);

void decimal_rescale(struct decimal *decimal, int scale, enum rounding rounding);
/* Gives both the larger of their scales. */
void decimal_align(struct decimal *a, struct decimal *b);
/* dividend /= divisor, to this scale. */
void decimal_divide(struct decimal *dividend, const struct decimal *divisor, int scale,
                    enum rounding rounding);

/* The power of ten of the first digit of a finite numeric that is not zero. */
int numeric_exponent(const struct value *value);
struct leading_group numeric_leading_group(const struct value *finite);
/* The scale at which a result of about 10^exponent has enough significant digits. */
int numeric_choose_scale(int exponent, int least_scale);
