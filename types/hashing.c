#include "types/hashing.h"

#include <math.h>

#include "types/array.h"
#include "types/datetime.h"
#include "types/integers.h"
#include "types/json.h"
#include "types/numeric.h"

#define NULL_HASH 0x6e756c6c6e756c6cULL
#define NAN_HASH 0x6e616e206e616e20ULL

/* A value reduced to one word that equal values share: the number itself if it is a whole one
 * that fits, and otherwise a hash. */
static uint64_t wide_integer_word(int128 integer) {
    if (integer == (int64_t)integer)
        return (uint64_t)integer;
    return (uint64_t)integer ^ hash_mix((uint64_t)(integer >> 64) + 1);
}

static uint64_t real_word(double real) {
    if (isnan(real))
        return NAN_HASH;
    if (real >= -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
        return (uint64_t)(int64_t)real;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return hash_mix(bits);
}

static uint64_t narrow_numeric_word(int128 integer, uint8_t scale) {
    if (integer == (int64_t)integer) { /* The same loop, without 128-bit division. */
        int64_t small = (int64_t)integer;
        for (; scale > 0 && small % 10 == 0; scale--)
            small /= 10;
        integer = small;
    } else {
        for (; scale > 0 && integer % 10 == 0; scale--)
            integer /= 10;
    }
    if (scale == 0)
        return wide_integer_word(integer);
    if (integer > -DOUBLE_EXACT_LIMIT && integer < DOUBLE_EXACT_LIMIT &&
        scale <= DOUBLE_EXACT_POWER)
        return real_word((double)(int64_t)integer / (double)powers_of_ten[scale]);
    return hash_mix(wide_integer_word(integer)) + scale;
}

static uint64_t wide_numeric_word(const struct text *text) {
    const char *digits = text_data(text);
    size_t size = text->size;
    if (memchr(digits, '.', size)) {
        while (digits[size - 1] == '0')
            size--;
        size -= digits[size - 1] == '.';
    }
    struct text shortest = text_of(digits, size);
    struct value value = numeric_from_text(&shortest);
    return value.is_wide ? text_word(&shortest) : narrow_numeric_word(value.integer, value.scale);
}

static uint64_t array_word(enum type_id element_type, const struct text *text) {
    struct array array = array_open(element_type, text);
    uint64_t word = 0;
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        word = hash_mix(word) + value_hash(element_type, &element) + 1;
    }
    return word;
}

static uint64_t jsonb_word(const struct text *text) {
    struct buffer identity = {0};
    jsonb_put_identity(&identity, text);
    uint64_t word = hash_memory(identity.data, identity.size);
    buffer_release(&identity);
    return word;
}

static uint64_t value_word(enum type_id type, const struct value *value) {
    if (value->is_null)
        return NULL_HASH;
    if (type == TYPE_NUMERIC)
        return value->is_wide ? wide_numeric_word(&value->text)
                              : narrow_numeric_word(value->integer, value->scale);
    if (type == TYPE_CHAR) {
        struct text trimmed = text_trim_padding(&value->text);
        return text_word(&trimmed);
    }
    switch (type_info(type)->layout) {
    case LAYOUT_DOUBLE:
        return real_word(value->real);
    case LAYOUT_INTERVAL:
        return wide_integer_word(interval_span(&value->interval));
    case LAYOUT_TEXT:
        if (type_is_array(type))
            return array_word(type_scalar(type), &value->text);
        return type == TYPE_JSONB ? jsonb_word(&value->text) : text_word(&value->text);
    default:
        return (uint64_t)value->integer;
    }
}

static void vector_words(const struct vector *vector, uint32_t count, uint64_t *words);

static void coded_words(const struct vector *vector, uint32_t count, uint64_t *words) {
    uint64_t entry_words[VECTOR_ROWS];
    uint32_t codes[VECTOR_ROWS];
    struct vector entries = vector->dictionary->entries;
    entries.type = vector->type;
    vector_words(&entries, vector->dictionary->count, entry_words);
    integers_copy(codes, LAYOUT_I32, vector->values, vector->layout, NULL, count);
    slots_copy(words, entry_words, LAYOUT_I64, codes, count);
}

/* For up to VECTOR_ROWS rows. */
static void vector_words(const struct vector *vector, uint32_t count, uint64_t *words) {
    if (vector->is_constant) {
        struct value value = vector_get(vector, 0);
        integers_fill(words, LAYOUT_I64, (int64_t)value_word(vector->type, &value), count);
        return;
    }
    if (vector->dictionary && vector->dictionary->count <= count) {
        coded_words(vector, count, words);
    } else if (!vector->dictionary && vector->layout <= LAYOUT_I64 && vector->scale == 0) {
        integers_copy(words, LAYOUT_I64, vector->values, vector->layout, NULL, count);
    } else if (vector->layout == LAYOUT_TEXT && type_compares_by_bytes(vector->type)) {
        for (uint32_t i = 0; i < count; i++)
            words[i] = text_word((const struct text *)vector->values + i);
    } else {
        for (uint32_t i = 0; i < count; i++) {
            struct value value = vector_get(vector, i);
            words[i] = value_word(vector->type, &value);
        }
    }
    for (uint32_t i = 0; vector->nulls && i < count; i++)
        words[i] = vector->nulls[i] ? NULL_HASH : words[i];
}

static inline uint64_t combine(uint64_t so_far, uint64_t word) {
    return hash_mix(so_far) + word;
}

/* The word of a whole key, for the rows from start on. */
static void key_words(const struct vector *keys, uint32_t key_count, uint32_t start, uint32_t count,
                      uint64_t *out) {
    if (key_count == 0)
        memset(out, 0, count * sizeof *out);
    for (uint32_t k = 0; k < key_count; k++) {
        uint64_t words[VECTOR_ROWS];
        struct vector slice = vector_slice(&keys[k], start);
        vector_words(&slice, count, k == 0 ? out : words);
        for (uint32_t i = 0; k > 0 && i < count; i++)
            out[i] = combine(out[i], words[i]);
    }
}

uint64_t value_hash(enum type_id type, const struct value *value) {
    return hash_mix(value_word(type, value));
}

void vectors_hash(const struct vector *keys, uint32_t key_count, uint32_t count, uint64_t *out) {
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS)
        key_words(keys, key_count, start, MIN(count - start, VECTOR_ROWS), out + start);
    for (uint32_t i = 0; i < count; i++)
        out[i] = hash_mix(out[i]);
}

void vector_tags(const struct vector *values, uint32_t count, uint32_t *out) {
    uint64_t hashes[VECTOR_ROWS];
    vectors_hash(values, 1, count, hashes);
    for (uint32_t i = 0; i < count; i++)
        out[i] = (uint32_t)(hashes[i] >> 33);
}

/* Each aligned run of fragment_count keys is spread over all fragments, from a random one on. So
 * inside a fragment, the word without its low bits still identifies a key. */
static inline uint32_t fragment_of_word(uint64_t word, uint32_t fragment_count) {
    uint64_t run = (uint64_t)((int64_t)word >> __builtin_ctz(fragment_count));
    return (uint32_t)(word + hash_mix(run)) & (fragment_count - 1);
}

uint32_t values_fragment(const struct type *types, const struct value *keys, uint32_t key_count,
                         uint32_t fragment_count) {
    uint64_t so_far = 0;
    for (uint32_t k = 0; k < key_count; k++) {
        uint64_t word = value_word(types[k].id, &keys[k]);
        so_far = k == 0 ? word : combine(so_far, word);
    }
    return fragment_of_word(so_far, fragment_count);
}

void vectors_fragments(const struct vector *keys, uint32_t key_count, uint32_t count,
                       uint32_t fragment_count, uint32_t *out) {
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint64_t words[VECTOR_ROWS];
        uint32_t part = MIN(count - start, VECTOR_ROWS);
        key_words(keys, key_count, start, part, words);
        for (uint32_t i = 0; i < part; i++)
            out[start + i] = fragment_of_word(words[i], fragment_count);
    }
}
