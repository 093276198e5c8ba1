/* tests/txn/faults.h: a seed's choice of system, and of what goes wrong in it. */
#pragma once

#include "tests/txn/world.h"

/* Of a shape, quorums and algorithms that the seed picks. Some have a cluster that is yet to join.
 */
struct world *faults_prepare_world(uint64_t seed);
/* Does one thing to it, which may be to heal it. Disks are lost or rot on so few modules of each
 * cluster that nothing may be lost. */
void faults_inject(struct world *world);
