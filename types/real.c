#include "types/real.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "types/plain.h"

#define SCIENTIFIC_ROOM sizeof "-1.2345678901234567e-308"
#define LEAST_FIXED_EXPONENT (-4)

static double read_real(enum type_id type, const char *text, char **end) {
    return type == TYPE_FLOAT4 ? strtof(text, end) : strtod(text, end);
}

int real_parse(enum type_id type, struct scanner text, struct arena *arena, double *out,
               struct error *err) {
    size_t size = scanner_size(&text);
    int64_t digits;
    uint8_t scale;
    if (type == TYPE_FLOAT8 && plain_decimal(text.at, size, &digits, &scale) && digits != 0) {
        *out = numeric_to_double(&(struct value){.integer = digits, .scale = scale});
        return 0;
    }
    char *terminated = arena_alloc(arena, size + 1, err), *end;
    if (!terminated)
        return -1;
    *(char *)mempcpy(terminated, text.at, size) = '\0';
    errno = 0;
    *out = read_real(type, terminated, &end);
    if (size == 0 || end != terminated + size)
        return MALFORMED;
    if (errno == ERANGE && (*out == 0 || isinf(*out)))
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "\"%s\" is out of range for type %s",
                    terminated, type_info(type)->name);
    return 0;
}

/* digits * 10^exponent. */
struct scientific {
    int64_t digits;
    int exponent;
};

static struct scientific split(const char *text) {
    struct scientific number = {0};
    int count = 0;
    for (; *text != 'e'; text++) {
        if (is_digit(*text)) {
            number.digits = number.digits * 10 + (*text - '0');
            count++;
        }
    }
    number.exponent = (int)strtol(text + 1, NULL, 10) - (count - 1);
    for (; number.digits != 0 && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    return number;
}

/* PostgreSQL avoids a spelling that lies just between two values, though it would read back. */
static bool is_halfway(enum type_id type, struct scientific number, double real) {
    if (number.exponent < 0 || real >= (double)powers_of_ten[NUMERIC_MAX_DIGITS])
        return false;
    int128 written = number.digits * powers_of_ten[number.exponent];
    double towards = written > (int128)real ? INFINITY : 0;
    double neighbour =
        type == TYPE_FLOAT4 ? nextafterf((float)real, (float)towards) : nextafter(real, towards);
    return written != (int128)real && written - (int128)real == (int128)neighbour - written;
}

static struct scientific shortest(enum type_id type, double real) {
    bool is_single = type == TYPE_FLOAT4;
    bool is_normal = real >= (is_single ? FLT_MIN : DBL_MIN);
    int most = is_single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = !is_normal ? 1 : is_single ? FLT_DIG : DBL_DIG;; digits++) {
        char text[SCIENTIFIC_ROOM];
        snprintf(text, sizeof text, "%.*e", MIN(digits, DBL_DECIMAL_DIG) - 1, real);
        struct scientific number = split(text);
        if (digits == most ||
            (read_real(type, text, NULL) == real && !is_halfway(type, number, real)))
            return number;
    }
}

static void print_scaled(struct buffer *out, int128 integer, int scale) {
    char room[NUMERIC_TEXT_ROOM];
    struct text text =
        numeric_spell(&(struct value){.integer = integer, .scale = (uint8_t)scale}, room);
    buffer_put(out, text_data(&text), text.size);
}

void real_print(struct buffer *out, enum type_id type, double real) {
    if (signbit(real) && !isnan(real))
        buffer_u8(out, '-');
    if (!isfinite(real)) {
        buffer_text(out, isnan(real) ? "NaN" : "Infinity");
        return;
    }
    struct scientific number = shortest(type, fabs(real));
    int places = 0;
    while (number.digits >= powers_of_ten[places + 1])
        places++;
    int exponent = number.exponent + places;
    if (exponent < LEAST_FIXED_EXPONENT || exponent >= (type == TYPE_FLOAT4 ? FLT_DIG : DBL_DIG)) {
        print_scaled(out, number.digits, places);
        buffer_format(out, "e%+03d", exponent);
    } else {
        print_scaled(out, number.digits * powers_of_ten[MAX(number.exponent, 0)],
                     MAX(-number.exponent, 0));
    }
}
