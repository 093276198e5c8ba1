/* engine/spill/spill.h: a file for rows that do not fit in memory. It has no name, so it is gone
 * once it is closed or the module ends. Its calls block, and any number of threads may make them.
 */
#pragma once

#include <pthread.h>

#include "engine/spill/parcel.h"
#include "engine/spill/workspace.h"

struct spill {
    struct workspace *workspace;
    pthread_mutex_t lock;
    struct file *file; /* Made by the first write. */
    uint64_t size;
};

struct extent_list {
    ARRAY_FIELDS(struct extent);
};

void spill_init(struct spill *spill, struct workspace *workspace);
/* It may then be used again. */
void spill_close(struct spill *spill);

MUST_CHECK int spill_write(struct spill *spill, struct bytes encoded, struct extent *out,
                           struct error *err);
MUST_CHECK int spill_read_bytes(struct spill *spill, const struct extent *extent, uint8_t *out,
                                struct error *err);
/* Adds the rows' extent to a list on the heap, and empties the set. */
MUST_CHECK int spill_write_rows(struct spill *spill, struct row_set *rows, struct extent_list *list,
                                struct error *err);
/* Frees *parcel, which may be NULL, and puts the extent's rows in its place. */
MUST_CHECK int spill_read(struct spill *spill, const struct extent *extent, const struct plan *plan,
                          const struct id_list *ids, struct parcel **parcel, struct error *err);
