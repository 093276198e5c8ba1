/* engine/write/unique_table.h: the hidden table that enforces a unique constraint. It has a row for
 * each row of its owner with no NULL in the constraint's columns: those columns, which are its key
 * and its fragment key, and then the owner's key. */
#pragma once

#include "storage/catalog.h"

/* The owner's key must be final. The caller sets the id, the store id and the name. */
struct table_def *unique_table_define(const struct table_def *owner,
                                      const struct unique_def *unique, struct arena *arena);
