/* Numbers such as 1,234.50, 1.234,50, 1 234,5, (12), $5, 1,5E+03 and １２．５. */
#include "client/load/notation.h"

#define GROUP_DIGITS 3
/* Room for what respelling adds to a value. */
#define ADDED_BYTES (sizeof "-0")

static const char *const minus_signs[] = {"-", "\u2212", NULL};
static const char *const currencies[] = {"$", "€", "£", "¥", "₹", NULL};
static const char *const spaces[] = {" ", "\u00A0", "\u202F", "\u2009", NULL};
static const char *const apostrophes[] = {"'", "\u2019", NULL};

static char *put_digits(char *to, struct field digits) {
    return mempcpy(to, digits.text, digits.size);
}

static bool take_group_mark(struct spelling_cursor *cursor, uint32_t reading) {
    return cursor_take(cursor, reading == READING_POINT ? "," : ".") ||
           cursor_take_any(cursor, spaces) != NULL || cursor_take_any(cursor, apostrophes) != NULL;
}

/* The last group has three digits, and those before it three or, in India, two.
 * Returns where the respelling goes on, or NULL. */
static char *read_whole_part(struct spelling_cursor *cursor, uint32_t reading, char *to,
                             struct respelled *out) {
    struct field first = cursor_take_digits(cursor), last = first;
    char *start = to;
    to = put_digits(to, first);
    out->is_label |= first.size > 1 && first.text[0] == '0';
    while (cursor->next < cursor->end && first.size > 0) {
        struct spelling_cursor ahead = *cursor;
        if (!take_group_mark(&ahead, reading))
            break;
        struct field group = cursor_take_digits(&ahead);
        if (group.size == 0)
            break;
        if (first.size > GROUP_DIGITS || first.text[0] == '0' || group.size > GROUP_DIGITS ||
            group.size < GROUP_DIGITS - 1)
            return NULL;
        to = put_digits(to, group);
        last = group;
        *cursor = ahead;
    }
    out->whole_digits = (uint32_t)(to - start);
    return last.text == first.text || last.size == GROUP_DIGITS ? to : NULL;
}

static bool read_magnitude(struct spelling_cursor *cursor, uint32_t reading, char *to,
                           struct respelled *out) {
    to = read_whole_part(cursor, reading, to, out);
    if (to == NULL)
        return false;
    if (cursor_take(cursor, reading == READING_POINT ? "." : ",")) {
        struct field fraction = cursor_take_digits(cursor);
        *to++ = '.';
        to = put_digits(to, fraction);
        out->fraction_digits = fraction.size;
    }
    const char *exponent = cursor->next;
    if (cursor_take(cursor, "e")) {
        cursor_take_any(cursor, (const char *const[]){"+", "-", NULL});
        if (cursor_take_digits(cursor).size == 0)
            return false;
        to = mempcpy(to, exponent, (size_t)(cursor->next - exponent));
        out->has_exponent = true;
    }
    *to = '\0';
    return out->whole_digits + out->fraction_digits > 0;
}

static bool take_currency(struct spelling_cursor *cursor) {
    struct spelling_cursor ahead = *cursor;
    cursor_take_any(&ahead, spaces);
    if (cursor_take_any(&ahead, currencies) == NULL)
        return false;
    cursor_take_any(&ahead, spaces);
    *cursor = ahead;
    return true;
}

/* What may come before the digits. Returns how many minus signs it holds. */
static unsigned read_prefix(struct spelling_cursor *cursor, struct respelled *out) {
    if (cursor->next < cursor->end && *cursor->next >= '0' && *cursor->next <= '9')
        return 0;
    unsigned minuses = cursor_take_any(cursor, minus_signs) != NULL;
    out->is_label = minuses == 0 && cursor_take(cursor, "+");
    if (take_currency(cursor)) {
        out->is_label = true;
        minuses += cursor_take_any(cursor, minus_signs) != NULL;
    }
    return minuses;
}

/* East Asian keyboards type U+FF01 to U+FF3F, the full-width forms of "!" to "_". */
static struct field narrow(struct field value, char *room) {
    static const char lead[] = "\xEF\xBC";
    enum { FIRST_TRAIL = 0x81, WIDE_BYTES = 3 };
    if (memchr(value.text, lead[0], value.size) == NULL)
        return value;
    uint32_t size = 0;
    for (uint32_t at = 0; at < value.size; at++) {
        bool is_wide = value.size - at >= WIDE_BYTES && memcmp(value.text + at, lead, 2) == 0;
        at += is_wide ? WIDE_BYTES - 1 : 0;
        room[size++] =
            (char)(is_wide ? (uint8_t)value.text[at] - FIRST_TRAIL + '!' : value.text[at]);
    }
    return (struct field){.text = room, .size = size};
}

static bool read_number(struct field value, uint32_t reading, struct respelled *out) {
    if (value.size + ADDED_BYTES > sizeof out->text)
        return false;
    *out = (struct respelled){0};
    char room[sizeof out->text];
    value = narrow(value, room);
    ASSERT(value.size > 0);
    struct spelling_cursor cursor = {value.text, value.text + value.size};
    /* Accountants put a negative number in brackets, or its sign behind it. */
    unsigned minuses =
        cursor.end[-1] == '-' || (cursor.end[-1] == ')' && cursor_take(&cursor, "("));
    cursor.end -= minuses;
    minuses += read_prefix(&cursor, out);
    out->text[0] = '-';
    if (minuses > 1 || !read_magnitude(&cursor, reading, out->text + minuses, out))
        return false;
    if (cursor.next < cursor.end)
        out->is_label |= take_currency(&cursor);
    return cursor.next == cursor.end;
}

static bool read_integer(struct field value, uint32_t reading, struct respelled *out) {
    if (!read_number(value, reading, out) || out->has_exponent || out->whole_digits == 0)
        return false;
    char *point = strchr(out->text, '.');
    if (point == NULL)
        return true;
    *point = '\0';
    return strspn(point + 1, "0") == out->fraction_digits;
}

#define NUMBER_READINGS                      \
    .flag = "--decimal", .reading_count = 2, \
    .readings = {{"point", "with a decimal point"}, {"comma", "with a decimal comma"}}

const struct notation number_notation = {NUMBER_READINGS, .read = read_number};
const struct notation integer_notation = {NUMBER_READINGS, .read = read_integer};
