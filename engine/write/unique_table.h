/* engine/write/unique_table.h: the hidden table that enforces a unique constraint. It has a row for
 * each row of its owner with no NULL in the constraint's columns: those columns, which are its key
 * and its fragment key, and then the owner's key. */
#pragma once

#include "storage/catalog.h"
#include "types/value.h"

/* The owner's key must be final. The caller sets the id, the store id and the name. */
struct table_def *unique_table_define(const struct table_def *owner,
                                      const struct unique_def *unique, struct arena *arena);

/* The position in the owner of the hidden table's column. */
static inline uint32_t unique_table_source(const struct table_def *owner,
                                           const struct unique_def *unique, uint32_t column) {
    return column < unique->columns.count ? unique->columns.items[column]
                                          : owner->key.items[column - unique->columns.count];
}

/* Fills the hidden table's row for a row of the owner. False if it has none. */
bool unique_table_row(const struct table_def *owner, const struct unique_def *unique,
                      const struct value *owner_row, struct value *out);
