#include "types/decimal.h"

#include <stdlib.h>

#include "types/datetime.h"

void decimal_of_text(struct decimal *decimal, const char *data, size_t size) {
    char *digits = memory_new(size + 1, 1);
    size_t count = 0;
    decimal->scale = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '.')
            decimal->scale = (int)(size - i - 1);
        else if (data[i] != '+')
            digits[count++] = data[i];
    }
    mpz_init_set_str(decimal->digits, digits, 10);
    free(digits);
}

void decimal_of(struct decimal *decimal, const struct value *finite) {
    if (finite->is_wide) {
        decimal_of_text(decimal, text_data(&finite->text), finite->text.size);
        return;
    }
    uint128 magnitude = magnitude_of(finite->integer);
    mpz_init(decimal->digits);
    mpz_import(decimal->digits, 1, 1, sizeof magnitude, 0, 0, &magnitude);
    if (finite->integer < 0)
        mpz_neg(decimal->digits, decimal->digits);
    decimal->scale = finite->scale;
}

void decimal_release(struct decimal *decimal) {
    mpz_clear(decimal->digits);
}

int decimal_fail_overflow(struct error *err) {
    return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value overflows numeric format");
}

static bool to_narrow(const struct decimal *decimal, struct value *out) {
    if (decimal->scale > NUMERIC_MAX_DIGITS || mpz_sizeinbase(decimal->digits, 2) >= 128)
        return false;
    int128 magnitude = 0;
    mpz_export(&magnitude, NULL, 1, sizeof magnitude, 0, 0, decimal->digits);
    *out = (struct value){.integer = magnitude * mpz_sgn(decimal->digits),
                          .scale = (uint8_t)decimal->scale};
    return numeric_is_narrow(magnitude);
}

static int to_wide(struct decimal *decimal, struct arena *arena, struct value *out,
                   struct error *err) {
    size_t minus = mpz_sgn(decimal->digits) < 0, scale = (size_t)decimal->scale;
    size_t room = MAX(mpz_sizeinbase(decimal->digits, 10), scale) + sizeof "-0.";
    char *text = arena_alloc(arena, room, err);
    if (!text)
        return -1;
    char *digits = mpz_get_str(text, 10, decimal->digits) + minus;
    size_t count = strlen(digits), zeros = count > scale ? 0 : scale + 1 - count;
    size_t whole = count + zeros - scale;
    if (whole > DECIMAL_MAX_WHOLE_DIGITS)
        return decimal_fail_overflow(err);
    memmove(digits + zeros, digits, count);
    memset(digits, '0', zeros);
    memmove(digits + whole + 1, digits + whole, scale);
    digits[whole] = '.';
    *out =
        (struct value){.text = text_of(text, minus + whole + (scale > 0) + scale), .is_wide = true};
    return 0;
}

int decimal_finish(struct decimal *decimal, struct arena *arena, struct value *out,
                   struct error *err) {
    if (decimal->scale < 0)
        decimal_rescale(decimal, 0, ROUND_NEAREST);
    int rc = decimal->scale > DECIMAL_MAX_SCALE ? decimal_fail_overflow(err)
             : to_narrow(decimal, out)          ? 0
                                                : to_wide(decimal, arena, out, err);
    decimal_release(decimal);
    return rc;
}

static void shift_left(mpz_t number, int digits) {
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)digits);
    mpz_mul(number, number, power);
    mpz_clear(power);
}

/* number = number * 10^digits / divisor. Changes the divisor too. */
static void shift_and_divide(mpz_t number, int digits, mpz_t divisor, enum rounding rounding) {
    shift_left(digits < 0 ? divisor : number, abs(digits));
    if (rounding == ROUND_NEAREST) {
        mpz_mul_2exp(number, number, 1);
        (mpz_sgn(number) == mpz_sgn(divisor) ? mpz_add : mpz_sub)(number, number, divisor);
        mpz_mul_2exp(divisor, divisor, 1);
    }
    (rounding == ROUND_DOWN ? mpz_fdiv_q
     : rounding == ROUND_UP ? mpz_cdiv_q
                            : mpz_tdiv_q)(number, number, divisor);
}

void decimal_rescale(struct decimal *decimal, int scale, enum rounding rounding) {
    if (scale > decimal->scale) {
        shift_left(decimal->digits, scale - decimal->scale);
    } else if (scale < decimal->scale) {
        mpz_t one;
        mpz_init_set_ui(one, 1);
        shift_and_divide(decimal->digits, scale - decimal->scale, one, rounding);
        mpz_clear(one);
    }
    decimal->scale = scale;
}

void decimal_align(struct decimal *a, struct decimal *b) {
    int scale = MAX(a->scale, b->scale);
    decimal_rescale(a, scale, ROUND_NEAREST);
    decimal_rescale(b, scale, ROUND_NEAREST);
}

void decimal_divide(struct decimal *dividend, const struct decimal *divisor, int scale,
                    enum rounding rounding) {
    mpz_t copy;
    mpz_init_set(copy, divisor->digits);
    shift_and_divide(dividend->digits, scale - dividend->scale + divisor->scale, copy, rounding);
    dividend->scale = scale;
    mpz_clear(copy);
}

static int digit_count(uint128 magnitude) {
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);
    int estimate = bits * 1233 >> 12; /* log10(2), a little low. */
    return estimate + (magnitude >= (uint128)powers_of_ten[estimate]);
}

static const char *first_digit(const struct text *text) {
    const char *digit = text_data(text);
    while (*digit < '1')
        digit++;
    return digit;
}

int numeric_exponent(const struct value *value) {
    if (!value->is_wide)
        return digit_count(magnitude_of(value->integer)) - 1 - value->scale;
    int scale = numeric_scale(value);
    int from_end = (int)(text_data(&value->text) + value->text.size - first_digit(&value->text));
    return from_end - (scale > 0 && from_end > scale) - 1 - scale;
}

struct leading_group numeric_leading_group(const struct value *finite) {
    struct leading_group group = {0};
    if (numeric_sign(finite) == 0)
        return group;
    int exponent = numeric_exponent(finite);
    group.weight = (int)floor_divide(exponent, DECIMAL_GROUP_DIGITS);
    if (!finite->is_wide) {
        uint128 magnitude = magnitude_of(finite->integer);
        int dropped = group.weight * DECIMAL_GROUP_DIGITS + finite->scale;
        uint128 unit = (uint128)powers_of_ten[abs(dropped)];
        /* Most numbers are small, and a narrow division is several times faster. */
        group.digits = dropped <= 0              ? (uint32_t)(magnitude * unit)
                       : magnitude <= UINT32_MAX ? (uint32_t)magnitude / (uint32_t)unit
                                                 : (uint32_t)(magnitude / unit);
        return group;
    }
    const char *digit = first_digit(&finite->text);
    const char *end = text_data(&finite->text) + finite->text.size;
    for (; exponent >= group.weight * DECIMAL_GROUP_DIGITS; exponent--)
        group.digits = group.digits * 10 + (digit < end ? (uint32_t)(*digit++ - '0') : 0);
    return group;
}

int numeric_choose_scale(int exponent, int least_scale) {
    return MIN(MAX(DECIMAL_SIGNIFICANT_DIGITS - exponent, least_scale), DECIMAL_MAX_CHOSEN_SCALE);
}
