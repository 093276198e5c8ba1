/* txn/moves.h: changing the fragment map while the system runs. For a client's thread, on a struct
 * txn that has no transaction open. Neither call does anything if the change was made already. */
#pragma once

#include "cluster/fragment_map.h"
#include "txn/txn.h"

/* Copies the segments that the change would carry, as they are now. It keeps nobody waiting, and
 * copies only what an earlier call has not. */
MUST_CHECK int txn_copy_ahead(struct txn *txn, const struct map_change *change, struct error *err);

/* One transaction, in every cluster. It waits for the writers in the cluster that gives rows, and
 * keeps new ones out until it ends. Where one of them would deadlock with it, it fails instead. */
MUST_CHECK int txn_change_map(struct txn *txn, const struct map_change *change,
                              uint64_t lock_timeout_us, struct error *err);
