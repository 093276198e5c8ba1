/* types/numeric_math.c: roots, powers and logarithms of numerics. Each picks its scale as
 * PostgreSQL does, works in binary floating point with digits to spare, and rounds once. */
#include <math.h>
#include <stdlib.h>

#include "types/decimal.h"

#define SPARE_BITS 192
#define BITS_PER_DIGIT 4 /* Rounded up. */
/* Series start from an argument below 2^-this, so that they converge fast. */
#define REDUCTION_BITS 16
/* PostgreSQL refuses e^x from here on. */
#define MAX_EXP_ARGUMENT 6000
#define MAX_EXACT_POWER_BITS (1 << 20)

static const struct value one = {.integer = 1};

/* Enough for a result of about 10^exponent at this scale, from this argument. */
static mp_bitcnt_t working_bits(int exponent, int scale, const struct value *argument) {
    int digits = MAX(exponent, 0) + scale + MIN(numeric_scale(argument), DECIMAL_MAX_CHOSEN_SCALE);
    return (mp_bitcnt_t)digits * BITS_PER_DIGIT + SPARE_BITS;
}

static void shift_float(mpf_t number, int digits) {
    mpf_t power;
    mpf_init2(power, mpf_get_prec(number));
    mpf_set_ui(power, 10);
    mpf_pow_ui(power, power, (unsigned long)abs(digits));
    (digits < 0 ? mpf_div : mpf_mul)(number, number, power);
    mpf_clear(power);
}

static void float_of(mpf_t number, const struct value *finite, mp_bitcnt_t bits) {
    struct decimal decimal;
    decimal_of(&decimal, finite);
    mpf_init2(number, bits);
    mpf_set_z(number, decimal.digits);
    shift_float(number, -decimal.scale);
    decimal_release(&decimal);
}

/* Ends the number. */
static int float_finish(mpf_t number, int scale, struct arena *arena, struct value *out,
                        struct error *err) {
    struct decimal decimal = {.scale = scale + 1};
    shift_float(number, decimal.scale);
    mpz_init(decimal.digits);
    mpz_set_f(decimal.digits, number);
    mpf_clear(number);
    decimal_rescale(&decimal, scale, ROUND_NEAREST);
    return decimal_finish(&decimal, arena, out, err);
}

static long binary_exponent(const mpf_t number) {
    long exponent;
    mpf_get_d_2exp(&exponent, number);
    return mpf_sgn(number) == 0 ? INT32_MIN : exponent;
}

/* e^x = (e^(x / 2^n))^(2^n), and a Taylor series for the inner power. */
static void float_exp(mpf_t x) {
    mp_bitcnt_t bits = mpf_get_prec(x);
    long halvings = MAX(binary_exponent(x) + REDUCTION_BITS, 0);
    mpf_t small, term;
    mpf_init2(small, bits);
    mpf_init2(term, bits);
    mpf_div_2exp(small, x, (mp_bitcnt_t)halvings);
    mpf_set_ui(term, 1);
    mpf_set_ui(x, 1);
    for (unsigned long n = 1; binary_exponent(term) > -(long)bits; n++) {
        mpf_mul(term, term, small);
        mpf_div_ui(term, term, n);
        mpf_add(x, x, term);
    }
    for (long i = 0; i < halvings; i++)
        mpf_mul(x, x, x);
    mpf_clears(small, term, NULL);
}

/* ln x = 2^n ln x^(1 / 2^n), and Mercator's series for the inner logarithm. */
static void float_ln(mpf_t x) {
    mp_bitcnt_t bits = mpf_get_prec(x), roots = 0;
    mpf_t small, power, term;
    mpf_init2(small, bits);
    mpf_init2(power, bits);
    mpf_init2(term, bits);
    for (mpf_ui_sub(small, 1, x); binary_exponent(small) > -REDUCTION_BITS; roots++) {
        mpf_sqrt(x, x);
        mpf_ui_sub(small, 1, x);
    }
    mpf_set_ui(x, 0);
    mpf_set(power, small);
    for (unsigned long n = 1; binary_exponent(power) > -(long)bits; n++) {
        mpf_div_ui(term, power, n);
        mpf_sub(x, x, term);
        mpf_mul(power, power, small);
    }
    mpf_mul_2exp(x, x, roots);
    mpf_clears(small, power, term, NULL);
}

/* Of the magnitude of a finite numeric that is not zero. */
static double rough_ln(const struct value *value) {
    mpf_t number;
    float_of(number, value, working_bits(0, 0, value));
    mpf_abs(number, number);
    float_ln(number);
    double logarithm = mpf_get_d(number);
    mpf_clear(number);
    return logarithm;
}

/* About the power of ten of ln(value), as PostgreSQL estimates it. */
static int ln_exponent(const struct value *value, struct arena *arena, int *out,
                       struct error *err) {
    static const struct value low = {.integer = 9, .scale = 1}, high = {.integer = 11, .scale = 1};
    if (numeric_compare(value, &low) < 0 || numeric_compare(value, &high) > 0) {
        *out = (int)log10(fabs(rough_ln(value)));
        return 0;
    }
    struct value excess;
    PROPAGATE(numeric_subtract(value, &one, arena, &excess, err));
    *out = numeric_sign(&excess) == 0 ? 0 : numeric_exponent(&excess);
    return 0;
}

static int give(struct value value, struct value *out) {
    *out = value;
    return 0;
}

int numeric_sqrt(const struct value *value, struct arena *arena, struct value *out,
                 struct error *err) {
    if (numeric_sign(value) < 0)
        return FAIL(err, SQLSTATE_INVALID_POWER, "cannot take square root of a negative number");
    if (numeric_classify(value) != NUMERIC_FINITE)
        return give(*value, out);
    int exponent = numeric_leading_group(value).weight * DECIMAL_GROUP_DIGITS / 2 + 1;
    int scale = numeric_choose_scale(exponent, numeric_scale(value));
    struct decimal decimal;
    decimal_of(&decimal, value);
    decimal_rescale(&decimal, 2 * (scale + 1), ROUND_TO_ZERO);
    mpz_sqrt(decimal.digits, decimal.digits);
    decimal.scale = scale + 1;
    decimal_rescale(&decimal, scale, ROUND_NEAREST);
    return decimal_finish(&decimal, arena, out, err);
}

int numeric_exp(const struct value *value, struct arena *arena, struct value *out,
                struct error *err) {
    if (numeric_classify(value) != NUMERIC_FINITE)
        return give(numeric_sign(value) < 0 ? (struct value){0} : *value, out);
    double rough = numeric_to_double(value);
    if (rough >= MAX_EXP_ARGUMENT)
        return decimal_fail_overflow(err);
    if (rough <= -MAX_EXP_ARGUMENT)
        return numeric_round(&(struct value){0}, DECIMAL_MAX_CHOSEN_SCALE, ROUND_NEAREST, arena,
                             out, err);
    int exponent = (int)(rough * M_LOG10E);
    int scale = numeric_choose_scale(exponent, numeric_scale(value));
    mpf_t number;
    float_of(number, value, working_bits(exponent, scale, value));
    float_exp(number);
    return float_finish(number, scale, arena, out, err);
}

static int check_logarithm(const struct value *value, struct error *err) {
    if (numeric_sign(value) > 0)
        return 0;
    return FAIL(err, SQLSTATE_INVALID_LOGARITHM, "cannot take logarithm of %s",
                numeric_sign(value) == 0 ? "zero" : "a negative number");
}

int numeric_ln(const struct value *value, struct arena *arena, struct value *out,
               struct error *err) {
    PROPAGATE(check_logarithm(value, err));
    if (numeric_classify(value) != NUMERIC_FINITE)
        return give(*value, out);
    int exponent;
    PROPAGATE(ln_exponent(value, arena, &exponent, err));
    int scale = numeric_choose_scale(exponent, numeric_scale(value));
    mpf_t number;
    float_of(number, value, working_bits(exponent, scale, value));
    float_ln(number);
    return float_finish(number, scale, arena, out, err);
}

int numeric_log(const struct value *a, const struct value *b, struct arena *arena,
                struct value *out, struct error *err) {
    if (numeric_classify(a) == NUMERIC_NAN || numeric_classify(b) == NUMERIC_NAN)
        return give(numeric_special(NUMERIC_NAN), out);
    PROPAGATE(check_logarithm(a, err));
    PROPAGATE(check_logarithm(b, err));
    if (numeric_classify(a) != NUMERIC_FINITE)
        return numeric_divide(b, a, arena, out, err);
    if (numeric_classify(b) != NUMERIC_FINITE)
        return give(*b, out);
    int top, bottom;
    PROPAGATE(ln_exponent(b, arena, &top, err));
    PROPAGATE(ln_exponent(a, arena, &bottom, err));
    int scale = numeric_choose_scale(top - bottom, MAX(numeric_scale(a), numeric_scale(b)));
    mpf_t number, base;
    float_of(base, a, working_bits(top - bottom, scale, a));
    float_of(number, b, mpf_get_prec(base));
    float_ln(base);
    float_ln(number);
    if (mpf_sgn(base) == 0) {
        mpf_clears(number, base, NULL);
        return FAIL(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    }
    mpf_div(number, number, base);
    mpf_clear(base);
    return float_finish(number, scale, arena, out, err);
}

struct exponent {
    bool is_whole, is_odd, is_small; /* A small one is whole, and fits in 32 bits. */
    long small;
};

static struct exponent examine_exponent(const struct value *value) {
    if (numeric_classify(value) != NUMERIC_FINITE)
        return (struct exponent){.is_whole = true};
    struct decimal down, up;
    decimal_of(&down, value);
    decimal_of(&up, value);
    decimal_rescale(&down, 0, ROUND_DOWN);
    decimal_rescale(&up, 0, ROUND_UP);
    struct exponent exponent = {.is_whole = mpz_cmp(down.digits, up.digits) == 0,
                                .small = mpz_get_si(down.digits)};
    exponent.is_odd = exponent.is_whole && mpz_odd_p(down.digits);
    exponent.is_small = exponent.is_whole && mpz_fits_sint_p(down.digits);
    decimal_release(&down);
    decimal_release(&up);
    return exponent;
}

/* As pow() has it, when an operand is not finite. */
static struct value special_power(const struct value *a, const struct value *b, bool is_negative,
                                  struct arena *arena) {
    if (numeric_sign(b) == 0 || numeric_compare(a, &one) == 0)
        return one;
    if (numeric_classify(a) == NUMERIC_NAN || numeric_classify(b) == NUMERIC_NAN)
        return numeric_special(NUMERIC_NAN);
    struct value magnitude = numeric_sign(a) < 0 ? numeric_negate(a, arena) : *a;
    int growth = numeric_compare(&magnitude, &one) * numeric_sign(b);
    if (growth <= 0)
        return growth == 0 ? one : (struct value){0};
    return numeric_special(is_negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
}

static int exact_power(const struct value *base, long times, int scale, struct arena *arena,
                       struct value *out, struct error *err) {
    struct decimal power, result;
    decimal_of(&power, base);
    mpz_pow_ui(power.digits, power.digits, (unsigned long)labs(times));
    power.scale *= (int)labs(times);
    if (times >= 0) {
        decimal_rescale(&power, scale, ROUND_NEAREST);
        return decimal_finish(&power, arena, out, err);
    }
    decimal_of(&result, &one);
    decimal_divide(&result, &power, scale, ROUND_NEAREST);
    decimal_release(&power);
    return decimal_finish(&result, arena, out, err);
}

static int finite_power(const struct value *a, const struct value *b, struct exponent times,
                        struct arena *arena, struct value *out, struct error *err) {
    int scale = numeric_choose_scale(0, numeric_scale(a));
    if (numeric_sign(a) == 0)
        return numeric_round(numeric_sign(b) == 0 ? &one : a,
                             times.is_small ? scale : DECIMAL_SIGNIFICANT_DIGITS, ROUND_NEAREST,
                             arena, out, err);
    double base_ln = rough_ln(a), result_ln = base_ln == 0 ? 0 : base_ln * numeric_to_double(b);
    if (result_ln >= (times.is_small ? DECIMAL_MAX_WHOLE_DIGITS * M_LN10 : MAX_EXP_ARGUMENT))
        return decimal_fail_overflow(err);
    int exponent = (int)(MAX(result_ln, -MAX_EXP_ARGUMENT) * M_LOG10E);
    if (!times.is_small)
        scale = numeric_choose_scale(exponent, MAX(numeric_scale(a), numeric_scale(b)));
    if (result_ln <= -MAX_EXP_ARGUMENT)
        return numeric_round(&(struct value){0}, scale, ROUND_NEAREST, arena, out, err);
    long base_bits = (long)(numeric_exponent(a) + 1 + numeric_scale(a)) * BITS_PER_DIGIT;
    if (times.is_small && labs(times.small) * base_bits <= MAX_EXACT_POWER_BITS)
        return exact_power(a, times.small, scale, arena, out, err);

    mpf_t number, factor;
    float_of(number, a, working_bits(exponent, scale, a));
    float_of(factor, b, mpf_get_prec(number));
    mpf_abs(number, number);
    float_ln(number);
    mpf_mul(number, number, factor);
    mpf_clear(factor);
    float_exp(number);
    if (numeric_sign(a) < 0 && times.is_odd)
        mpf_neg(number, number);
    return float_finish(number, scale, arena, out, err);
}

int numeric_power(const struct value *a, const struct value *b, struct arena *arena,
                  struct value *out, struct error *err) {
    struct exponent times = examine_exponent(b);
    if (numeric_sign(a) == 0 && numeric_sign(b) < 0)
        return FAIL(err, SQLSTATE_INVALID_POWER, "zero raised to a negative power is undefined");
    if (numeric_sign(a) < 0 && !times.is_whole)
        return FAIL(err, SQLSTATE_INVALID_POWER,
                    "a negative number raised to a non-integer power yields a complex result");
    if (numeric_classify(a) != NUMERIC_FINITE || numeric_classify(b) != NUMERIC_FINITE)
        return give(special_power(a, b, numeric_sign(a) < 0 && times.is_odd, arena), out);
    return finite_power(a, b, times, arena, out, err);
}
