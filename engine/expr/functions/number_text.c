/* engine/expr/functions/number_text.c: to_char of numbers, and to_number. The locale is always C.
 */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "engine/expr/functions/table.h"
#include "engine/expr/functions/time_template.h"
#include "types/numeric.h"

#define MAX_ROMAN 3999
#define ROMAN_WIDTH 15
#define MAX_PICTURE_SIZE 1000

enum symbol {
    LITERAL,
    NINE,
    ZERO,
    POINT,
    GROUP,
    CURRENCY,
    SIGN,
    MINUS,
    PLUS,
    PLUS_OR_MINUS,
    BRACKETS,
    SHIFT,
    ROMAN,
    EXPONENT,
    ORDINAL,
    FILL,
    SYMBOL_COUNT
};

static const struct {
    const char *name;
    enum symbol symbol;
} spellings[] = {
    {"9", NINE},     {"0", ZERO},      {".", POINT},          {"D", POINT},  {",", GROUP},
    {"G", GROUP},    {"L", CURRENCY},  {"SG", PLUS_OR_MINUS}, {"S", SIGN},   {"MI", MINUS},
    {"PL", PLUS},    {"PR", BRACKETS}, {"V", SHIFT},          {"RN", ROMAN}, {"EEEE", EXPONENT},
    {"TH", ORDINAL}, {"FM", FILL},
};

struct item {
    enum symbol symbol;
    char first; /* As it was written. */
};

struct picture {
    ARRAY(struct item) items;
    int counts[SYMBOL_COUNT];
    int whole, fraction, shift; /* Counts of digits. The first includes the last. */
    int first_zero, last_zero;  /* Positions among the digits, or -1. */
    bool has_sign_last;
};

static enum symbol take_symbol(struct scanner *in) {
    for (size_t i = 0; i < ARRAY_COUNT(spellings); i++) {
        size_t size = strlen(spellings[i].name);
        if (size <= scanner_size(in) && strncasecmp(in->at, spellings[i].name, size) == 0) {
            in->at += size;
            return spellings[i].symbol;
        }
    }
    in->at++;
    return LITERAL;
}

static void add_item(struct picture *picture, struct item item, struct arena *arena) {
    int position = picture->whole + picture->fraction;
    if (item.symbol == ZERO) {
        picture->first_zero = picture->first_zero < 0 ? position : picture->first_zero;
        picture->last_zero = position;
    }
    if (item.symbol == NINE || item.symbol == ZERO) {
        ++*(picture->counts[POINT] ? &picture->fraction : &picture->whole);
        picture->shift += picture->counts[SHIFT];
        picture->has_sign_last = false;
    }
    picture->has_sign_last |= item.symbol == SIGN;
    picture->counts[item.symbol]++;
    ARRAY_PUSH(arena, &picture->items, item);
}

static int read_picture(const struct call *call, struct picture *picture) {
    const struct text *text = text_argument(call, 1);
    if (text->size > MAX_PICTURE_SIZE)
        return FAIL(call->err, SQLSTATE_LIMIT_EXCEEDED,
                    "a number's format may have at most %d bytes", MAX_PICTURE_SIZE);
    *picture = (struct picture){.first_zero = -1, .last_zero = -1};
    bool is_quoted = false;
    for (struct scanner in = {text_data(text), text_data(text) + text->size}; !scanner_done(&in);) {
        if (scanner_take(&in, '"')) {
            is_quoted = !is_quoted;
            continue;
        }
        bool is_escaped = *in.at == '\\' && scanner_size(&in) > 1 && (is_quoted || in.at[1] == '"');
        in.at += is_escaped;
        struct item item = {LITERAL, *in.at};
        if (is_quoted || is_escaped)
            in.at++;
        else
            item.symbol = take_symbol(&in);
        add_item(picture, item, call->arena);
    }
    const int *counts = picture->counts;
    if (counts[POINT] + counts[SHIFT] > 1)
        return FAIL(call->err, SQLSTATE_SYNTAX_ERROR, "multiple decimal points");
    if (counts[SIGN] + counts[BRACKETS] + (counts[MINUS] || counts[PLUS] || counts[PLUS_OR_MINUS]) >
        1)
        return FAIL(call->err, SQLSTATE_SYNTAX_ERROR, "cannot use more than one kind of sign");
    return 0;
}

static void put_roman(struct buffer *out, const struct picture *picture, double real,
                      bool is_upper) {
    static const int values[] = {1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1};
    static const char *const numerals[] = {"m",  "cm", "d",  "cd", "c",  "xc", "l",
                                           "xl", "x",  "ix", "v",  "iv", "i"};
    char text[ROMAN_WIDTH + 1] = "###############", *end = text;
    int number = real >= 0.5 && real < MAX_ROMAN + 0.5 ? (int)round(real) : 0;
    for (size_t i = 0; number > 0; i++)
        for (; number >= values[i]; number -= values[i])
            end = stpcpy(end, numerals[i]);
    for (char *letter = text; is_upper && letter < end; letter++)
        *letter = (char)toupper(*letter);
    buffer_format(out, "%*s", picture->counts[FILL] ? 0 : ROMAN_WIDTH, text);
}

/* A number laid over the digits of a picture. */
struct placed_number {
    char *digits;    /* One for each. */
    int first, last; /* Those that are shown, with last exclusive. */
    bool is_negative;
};

static void put_leading_sign(struct buffer *out, const struct picture *picture, bool is_negative) {
    const int *counts = picture->counts;
    if (counts[SIGN])
        buffer_text(out, picture->has_sign_last ? "" : is_negative ? "-" : "+");
    else if (!counts[MINUS] && !counts[PLUS_OR_MINUS])
        buffer_text(out, is_negative ? counts[BRACKETS] ? "<" : "-" : counts[FILL] ? "" : " ");
}

static void put_trailing_sign(struct buffer *out, const struct picture *picture, bool is_negative) {
    if (picture->counts[BRACKETS])
        buffer_text(out, is_negative ? ">" : picture->counts[FILL] ? "" : " ");
    else if (picture->has_sign_last)
        buffer_text(out, is_negative ? "-" : "+");
}

static void put_other(struct buffer *out, const struct picture *picture, struct item item,
                      const struct placed_number *number, bool has_begun) {
    const char *blank = picture->counts[FILL] ? "" : " ";
    if (item.symbol == LITERAL) {
        buffer_u8(out, (uint8_t)item.first);
    } else if (item.symbol == GROUP) {
        buffer_text(out, has_begun ? "," : blank);
    } else if (item.symbol == CURRENCY) {
        buffer_text(out, " ");
    } else if (item.symbol == MINUS || item.symbol == PLUS || item.symbol == PLUS_OR_MINUS) {
        buffer_text(out, item.symbol == (number->is_negative ? PLUS : MINUS) ? blank
                         : number->is_negative                               ? "-"
                                                                             : "+");
    } else if (item.symbol == ORDINAL && !number->is_negative && !picture->counts[POINT] &&
               picture->whole > 0 && *number->digits != '#') {
        uint64_t last_two = strtoull(number->digits + MAX(picture->whole - 2, 0), NULL, 10);
        buffer_text(out, ordinal_suffix(last_two, item.first));
    }
}

static void put_digits(struct buffer *out, const struct picture *picture,
                       const struct placed_number *number) {
    int position = 0;
    bool has_begun = false;
    ARRAY_FOR_EACH (item, &picture->items) {
        bool is_point = item->symbol == POINT;
        if (item->symbol != NINE && item->symbol != ZERO && !is_point) {
            put_other(out, picture, *item, number, has_begun);
            continue;
        }
        if (!has_begun && (is_point || position >= number->first)) {
            put_leading_sign(out, picture, number->is_negative);
            has_begun = true;
        }
        if (is_point)
            buffer_u8(out, '.');
        else if (has_begun && position < number->last)
            buffer_u8(out, (uint8_t)number->digits[position]);
        else if (!picture->counts[FILL])
            buffer_u8(out, ' ');
        position += !is_point;
        if (position == picture->whole + picture->fraction &&
            (is_point || picture->fraction > 0 || !picture->counts[POINT]))
            put_trailing_sign(out, picture, number->is_negative);
    }
}

/* text has no sign, and at most the picture's digits after its point. */
static void lay_out(const struct picture *picture, const char *text, struct placed_number *number) {
    int total = picture->whole + picture->fraction;
    text += *text == '0';
    int whole = (int)strcspn(text, "."), fraction = text[whole] ? (int)strlen(text) - whole - 1 : 0;
    number->last = total;
    if (whole > picture->whole || *text == 'I') {
        memset(number->digits, '#', (size_t)total);
        return;
    }
    memset(number->digits, '0', (size_t)total);
    number->first = picture->whole - whole;
    memcpy(number->digits + number->first, text, (size_t)whole);
    memcpy(number->digits + picture->whole, text + whole + (fraction > 0), (size_t)fraction);
    number->last = picture->whole + fraction;
    while (picture->counts[FILL] && number->last > MAX(picture->whole, picture->last_zero + 1) &&
           number->digits[number->last - 1] == '0')
        number->last--;
    if (picture->first_zero >= 0)
        number->first = MIN(number->first, picture->first_zero);
    if (number->last == picture->whole) /* A zero with no fraction still shows a digit. */
        number->first = MIN(number->first, picture->whole - 1);
}

/* A float shows no more digits than it is sure to hold. */
static const char *spell_real(const struct call *call, struct picture *picture) {
    double real = call->arguments[0].real * pow(10, picture->shift);
    if (!isfinite(real))
        return isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity";
    int whole = (int)strlen(arena_format(call->arena, "%.0f", fabs(real)));
    int sure = call->function->arguments[0] == TYPE_FLOAT4 ? FLT_DIG : DBL_DIG;
    return arena_format(call->arena, "%.*f", MAX(MIN(picture->fraction, sure - whole), 0), real);
}

static int spell_exact(const struct call *call, const struct picture *picture, const char **out) {
    struct value value = call->arguments[0], ten = {.integer = 10};
    for (int i = 0; i < picture->shift; i++)
        PROPAGATE(numeric_multiply(&value, &ten, call->arena, &value, call->err));
    PROPAGATE(
        numeric_round(&value, picture->fraction, ROUND_NEAREST, call->arena, &value, call->err));
    struct text text = numeric_to_text(&value, call->arena);
    *out = arena_format(call->arena, "%.*s", (int)text.size, text_data(&text));
    return 0;
}

static int put_number(const struct call *call, struct picture *picture, struct buffer *out) {
    bool is_real = type_is_float(call->function->arguments[0]);
    ARRAY_FOR_EACH (item, &picture->items) {
        if (item->symbol != ROMAN && item->symbol != EXPONENT)
            continue;
        double real = is_real ? call->arguments[0].real : numeric_to_double(&call->arguments[0]);
        if (item->symbol == ROMAN)
            put_roman(out, picture, real, item->first == 'R');
        else
            buffer_format(out, "% .*e", picture->fraction, real);
        return 0;
    }
    const char *text = is_real ? spell_real(call, picture) : NULL;
    if (!is_real)
        PROPAGATE(spell_exact(call, picture, &text));
    struct placed_number number = {
        ARENA_ARRAY(call->arena, char, (size_t)(picture->whole + picture->fraction + 1)),
        .is_negative = *text == '-'};
    lay_out(picture, text + number.is_negative, &number);
    put_digits(out, picture, &number);
    return 0;
}

static int to_char(const struct call *call) {
    struct picture picture;
    struct buffer text = {0};
    PROPAGATE(read_picture(call, &picture));
    return return_buffer(call, put_number(call, &picture, &text), &text);
}

struct number_reading {
    struct scanner in;
    char *end; /* Of the digits so far. */
    int fraction;
    bool has_digit, has_point, is_negative;
};

static void read_digit(struct number_reading *reading, const struct picture *picture) {
    struct scanner *in = &reading->in;
    scanner_take(in, ' ');
    if (!reading->has_digit && !scanner_take(in, '+'))
        reading->is_negative |=
            scanner_take(in, '-') || (picture->counts[BRACKETS] && scanner_take(in, '<'));
    char next = scanner_peek(in);
    if (next == '.' && picture->counts[POINT] && !reading->has_point) {
        *reading->end++ = '.';
        reading->has_point = true;
    } else if (is_digit(next) && (!reading->has_point || reading->fraction++ < picture->fraction)) {
        *reading->end++ = next;
        reading->has_digit = true;
    }
    reading->is_negative |= next == '-' && picture->counts[SIGN] + picture->counts[MINUS] > 0;
    in->at += scanner_done(in) ? 0 : 1;
}

static int to_number(const struct call *call) {
    struct picture picture;
    PROPAGATE(read_picture(call, &picture));
    if (picture.items.count == 0)
        return return_null(call);
    if (picture.counts[ROMAN] || picture.counts[EXPONENT] || picture.counts[SHIFT])
        return FAIL(call->err, SQLSTATE_UNSUPPORTED, "RN, EEEE and V are not supported for input");
    char *digits = ARENA_ARRAY(call->arena, char, picture.items.count + 1);
    const struct text *text = text_argument(call, 0);
    struct number_reading reading = {{text_data(text), text_data(text) + text->size},
                                     .end = digits + 1};
    ARRAY_FOR_EACH (item, &picture.items) {
        char next = scanner_peek(&reading.in);
        if (item->symbol == NINE || item->symbol == ZERO || item->symbol == POINT) {
            read_digit(&reading, &picture);
        } else if (item->symbol == GROUP) {
            scanner_take(&reading.in, ',');
        } else if (item->symbol >= SIGN && item->symbol <= PLUS_OR_MINUS) {
            reading.is_negative |= scanner_sign(&reading.in) < 0;
        } else if (item->symbol != FILL && next &&
                   (item->symbol == LITERAL || !strchr("0123456789.,+-", next))) {
            reading.in.at++;
        }
    }
    if (!reading.has_digit)
        return FAIL(call->err, SQLSTATE_INVALID_TEXT,
                    "invalid input syntax for type numeric: \"%.*s\"", (int)text->size,
                    text_data(text));
    digits[0] = reading.is_negative ? '-' : '+';
    return numeric_parse(digits, (size_t)(reading.end - digits), call->arena, call->result,
                         call->err);
}

const struct function number_text_functions[] = {
    FUNCTION_2("to_char", INT4, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", INT8, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", NUMERIC, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", FLOAT4, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", FLOAT8, TEXT, TEXT, to_char),
    FUNCTION_2("to_number", TEXT, TEXT, NUMERIC, to_number),
    END_OF_PART,
};
