#include "storage/segment/dictionary.h"

#include <stdlib.h>

#include "base/hash.h"

#define MAX_ENTRIES 4096
#define LEAST_ROWS_PER_ENTRY 4
#define BUCKET_COUNT (4 * MAX_ENTRIES)

struct entry {
    struct text text; /* First, so that entries sort as texts. */
    int16_t first_code;
};

static inline uint64_t hash_text(const struct text *text) {
    if (text->size > TEXT_INLINE_SIZE)
        return hash_memory(text->pointer, text->size);
    uint64_t halves[2];
    memcpy(halves, text, sizeof halves);
    return hash_mix(halves[0] ^ (halves[1] << 17 | halves[1] >> 47));
}

/* Numbers values as they first appear. Returns how many there are, or 0 if more than limit. */
static uint32_t assign_codes(const struct vector *column, uint32_t count, uint32_t limit,
                             struct entry *entries, int16_t *codes) {
    uint16_t buckets[BUCKET_COUNT] = {0}; /* One more than a code. */
    const struct text *texts = column->values;
    uint32_t entry_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (column->nulls && column->nulls[row]) {
            codes[row] = 0;
            continue;
        }
        uint64_t bucket = hash_text(&texts[row]) % BUCKET_COUNT;
        while (buckets[bucket] && !text_equal(&entries[buckets[bucket] - 1].text, &texts[row]))
            bucket = (bucket + 1) % BUCKET_COUNT;
        if (UNLIKELY(!buckets[bucket])) {
            if (entry_count == limit)
                return 0;
            entries[entry_count] = (struct entry){texts[row], (int16_t)entry_count};
            buckets[bucket] = (uint16_t)++entry_count;
        }
        codes[row] = (int16_t)(buckets[bucket] - 1);
    }
    return entry_count;
}

static int compare_entries(const void *a, const void *b) {
    return text_compare(a, b);
}

struct vector dictionary_code(const struct vector *column, uint32_t count, struct arena *arena) {
    if (column->layout != LAYOUT_TEXT || column->type == TYPE_NUMERIC)
        return *column;
    uint32_t limit = MIN(count / LEAST_ROWS_PER_ENTRY, MAX_ENTRIES);
    struct entry *entries = arena_take(arena, limit * sizeof *entries);
    struct vector coded = vector_allocate(column->type, LAYOUT_I16, count, arena);
    int16_t *codes = coded.values;
    uint32_t entry_count = assign_codes(column, count, limit, entries, codes);
    if (entry_count == 0)
        return *column;

    qsort(entries, entry_count, sizeof *entries, compare_entries);
    struct dictionary *dictionary = ARENA_NEW(arena, struct dictionary);
    dictionary->count = entry_count;
    dictionary->entries = vector_allocate(column->type, LAYOUT_TEXT, entry_count, arena);
    int16_t sorted_code[MAX_ENTRIES];
    for (uint32_t i = 0; i < entry_count; i++) {
        ((struct text *)dictionary->entries.values)[i] = entries[i].text;
        sorted_code[entries[i].first_code] = (int16_t)i;
    }
    for (uint32_t row = 0; row < count; row++)
        codes[row] = sorted_code[codes[row]];
    coded.nulls = column->nulls;
    coded.dictionary = dictionary;
    return coded;
}
