/* engine/operators/sorted_rows.h: rows in memory, with the order in which their keys put them. */
#pragma once

#include "engine/operators/operator.h"
#include "engine/operators/row_set.h"
#include "types/sort.h"

struct sorted_rows {
    struct row_set set;
    struct sort_key *keys; /* They point into the set. */
    uint32_t *key_positions;
    uint32_t key_count;
    uint32_t *order; /* NULL until they are sorted. */
    uint32_t order_count;
    struct budget *budget;
};

/* Borrows the columns, which include the keys. The op's budget pays for the rows. */
void sorted_rows_init(struct sorted_rows *rows, struct op *op, const struct id_list *columns,
                      const struct order_key *keys, uint32_t key_count);
/* Whether the op has room to hold them and sort them. */
bool sorted_rows_fit(const struct sorted_rows *rows, const struct op *op);
MUST_CHECK int sorted_rows_sort(struct sorted_rows *rows, struct error *err);
/* Both empty it. */
void sorted_rows_clear(struct sorted_rows *rows);
void sorted_rows_free_memory(struct sorted_rows *rows);
void sorted_rows_release(struct sorted_rows *rows);
