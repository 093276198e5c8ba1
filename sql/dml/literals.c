#include "sql/dml/literals.h"

#include "types/plain.h"

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_in_word(char byte) {
    char lower = (char)(byte | 0x20);
    return (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '_' || byte == '$' ||
           (byte & 0x80);
}

/* Each of these returns what follows, or NULL to give up. */

static const char *read_number(const char *start, struct literal *out) {
    const char *end = start;
    while (is_digit(*end) || *end == '.')
        end++;
    *out = (struct literal){TYPE_NUMERIC, start, (size_t)(end - start)};
    int64_t integer;
    uint8_t scale;
    if (is_in_word(*end) || !plain_decimal(start, out->size, &integer, &scale))
        return NULL;
    if (memchr(start, '.', out->size))
        return end;
    out->type = integer <= INT32_MAX ? TYPE_INT4 : TYPE_INT8;
    /* With a minus before it, the parser makes this one an integer. */
    return integer == -(int64_t)INT32_MIN ? NULL : end;
}

static const char *read_string(const char *start, struct arena *arena, struct literal *out) {
    const char *end = start;
    while ((end = strchr(end + 1, '\'')) && end[1] == '\'')
        end++;
    if (!end)
        return NULL;
    char *text = arena_take(arena, (size_t)(end - start));
    *out = (struct literal){.type = TYPE_UNKNOWN, .data = text};
    for (const char *next = start + 1; next < end; next += *next == '\'' ? 2 : 1)
        text[out->size++] = *next;
    return is_in_word(end[1]) ? NULL : end + 1;
}

static const char *skip_token(const char *next) {
    if (*next == '"') {
        const char *end = strchr(next + 1, '"');
        return end ? end + 1 : NULL;
    }
    bool starts_comment = (next[0] == '-' && next[1] == '-') || (next[0] == '/' && next[1] == '*');
    if (*next == '$' || starts_comment || (*next == '.' && is_digit(next[1])))
        return NULL;
    bool may_prefix_string = is_in_word(*next) || *next == '&';
    if (is_in_word(*next++))
        while (is_in_word(*next))
            next++;
    return may_prefix_string && *next == '\'' ? NULL : next;
}

static void put_number(struct buffer *out, uint32_t number) {
    if (number >= 10)
        put_number(out, number / 10);
    buffer_u8(out, (uint8_t)('0' + number % 10));
}

bool literals_strip(const char *text, size_t max_size, struct arena *arena, struct buffer *out,
                    struct literal_list *literals) {
    const char *next = text, *copied = text;
    while (next && *next && out->size + (size_t)(next - copied) <= max_size) {
        if (!is_digit(*next) && *next != '\'') {
            next = skip_token(next);
            continue;
        }
        struct literal literal = {0};
        buffer_put(out, copied, (size_t)(next - copied));
        next = copied =
            is_digit(*next) ? read_number(next, &literal) : read_string(next, arena, &literal);
        ARRAY_PUSH(arena, literals, literal);
        buffer_u8(out, '$');
        put_number(out, literals->count);
    }
    if (!next || *next)
        return false;
    buffer_put(out, copied, (size_t)(next - copied));
    return !out->failed;
}
