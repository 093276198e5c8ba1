/* client/rebalance/clusters.h: adding and removing the clusters of a local system, which the caller
 * has locked. Either call may be cut short at any point; the same call then finishes its work. */
#pragma once

#include "client/local/system.h"
#include "client/rebalance/rebalance.h"

/* The number that the next cluster to join has, or will get. */
MUST_CHECK int local_next_cluster(struct local_system *system, uint32_t *out, struct error *err);
/* Configures it, unless that was done, starts it and has it join. */
MUST_CHECK int local_add_cluster(struct local_system *system, uint32_t cluster,
                                 uint32_t module_count, struct error *err);
/* Empties it, stops it and marks its modules as removed. Their files stay. */
MUST_CHECK int local_remove_cluster(struct local_system *system, uint32_t cluster,
                                    struct rebalancing *rebalancing, struct error *err);
