/* engine/write/load.h: adds new rows to a table. A few go as row operations. Once there are many,
 * the load is in bulk: rows are routed to fragments, and a fragment's rows become a segment when
 * they fill one, or when they are the largest and the load's share of memory runs short.
 *
 * A bulk load into a table with a unique constraint is the table's only writer. It finds a key that
 * stands twice in one segment, and leaves the other duplicates to its caller. */
#pragma once

#include "engine/write/sealer.h"
#include "engine/write/target.h"

struct load;

struct loaded_keys_list {
    ARRAY_FIELDS(struct loaded_keys);
};

/* Borrows both. All calls are for the client's thread, unless they say otherwise. */
struct load *load_create(const struct write_context *context, const struct write_target *target);
/* Waits for what still runs. Accepts NULL. */
void load_destroy(struct load *load);

/* Takes the locks for a bulk load now, unless it has them. */
MUST_CHECK int load_begin_bulk(struct load *load, struct error *err);
/* Copies up to VECTOR_ROWS rows that have passed target_check_columns. After load_begin_bulk it may
 * be called by any thread, one at a time. */
MUST_CHECK int load_add(struct load *load, const struct vector *columns, uint32_t count,
                        struct error *err);
/* Waits while sealing is behind. */
MUST_CHECK int load_wait_for_room(struct load *load, struct error *err);
/* Lists the keys that the caller must still prove unique, in memory that the load owns. */
MUST_CHECK int load_finish(struct load *load, struct loaded_keys_list *unproven, struct error *err);
