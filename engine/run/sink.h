/* engine/run/sink.h: collects one thread's rows of a stage into parcels for the stage's readers.
 * Its calls take the run's lock themselves. */
#pragma once

#include "engine/run/run.h"

struct sink {
    struct stage_run *stage;
    struct row_set *sets; /* One, or if the stage is repartitioned one for each fragment. */
    uint32_t set_count;
    uint32_t turn; /* Of the fragments, to get hot rows. */
    uint32_t task; /* The one that is running, if the stage streams. */
};

void sink_init(struct sink *sink, struct stage_run *stage);
/* Takes the root's batches until one is empty. */
MUST_CHECK int sink_drain(struct sink *sink, struct op *root, struct error *err);
/* Sends the rows that it still holds. */
MUST_CHECK int sink_flush(struct sink *sink, struct error *err);
/* Accepts {0}. */
void sink_release(struct sink *sink);
