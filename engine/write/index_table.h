/* engine/write/index_table.h: the hidden table that holds an index. Each of its rows, an entry, is
 * the index's parts and then the key of the owner's row. A row with a NULL in its entry's key has
 * no entry.
 *
 *   index     key                               fragment
 *   unique    the parts                         by the parts, so that equal ones meet
 *   other     the first part, the owner's key   that of the owner's row */
#pragma once

#include "engine/write/row_form.h"

/* PostgreSQL's limit. */
#define MAX_INDEX_PARTS 32

/* The owner's key must be final. parts has the name and the type of each part. The caller sets the
 * ids. */
struct table_def *index_table_define(const struct table_def *owner, const struct index_def *index,
                                     const struct column_def *parts, struct arena *arena);

/* How an index follows from its owner's rows. */
struct index_target {
    const struct index_def *index;
    struct row_form form; /* Of the hidden table. */
    /* One for each column of an entry. A column's id in them is its position in the owner. For a
     * row that a partial index leaves out, they give NULL. */
    struct expr_list sources;
    struct id_list reads; /* The columns that they read. */
};

/* Fills the entry for a row of the owner. It may borrow from the row and from the arena. */
MUST_CHECK int index_entry(const struct index_target *index, const struct value *row,
                           struct arena *arena, struct value *out, bool *exists, struct error *err);
/* The same for a batch, with a vector for each of the owner's width columns. Rows that have no
 * entry are not left out. */
MUST_CHECK int index_entries(const struct index_target *index, const struct vector *columns,
                             uint32_t width, uint32_t count, enum isa isa, struct arena *arena,
                             struct vector *out, struct error *err);
