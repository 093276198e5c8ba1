/* engine/write/loader.h: adds new rows to a table. A few go as row operations. Once there are many,
 * the load is in bulk: rows are routed to fragments, and a fragment's rows become a segment when
 * they fill one, or when they are the largest and the load's share of memory runs short.
 *
 * A bulk load into a table with a unique constraint is the table's only writer. It finds a key that
 * stands twice in one segment, and leaves the other duplicates to its caller. */
#pragma once

#include "engine/write/sealer.h"
#include "engine/write/target.h"

struct loader;

struct loaded_keys_list {
    ARRAY_FIELDS(struct loaded_keys);
};

/* Borrows both. All calls are for the client's thread, unless they say otherwise. */
struct loader *loader_create(const struct write_context *context,
                             const struct write_target *target);
/* Waits for what still runs. Accepts NULL. */
void loader_destroy(struct loader *loader);

/* Takes the locks for a bulk load now, unless it has them. */
MUST_CHECK int loader_begin_bulk(struct loader *loader, struct error *err);
/* Copies up to VECTOR_ROWS rows that have passed target_check_columns. After loader_begin_bulk it
 * may be called by any thread, one at a time. */
MUST_CHECK int loader_add(struct loader *loader, const struct vector *columns, uint32_t count,
                          struct error *err);
/* Waits while sealing is behind. */
MUST_CHECK int loader_wait_for_room(struct loader *loader, struct error *err);
/* Lists the keys that the caller must still prove unique, in memory that the load owns. */
MUST_CHECK int loader_finish(struct loader *loader, struct loaded_keys_list *unproven,
                             struct error *err);
