/* sql/column_set.h: a set of column ids, in an arena. {0} is empty. A plain copy shares its words,
 * so copy it with column_set_copy before adding to it. */
#pragma once

#include "base/array.h"

struct column_set {
    uint64_t *words;
    uint32_t word_count;
};

static inline bool column_set_has(struct column_set set, uint32_t column) {
    return column / 64 < set.word_count && (set.words[column / 64] >> (column % 64) & 1);
}

void column_set_add(struct arena *arena, struct column_set *set, uint32_t column);
void column_set_add_list(struct arena *arena, struct column_set *set, const struct id_list *list);
void column_set_add_all(struct arena *arena, struct column_set *set, struct column_set other);
void column_set_remove_all(struct column_set *set, struct column_set other);
struct column_set column_set_copy(struct arena *arena, struct column_set set);
struct column_set column_set_intersection(struct arena *arena, struct column_set a,
                                          struct column_set b);

bool column_set_is_empty(struct column_set set);
bool column_set_is_within(struct column_set set, struct column_set other);
bool column_set_overlaps(struct column_set a, struct column_set b);
/* In rising order. */
struct id_list column_set_list(struct arena *arena, struct column_set set);
