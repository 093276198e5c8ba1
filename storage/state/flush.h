/* storage/state/flush.h: the flush that the store last adopted, and recovery from it. */
#pragma once

#include "storage/internal.h"

/* 0 if there was none. */
uint64_t flushed_index(const struct store *store);
/* Blocks. Gives a new store the state of its last flush. */
MUST_CHECK int flush_recover(struct store *store, struct arena *arena, struct saved_state *saved,
                             struct error *err);
/* Pinned or not. */
void flushes_forget(struct store *store);
