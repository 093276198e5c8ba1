#include "engine/expr/functions/letter_case.h"

#include <utf8proc.h>

#include "engine/expr/functions/table.h"
#include "types/utf8.h"

#define ASCII_CASE_BIT 0x20
#define SHARP_S 0xdf

static bool is_alphanumeric(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_ND;
}

/* Of eight ASCII characters. Each addition carries into a byte's top bit from one letter on. */
static uint64_t word_to_case(uint64_t word, bool is_upper) {
    uint64_t from_first = word + EACH_BYTE(0x80U - (is_upper ? 'a' : 'A'));
    uint64_t past_last = word + EACH_BYTE(0x7fU - (is_upper ? 'z' : 'Z'));
    return word ^ (from_first & ~past_last & NON_ASCII_BITS) / (0x80 / ASCII_CASE_BIT);
}

bool ascii_to_lower(const struct text *text, char *out) {
    const char *data = text_data(text);
    uint64_t seen = 0;
    for (size_t at = 0; at < text->size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, data + at, sizeof word);
        size_t excess = sizeof word - MIN(text->size - at, sizeof word);
        word &= le64toh(UINT64_MAX >> 8 * excess);
        seen |= word;
        word = word_to_case(word, false);
        memcpy(out + at, &word, sizeof word);
    }
    return (seen & NON_ASCII_BITS) == 0;
}

int text_to_case(const struct call *call, const struct text *text, enum letter_case to,
                 struct text *out) {
    /* At worst, a character of two bytes becomes one of three. */
    char *result = call_text_room(call, (uint128)text->size * 3 / 2), *end = result;
    if (!result)
        return -1;
    const char *at = text_data(text), *stop = at + text->size;
    bool is_upper = to != CASE_LOWER;
    for (uint64_t word;
         to != CASE_INITIALS && stop - at >= (ptrdiff_t)sizeof word && utf8_load_ascii(at, &word);
         at += sizeof word) {
        word = word_to_case(word, is_upper);
        end = mempcpy(end, &word, sizeof word);
    }
    while (at < stop) {
        int32_t character = (uint8_t)*at;
        if (character <= INT8_MAX) {
            *end++ = (char)word_to_case((uint64_t)character, is_upper);
            at++;
        } else {
            at += MAX(utf8proc_iterate((const uint8_t *)at, stop - at, &character), 1);
            /* The C library, and so PostgreSQL, leaves this one as it is. */
            if (character != SHARP_S)
                character = is_upper ? utf8proc_toupper(character) : utf8proc_tolower(character);
            end += utf8proc_encode_char(character, (uint8_t *)end);
        }
        if (to == CASE_INITIALS)
            is_upper = !is_alphanumeric(character);
    }
    *out = text_of(result, (size_t)(end - result));
    return 0;
}
