/* engine/operators/groups.h: numbers the distinct keys of an aggregate, from 1 in order of arrival.
 *
 * Each batch takes the cheapest way that fits it. One integer key that never falls only needs its
 * runs counted. Keys that are small integers index an array. Others are hashed. Text with few
 * values is given codes first, and is then a small integer. The keys held are the truth; the array
 * and the hash table catch up with them when next used. */
#pragma once

#include "base/isa.h"
#include "types/builder.h"

/* One key's place in an index of the array. */
struct group_digit {
    int64_t min;
    uint32_t size, stride; /* With has_null, the last of size stands for NULL. */
    uint8_t scale;
    bool has_null;
};

struct group_array {
    struct group_digit *digits;
    uint32_t *groups; /* 0 if unknown. */
    size_t capacity;
    bool is_shaped;
    bool is_complete; /* So a key that it does not know is new. */
};

struct group_hashes {
    struct group_entry *entries;
    size_t capacity;
    uint32_t count; /* Groups up to this one are entered. */
};

struct group_coding {
    struct coder *coder;
    bool is_in_use; /* The key is held as its codes. */
};

struct groups {
    struct budget *budget;
    enum isa isa;
    struct builder *keys; /* Group g is row g - 1. */
    struct group_coding *codings;
    uint32_t key_count, count;
    uint64_t rows_seen;
    size_t free_slots; /* The array may be this large however few rows there are. */
    bool is_ascending;
    struct group_array array;
    struct group_hashes hashes;
};

/* A batch's rows, and the groups that they fall in. */
struct grouping {
    uint32_t row_count;
    const uint8_t *mask; /* Rows with a 0 are passed over, and get group 0. May be NULL. */
    uint32_t groups[VECTOR_ROWS];
    uint32_t new_rows[VECTOR_ROWS + 1]; /* The first row of each group that it added. */
    uint32_t new_count;
};

void groups_init(struct groups *groups, const enum type_id *types, uint32_t key_count,
                 size_t free_slots, enum isa isa, struct budget *budget);
/* Fills in the grouping from its row count and mask. May change the form of the keys. */
MUST_CHECK int groups_find(struct groups *groups, struct vector *keys, struct grouping *grouping,
                           struct arena *scratch, struct error *err);
/* One key of every group. */
struct vector groups_key(const struct groups *groups, uint32_t key);
size_t groups_size(const struct groups *groups);
void groups_clear(struct groups *groups);
void groups_release(struct groups *groups);
