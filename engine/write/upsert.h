/* engine/write/upsert.h: INSERT ... ON CONFLICT. It locks the keys that a batch of rows proposes,
 * and then decides each row by the latest rows under them. Used by the client's thread. */
#pragma once

#include "engine/write/row_update.h"

struct conflict_clause {
    ARRAY(const struct index_def *) arbiters; /* Exactly one, if it updates. */
    bool updates;
    struct row_update update;
};

/* Is told of each row that was inserted or updated. */
struct row_listener {
    int (*on_row)(void *context, const struct value *row, struct error *err);
    void *context;
};

struct upsert;

/* Borrows the first three. */
struct upsert *upsert_create(const struct write_context *context, const struct write_target *target,
                             const struct conflict_clause *clause, struct row_listener listener);
/* Writes up to VECTOR_ROWS rows that have passed target_check_columns. */
MUST_CHECK int upsert_add(struct upsert *upsert, const struct vector *columns, uint32_t count,
                          struct error *err);
/* Accepts NULL. */
void upsert_destroy(struct upsert *upsert);
