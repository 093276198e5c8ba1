/* txn/log/flusher.h: keeps a module's log short. It decides when to flush the store, trims the log
 * afterwards, and lends the last flush to a peer or installs a peer's. Each module does this by
 * itself, on the communication thread. */
#pragma once

#include "txn/internal.h"

/* Sets the store's hooks and the replica's host. */
struct flusher *flusher_create(struct txn_service *service);
void flusher_destroy(struct flusher *flusher);
void flusher_tick(struct flusher *flusher);
