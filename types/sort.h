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
