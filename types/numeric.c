#include "types/numeric.h"

#include "types/decimal.h"

#define E18 ((int128)1000000000000000000)
#define NINE_POWERS(from)                                                                    \
    (from), (from)*10, (from)*100, (from)*1000, (from)*10000, (from)*100000, (from)*1000000, \
        (from)*10000000, (from)*100000000

const int128 powers_of_ten[NUMERIC_MAX_DIGITS + 1] = {
    NINE_POWERS((int128)1), NINE_POWERS((int128)1000000000),
    NINE_POWERS(E18),       NINE_POWERS(E18 * 1000000000),
    (E18) * (E18),          (E18) * (E18)*10,
    (E18) * (E18)*100,
};

static bool both_narrow(const struct value *a, const struct value *b) {
    return !a->is_wide && !b->is_wide;
}

static bool both_finite(const struct value *a, const struct value *b) {
    return numeric_classify(a) == NUMERIC_FINITE && numeric_classify(b) == NUMERIC_FINITE;
}

static bool either_nan(const struct value *a, const struct value *b) {
    return numeric_classify(a) == NUMERIC_NAN || numeric_classify(b) == NUMERIC_NAN;
}

/* integer * 10^digits, if that fits. */
static bool shifted(int128 integer, int digits, int128 *out) {
    *out = integer;
    return digits == 0 || (digits <= NUMERIC_MAX_DIGITS &&
                           !__builtin_mul_overflow(integer, powers_of_ten[digits], out));
}

/* The integers of both at the larger scale, if they fit. */
static bool aligned(const struct value *a, const struct value *b, int128 *left, int128 *right) {
    int scale = MAX(a->scale, b->scale);
    return both_narrow(a, b) && shifted(a->integer, scale - a->scale, left) &&
           shifted(b->integer, scale - b->scale, right);
}

static bool narrow_result(int128 integer, int scale, struct value *out) {
    if (scale > NUMERIC_MAX_DIGITS || !numeric_is_narrow(integer))
        return false;
    *out = (struct value){.integer = integer, .scale = (uint8_t)scale};
    return true;
}

/* The infinity of this sign, or NaN for none. */
static int special_result(int sign, struct value *out) {
    *out = numeric_special(sign == 0  ? NUMERIC_NAN
                           : sign < 0 ? NUMERIC_MINUS_INFINITY
                                      : NUMERIC_INFINITY);
    return 0;
}

static int infinite_sign(const struct value *value) {
    return numeric_classify(value) == NUMERIC_FINITE ? 0 : numeric_sign(value);
}

static int fail_division(struct error *err) {
    return FAIL(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

static int combine_aligned(void (*combine)(mpz_ptr, mpz_srcptr, mpz_srcptr), const struct value *a,
                           const struct value *b, struct arena *arena, struct value *out,
                           struct error *err) {
    struct decimal left, right;
    decimal_of(&left, a);
    decimal_of(&right, b);
    decimal_align(&left, &right);
    combine(left.digits, left.digits, right.digits);
    decimal_release(&right);
    return decimal_finish(&left, arena, out, err);
}

int numeric_compare(const struct value *a, const struct value *b) {
    int128 x, y;
    if (aligned(a, b, &x, &y))
        return COMPARE(x, y);
    if (!both_finite(a, b))
        return COMPARE(numeric_classify(a), numeric_classify(b));
    struct decimal left, right;
    decimal_of(&left, a);
    decimal_of(&right, b);
    decimal_align(&left, &right);
    int order = mpz_cmp(left.digits, right.digits);
    decimal_release(&left);
    decimal_release(&right);
    return COMPARE(order, 0);
}

struct value numeric_negate(const struct value *value, struct arena *arena) {
    struct value result = *value;
    if (!value->is_wide) {
        result.integer = -value->integer;
    } else if (numeric_sign(value) < 0) {
        result.text = text_of(text_data(&value->text) + 1, value->text.size - 1);
    } else if (numeric_sign(value) > 0 && numeric_classify(value) != NUMERIC_NAN) {
        char *text = arena_take(arena, value->text.size + 1);
        text[0] = '-';
        memcpy(text + 1, text_data(&value->text), value->text.size);
        result.text = text_of(text, value->text.size + 1);
    }
    return result;
}

int numeric_add(const struct value *a, const struct value *b, struct arena *arena,
                struct value *out, struct error *err) {
    int128 x, y;
    if (aligned(a, b, &x, &y) && !__builtin_add_overflow(x, y, &x) &&
        narrow_result(x, MAX(a->scale, b->scale), out))
        return 0;
    if (!both_finite(a, b))
        return special_result(either_nan(a, b) ? 0 : infinite_sign(a) + infinite_sign(b), out);
    return combine_aligned(mpz_add, a, b, arena, out, err);
}

int numeric_subtract(const struct value *a, const struct value *b, struct arena *arena,
                     struct value *out, struct error *err) {
    struct value negated = numeric_negate(b, arena);
    return numeric_add(a, &negated, arena, out, err);
}

int numeric_multiply(const struct value *a, const struct value *b, struct arena *arena,
                     struct value *out, struct error *err) {
    int128 product;
    if (both_narrow(a, b) && !__builtin_mul_overflow(a->integer, b->integer, &product) &&
        narrow_result(product, a->scale + b->scale, out))
        return 0;
    if (!both_finite(a, b))
        return special_result(either_nan(a, b) ? 0 : numeric_sign(a) * numeric_sign(b), out);
    struct decimal left, right;
    decimal_of(&left, a);
    decimal_of(&right, b);
    mpz_mul(left.digits, left.digits, right.digits);
    left.scale += right.scale;
    decimal_rescale(&left, MIN(left.scale, DECIMAL_MAX_SCALE), ROUND_NEAREST);
    decimal_release(&right);
    return decimal_finish(&left, arena, out, err);
}

int128 rounded_quotient(int128 dividend, int128 divisor, enum rounding rounding) {
    bool is_small = dividend == (int64_t)dividend && divisor == (int64_t)divisor && divisor != -1;
    int128 quotient = is_small ? (int64_t)dividend / (int64_t)divisor : dividend / divisor;
    uint128 rest = magnitude_of(dividend - quotient * divisor);
    bool is_negative = (dividend < 0) != (divisor < 0);
    bool grows = rounding == ROUND_NEAREST
                     ? rest >= magnitude_of(divisor) - rest
                     : rest != 0 && rounding == (is_negative ? ROUND_DOWN : ROUND_UP);
    return !grows ? quotient : is_negative ? quotient - 1 : quotient + 1;
}

static int divide_special(const struct value *a, const struct value *b, struct value *out,
                          struct error *err) {
    if (either_nan(a, b))
        return special_result(0, out);
    if (numeric_sign(b) == 0)
        return fail_division(err);
    if (infinite_sign(a) != 0)
        return special_result(infinite_sign(b) ? 0 : numeric_sign(a) * numeric_sign(b), out);
    *out = (struct value){0};
    return 0;
}

static int divide_to_scale(const struct value *a, const struct value *b, int scale,
                           enum rounding rounding, struct arena *arena, struct value *out,
                           struct error *err) {
    int128 x, y;
    int shift = scale - a->scale + b->scale;
    if (both_narrow(a, b) && shifted(a->integer, MAX(shift, 0), &x) &&
        shifted(b->integer, MAX(-shift, 0), &y) &&
        narrow_result(rounded_quotient(x, y, rounding), scale, out))
        return 0;
    struct decimal left, right;
    decimal_of(&left, a);
    decimal_of(&right, b);
    decimal_divide(&left, &right, scale, rounding);
    decimal_release(&right);
    return decimal_finish(&left, arena, out, err);
}

int numeric_divide(const struct value *a, const struct value *b, struct arena *arena,
                   struct value *out, struct error *err) {
    if (!both_finite(a, b) || numeric_sign(b) == 0)
        return divide_special(a, b, out, err);
    struct leading_group top = numeric_leading_group(a), bottom = numeric_leading_group(b);
    int weight = top.weight - bottom.weight - (top.digits <= bottom.digits);
    int scale = numeric_choose_scale(weight * DECIMAL_GROUP_DIGITS,
                                     MAX(numeric_scale(a), numeric_scale(b)));
    return divide_to_scale(a, b, scale, ROUND_NEAREST, arena, out, err);
}

int numeric_divide_whole(const struct value *a, const struct value *b, struct arena *arena,
                         struct value *out, struct error *err) {
    if (!both_finite(a, b) || numeric_sign(b) == 0)
        return divide_special(a, b, out, err);
    return divide_to_scale(a, b, 0, ROUND_TO_ZERO, arena, out, err);
}

int numeric_modulo(const struct value *a, const struct value *b, struct arena *arena,
                   struct value *out, struct error *err) {
    if (numeric_sign(b) == 0 && !either_nan(a, b))
        return fail_division(err);
    if (either_nan(a, b) || infinite_sign(a) != 0)
        return special_result(0, out);
    if (infinite_sign(b) != 0) {
        *out = *a;
        return 0;
    }
    int128 x, y;
    if (aligned(a, b, &x, &y) && y != 0 && narrow_result(x % y, MAX(a->scale, b->scale), out))
        return 0;
    return combine_aligned(mpz_tdiv_r, a, b, arena, out, err);
}

static bool round_narrow(const struct value *value, int scale, enum rounding rounding,
                         struct value *out) {
    int128 integer = value->integer;
    int dropped = MAX(value->scale - scale, 0), kept_scale = MAX(scale, 0);
    if (value->is_wide || dropped > NUMERIC_MAX_DIGITS)
        return false;
    if (dropped > 0)
        integer = rounded_quotient(integer, powers_of_ten[dropped], rounding);
    return shifted(integer, kept_scale - (value->scale - dropped), &integer) &&
           narrow_result(integer, kept_scale, out);
}

int numeric_round(const struct value *value, int scale, enum rounding rounding, struct arena *arena,
                  struct value *out, struct error *err) {
    scale = MAX(MIN(scale, DECIMAL_MAX_SCALE), -DECIMAL_MAX_WHOLE_DIGITS - 1);
    if (round_narrow(value, scale, rounding, out))
        return 0;
    if (numeric_classify(value) != NUMERIC_FINITE) {
        *out = *value;
        return 0;
    }
    struct decimal decimal;
    decimal_of(&decimal, value);
    decimal_rescale(&decimal, scale, rounding);
    return decimal_finish(&decimal, arena, out, err);
}

int numeric_apply_modifier(struct value *value, int32_t modifier, struct arena *arena,
                           struct error *err) {
    if (numeric_classify(value) == NUMERIC_NAN)
        return 0;
    int precision = numeric_modifier_precision(modifier), scale = numeric_modifier_scale(modifier);
    int whole_digits = precision - scale;
    PROPAGATE(numeric_round(value, scale, ROUND_NEAREST, arena, value, err));
    bool is_finite = infinite_sign(value) == 0;
    if (is_finite && (numeric_sign(value) == 0 || numeric_exponent(value) < whole_digits))
        return 0;
    error_set(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "numeric field overflow");
    if (is_finite)
        error_detail(
            err,
            "A field with precision %d, scale %d must round to an absolute value less than %s%d.",
            precision, scale, whole_digits ? "10^" : "", whole_digits ? whole_digits : 1);
    else
        error_detail(err, "A field with precision %d, scale %d cannot hold an infinite value.",
                     precision, scale);
    return -1;
}
