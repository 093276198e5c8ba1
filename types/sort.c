/* Rows are sorted by a 64-bit prefix of their first key, then each run of equal prefixes by the
 * next prefix or key. Short runs, and values that have no prefix, are sorted by comparing. */
#include "types/sort.h"

#include <math.h>
#include <stdlib.h>

#include "types/integers.h"

#define INSERTION_LIMIT 12
#define RADIX_THRESHOLD 32
#define MOST_DIGIT_BITS 11
/* Texts that agree this far are compared instead, which bounds the recursion. */
#define DEEPEST_PREFIX 64
#define SIGN_BIT (1ULL << 63)

struct entry {
    uint64_t prefix;
    uint32_t row;
};

struct sorter {
    const struct sort_key *keys, *end;
    struct entry *entries, *spare;
};

int sort_key_compare(const struct sort_key *key, uint32_t row, const struct vector *other,
                     uint32_t other_row) {
    const struct vector *vector = key->vector;
    int nulls = vector_is_null(vector, row) * 2 + vector_is_null(other, other_row), order;
    if (nulls != 0)
        return nulls == 3 ? 0 : (nulls == 2) == key->nulls_first ? -1 : 1;
    if (vector == other && vector->is_constant)
        return 0;
    if (vector == other && layout_is_integer(vector->layout) && !vector->dictionary) {
        int128 a = integer_at(vector->values, vector->layout, row);
        int128 b = integer_at(vector->values, vector->layout, other_row);
        order = COMPARE(a, b);
    } else {
        struct value a = vector_get(vector, row), b = vector_get(other, other_row);
        order = value_compare(vector->type, &a, &b);
    }
    return key->descending ? COMPARE(0, order) : order;
}

static int compare_entries(const void *left, const void *right, void *context) {
    const struct sorter *sorter = context;
    uint32_t a = ((const struct entry *)left)->row, b = ((const struct entry *)right)->row;
    for (const struct sort_key *key = sorter->keys; key < sorter->end; key++) {
        int order = sort_key_compare(key, a, key->vector, b);
        if (order != 0)
            return order;
    }
    return COMPARE(a, b);
}

static void sort_by_comparing(struct sorter *sorter, size_t count) {
    struct entry *entries = sorter->entries;
    if (count > INSERTION_LIMIT) {
        qsort_r(entries, count, sizeof *entries, compare_entries, sorter);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct entry moving = entries[i];
        size_t place = i;
        for (; place > 0 && compare_entries(&moving, &entries[place - 1], sorter) < 0; place--)
            entries[place] = entries[place - 1];
        entries[place] = moving;
    }
}

static void sort_by_prefix(struct entry *entries, struct entry *spare, size_t count);

/* By the highest bits that differ first, so that later passes work on parts that fit in a cache. */
static void radix_sort(struct entry *entries, struct entry *spare, size_t count) {
    uint64_t min = UINT64_MAX, max = 0;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, entries[i].prefix);
        max = MAX(max, entries[i].prefix);
    }
    int digit_bits = MIN(63 - __builtin_clzll(count), MOST_DIGIT_BITS);
    int shift = MAX(64 - __builtin_clzll(max - min) - digit_bits, 0);
    size_t digit_count = (size_t)((max - min) >> shift) + 1;
    uint32_t ends[(1 << MOST_DIGIT_BITS) + 1];
    memset(ends, 0, (digit_count + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[((entries[i].prefix - min) >> shift) + 1]++;
    for (size_t digit = 1; digit < digit_count; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i].prefix - min) >> shift]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t digit = 0, start = 0; shift > 0 && digit < digit_count; start = ends[digit++])
        if (ends[digit] - start > 1)
            sort_by_prefix(entries + start, spare, ends[digit] - start);
}

static void sort_by_prefix(struct entry *entries, struct entry *spare, size_t count) {
    size_t sorted = 1;
    while (sorted < count && entries[sorted - 1].prefix <= entries[sorted].prefix)
        sorted++;
    if (sorted < count && count >= RADIX_THRESHOLD) {
        radix_sort(entries, spare, count);
        return;
    }
    for (; sorted < count; sorted++) {
        struct entry moving = entries[sorted];
        size_t place = sorted;
        for (; place > 0 && moving.prefix < entries[place - 1].prefix; place--)
            entries[place] = entries[place - 1];
        entries[place] = moving;
    }
}

static uint64_t real_prefix(double real) {
    if (isnan(real))
        return UINT64_MAX;
    uint64_t bits;
    real += 0.0; /* Makes -0 into 0. */
    memcpy(&bits, &real, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* Seven bytes from depth on, then how many of them there are, or 8 if the text goes on. */
static uint64_t text_prefix(const struct vector *vector, uint32_t row, size_t depth) {
    struct text text =
        vector->dictionary ? vector_get(vector, row).text : ((struct text *)vector->values)[row];
    if (vector->type == TYPE_CHAR)
        text = text_trim_padding(&text);
    size_t left = text.size - depth;
    if (left >= 8)
        return (load_be64((const uint8_t *)text_data(&text) + depth) & ~0xFFULL) | 8;
    uint8_t bytes[8] = {[7] = (uint8_t)left};
    memcpy(bytes, text_data(&text) + depth, left);
    return load_be64(bytes);
}

static bool is_text(const struct vector *vector) {
    return vector->dictionary || (vector->layout == LAYOUT_TEXT && vector->type != TYPE_NUMERIC);
}

static bool has_prefixes(const struct vector *vector, size_t depth) {
    if (is_text(vector))
        return depth < DEEPEST_PREFIX &&
               (type_compares_by_bytes(vector->type) || vector->type == TYPE_CHAR);
    if (layout_is_integer(vector->layout))
        return (uint128)vector->max - (uint128)vector->min <= UINT64_MAX;
    return vector->layout == LAYOUT_DOUBLE;
}

static void fill_prefixes(const struct sort_key *key, struct entry *entries, size_t count,
                          size_t depth) {
    const struct vector *vector = key->vector;
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    if (is_text(vector)) {
        for (size_t i = 0; i < count; i++)
            entries[i].prefix = text_prefix(vector, entries[i].row, depth) ^ flip;
    } else if (vector->layout == LAYOUT_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            entries[i].prefix = real_prefix(((double *)vector->values)[entries[i].row]) ^ flip;
    } else {
        for (size_t i = 0; i < count; i++) {
            int128 integer = integer_at(vector->values, vector->layout, entries[i].row);
            entries[i].prefix = (uint64_t)(integer - vector->min) ^ flip;
        }
    }
}

/* Moves the NULLs to their end, and returns how many there are. */
static size_t separate_nulls(const struct sorter *sorter, size_t count) {
    const struct sort_key *key = sorter->keys;
    size_t leading = 0, trailing = 0;
    for (size_t i = 0; i < count; i++) {
        if ((bool)key->vector->nulls[sorter->entries[i].row] == key->nulls_first)
            sorter->entries[leading++] = sorter->entries[i];
        else
            sorter->spare[trailing++] = sorter->entries[i];
    }
    memcpy(sorter->entries + leading, sorter->spare, trailing * sizeof(struct entry));
    return key->nulls_first ? leading : trailing;
}

static void sort_range(struct sorter sorter, size_t count, size_t depth);

static void sort_by_next_key(struct sorter sorter, size_t start, size_t count) {
    sorter.keys++;
    sorter.entries += start;
    sort_range(sorter, count, 0);
}

static void sort_ties(struct sorter sorter, size_t count, size_t depth) {
    const struct sort_key *key = sorter.keys;
    for (size_t start = 0, end; start < count; start = end) {
        uint64_t prefix = sorter.entries[start].prefix;
        for (end = start + 1; end < count && sorter.entries[end].prefix == prefix;)
            end++;
        if (end - start < 2)
            continue;
        if (is_text(key->vector) && (uint8_t)(key->descending ? ~prefix : prefix) == 8) {
            struct sorter run = sorter;
            run.entries += start;
            sort_range(run, end - start, depth + 7);
        } else {
            sort_by_next_key(sorter, start, end - start);
        }
    }
}

static void sort_range(struct sorter sorter, size_t count, size_t depth) {
    const struct sort_key *key = sorter.keys;
    if (count < 2 || key == sorter.end)
        return;
    if (key->vector->is_constant) {
        sort_by_next_key(sorter, 0, count);
        return;
    }
    if (!has_prefixes(key->vector, depth)) {
        sort_by_comparing(&sorter, count);
        return;
    }
    if (key->vector->nulls && depth == 0) {
        size_t null_count = separate_nulls(&sorter, count);
        count -= null_count;
        sort_by_next_key(sorter, key->nulls_first ? 0 : count, null_count);
        sorter.entries += key->nulls_first ? null_count : 0;
    }
    fill_prefixes(key, sorter.entries, count, depth);
    sort_by_prefix(sorter.entries, sorter.spare, count);
    sort_ties(sorter, count, depth);
}

/* Puts the ranks of coded texts in their place, so that each entry is compared only once. */
static int rank_entries(struct sort_key *key, uint32_t count, struct arena *arena,
                        struct error *err) {
    const struct dictionary *dictionary = key->vector->dictionary;
    struct vector entries = dictionary->entries;
    entries.type = key->vector->type;
    struct sort_key by_text = {.vector = &entries};
    uint32_t *order =
        arena_alloc(arena, (2 * (size_t)dictionary->count + count) * sizeof *order, err);
    if (!order)
        return -1;
    PROPAGATE(sort_rows(&by_text, 1, dictionary->count, arena->budget, order, err));
    uint32_t *ranks = order + dictionary->count, *slots = ranks + dictionary->count, rank = 0;
    for (uint32_t i = 0; i < dictionary->count; i++) {
        rank += i > 0 && sort_key_compare(&by_text, order[i - 1], &entries, order[i]) != 0;
        ranks[order[i]] = rank;
    }
    integers_copy(slots, LAYOUT_I32, key->vector->values, key->vector->layout, NULL, count);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = ranks[slots[i]];
    struct vector ranked = {slots, key->vector->nulls, .max = rank, .type = TYPE_INT4,
                            .layout = LAYOUT_I32};
    key->vector = arena_copy(arena, &ranked, sizeof ranked);
    return 0;
}

int sort_rows(const struct sort_key *keys, uint32_t key_count, uint32_t count,
              struct budget *budget, uint32_t *order, struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = budget};
    struct sort_key *ranked = arena_copy(&arena, keys, key_count * sizeof *keys);
    struct entry *entries = arena_alloc(&arena, 2 * sizeof(struct entry) * count, err);
    TRY(entries ? 0 : -1);
    for (uint32_t k = 0; k < key_count; k++)
        if (keys[k].vector->dictionary && keys[k].vector->dictionary->count < count)
            TRY(rank_entries(&ranked[k], count, &arena, err));
    for (uint32_t i = 0; i < count; i++)
        entries[i].row = i;
    sort_range((struct sorter){ranked, ranked + key_count, entries, entries + count}, count, 0);
    for (uint32_t i = 0; i < count; i++)
        order[i] = entries[i].row;
out:
    arena_release(&arena);
    return rc;
}
