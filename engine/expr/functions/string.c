/* engine/expr/functions/string.c: functions of text. Positions count characters, from 1. */
#include <stdlib.h>
#include <utf8proc.h>

#include "engine/expr/effort.h"
#include "engine/expr/functions/letter_case.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/utf8.h"

#define UTF8_MAX_WIDTH 4

enum side { LEFT = 1, RIGHT = 2, BOTH_SIDES = LEFT | RIGHT };

struct string {
    const char *data;
    size_t size;
};

static struct string string_argument(const struct call *call, int index) {
    const struct text *text = &call->arguments[index].text;
    return (struct string){text_data(text), text->size};
}

/* The argument, or a space if the function has none there. */
static struct string argument_or_space(const struct call *call, int index) {
    return index < call->function->argument_count ? string_argument(call, index)
                                                  : (struct string){" ", 1};
}

static int64_t length_of(struct string string) {
    return (int64_t)utf8_length(string.data, string.size);
}

static struct string head(struct string string, int64_t length) {
    return (struct string){string.data,
                           utf8_offset(string.data, string.size, (size_t)MAX(length, 0))};
}

static struct string skip_bytes(struct string string, size_t size) {
    return (struct string){string.data + size, string.size - size};
}

static struct string skip(struct string string, int64_t length) {
    return skip_bytes(string, head(string, length).size);
}

/* The bytes before the needle, or all of them if it is not there. */
static size_t find(struct string string, struct string needle) {
    const char *found = memmem(string.data, string.size, needle.data, needle.size);
    return found ? (size_t)(found - string.data) : string.size;
}

static char *append(char *to, struct string string) {
    return mempcpy(to, string.data, string.size);
}

static int return_string(const struct call *call, struct string string) {
    return return_text(call, string.data, string.size);
}

static int64_t text_length(enum type_id type, const struct text *text) {
    size_t size = type == TYPE_CHAR ? text_trim_padding(text).size : text->size;
    return length_of((struct string){text_data(text), size});
}

static int length(const struct call *call) {
    return return_integer(call,
                          text_length(call->function->arguments[0], &call->arguments[0].text));
}

static bool length_kernel(const struct kernel_run *run, const struct function *function,
                          const struct vector *arguments, struct vector *out) {
    const struct text *texts = arguments[0].values;
    *out = vector_allocate(TYPE_INT4, LAYOUT_I32, run->count, run->arena);
    for (uint32_t i = 0; i < run->count; i++)
        ((int32_t *)out->values)[i] = (int32_t)text_length(function->arguments[0], &texts[i]);
    vector_tighten(out, run->count);
    return true;
}

static int octet_length(const struct call *call) {
    return return_integer(call, call->arguments[0].text.size);
}

static int concatenate(const struct call *call) {
    struct string parts[] = {string_argument(call, 0), string_argument(call, 1)};
    char *result = call_text_room(call, parts[0].size + parts[1].size);
    if (!result)
        return -1;
    append(append(result, parts[0]), parts[1]);
    return return_text(call, result, parts[0].size + parts[1].size);
}

static inline struct text text_part(const struct text *text, int64_t start, int64_t count) {
    struct string rest = skip((struct string){text_data(text), text->size}, start - 1);
    struct string part = head(rest, count + MIN(start - 1, 0));
    return text_of(part.data, part.size);
}

static int substring(const struct call *call) {
    int64_t count = call->function->argument_count == 3 ? integer_argument(call, 2) : INT64_MAX;
    if (count < 0)
        return FAIL(call->err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    call->result->text = text_part(&call->arguments[0].text, integer_argument(call, 1), count);
    return 0;
}

static uint64_t low_bytes(uint64_t word, size_t count) {
    return count >= sizeof word ? word : word & (((uint64_t)1 << (8 * count)) - 1);
}

/* For a part of the first eight characters: if they are ASCII, one word of the text holds it. */
static inline bool take_short_part(const struct text *text, size_t skipped, size_t count,
                                   struct text *out) {
    uint64_t word;
    memcpy(&word, text_data(text), sizeof word);
    size_t end = MIN(skipped + count, text->size);
    word = low_bytes(le64toh(word), end);
    uint64_t part = htole64(word >> (8 * skipped));
    *out = (struct text){.size = (uint32_t)(end - MIN(skipped, end))};
    memcpy((char *)out + sizeof out->size, &part, sizeof part);
    return (word & NON_ASCII_BITS) == 0;
}

static bool substring_kernel(const struct kernel_run *run, const struct function *function,
                             const struct vector *arguments, struct vector *out) {
    bool has_count = function->argument_count == 3;
    if (!arguments[1].is_constant || (has_count && !arguments[2].is_constant))
        return false;
    int64_t start = (int64_t)vector_get(&arguments[1], 0).integer;
    int64_t count = has_count ? (int64_t)vector_get(&arguments[2], 0).integer : INT64_MAX;
    if (count < 0)
        return false;
    const struct text *texts = arguments[0].values;
    *out = vector_allocate(TYPE_TEXT, LAYOUT_TEXT, run->count, run->arena);
    struct text *parts = out->values;
    bool is_short = start > 0 && count > 0 && count <= (int64_t)sizeof(uint64_t) - (start - 1);
    for (uint32_t i = 0; i < run->count; i++)
        if (!is_short || !take_short_part(&texts[i], (size_t)start - 1, (size_t)count, &parts[i]))
            parts[i] = text_part(&texts[i], start, count);
    return true;
}

static int left(const struct call *call) {
    struct string string = string_argument(call, 0);
    int64_t count = integer_argument(call, 1);
    return return_string(call, head(string, count < 0 ? length_of(string) + count : count));
}

static int right(const struct call *call) {
    struct string string = string_argument(call, 0);
    int64_t count = integer_argument(call, 1);
    return return_string(call, skip(string, count < 0 ? -count : length_of(string) - count));
}

static int overlay(const struct call *call) {
    struct string string = string_argument(call, 0), inserted = string_argument(call, 1);
    int64_t start = integer_argument(call, 2) - 1;
    int64_t count = argument_count(call) == 4 ? integer_argument(call, 3) : length_of(inserted);
    if (start < 0)
        return FAIL(call->err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    struct string before = head(string, start), after = skip(string, start + count);
    size_t size = before.size + inserted.size + after.size;
    char *result = call_text_room(call, size);
    if (!result)
        return -1;
    append(append(append(result, before), inserted), after);
    return return_text(call, result, size);
}

static int position(const struct call *call) {
    struct string string = string_argument(call, 0), needle = string_argument(call, 1);
    size_t before = find(string, needle);
    if (before == string.size && needle.size > 0)
        return return_integer(call, 0);
    return return_integer(call, length_of((struct string){string.data, before}) + 1);
}

static int starts_with(const struct call *call) {
    struct string string = string_argument(call, 0), prefix = string_argument(call, 1);
    return return_integer(call, string.size >= prefix.size &&
                                    memcmp(string.data, prefix.data, prefix.size) == 0);
}

static int change_case(const struct call *call) {
    return text_to_case(call, &call->arguments[0].text, call->function->variant,
                        &call->result->text);
}

static struct string last_character(struct string string) {
    size_t start = string.size - 1;
    while (start > 0 && utf8_is_continuation(string.data[start]))
        start--;
    return skip_bytes(string, start);
}

static int trim(const struct call *call) {
    struct string string = string_argument(call, 0), set = argument_or_space(call, 1);
    while (call->function->variant & LEFT && string.size > 0 &&
           find(set, head(string, 1)) < set.size && !effort_is_in_vain(set.size))
        string = skip(string, 1);
    while (call->function->variant & RIGHT && string.size > 0 &&
           find(set, last_character(string)) < set.size && !effort_is_in_vain(set.size))
        string.size -= last_character(string).size;
    return return_string(call, string);
}

static int pad(const struct call *call) {
    int64_t wanted = integer_argument(call, 1);
    struct string string = head(string_argument(call, 0), wanted),
                  fill = argument_or_space(call, 2);
    int64_t missing = wanted - length_of(string), fill_length = length_of(fill);
    if (missing <= 0 || fill_length == 0)
        return return_string(call, string);
    char *result = call_text_room(call, (uint128)wanted * UTF8_MAX_WIDTH), *end = result;
    if (!result)
        return -1;
    if (call->function->variant == RIGHT)
        end = append(end, string);
    for (; missing > 0; missing -= fill_length)
        end = append(end, head(fill, missing));
    if (call->function->variant == LEFT)
        end = append(end, string);
    return return_text(call, result, (size_t)(end - result));
}

static int repeat(const struct call *call) {
    struct string string = string_argument(call, 0);
    size_t size = string.size * (size_t)MAX(integer_argument(call, 1), 0);
    char *result = call_text_room(call, size);
    if (!result)
        return -1;
    memcpy(result, string.data, MIN(string.size, size));
    for (size_t done = string.size; done < size; done *= 2)
        memcpy(result + done, result, MIN(done, size - done));
    return return_text(call, result, size);
}

static int reverse(const struct call *call) {
    struct string string = string_argument(call, 0);
    size_t size = string.size;
    char *result = call_text_room(call, size);
    if (!result)
        return -1;
    for (; string.size > 0; string = skip(string, 1))
        append(result + skip(string, 1).size, head(string, 1));
    return return_text(call, result, size);
}

/* Takes what stands before the separator, which is not empty, and the separator. False if that was
 * the last field. */
static bool take_field(struct string *rest, struct string separator, struct string *field) {
    *field = (struct string){rest->data, find(*rest, separator)};
    bool has_more = field->size < rest->size;
    *rest = skip_bytes(*rest, field->size + (has_more ? separator.size : 0));
    return has_more;
}

static size_t count_occurrences(struct string string, struct string needle) {
    size_t count = 0;
    for (struct string field; needle.size > 0 && take_field(&string, needle, &field);)
        count++;
    return count;
}

static int replace(const struct call *call) {
    struct string rest = string_argument(call, 0), from = string_argument(call, 1);
    struct string to = string_argument(call, 2), field;
    size_t count = count_occurrences(rest, from);
    if (count == 0)
        return return_string(call, rest);
    size_t size = rest.size - count * from.size + count * to.size;
    char *result = call_text_room(call, size), *end = result;
    if (!result)
        return -1;
    while (take_field(&rest, from, &field))
        end = append(append(end, field), to);
    append(end, field);
    return return_text(call, result, size);
}

static int split_part(const struct call *call) {
    struct string rest = string_argument(call, 0), separator = string_argument(call, 1);
    int64_t index = integer_argument(call, 2);
    if (index == 0)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "field position must not be zero");
    int64_t fields = (int64_t)count_occurrences(rest, separator) + 1;
    index += index < 0 ? fields + 1 : 0;
    if (index < 1 || index > fields)
        return return_text(call, "", 0);
    struct string field = rest;
    for (; fields > 1 && index > 0; index--)
        take_field(&rest, separator, &field);
    return return_string(call, field);
}

static int translate(const struct call *call) {
    struct string rest = string_argument(call, 0), from = string_argument(call, 1);
    char *result = call_text_room(call, (uint128)rest.size * UTF8_MAX_WIDTH), *end = result;
    if (!result)
        return -1;
    for (; rest.size > 0 && !effort_is_in_vain(from.size); rest = skip(rest, 1)) {
        struct string character = head(rest, 1), before = {from.data, find(from, character)};
        if (before.size < from.size)
            character = head(skip(string_argument(call, 2), length_of(before)), 1);
        end = append(end, character);
    }
    return return_text(call, result, (size_t)(end - result));
}

static int ascii(const struct call *call) {
    struct string string = string_argument(call, 0);
    int32_t character = 0;
    if (string.size > 0)
        utf8proc_iterate((const uint8_t *)string.data, (utf8proc_ssize_t)string.size, &character);
    return return_integer(call, character);
}

static int chr(const struct call *call) {
    int32_t character = (int32_t)integer_argument(call, 0);
    if (character < 0)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "character number must be positive");
    if (character == 0)
        return FAIL(call->err, SQLSTATE_LIMIT_EXCEEDED, "null character not permitted");
    if (!utf8proc_codepoint_valid(character))
        return FAIL(call->err, SQLSTATE_LIMIT_EXCEEDED,
                    "requested character not valid for encoding: %d", character);
    char bytes[TEXT_INLINE_SIZE];
    size_t width = (size_t)utf8proc_encode_char(character, (uint8_t *)bytes);
    return return_text(call, bytes, MIN(width, UTF8_MAX_WIDTH));
}

/* Gives the text in a normal form of Unicode, or says whether it is in that form. */
static int normalize(const struct call *call) {
    struct string string = string_argument(call, 0);
    struct text form = argument_count(call) == 2 ? *text_argument(call, 1) : text_of("NFC", 3);
    bool composes = text_is(&form, "NFC") || text_is(&form, "NFKC");
    if (!composes && !text_is(&form, "NFD") && !text_is(&form, "NFKD"))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "invalid normalization form: %.*s",
                    (int)form.size, text_data(&form));
    uint8_t *normal;
    utf8proc_ssize_t size =
        utf8proc_map((const uint8_t *)string.data, (utf8proc_ssize_t)string.size, &normal,
                     UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                         (form.size == strlen("NFKC") ? UTF8PROC_COMPAT : 0));
    if (size < 0)
        return FAIL(call->err, SQLSTATE_OUT_OF_MEMORY, "%s", utf8proc_errmsg(size));
    PROPAGATE(return_buffer(call, 0, &(struct buffer){.data = normal, .size = (size_t)size}));
    if (call->function->result == TYPE_BOOL)
        *call->result =
            (struct value){.integer = text_equal(&call->result->text, text_argument(call, 0))};
    return 0;
}

#define LENGTH(name)                                     \
    FUNCTION_1(name, TEXT, INT4, length, length_kernel), \
        FUNCTION_1(name, CHAR, INT4, length, length_kernel)
#define SUBSTRING(name)                                              \
    FUNCTION_2(name, TEXT, INT4, TEXT, substring, substring_kernel), \
        FUNCTION_3(name, TEXT, INT4, INT4, TEXT, substring, substring_kernel)
#define TRIM(name, sides)                                 \
    FUNCTION_1(name, TEXT, TEXT, trim, .variant = sides), \
        FUNCTION_2(name, TEXT, TEXT, TEXT, trim, .variant = sides)
#define PAD(name, side)                                       \
    FUNCTION_2(name, TEXT, INT4, TEXT, pad, .variant = side), \
        FUNCTION_3(name, TEXT, INT4, TEXT, TEXT, pad, .variant = side)

const struct function string_functions[] = {
    FUNCTION_2("||", TEXT, TEXT, TEXT, concatenate),
    FUNCTION_2("||", BYTEA, BYTEA, BYTEA, concatenate),
    LENGTH("length"),
    LENGTH("char_length"),
    LENGTH("character_length"),
    FUNCTION_1("octet_length", TEXT, INT4, octet_length),
    FUNCTION_1("octet_length", CHAR, INT4, octet_length),
    SUBSTRING("substring"),
    SUBSTRING("substr"),
    FUNCTION_2("left", TEXT, INT4, TEXT, left),
    FUNCTION_2("right", TEXT, INT4, TEXT, right),
    FUNCTION_2("position", TEXT, TEXT, INT4, position),
    FUNCTION_2("strpos", TEXT, TEXT, INT4, position),
    FUNCTION_2("starts_with", TEXT, TEXT, BOOL, starts_with),
    FUNCTION_2("^@", TEXT, TEXT, BOOL, starts_with),
    FUNCTION_3("overlay", TEXT, TEXT, INT4, TEXT, overlay),
    FUNCTION_N("overlay", (TYPE_TEXT, TYPE_TEXT, TYPE_INT4, TYPE_INT4), TEXT, overlay),
    FUNCTION_1("normalize", TEXT, TEXT, normalize),
    FUNCTION_2("normalize", TEXT, TEXT, TEXT, normalize),
    FUNCTION_1("is_normalized", TEXT, BOOL, normalize),
    FUNCTION_2("is_normalized", TEXT, TEXT, BOOL, normalize),
    FUNCTION_1("lower", TEXT, TEXT, change_case, .variant = CASE_LOWER),
    FUNCTION_1("upper", TEXT, TEXT, change_case, .variant = CASE_UPPER),
    FUNCTION_1("initcap", TEXT, TEXT, change_case, .variant = CASE_INITIALS),
    TRIM("btrim", BOTH_SIDES),
    TRIM("ltrim", LEFT),
    TRIM("rtrim", RIGHT),
    PAD("lpad", LEFT),
    PAD("rpad", RIGHT),
    FUNCTION_2("repeat", TEXT, INT4, TEXT, repeat),
    FUNCTION_1("reverse", TEXT, TEXT, reverse),
    FUNCTION_3("replace", TEXT, TEXT, TEXT, TEXT, replace),
    FUNCTION_3("split_part", TEXT, TEXT, INT4, TEXT, split_part),
    FUNCTION_3("translate", TEXT, TEXT, TEXT, TEXT, translate),
    FUNCTION_1("ascii", TEXT, INT4, ascii),
    FUNCTION_1("chr", INT4, TEXT, chr),
    END_OF_PART,
};
