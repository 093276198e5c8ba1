#include "sql/column_set.h"

#include <string.h>

static void reserve(struct arena *arena, struct column_set *set, uint32_t word_count) {
    if (word_count <= set->word_count)
        return;
    word_count = MAX(word_count, 2 * set->word_count);
    uint64_t *words = ARENA_ARRAY(arena, uint64_t, word_count);
    if (set->word_count > 0)
        memcpy(words, set->words, set->word_count * sizeof *words);
    *set = (struct column_set){words, word_count};
}

static uint64_t word_at(struct column_set set, uint32_t position) {
    return position < set.word_count ? set.words[position] : 0;
}

void column_set_add(struct arena *arena, struct column_set *set, uint32_t column) {
    reserve(arena, set, column / 64 + 1);
    set->words[column / 64] |= (uint64_t)1 << (column % 64);
}

void column_set_add_list(struct arena *arena, struct column_set *set, const struct id_list *list) {
    ARRAY_FOR_EACH (column, list)
        column_set_add(arena, set, *column);
}

void column_set_add_all(struct arena *arena, struct column_set *set, struct column_set other) {
    while (other.word_count > 0 && other.words[other.word_count - 1] == 0)
        other.word_count--;
    reserve(arena, set, other.word_count);
    for (uint32_t i = 0; i < other.word_count; i++)
        set->words[i] |= other.words[i];
}

void column_set_remove_all(struct column_set *set, struct column_set other) {
    for (uint32_t i = 0; i < set->word_count; i++)
        set->words[i] &= ~word_at(other, i);
}

struct column_set column_set_copy(struct arena *arena, struct column_set set) {
    struct column_set copy = {0};
    column_set_add_all(arena, &copy, set);
    return copy;
}

struct column_set column_set_intersection(struct arena *arena, struct column_set a,
                                          struct column_set b) {
    struct column_set both = column_set_copy(arena, a);
    for (uint32_t i = 0; i < both.word_count; i++)
        both.words[i] &= word_at(b, i);
    return both;
}

bool column_set_is_empty(struct column_set set) {
    return !column_set_overlaps(set, set);
}

bool column_set_is_within(struct column_set set, struct column_set other) {
    for (uint32_t i = 0; i < set.word_count; i++)
        if (set.words[i] & ~word_at(other, i))
            return false;
    return true;
}

bool column_set_overlaps(struct column_set a, struct column_set b) {
    for (uint32_t i = 0; i < a.word_count; i++)
        if (a.words[i] & word_at(b, i))
            return true;
    return false;
}

struct id_list column_set_list(struct arena *arena, struct column_set set) {
    struct id_list list = {0};
    for (uint32_t i = 0; i < set.word_count; i++)
        for (uint64_t word = set.words[i]; word != 0; word &= word - 1)
            ARRAY_PUSH(arena, &list, i * 64 + (uint32_t)__builtin_ctzll(word));
    return list;
}
