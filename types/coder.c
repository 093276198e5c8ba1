#include "types/coder.h"

#include <stdlib.h>

#include "types/hashing.h"
#include "types/integers.h"

#define MAX_ENTRIES 8192
#define MAX_ENTRY_SIZE 128
#define FIRST_CAPACITY 16
/* A dictionary this short is taken in whole and in order, so its codes often stay as they are. */
#define SHORT_DICTIONARY 256
#define NO_CODE (-1)

struct coder {
    struct arena arena;
    enum type_id type;
    bool ignores_padding, is_full;
    struct text *entries;
    int16_t *slots; /* A hash table of codes, twice as long as entries. */
    uint32_t count, capacity;
    const struct dictionary *dictionary;

    /* For each code of the last dictionary that it met, ours or NO_CODE. */
    uint64_t source_id;
    int16_t *translation;
    bool is_identity;
};

struct coder *coder_create(enum type_id type, bool ignores_padding, struct budget *budget) {
    struct coder *coder = NEW(struct coder);
    *coder =
        (struct coder){.arena.budget = budget, .type = type, .ignores_padding = ignores_padding};
    return coder;
}

void coder_destroy(struct coder *coder) {
    if (!coder)
        return;
    arena_release(&coder->arena);
    free(coder->translation);
    free(coder);
}

static bool is_same(const struct coder *coder, const struct text *a, const struct text *b) {
    if (text_equal(a, b))
        return true;
    return coder->ignores_padding &&
           value_compare(TYPE_CHAR, &(struct value){.text = *a}, &(struct value){.text = *b}) == 0;
}

/* The slot that has the text's code, or else should. */
static int16_t *slot_of(const struct coder *coder, const struct text *text) {
    struct text hashed = coder->ignores_padding ? text_trim_padding(text) : *text;
    size_t mask = 2 * (size_t)coder->capacity - 1, place = hash_mix(text_word(&hashed)) & mask;
    while (coder->slots[place] != NO_CODE &&
           !is_same(coder, &coder->entries[coder->slots[place]], text))
        place = (place + 1) & mask;
    return &coder->slots[place];
}

/* The old entries stay where they are, for the dictionaries that have been given out. */
static void grow(struct coder *coder) {
    coder->capacity = MAX(FIRST_CAPACITY, coder->capacity * 4);
    struct text *entries = arena_take(&coder->arena, coder->capacity * sizeof *entries);
    slots_copy(entries, coder->entries, LAYOUT_TEXT, NULL, coder->count);
    coder->entries = entries;
    size_t size = 2 * sizeof(int16_t) * coder->capacity;
    coder->slots = memset(arena_take(&coder->arena, size), NO_CODE, size);
    for (uint32_t code = 0; code < coder->count; code++)
        *slot_of(coder, &entries[code]) = (int16_t)code;
}

static int16_t code_of(struct coder *coder, const struct text *text) {
    if (coder->count == coder->capacity)
        grow(coder);
    int16_t *slot = slot_of(coder, text);
    if (*slot != NO_CODE && coder->entries[*slot].size == text->size)
        return *slot;
    coder->is_full |=
        *slot != NO_CODE || coder->count == MAX_ENTRIES || text->size > MAX_ENTRY_SIZE;
    if (coder->is_full)
        return NO_CODE;
    coder->entries[coder->count] =
        value_copy(TYPE_TEXT, &(struct value){.text = *text}, &coder->arena).text;
    return *slot = (int16_t)coder->count++;
}

static void meet_dictionary(struct coder *coder, const struct dictionary *source) {
    if (source->id == coder->source_id)
        return;
    coder->is_full |= source->count > MAX_ENTRIES;
    if (coder->is_full)
        return;
    coder->source_id = source->id;
    coder->translation = memory_resize(coder->translation, source->count, sizeof(int16_t));
    memset(coder->translation, NO_CODE, source->count * sizeof(int16_t));
    coder->is_identity = source->count <= SHORT_DICTIONARY;
    for (uint32_t code = 0; source->count <= SHORT_DICTIONARY && code < source->count; code++) {
        coder->translation[code] = code_of(coder, (struct text *)source->entries.values + code);
        coder->is_identity &= coder->translation[code] == (int16_t)code;
    }
}

static void encode_coded(struct coder *coder, const struct vector *texts, const uint32_t *rows,
                         uint32_t count, int16_t *codes) {
    const struct text *entries = texts->dictionary->entries.values;
    int16_t *translation = coder->translation;
    integers_copy(codes, LAYOUT_I16, texts->values, texts->layout, rows, count);
    for (uint32_t i = 0, end = coder->is_identity ? 0 : count; i < end; i++) {
        if (UNLIKELY(translation[codes[i]] == NO_CODE))
            translation[codes[i]] = code_of(coder, &entries[codes[i]]);
        codes[i] = translation[codes[i]];
    }
}

bool coder_encode(struct coder *coder, const struct vector *texts, const uint32_t *rows,
                  uint32_t count, int16_t *codes) {
    if (texts->dictionary)
        meet_dictionary(coder, texts->dictionary);
    if (coder->is_full)
        return false;
    if (texts->dictionary)
        encode_coded(coder, texts, rows, count, codes);
    else if (texts->is_constant)
        integers_fill(codes, LAYOUT_I16, code_of(coder, texts->values), count);
    else
        for (uint32_t i = 0; i < count && !coder->is_full; i++)
            codes[i] = code_of(coder, (const struct text *)texts->values + (rows ? rows[i] : i));
    return !coder->is_full;
}

bool coder_translate(struct coder *coder, const struct vector *texts, uint32_t count,
                     struct arena *arena, struct vector *out) {
    struct vector coded = texts->is_constant ? vector_flatten(texts, count, arena) : *texts;
    if (coded.dictionary)
        meet_dictionary(coder, coded.dictionary);
    if (coder->is_full || !coded.dictionary || !coder->is_identity) {
        int16_t *codes = arena_take(arena, count * sizeof *codes);
        if (!coder_encode(coder, &coded, NULL, count, codes))
            return false;
        coded.values = codes;
        coded.layout = LAYOUT_I16;
        coded.min = 0;
        coded.max = coder->count - 1;
    }
    coded.dictionary = coder_dictionary(coder);
    *out = coded;
    return true;
}

const struct dictionary *coder_dictionary(struct coder *coder) {
    if (!coder->dictionary || coder->dictionary->count != coder->count) {
        struct dictionary dictionary = {
            {.values = coder->entries, .type = coder->type, .layout = LAYOUT_TEXT},
            coder->count,
            dictionary_new_id()};
        coder->dictionary = arena_copy(&coder->arena, &dictionary, sizeof dictionary);
    }
    return coder->dictionary;
}
