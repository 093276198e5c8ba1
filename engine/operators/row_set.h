/* engine/operators/row_set.h: rows that an operator keeps, by column. */
#pragma once

#include "engine/batch.h"
#include "engine/plan.h"
#include "types/builder.h"

struct row_set {
    const struct id_list *ids; /* Borrowed: the plan's id of each column. */
    struct builder *columns;
    uint32_t count;
};

void row_set_init(struct row_set *set, const struct plan *plan, const struct id_list *ids,
                  struct budget *budget);
/* Appends the named rows of the batch, or all if rows is NULL. */
MUST_CHECK int row_set_append(struct row_set *set, struct batch *batch, const uint32_t *rows,
                              uint32_t count, struct error *err);
/* Shows rows through the batch: the named ones, or if rows is NULL those from start on. */
void row_set_show(const struct row_set *set, struct batch *batch, uint32_t start,
                  const uint32_t *rows);
/* The bytes that its rows take. */
/* The bytes of text that appending those rows would copy. */
size_t row_set_text_size(const struct row_set *set, const struct batch *batch, const uint32_t *rows,
                         uint32_t count);
size_t row_set_size(const struct row_set *set);
/* Both empty it. */
void row_set_clear(struct row_set *set);
void row_set_free_memory(struct row_set *set);
/* Accepts {0}. */
void row_set_release(struct row_set *set);
