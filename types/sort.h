/* types/sort.h: ordering rows by the values of some columns. */
#pragma once

#include "types/vector.h"

struct sort_key {
    const struct vector *vector;
    bool descending, nulls_first;
};

/* Fills order with the numbers of count rows in sorted order. Equal rows keep their order, and
 * rows that are sorted already cost one pass. */
MUST_CHECK int sort_rows(const struct sort_key *keys, uint32_t key_count, uint32_t count,
                         struct budget *budget, uint32_t *order, struct error *err);

/* Where a row of the key's vector stands against a row of another vector of its type. */
int sort_key_compare(const struct sort_key *key, uint32_t row, const struct vector *other,
                     uint32_t other_row);
