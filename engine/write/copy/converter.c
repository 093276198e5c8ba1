#include "engine/write/copy/converter.h"

#include "types/format.h"
#include "types/integers.h"
#include "types/plain.h"
#include "types/utf8.h"

#define WORD_SIZE 8

/* Longer padding is not worth setting aside for every row. */
#define MAX_PADDED_LENGTH 256

static size_t declared_length(struct type type) {
    return type.modifier == NO_MODIFIER ? UINT32_MAX : (size_t)type.modifier - MODIFIER_BIAS;
}

static enum conversion conversion_for(struct type type) {
    if (type_is_integer(type.id))
        return CONVERT_INTEGER;
    if (type.id == TYPE_DATE)
        return CONVERT_DATE;
    if (type.id == TYPE_CHAR)
        return declared_length(type) <= MAX_PADDED_LENGTH ? CONVERT_PADDED : CONVERT_ANY;
    if (type_is_string(type.id))
        return CONVERT_TEXT;
    if (type.id != TYPE_NUMERIC || type.modifier == NO_MODIFIER)
        return CONVERT_ANY;
    int scale = numeric_modifier_scale(type.modifier);
    return scale >= 0 && scale <= PLAIN_MAX_DIGITS ? CONVERT_DECIMAL : CONVERT_ANY;
}

int converter_start(struct converter *converter, const struct copy_format *format,
                    const struct copy_column *column, uint32_t capacity, struct arena *arena,
                    struct error *err) {
    enum conversion conversion = format->is_binary ? CONVERT_ANY : conversion_for(column->type);
    size_t slot_size = conversion <= CONVERT_DATE  ? sizeof(int64_t)
                       : conversion == CONVERT_ANY ? sizeof(struct value)
                                                   : sizeof(struct text);
    *converter = (struct converter){.format = format,
                                    .column = column,
                                    .arena = arena,
                                    .capacity = capacity,
                                    .conversion = conversion,
                                    .slots = arena_alloc(arena, capacity * slot_size, err)};
    if (!converter->slots)
        return -1;
    size_t length = declared_length(column->type);
    if (conversion != CONVERT_PADDED || length <= TEXT_INLINE_SIZE)
        return 0;
    converter->padded = arena_alloc(arena, capacity * length + WORD_SIZE, err);
    return converter->padded ? 0 : -1;
}

static inline uint64_t load_word(const char *data) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return le64toh(word);
}

/* From eight digits' values to four numbers of two digits, in 16 bits each. */
static inline bool digit_pairs(uint64_t *word) {
    bool are_digits = ((*word | (*word + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80)) == 0;
    *word = (*word * 10 + (*word >> 8)) & 0x00ff00ff00ff00ff;
    return are_digits;
}

/* Reads the word's first 1 to 8 bytes as digits, with no branch that depends on how many. */
static inline bool word_digits(uint64_t word, size_t size, int64_t *out) {
    word = (word ^ EACH_BYTE('0')) << 8 * (WORD_SIZE - size);
    bool are_digits = digit_pairs(&word);
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *out = (int64_t)((word * 10000 + (word >> 32)) & 0xffffffff);
    return are_digits;
}

static inline bool short_digits(const char *data, size_t size, int64_t *out) {
    return size - 1 < WORD_SIZE && word_digits(load_word(data), size, out);
}

/* Each of these converts fields until it meets one that is not plain, and returns how many. */

static uint32_t add_integers(struct type type, const struct copy_field *field, size_t stride,
                             uint32_t count, int64_t *out) {
    int64_t max = integer_type_max(type.id);
    uint32_t row = 0;
    for (; row < count && field->size < FIELD_MISSING; row++, field += stride) {
        if (!short_digits(field->data, field->size, &out[row]) &&
            !plain_integer(field->data, field->size, &out[row]))
            break;
        if (out[row] > max || out[row] < -max)
            break;
    }
    return row;
}

/* Up to eight digits, with all of the fraction or none. */
static inline bool short_decimal(const struct copy_field *field, size_t scale, int64_t *out) {
    size_t size = field->size, point = size - scale - 1;
    if (size > scale + 1 && size <= WORD_SIZE + 1 && field->data[point] == '.') {
        uint64_t whole_bytes = ~UINT64_C(0) >> 8 * (WORD_SIZE - point);
        return word_digits((load_word(field->data) & whole_bytes) |
                               (load_word(field->data + 1) & ~whole_bytes),
                           size - 1, out);
    }
    if (scale > WORD_SIZE || !short_digits(field->data, size, out))
        return false;
    *out *= (int64_t)powers_of_ten[scale];
    return true;
}

static uint32_t add_decimals(struct type type, const struct copy_field *field, size_t stride,
                             uint32_t count, int64_t *out) {
    int precision = numeric_modifier_precision(type.modifier);
    int scale = numeric_modifier_scale(type.modifier);
    int64_t limit = (int64_t)powers_of_ten[MIN(precision, PLAIN_MAX_DIGITS)];
    uint32_t row = 0;
    for (; row < count && field->size < FIELD_MISSING; row++, field += stride)
        if (!(short_decimal(field, (size_t)scale, &out[row]) && out[row] < limit) &&
            !plain_numeric(field->data, field->size, precision, scale, &out[row]))
            break;
    return row;
}

/* YYYY-MM-DD, but for leap days. */
static inline bool short_date(const struct copy_field *field, int64_t *out) {
    static const uint8_t month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const uint64_t dashes = UINT64_C(0x2d00002d00000000), dash_bytes = UINT64_C(0xff0000ff00000000);
    if (field->size != sizeof "YYYY-MM-DD" - 1)
        return false;
    uint64_t head = load_word(field->data), tail = load_word(field->data + 2);
    uint64_t digits = (head & 0xffffffff) | (head >> 40 & 0xffff) << 32 | tail >> 48 << 48;
    digits ^= EACH_BYTE('0');
    bool is_date = (head & dash_bytes) == dashes && digit_pairs(&digits);
    uint64_t year = (digits & 0xff) * 100 + (digits >> 16 & 0xff);
    uint64_t month = digits >> 32 & 0xff, day = digits >> 48 & 0xff;
    if (!is_date || year == 0 || month - 1 >= MONTHS_PER_YEAR || day - 1 >= month_days[month - 1])
        return false;
    *out = date_from_calendar((struct calendar_day){(int32_t)year, (int32_t)month, (int32_t)day});
    return true;
}

static uint32_t add_dates(const struct copy_field *field, size_t stride, uint32_t count,
                          int64_t *out) {
    uint32_t row = 0;
    while (row < count && short_date(field, &out[row])) {
        row++;
        field += stride;
    }
    return row;
}

/* A mask of a word's first size bytes, for size from -8 to 16. */
static inline uint64_t first_bytes(ptrdiff_t size) {
    static const char ones_then_zeros[4 * WORD_SIZE + 1] = "\xff\xff\xff\xff\xff\xff\xff\xff"
                                                           "\xff\xff\xff\xff\xff\xff\xff\xff";
    uint64_t mask;
    memcpy(&mask, ones_then_zeros + 2 * WORD_SIZE - size, sizeof mask);
    return mask;
}

/* Text that lies in its view: size bytes of data, then spaces up to padded_size. */
static inline void set_short_text(struct text *out, const char *data, size_t size,
                                  size_t padded_size) {
    uint64_t words[2];
    memcpy(words, data, sizeof words);
    for (ptrdiff_t i = 0; i < 2; i++) {
        uint64_t own = first_bytes((ptrdiff_t)size - i * WORD_SIZE);
        uint64_t all = first_bytes((ptrdiff_t)padded_size - i * WORD_SIZE);
        words[i] = (words[i] & own) | (EACH_BYTE(' ') & all & ~own);
    }
    out->size = (uint32_t)padded_size;
    memcpy((char *)out + sizeof out->size, words, TEXT_INLINE_SIZE);
}

static inline void set_text(struct text *out, const char *data, size_t size) {
    if (size <= TEXT_INLINE_SIZE)
        set_short_text(out, data, size, size);
    else
        *out = text_of(data, size);
}

static uint32_t add_texts(struct type type, const struct copy_field *field, size_t stride,
                          uint32_t count, struct text *out) {
    size_t max_size = declared_length(type);
    uint32_t row = 0;
    for (; row < count && field->size <= max_size; row++, field += stride)
        set_text(&out[row], field->data, field->size);
    return row;
}

/* Writes whole words, and so up to seven bytes past the padding. */
static inline void pad_text(char *out, const char *data, size_t size, size_t padded_size) {
    for (size_t at = 0; at < padded_size; at += WORD_SIZE) {
        uint64_t word, own = first_bytes((ptrdiff_t)MIN(size - MIN(at, size), WORD_SIZE));
        memcpy(&word, data + MIN(at, size), sizeof word);
        word = (word & own) | (EACH_BYTE(' ') & ~own);
        memcpy(out + at, &word, sizeof word);
    }
}

static uint32_t add_padded(struct converter *converter, const struct copy_field *field,
                           size_t stride, uint32_t count, bool is_ascii, struct text *out) {
    size_t length = declared_length(converter->column->type);
    uint32_t row = 0;
    for (; row < count && field->size <= length; row++, field += stride) {
        if (!is_ascii && utf8_length(field->data, field->size) != field->size)
            break;
        if (length <= TEXT_INLINE_SIZE) {
            set_short_text(&out[row], field->data, field->size, length);
        } else {
            pad_text(converter->padded, field->data, field->size, length);
            out[row] = text_of(converter->padded, length);
            converter->padded += length;
        }
    }
    return row;
}

static uint32_t add_plain(struct converter *converter, const struct copy_field *fields,
                          size_t stride, uint32_t row, uint32_t count, bool is_ascii) {
    struct type type = converter->column->type;
    int64_t *integers = converter->slots;
    struct text *texts = converter->slots;
    switch (converter->conversion) {
    case CONVERT_INTEGER:
        return add_integers(type, fields, stride, count, integers + row);
    case CONVERT_DECIMAL:
        return add_decimals(type, fields, stride, count, integers + row);
    case CONVERT_DATE:
        return add_dates(fields, stride, count, integers + row);
    case CONVERT_TEXT:
        return add_texts(type, fields, stride, count, texts + row);
    case CONVERT_PADDED:
        return add_padded(converter, fields, stride, count, is_ascii, texts + row);
    case CONVERT_ANY:
        break;
    }
    return 0;
}

static uint8_t decimal_scale(const struct converter *converter) {
    return converter->conversion == CONVERT_DECIMAL
               ? (uint8_t)numeric_modifier_scale(converter->column->type.modifier)
               : 0;
}

/* For a decimal column that turns out to hold NaN, or more digits than a word does. */
static void switch_to_values(struct converter *converter, uint32_t count) {
    const int64_t *integers = converter->slots;
    struct value *values = ARENA_ARRAY(converter->arena, struct value, converter->capacity);
    for (uint32_t row = 0; row < count; row++)
        values[row] =
            converter->nulls && converter->nulls[row]
                ? NULL_VALUE
                : (struct value){.integer = integers[row], .scale = decimal_scale(converter)};
    converter->slots = values;
    converter->conversion = CONVERT_ANY;
}

static void set_value(struct converter *converter, uint32_t row, const struct value *value) {
    if (converter->conversion == CONVERT_DECIMAL && !value->is_null &&
        (value->is_wide || value->integer != (int64_t)value->integer))
        switch_to_values(converter, row);
    if (converter->conversion == CONVERT_ANY) {
        ((struct value *)converter->slots)[row] = *value;
        return;
    }
    if (converter->conversion <= CONVERT_DATE)
        ((int64_t *)converter->slots)[row] = (int64_t)value->integer;
    else
        ((struct text *)converter->slots)[row] = value->text;
    if (value->is_null) {
        if (!converter->nulls)
            converter->nulls = arena_new(converter->arena, converter->capacity, 1);
        converter->nulls[row] = 1;
    }
}

static int add_unusual(struct converter *converter, const struct copy_field *field, uint32_t row,
                       struct error *err) {
    const struct copy_column *column = converter->column;
    struct value value = NULL_VALUE;
    if (field->size == FIELD_MISSING)
        return FAIL(err, SQLSTATE_BAD_COPY_FORMAT, "missing data for column \"%s\"", column->name);
    if (field->size != FIELD_NULL && converter->format->is_binary)
        PROPAGATE(value_parse_binary(column->type,
                                     (struct bytes){(const uint8_t *)field->data, field->size},
                                     converter->arena, &value, err));
    else if (field->size != FIELD_NULL)
        PROPAGATE(value_parse_in(converter->format->zone, column->type, field->data, field->size,
                                 converter->arena, &value, err));
    set_value(converter, row, &value);
    return 0;
}

int converter_add(struct converter *converter, const struct copy_field *fields, size_t stride,
                  uint32_t first_row, uint32_t *count, bool is_ascii, struct error *err) {
    for (uint32_t done = 0; done < *count; done++) {
        done += add_plain(converter, fields + done * stride, stride, first_row + done,
                          *count - done, is_ascii);
        if (done < *count &&
            add_unusual(converter, &fields[done * stride], first_row + done, err) != 0) {
            *count = done;
            return -1;
        }
    }
    return 0;
}

/* So that NULLs do not widen the bounds. */
static void fill_null_slots(int64_t *integers, const uint8_t *nulls, uint32_t count) {
    const uint8_t *first_value = memchr(nulls, 0, count);
    int64_t stand_in = first_value ? integers[first_value - nulls] : 0;
    for (uint32_t row = 0; row < count; row++)
        integers[row] = nulls[row] ? stand_in : integers[row];
}

struct vector converter_finish(struct converter *converter, uint32_t count) {
    enum type_id type = converter->column->type.id;
    if (converter->conversion == CONVERT_ANY)
        return vector_from_values(type, converter->slots, count, converter->arena);
    struct vector vector = {.values = converter->slots,
                            .nulls = converter->nulls,
                            .type = type,
                            .layout = LAYOUT_TEXT,
                            .scale = decimal_scale(converter)};
    if (converter->conversion <= CONVERT_DATE) {
        vector.layout = LAYOUT_I64;
        if (vector.nulls)
            fill_null_slots(vector.values, vector.nulls, count);
        integers_bounds(vector.values, LAYOUT_I64, count, &vector.min, &vector.max);
    }
    return vector;
}
